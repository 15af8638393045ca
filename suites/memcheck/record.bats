#!/usr/bin/env bats
# plumbline record under valgrind.

load ../helpers/plumbline

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile aarch64 -O2 -static "$PLUMBLINE_ROOT/fixtures/signals/main.c" -o signals
    compile aarch64 -O2 -static "$PLUMBLINE_ROOT/fixtures/crash/main.c" -o crash
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "record --probe, with a signal trampoline" {
    assert_clean_memory 0 record --probe leaf -o out -- ./signals
    assert_output --partial "wrote 5 samples"
}

@test "record --every, up to a limit" {
    assert_clean_memory 0 record --every 100 --max-samples 20 -o out -- ./signals
    assert_output --partial "wrote 20 samples"
}

@test "record --memory of a crash" {
    assert_clean_memory 0 record --memory --start main -o out -- ./crash
    assert_output --partial "killed by signal 11"
}

@test "record with a missing probe" {
    assert_clean_memory 2 record --probe absent -o out -- ./signals
    assert_output --partial "no function absent"
}

@test "record to a truth file that cannot be written" {
    mkdir blocked.truth
    assert_clean_memory 2 record -o blocked -- ./signals
    assert_output --partial "cannot write"
}

@test "record of what is not a program" {
    assert_clean_memory 2 record -- "$BATS_TEST_FILENAME"
    assert_output --partial "not executable"
}

@test "record with bad options" {
    assert_clean_memory 2 record --probe leaf --memory -o out -- ./signals
    assert_output --partial "choose one of"
}
