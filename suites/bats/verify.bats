#!/usr/bin/env bats
# plumbline verify, and the sources of unwind rules.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    FIXTURES=$PLUMBLINE_ROOT/fixtures
}

# vias RECORDING FUNCTION: how the callers of FUNCTION were found, each way once.
vias() {
    plumbline script --json --no-inline -i "$1" | jq -r --arg name "$2" \
        '.frames as $all | range(1; $all | length) | select($all[. - 1].symbol == $name) | $all[.].via' |
        sort -u
}

@test "verify passes a program whose stacks are all exact" {
    compile aarch64 -O2 "$FIXTURES/recursion/main.c" -o program
    run -0 --separate-stderr plumbline verify --json --start main -- ./program
    assert_equal "$(jq -c '[.stacks.exact > 50, .stacks.truncated, .stacks.wrong, .faults]' <<<"$output")" \
        '[true,0,0,[]]'
}

@test "--tables finds CFI that is wrong on purpose, and the engine gets past it" {
    compile x86_64 -O2 "$FIXTURES/wrong_cfi/main.c" "$FIXTURES/wrong_cfi/x86_64.S" -o program
    run -1 plumbline verify --tables --start main -- ./program
    assert_line --regexp '^2 wrong in wrongly_described '
    assert_line --regexp '^  1 at 0x[0-9a-f]+ wrongly_described\+0x1 '
    assert_line --regexp ' true +\| +reported$'
    assert_line --regexp '^[0-9]+ truncated in undescribed '
    run -0 plumbline verify --min-exact 100 --start main -- ./program
}

@test "--tables finds the wrong CFI in the SSE copy routine of Debian 12's i686 libc" {
    [[ -d $PLUMBLINE_ROOT/build/deps/sysroot/i686 ]] || skip "there is no i686 libc with symbols"
    compile i686 -O2 -fno-builtin -Wl,-z,now "$PLUMBLINE_ROOT/suites/programs/copies.c" -o program
    run -1 --separate-stderr plumbline verify --tables --json --start main -- ./program
    run -0 jq -r '.faults[] | select(.score == "wrong") | .function' <<<"$output"
    assert_line --regexp '^__(mem|str).*_ss'
    run -0 plumbline verify --min-exact 100 --start main -- ./program
}

@test "thresholds decide the exit status" {
    compile x86_64 -O2 "$FIXTURES/wrong_cfi/main.c" "$FIXTURES/wrong_cfi/x86_64.S" -o program
    run -0 plumbline verify --tables --max-wrong 50 --min-exact 0 --start main -- ./program
    run -1 plumbline verify --tables --max-wrong 50 --start main -- ./program
    assert_output --partial 'too few stacks are exact'
    run -2 plumbline verify --min-exact 101 -- ./program
}

@test "a profiler that drops a caller, or calls a cut stack complete, is wrong" {
    compile x86_64 -O2 "$FIXTURES/recursion/main.c" -o program
    local script="$PLUMBLINE script --json --no-inline -i \$0 | jq -c"
    run -1 plumbline verify --start main --profiler-cmd "sh -c '$script \"del(.frames[1])\"' {}" -- ./program
    assert_output --partial 'a frame that is not on the stack'
    run -1 plumbline verify --start main --profiler-cmd "sh -c '$script \".frames |= .[:2]\"' {}" -- ./program
    assert_output --partial 'a cut stack is called complete'
}

@test "a program that never ends is judged within its budget, and leaves nothing behind" {
    echo 'int f(int n) { return n ? f(n - 1) + f(n - 1) : 1; } int main(void) { for (;;) f(40); }' >endless.c
    compile riscv64 -O0 endless.c -o program
    mkdir scratch
    TMPDIR=$PWD/scratch run -0 --separate-stderr plumbline verify --json --start main --context all --max-samples 500 -- ./program
    assert_equal "$(jq -c '[.stacks.exact, .stopped_early]' <<<"$output")" '[500,true]'
    assert_equal "$(ls -A scratch)" ''
}

@test "a loop is sampled once" {
    echo 'int main(void) { for (volatile int i = 0; i < 1000000; i++) {} return 0; }' >loop.c
    compile x86_64 -O2 -static loop.c -o program
    run -0 --separate-stderr plumbline verify --json --start main -- ./program
    assert [ "$(jq .stacks.exact <<<"$output")" -lt 2000 ]
}

@test "arm: callers come from .ARM.exidx, and a prologue from its instructions" {
    compile arm -O2 -g0 -funwind-tables "$FIXTURES/recursion/main.c" -o program
    plumbline record --probe leaf -o leaf.data -- ./program
    assert_equal "$(vias leaf.data descend)" exidx
    plumbline record --probe odd -o entry.data -- ./program
    assert_equal "$(plumbline script --json -i entry.data | jq -r '.frames[1].via' | sort -u)" code
    run -0 plumbline verify --min-exact 100 --start main -- ./program
    run -1 plumbline verify --tables --start main -- ./program
}

@test "arm: a stripped libc that has only .ARM.exidx, and does not say which code is Thumb" {
    compile arm -O2 -g0 "$FIXTURES/inet_pton/main.c" -o program
    run -0 plumbline verify --min-exact 99.8 --max-wrong 0.02 --start main \
        --sysroot /usr/arm-linux-gnueabihf -- ./program
}

@test "the vdso is unwound in a native recording" {
    require perf
    echo '#include <time.h>
int main(void) { struct timespec t; for (int i = 0; i < 3000000; i++) clock_gettime(CLOCK_MONOTONIC, &t); }' >clock.c
    gcc -O2 -g clock.c -o program
    HOME=$PWD perf record -q -e cpu-clock:u -F 2000 --call-graph dwarf -o perf.data ./program ||
        skip "perf may not record here"
    plumbline script --json -i perf.data | jq -c 'select(.frames[0].dso == "[vdso]")' >vdso.json
    [[ -s vdso.json ]] || skip "this kernel's clock does not run in the vdso"
    assert_equal "$(jq -c '[.end, any(.frames[]; .function == "main")]' vdso.json | sort -u)" '["complete",true]'
}

@test "a file of another build is not used, and that is said" {
    compile x86_64 -O2 "$FIXTURES/recursion/main.c" -o program
    plumbline record --probe leaf -- ./program
    compile x86_64 -O0 "$FIXTURES/recursion/main.c" -o program
    run -0 --separate-stderr plumbline script --json
    assert_equal "$(jq -c '[.frames[].function, .end]' <<<"$output")" '[null,"no-image"]'
    # shellcheck disable=SC2154 # set by run
    assert_regex "$stderr" 'program.*build id'
}
