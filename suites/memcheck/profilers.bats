#!/usr/bin/env bats
# The adapters, baselines and merge under valgrind.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "merge, with a baseline and a page, and its errors" {
    jq -nc '{fixture: "f", arch: "arm", cc: "gcc", flags: "-O2", check: "c", against: "truth",
             status: "fail", reason: "r", shard: {matrix: "m", cell: 0, cells: 1}}' >one
    assert_clean_memory 0 merge one --baseline known --update-baseline --html page.html
    echo '{"fixture": 1}' >bad
    assert_clean_memory 2 merge one bad
}

@test "libdwfl, and its error" {
    echo 'void _start(void) { __builtin_trap(); }' |
        compile "$(uname -m)" -static -nostdlib -x c - -o program
    plumbline record --every 1 -o perf.data -- ./program
    assert_clean_memory 0 libdwfl
    assert_clean_memory 2 libdwfl -i absent
}

@test "cores, and a reader of them" {
    require eu-stack
    assert_clean_memory 0 check longjmp --arch host --cc gcc --flags=-O2 --work work --profiler eu-stack
}
