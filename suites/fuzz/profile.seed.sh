#!/bin/bash
# A recording of a tiny program, and a true profile of it in each format, after the byte that
# chooses the format.
set -euo pipefail

cat >../program.c <<'END'
static inline __attribute__((always_inline)) int twice(volatile int n) { return n + n; }
static int down(int n) { return n ? down(n - 1) + twice(n) : 0; }
void _start(void) { down(2); __builtin_trap(); }
END
x86_64-linux-gnu-gcc -g -static -nostdlib -o ../program.elf ../program.c
"$PLUMBLINE" record --every 9 --stack-size 256 -o ../recording -- ../program.elf
"$PLUMBLINE" script --json -i ../recording >../samples

# from_samples BYTE JQ-PROGRAM: the program also has every frame in $frames.
from_samples() {
    printf %s "$1"
    jq -crs "[.[].frames[]] as \$frames | [range(\$frames | length)] as \$rows | $2" ../samples
}

from_samples 0 '.[]' >json
from_samples 1 '.[] | [.frames[].function] | reverse | join(";") + " 1"' >folded-names
from_samples 1 '.[] | [.frames[].address] | reverse | "program.elf;" + join(";") + " 1"' >folded-addresses
printf '1_start;program.elf+0x1010;twice_[i] 9\n' >folded-offsets
{ printf 1 && tail -c +2 folded-names | gzip; } >folded-gzip

# shellcheck disable=SC2016 # for jq
from_samples 2 '{
    libs: [{name: "program.elf"}], shared: {stringArray: [$frames[].function, "program.c"]},
    threads: [{
        tid: .[0].tid, resourceTable: {lib: [0]},
        funcTable: {name: $rows, resource: [0, 0], fileName: [$rows | length]},
        frameTable: {func: $rows, address: [4112, -1], line: [$frames[].line], inlineDepth: [0, 1]},
        stackTable: {frame: $rows | reverse, prefix: ([null] + $rows)},
        samples: {time: [.[].time / 1e6], weight: [1], stack: [.[].frames | length - 1]}}]}' >firefox

printf 3 >pprof
protoc-c --encode=pprof.Profile -I "$PLUMBLINE_ROOT/harness/profilers/profile" pprof.proto >>pprof <<'END'
strings: ["", "samples", "program.elf", "program.c", "_start", "down", "twice"]
quantities {name: 1}
mappings {id: 1 start: 0x401000 offset: 0x1000 file: 2}
functions [{id: 1 name: 4 file: 3}, {id: 2 symbol: 5}, {id: 3 name: 6 file: 3}]
locations {id: 1 mapping: 1 address: 0x401050 lines {function: 1 number: 3}}
locations {id: 2 mapping: 1 address: 0x401028 lines [{function: 3 number: 1}, {function: 2}]}
locations {id: 3 address: 0x401010}
samples [{locations: [2, 1] values: 2}, {locations: [3, 2, 1] values: 1}]
END
