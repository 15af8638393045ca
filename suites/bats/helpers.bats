#!/usr/bin/env bats
# Each assertion for users' suites holds on what is true, and fails on what is not.

load ../helpers/plumbline

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile s390x -O2 -static "$PLUMBLINE_ROOT/fixtures/starter/main.c" -o starter
    plumbline record --probe mark -o mark.data -- ./starter
    plumbline record --probe mark --stack-size 0 -o bare.data -- ./starter
    plumbline record --probe abort -o empty.data -- ./starter
    compile aarch64 -O2 -static "$PLUMBLINE_ROOT/suites/programs/tasks.c" -o tasks
    plumbline record --every 1 --start schedule --stack-size 0 -o tasks.data -- ./tasks
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# refuted TEXT ASSERTION...: it fails, and says TEXT.
refuted() {
    run "${@:2}"
    assert_failure 1
    assert_output --partial "$1"
}

@test "assert_backtrace" {
    assert_backtrace mark.data mark "helper (inlined)" middle main
    refuted "helper (inlined)" assert_backtrace mark.data mark helper middle
    refuted "expected : mar;" assert_backtrace mark.data mar
    refuted "has no samples" assert_backtrace empty.data mark
}

@test "assert_inlined and refute_inlined" {
    assert_inlined mark.data helper middle
    refuted "no sample" assert_inlined mark.data helper main
    refute_inlined mark.data middle
    refuted "helper is inlined" refute_inlined mark.data helper
    refuted "no sample" refute_inlined mark.data leaf
}

@test "assert_source_line" {
    line=$(grep -n 'CALL(helper' "$PLUMBLINE_ROOT/fixtures/starter/main.c" | cut -d: -f1)
    assert_source_line mark.data middle "main.c:$line"
    refuted "but at: main.c:$line" assert_source_line mark.data middle main.c:1
}

@test "assert_complete_stacks" {
    assert_complete_stacks mark.data
    refuted "expected : complete" assert_complete_stacks bare.data
    refuted "expected : complete" assert_complete_stacks empty.data
}

@test "assert_sample_count and assert_function_samples" {
    assert_sample_count mark.data 1
    assert_sample_count empty.data 0
    refuted "actual   : 1" assert_sample_count mark.data 2
    assert_function_samples mark.data mark 1
    refuted "actual   : 0" assert_function_samples mark.data main 1
    assert_output --partial "samples of main in mark.data"
}

@test "assert_member_samples" {
    assert_member_samples tasks.data "struct task" weight 400
    assert_member_samples tasks.data "struct task" run.next 400
    assert_member_samples tasks.data "struct task" run 400
    assert_member_samples tasks.data "struct task" name 0
    refuted "actual   : 400" assert_member_samples tasks.data "struct task" weight 399
    assert_output --partial "member weight of struct task"
    refuted "no sample" assert_member_samples tasks.data "struct absent" name 0
}

@test "assert_samples_at and assert_jump_sources name the function" {
    refuted "samples at mark+0 in mark.data" assert_samples_at mark.data mark 0 2
    refuted "jumps to mark+0 in starter" assert_jump_sources starter mark 0 2
}

@test "an architecture may have its Debian name, and an unknown one is no skip" {
    assert_equal "$(triplet PPC64el)" powerpc64le-linux-gnu
    refuted "there is no architecture vax" compile vax main.c
}

@test "assert_check_passes and assert_verified" {
    assert_check_passes starter --arch s390x --cc gcc
    refuted "FAIL starter" assert_check_passes starter --arch s390x --cc gcc --profiler-cmd 'false {}'
    assert_verified --start leaf --max-samples 4 -- ./starter
    refuted "profiler failed" assert_verified --start leaf --max-samples 4 \
        --profiler-cmd 'false {}' -- ./starter
}

@test "a recording that cannot be read satisfies no assertion, even of nothing" {
    run ! assert_sample_count absent.data 0
    run ! assert_function_samples absent.data main 0
    run ! assert_member_samples absent.data "struct task" name 0
    run ! refute_inlined absent.data main
}

@test "a suite can put another profiler behind the assertions" {
    script_json() {
        echo '{"frames": [{"function": "theirs"}]}'
    }
    assert_backtrace mark.data theirs
    refuted theirs assert_backtrace mark.data mark
}

@test "every helper that the manual lists is loaded" {
    # shellcheck disable=SC2016 # Markdown's backquotes
    names=$(sed -n 's/^| `\([a-z_]\+\)[ `].*/\1/p' "$PLUMBLINE_ROOT/docs/bats.md")
    assert [ "$(wc -w <<<"$names")" -gt 15 ]
    for name in $names; do
        assert_equal "$name $(type -t "$name")" "$name function"
    done
}
