#!/usr/bin/env bats
# Unwinding through the public address space. install.bats tests the installed library.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a sample's registers, stack and mappings unwind as its recording does, on each architecture" {
    for arch in "${ARCHITECTURES[@]}"; do
        compile "$arch" -O2 -static "$PLUMBLINE_ROOT/fixtures/signals/main.c" -o program
        plumbline record --every 37 --stack-size 4096 -- ./program
        run "${PLUMBLINE%/*}/unwind_by_hand" perf.data
        assert_success
        assert_output --regexp '^[1-9][0-9]+ samples, [1-9][0-9]{2,} frames$'
    done
}

@test "jitted code comes with its bytes" {
    compile x86_64 -O2 -static "$PLUMBLINE_ROOT/fixtures/jit/main.c" -o program
    plumbline record --every 5 --start run --stack-size 4096 -- ./program
    assert grep -q 'jit-[0-9]*\.dump' <(plumbline script)
    run "${PLUMBLINE%/*}/unwind_by_hand" perf.data
    assert_success
}
