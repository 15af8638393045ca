#!/usr/bin/env bats
# new, doctor and the HTML pages under valgrind.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE_WORK=$PWD/work
}

@test "new" {
    assert_clean_memory 0 new fixture
    assert_clean_memory 2 new fixture
}

@test "doctor" {
    assert_clean_memory 0 doctor --arch riscv64
    assert_clean_memory 2 doctor --arch vax
}

@test "the pages" {
    compile x86_64 -O2 -static -nostdlib -Wl,-e,main,--gc-sections -ffunction-sections \
        "$PLUMBLINE_ROOT/suites/programs/tasks.c" -o tasks
    assert_clean_memory 0 annotate -e tasks --html page.html
    assert_clean_memory 0 types -e tasks --html page.html
    assert_clean_memory 2 types -e tasks --html absent/page.html
    jq -nc '{fixture: "f", arch: "arm", cc: "gcc", flags: "-O2", check: "c", against: "truth",
             status: "fail", reason: "r", details: "text\ntrue  |  reported\na     !\n"}' >results.json
    assert_clean_memory 1 merge results.json --html page.html
}
