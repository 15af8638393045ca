#!/usr/bin/env bats
# The lifters against execution. suites/scorecard/lifter.sh does the same over much more code.

load ../helpers/plumbline

LIFTER=$PLUMBLINE_ROOT/suites/lifter
CHECK_LIFTER=$(dirname "$PLUMBLINE")/check_lifter
CHECK_WRONG_LIFTER=$(dirname "$PLUMBLINE")/check_wrong_lifter

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# lifter_agrees ARCH
lifter_agrees() {
    local name programs=()
    compile "$1" -O2 "$LIFTER/workload.c" -o workload -pthread -lm -latomic
    compile "$1" "$LIFTER/$1.S" -o forms
    for name in signal_stack:-O0 threads:-O0 fork:-Os longjmp:-O1 coroutines:-O2 tail_calls:-O2; do
        compile "$1" "${name#*:}" "$PLUMBLINE_ROOT/fixtures/${name%:*}/main.c" -o "${name%:*}" -pthread
        programs+=(-- "./${name%:*}")
    done
    run "$CHECK_LIFTER" --gaps "$LIFTER/$1.gaps" ./workload -- ./forms "${programs[@]}"
    assert_success
    assert_line --regexp "^$1: [0-9]{5} distinct instructions, .* agree strictly, .* set aside; .* clobbers$"
}

@test "the x86_64 lifter agrees with execution" { lifter_agrees x86_64; }
@test "the i686 lifter agrees with execution" { lifter_agrees i686; }
@test "the aarch64 lifter agrees with execution" { lifter_agrees aarch64; }
@test "the arm lifter agrees with execution" { lifter_agrees arm; }
@test "the s390x lifter agrees with execution" { lifter_agrees s390x; }
@test "the ppc64le lifter agrees with execution" { lifter_agrees ppc64le; }
@test "the riscv64 lifter agrees with execution" { lifter_agrees riscv64; }

# Builds ./atomic, which runs a store-conditional.
build_atomic() {
    compile riscv64 -O2 -static -x c - -o atomic <<<'
        int word;
        int main(void) { return __sync_val_compare_and_swap(&word, 0, 1); }'
}

@test "each kind of wrong lifter is caught" {
    local fault
    build_atomic
    run -0 "$CHECK_WRONG_LIFTER" --gaps "$LIFTER/riscv64.gaps" ./atomic
    for fault in 'address:misses a load' 'direction:misses a store' 'stored-value:stores 0x1, really' \
        value:leaves unwritten-register:leaves 'condition:goes to' 'target:goes to' \
        'size:has 2 bytes, really 4'; do
        LIFTER_FAULT=${fault%%:*} run -1 "$CHECK_WRONG_LIFTER" --gaps "$LIFTER/riscv64.gaps" ./atomic
        assert_output --partial ": ${fault#*:}"
    done
}

@test "a departure of QEMU's is counted apart, and only if it is listed as what it is" {
    build_atomic
    run -0 "$CHECK_LIFTER" --gaps "$LIFTER/riscv64.gaps" ./atomic
    assert_line --regexp '^QEMU departs: .*sc\.w'
    assert_line --regexp ' 99\.[0-9]+% agree strictly, 100\.000% with'

    echo 'unseen sc.*: the wrong kind' >gaps
    run -1 "$CHECK_LIFTER" --gaps gaps ./atomic
    assert_line --regexp 'sc\.w.*: misses a load of 4 bytes'
}

@test "a listed departure does not excuse a wrong lifter" {
    build_atomic
    LIFTER_FAULT=direction run -1 "$CHECK_WRONG_LIFTER" --gaps "$LIFTER/riscv64.gaps" ./atomic
    assert_line --regexp 'sc\.w.*: misses a store of 4 bytes'
}

@test "known gaps do not lift the floor of 99.9%" {
    build_atomic
    echo 'gap *: everything' >gaps
    LIFTER_FAULT=value run -1 "$CHECK_WRONG_LIFTER" --gaps gaps ./atomic
    refute_output --partial "not in the known-gaps file"
}

@test "a line of the gaps file needs a reason" {
    echo 'gap add' >gaps
    run -2 "$CHECK_LIFTER" --gaps gaps /bin/true
    assert_output --partial 'gaps: not "KIND PATTERN: reason": gap add'
}

@test "Thumb instructions agree at each distance from a page boundary" {
    compile arm -nostdlib -static -x assembler - -o pages <<'END'
    .syntax unified
    .thumb
    .globl _start
    .thumb_func
_start:
    .irp before, 2, 4, 6, 8
    .irp instruction, "adds.n r1, #1", "add.w r1, #1"
    b.w 1f
    .balign 1024
    .skip 1024 - \before
1:  \instruction
    add.w r2, #\before
    .endr
    .endr
    movs r0, #0
    movs r7, #1
    svc #0
END
    run -0 "$CHECK_LIFTER" ./pages
    assert_output --partial ", 0 disagree, 0 where QEMU departs"
}

@test "a program that crashes fails the check" {
    compile x86_64 -static "$PLUMBLINE_ROOT/fixtures/crash/main.c" -o crash
    run -1 "$CHECK_LIFTER" ./crash
    assert_output --partial "./crash was killed by signal 11"
    run -0 "$CHECK_LIFTER" --may-crash ./crash
}
