#!/usr/bin/env bats

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "verify, with faults to report" {
    compile x86_64 -O2 -static "$PLUMBLINE_ROOT"/fixtures/wrong_cfi/{main.c,x86_64.S} -o program
    assert_clean_memory 1 verify --tables --start main -- ./program
}

@test "verify, of a program that is not there" {
    assert_clean_memory 2 verify -- ./missing
}

@test "script, through stripped code without tables" {
    compile riscv64 -O2 -g0 -s -Wl,-z,now,--export-dynamic-symbol=main \
        "$PLUMBLINE_ROOT/fixtures/no_tables/main.c" -o program
    plumbline record --distinct --start main -- ./program
    assert_clean_memory 0 script
}
