#!/usr/bin/env bats
# The shadow stack against a second opinion: gdb's backtrace, through QEMU's stub.

load ../helpers/plumbline

setup() {
    require gdb-multiarch
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    [[ -z ${stub:-} ]] || kill -KILL "$stub" 2>/dev/null || true
}

emulator() {
    local name
    name=$(arch_name "$1" qemu)
    PATH=${PLUMBLINE_DEPS:-$(dirname "$PLUMBLINE")/deps}/qemu/bin:$PATH command -v "$name"
}

# Both print a line for each call of leaf: the addresses of its physical frames, as far as main.
# A trampoline need not be at one address in the two runs, so what lies outside the program is "-".
true_stacks() {
    plumbline record --probe leaf -o out -- ./program
    grep '^sample ' out.truth | cut -d' ' -f7- | sed 's/ ?[^ ]*//g' | tr -d '=|' | as_far_as_main
}

# gdb_stacks COMMAND: the command starts the program, or attaches to it.
gdb_stacks() {
    printf 'set debuginfod enabled off\n%s\n' "$1" >commands
    cat >>commands <<'END'
handle SIGSEGV SIGUSR1 SIGUSR2 nostop noprint pass
break *leaf
while 1
    continue
    echo stack:
    frame apply all -q printf " %lx", (unsigned long) $pc
    echo \n
end
END
    timeout 120 gdb-multiarch -q -nx -batch -x commands ./program >log 2>&1 || true
    sed -n 's/^stack: //p' log | as_far_as_main
}

# A stack is compared as far as one of these functions, beyond which gdb and the truth may both stop.
ROOTS='main|first|second|fiber|call_on_stack'

is_in_root() {
    local start size
    while read -r start size _; do
        ((0x$1 >= 0x$start && 0x$1 <= 0x$start + 0x$size)) && return
    done <roots
    return 1
}

as_far_as_main() {
    local frames frame start end line
    nm -S program | grep -E " ($ROOTS)$" >roots
    read -r start _ < <(nm program | grep -E ' (__executable_start|__ehdr_start)$')
    read -r end _ < <(nm program | grep ' _end$')
    while read -ra frames; do
        line=
        for frame in "${frames[@]}"; do
            if ((0x$frame >= 0x$start && 0x$frame < 0x$end)); then
                line+=$(printf ' %x' "0x$frame")
            else
                line+=' -'
            fi
            is_in_root "$frame" && break
        done
        echo "${line# }"
    done
}

# compare_stacks ARCH TOTAL COUNT GCC-ARGUMENT...: the first COUNT of the program's TOTAL stacks are
# the same.
compare_stacks() {
    local expected actual
    # Without debug info, gdb makes up no frames for inlined functions and tail calls.
    compile "$1" -O2 -g0 -fasynchronous-unwind-tables -static -o program "${@:4}"
    actual=$(true_stacks)
    assert_equal "$(wc -l <<<"$actual")" "$2"

    "$(emulator "$1")" -g socket ./program 3>&- &
    stub=$!
    for _ in {1..600}; do
        [[ -S socket ]] || sleep 0.1
    done
    expected=$(gdb_stacks 'target remote socket')
    cat log
    if [[ $(sed -n "$3p" <<<"$expected") == *" -" && $(sed -n "$3p" <<<"$actual") == *" - "* ]]; then
        assert_equal "$(head -n "$3" <<<"$actual" | sed '$s/ - .*/ -/')" "$(head -n "$3" <<<"$expected")"
        skip "the stacks agree as far as gdb gets, but it stops at this QEMU's signal trampoline"
    fi
    assert_equal "$(head -n "$3" <<<"$actual")" "$(head -n "$3" <<<"$expected")"
}

# compare_with_gdb ARCH COUNT [GCC-ARGUMENT]: the last of the four stacks goes through a signal frame.
compare_with_gdb() {
    compare_stacks "$1" 4 "$2" "${@:3}" "$BATS_TEST_DIRNAME/programs/gdb_stacks.c"
}

# compare_fixture ARCH COUNT FIXTURE [GCC-ARGUMENT...]
compare_fixture() {
    compare_stacks "$1" "$2" "$2" "${@:4}" "$PLUMBLINE_ROOT/fixtures/$3"/*.[cS]
}

@test "the x86_64 shadow stack is gdb's" { compare_with_gdb x86_64 4; }
@test "the arm shadow stack is gdb's" { compare_with_gdb arm 4; }
@test "the riscv64 shadow stack is gdb's" { compare_with_gdb riscv64 4; }

# gdb misreads a signal frame that has SVE state, and stops at QEMU's s390x frame with a siginfo.
@test "the aarch64 shadow stack is gdb's" { QEMU_CPU=cortex-a72 compare_with_gdb aarch64 4; }
@test "the s390x shadow stack is gdb's" { compare_with_gdb s390x 4 -DHANDLER_FLAGS=0; }

# On these two, gdb takes the signal trampoline for a plain function.
@test "the i686 shadow stack is gdb's, signals aside" { compare_with_gdb i686 3; }
@test "the ppc64le shadow stack is gdb's, signals aside" { compare_with_gdb ppc64le 3; }

@test "fibers' stacks are gdb's on x86_64" { compare_fixture x86_64 5 fibers -U_FORTIFY_SOURCE; }
@test "fibers' stacks are gdb's on aarch64" { compare_fixture aarch64 5 fibers -U_FORTIFY_SOURCE; }
@test "hand-written fibers' stacks are gdb's" { compare_fixture riscv64 8 fibers_by_hand; }
@test "the stacks around a call through t0 are gdb's" { compare_fixture riscv64 2 side_calls; }

# compare_natively COUNT FIXTURE: the last stacks, for programs that QEMU alone does not run rightly.
compare_natively() {
    [[ $(uname -m) == x86_64 ]] || skip "this machine does not run x86_64 programs"
    compile x86_64 -O2 -g0 -static -o program "$PLUMBLINE_ROOT/fixtures/$2/main.c"
    gdb-multiarch -q -nx -batch -ex starti ./program 2>&1 | grep -q _start || skip "gdb cannot trace here"
    local expected
    expected=$(gdb_stacks starti)
    cat log
    assert_equal "$(wc -l <<<"$expected")" "$1"
    assert_equal "$(true_stacks | tail -n "$1")" "$expected"
}

@test "the stacks in signal handlers are those of a native run" { compare_natively 3 signal_alignment; }
@test "the stacks before and after execve are those of a native run" { compare_natively 2 exec; }

@test "the stack after __morestack has returned is gdb's" {
    require ld.gold
    compare_fixture x86_64 1 split_stack -fsplit-stack -fuse-ld=gold -Dleaf=unused -Dafterwards=leaf
}

@test "the stacks behind retpolines are gdb's" {
    compare_fixture x86_64 3 retpolines -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
}
