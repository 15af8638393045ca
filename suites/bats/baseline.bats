#!/usr/bin/env bats
# Known failures.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE
    cat >profiler <<'END'
#!/bin/sh
case ${1%/*} in *"/$BROKEN-"*) exit 3 ;; esac
exec "$PLUMBLINE" script --json -i "$1"
END
    chmod +x profiler
    known="crash $(uname -m) gcc -O2 backtrace (truth)"
}

# judge FIXTURE-THAT-FAILS OPTION...
judge() {
    BROKEN=$1 plumbline check --arch "$(uname -m)" --cc gcc --flags=-O2 \
        --work "$BATS_FILE_TMPDIR/work" --profiler-cmd './profiler {}' "${@:2}"
}

@test "a known failure is expected, a new one fails, and a fixed one is told of" {
    run -0 judge crash crash longjmp --baseline known --update-baseline
    assert_equal "$(<known)" "plumbline-baseline 1"$'\n'"$known"

    run -0 judge crash crash longjmp --baseline known
    assert_line --partial 'xfail crash: in the baseline: profiler exited with status 3'
    assert_equal "$(ls "$BATS_FILE_TMPDIR/work/runs")" ''

    run -1 judge longjmp crash longjmp --baseline known
    assert_line --partial 'FAIL longjmp'

    run -0 judge none crash --baseline known
    assert_line --partial "fixed since the baseline: $known"
}

@test "an update keeps what did not run, and drops what passes" {
    printf '%s\r\n' '# why' "$known" 'other arm gcc -O0 backtrace (golden)' >known
    run -0 judge none crash --baseline known --update-baseline
    assert_equal "$(<known)" $'plumbline-baseline 1\nother arm gcc -O0 backtrace (golden)'
}

@test "the JSON of an earlier run serves as a baseline, for merge too" {
    judge crash crash --format json >before.json || true
    run -0 judge crash crash --baseline before.json
    run -1 plumbline merge before.json
    run -0 plumbline merge before.json --baseline before.json
}

@test "a baseline that is missing or malformed is refused" {
    run -2 judge none crash --baseline known
    assert_output --partial 'known: no such file; --update-baseline writes it'
    echo 'plumbline-baseline 2' >known
    run -2 judge none crash --baseline known --update-baseline
    assert_equal "$(<known)" 'plumbline-baseline 2'
    run -2 judge none crash --update-baseline
}
