#!/usr/bin/env bats
# The table of every built-in profiler.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE
}

@test "the scorecard has a row for each profiler with its version, and writes a page" {
    BUILD=$PWD PROGRAM=words PROFILERS='elfutils frame-pointer' \
        run -0 "$PLUMBLINE_ROOT/suites/scorecard/profilers.sh" --arch host
    assert_line --regexp '^\| elfutils [0-9.]+ \| perf.data \| (9[0-9]|100)\.[0-9] / [0-9.]+ \| '
    assert_line --regexp '^\| frame-pointer \| in process \| [0-9.]+ / [0-9.]+ \| '
    assert_equal "$(grep -c '<tr>' scorecard/profilers.html)" 3
}
