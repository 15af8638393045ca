#!/usr/bin/env bats
# Recordings are private, and no command destroys what it was given.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    umask 022
    compile x86_64 -O2 -static "$PLUMBLINE_ROOT/fixtures/recursion/main.c" -o program
    plumbline record --probe leaf -- ./program
}

@test "recordings and their truth are for their owner alone" {
    plumbline inject --jit -o injected.data
    plumbline verify --start main --keep kept -- ./program
    assert_equal "$(stat -c %a perf.data perf.data.truth injected.data kept/perf.data{,.truth} | sort -u)" 600
}

@test "record keeps the recording that it replaces, with its truth" {
    local before
    before=$(cat perf.data perf.data.truth | cksum)
    plumbline record --probe main -- ./program
    assert_equal "$(cat perf.data.old perf.data.old.truth | cksum)" "$before"
    assert_backtrace perf.data main

    rm perf.data.truth
    plumbline record --probe leaf -- ./program
    assert_backtrace perf.data.old main
    assert [ ! -e perf.data.old.truth ]
}

@test "a record that fails leaves the last recording where it was" {
    run -2 plumbline record --probe no_such_function -- ./program
    assert_backtrace perf.data leaf
    assert [ ! -e perf.data.old ]
}

@test "no output replaces an input, by any path or link" {
    ln -s perf.data soft
    ln perf.data hard
    echo text >input.txt
    plumbline check recursion --arch x86_64 --cc gcc --flags=-O2 --format json >results.json
    local before command
    before=$(cksum perf.data perf.data.truth program input.txt results.json)
    for command in 'report -i perf.data --flamegraph perf.data' 'report --flamegraph ./soft' \
        'report -i soft --flamegraph hard' 'report --flamegraph perf.data.truth' 'types --html perf.data' \
        'annotate --html program' 'inject --jit -i soft -o hard' 'inject --jit -o program' \
        'verify --html program -- ./program' 'verify --html input.txt -- ./program input.txt' \
        'record -o program -- ./program' 'record -o input.txt -- ./program input.txt' \
        'merge results.json --html results.json' 'check recursion --baseline results.json --html results.json'; do
        # shellcheck disable=SC2086 # its words
        run -2 plumbline $command
        assert_output --partial 'would replace'
    done
    # shellcheck disable=SC2094 # that is the point
    run -2 plumbline inject --jit -i - -o perf.data <perf.data
    assert_equal "$(cksum perf.data perf.data.truth program input.txt results.json)" "$before"
}
