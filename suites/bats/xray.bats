#!/usr/bin/env bats
# `plumbline xray` on real binaries and logs, and against llvm-xray.

load ../helpers/plumbline
load ../helpers/jit
load ../helpers/xray

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# A map in assembly, with entries of the given version, linked with the given flags.
link_map() {
    local place=
    (($1 < 2)) || place=' - .'
    compile x86_64 -nostdlib -o mapped "${@:2}" -x assembler - <<END
    .macro sled address, function, kind
    .quad \\address$place, \\function$place
    .byte \\kind, 0, $1
    .zero 13
    .endm
    .globl _start
    .type _start, @function
    .type second, @function
_start: nop
1:  nop
2:  ret
    .size _start, 3
second: nop
3:  ret
    .size second, 2
    .section xray_instr_map, "aw"
    sled 1b, _start, 0
    sled 2b, _start, 2
    sled 3b, second, 1
END
}

assert_map() {
    local start
    start=$((0x$(nm mapped | sed -n 's/ T _start//p')))
    run -0 jq -r '"\(.id) \(.function) \(.address)" + ([.sleds[] | " \(.kind) \(.address)"] | add)' \
        <(plumbline xray -e mapped --json)
    assert_output "$(printf '1 _start %#x entry %#x tail %#x\n2 second %#x exit %#x' \
        $start $((start + 1)) $((start + 2)) $((start + 3)) $((start + 4)))"
}

@test "absolute and relative entries, in programs, PIEs and libraries of both linkers" {
    require ld.lld
    for version in 0 1 2; do
        for kind in -no-pie -pie "-shared -Wl,-Bsymbolic"; do
            for linker in bfd lld; do
                # shellcheck disable=SC2086 # a kind may be two flags
                link_map $version $kind -fuse-ld=$linker
                assert_map
            done
        done
    done
}

@test "an absolute entry of a library may name a symbol" {
    link_map 1 -shared
    assert_map
}

@test "what has no usable map is refused" {
    link_map 3 -no-pie
    run -2 plumbline xray -e mapped
    assert_output --partial "mapped: version 3 of the XRay map is not supported"
    link_map 2 -c
    run -2 plumbline xray -e mapped
    assert_output --partial "mapped: it is an object file"
    run -2 plumbline xray -e "$PLUMBLINE"
    assert_output --partial "no xray_instr_map"
    run -2 plumbline xray
}

@test "ids, addresses and sleds are llvm-xray's" {
    require llvm-xray
    build_xray program -O2 -fcf-protection=full
    expected=$(llvm-xray extract program |
        sed -n 's/.*id: \([0-9]*\), address: 0x0*\(\w*\), function: 0x0*\(\w*\),.*/\1 0x\L\2 0x\3/p')
    assert [ -n "$expected" ]
    run jq -r '. as $f | .sleds[] | "\($f.id) \(.address) \($f.address)"' \
        <(plumbline xray -e program --json)
    assert_output "$expected"
}

@test "call counts are llvm-xray account's" {
    require llvm-xray
    build_xray program -O2
    log_xray program alone # llvm-xray 14 refuses the log of two threads
    expected=$(llvm-xray account xray.log --format=csv | awk -F, 'NR > 1 { print $1, $2 }' | sort)
    assert_equal "$(wc -l <<<"$expected")" 4
    assert_equal "$(plumbline xray --log xray.log --json | jq -r '"\(.id) \(.calls)"' | sort)" \
        "$expected"
}

@test "self times add up to the threads' own, and the trace has each call" {
    build_xray program -O2
    log_xray program
    plumbline xray -e program --log xray.log --json --frequency 1000000000 --trace trace.json >calls
    run jq -s '(map(.self_ns) | add) ==
               (map(select(.function == "main" or .function == "worker").total_ns) | add)' calls
    assert_output true
    run jq -r '.traceEvents | group_by(.name)[] | "\(.[0].name) \(length)"' trace.json
    assert_output "$(jq -r '"\(.function) \(.calls)"' calls | sort)"
    run jq '.traceEvents | map(select(.name == "main"))[0] as $main | map(select(.tid == $main.tid))
            | all(.ph == "X" and .ts >= $main.ts and .dur <= $main.dur)' trace.json
    assert_output true
    run plumbline xray -e program --log xray.log
    assert_line --regexp '^ +[0-9]+ +9 +[0-9.]+ +[0-9.]+  recursive$'
}

@test "a log that is cut short gives what it holds, and other files are refused" {
    build_xray program -O2
    log_xray program
    truncate -s -5 xray.log
    run -0 plumbline xray -e program --log xray.log
    assert_output --partial "xray.log: the log is cut short"
    assert_line --regexp 'main  \(1 unfinished\)'
    run -2 plumbline xray --log xray.log --trace xray.log
    assert_output --partial "would replace an input"
    overwrite xray.log 2 '\001'
    run -2 plumbline xray --log xray.log
    assert_output --partial "only xray_mode=xray-basic"
    run -2 plumbline xray --log program
    assert_output --partial "program: not an XRay log"
}

@test "annotate marks each sled" {
    build_xray program -O2 -fcf-protection=full
    run jq -r '.instructions[] | select(.sled) | "\(.address) \(.sled)"' \
        <(plumbline annotate -e program --json tail_caller)
    assert_line --regexp ' tail$'
    assert_output "$(plumbline xray -e program --json |
        jq -r 'select(.function == "tail_caller").sleds[] | "\(.address) \(.kind)"')"
}

# calls_log ID...: a log with one call of each.
calls_log() {
    local id kind
    printf '\3\0\0\0\0\0\0\0\1' && head -c 23 /dev/zero
    for id in "$@"; do
        for kind in 0 1; do
            printf '\0\0\0%b%b\0\0%b' "\\$kind" "\\${id#*:}" "\\${id%:*}" && head -c 24 /dev/zero
        done
    done
}

@test "a library names only the calls of its own object" {
    require clang
    local name
    for name in main one two; do
        echo "int $name(void) { return 0; }" |
            clang -fxray-instrument -fxray-instruction-threshold=1 -fPIC -c -x c - -o $name.o
    done
    gcc main.o -o program && gcc -shared one.o -o one.so && gcc -shared two.o -o two.so
    names() {
        plumbline xray --log xray.log --json "$@" | jq -r '"\(.object):\(.function)"' | xargs
    }
    calls_log 0:1 1:1 >xray.log
    assert_equal "$(names -e program)" "0:main 1:null"
    assert_equal "$(names -e one.so)" "0:null 1:one"
    calls_log 0:1 1:1 2:1 >xray.log
    run names -e one.so
    assert_line --partial "one.so could be any of several libraries"
    assert_line "0:null 1:null 2:null"
    assert_equal "$(names -e program --object 2=two.so --object 1=one.so)" "0:main 1:one 2:two"
    run -2 plumbline xray --log xray.log --object two.so
}
