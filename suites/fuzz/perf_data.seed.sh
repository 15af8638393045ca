#!/bin/bash
# Recordings of every form with a record of each kind, and two with stacks to unwind.
set -euo pipefail

for form in "" big-endian pipe "pipe big-endian" zstd "pipe zstd2"; do
    # shellcheck disable=SC2086 # a form is several words
    "${PLUMBLINE%/*}/make_recording" "made-${form// /-}" $form <<'END'
event cpu-clock
event grouped 0x10017 0x1f
event everything 0x1ffffff 0x3 0x20800 0x3
machine x86_64
release 1.0
build_id [kernel.kallsyms] 0123456789abcdef
kmap 0xffffffff81000000 0x100000 0xffffffff81000000 [kernel.kallsyms]_text
kmap 0xffffffffc0000000 0x1000 0 /missing/some-module.ko
ksymbol 0xffffffffc1000000 0x100 bpf_prog_0
exec shell
mmap 0x1000 0x3000 0 /missing/program
mmap 0x8000 0x2000 0 [vdso]
data 0x2000 0x1000 0 //anon
fork 2 2
running 3 3
round
kernel 0xffffffff81000010 -128 0xffffffff81000010 0xffffffffc0000010 0xffffffffc1000010 -640 7
sideband 22 0 7 2 0x1010 0x8010
record 9 2 101 0x1010 1:1 30 2 0 0 5 101 0 7 100 0
record 9 2 102 0x1010 1:1 31 0 102 0 0:0 1 0 0 0 1 0x1010 4:0 1 0 1 2 3 2 1 2 8 0 8 0 0 0 2 1 2 0 0 0 0 0
sideband 2 0 100 5
sideband 13 0 5
record 71 0 8 0 0 0 0
bytes 8
record 78 0 2 100 0x61
round
exit
END
done

# The programs stay outside the corpus, where the recordings name them. They are tiny, as each
# input opens them anew.
echo 'static int down(int n) { return n ? down(n - 1) + 1 : 0; } void _start(void) { down(3); __builtin_trap(); }' >../program.c
for compiler in gcc s390x-linux-gnu-gcc; do
    command -v "$compiler" >/dev/null || continue
    "$compiler" -static -nostdlib -o "../program-$compiler" ../program.c
    "$PLUMBLINE" record --probe down --stack-size 256 -o "recorded-$compiler" -- "../program-$compiler"
done
rm -f ./*.truth
