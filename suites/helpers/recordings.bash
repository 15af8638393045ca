# shellcheck shell=bash
# Helpers for suites that need recordings from perf itself, or made-up ones. Load plumbline first.

# make_recording FILE [FORM...] <SCRIPT: see suites/tools/perf_builder.h.
make_recording() {
    "${PLUMBLINE%/*}/make_recording" "$@"
}

# Works in the test's own folder, which is also its home: perf keeps its build-id cache there.
enter_test_folder() {
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$BATS_TEST_TMPDIR
    unset PERF_BUILDID_DIR DEBUGINFOD_URLS XDG_CACHE_HOME
}

# Skips the test unless perf may record here.
require_perf() {
    require perf
    perf stat -e cpu-clock true 2>/dev/null || skip "perf may not open events here"
}

build_id_of() {
    readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

# address_of FILE SYMBOL
address_of() {
    echo "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"
}

# frames_of RECORDING [SCRIPT-OPTION...]: a line for each sample, such as "f@/bin/a main@/bin/a".
frames_of() {
    local lines
    lines=$(plumbline script --json -i "$@") || return
    jq -r '[.frames[] | "\(.function // "?")@\(.dso // "?")"] | join(" ")' <<<"$lines"
}

# run_capped ARGUMENT...: runs plumbline for at most 20 seconds, in 1 GiB of address space.
run_capped() {
    # shellcheck disable=SC2016
    run --separate-stderr bash -c 'ulimit -v 1048576 && exec timeout 20 "$@"' - "$PLUMBLINE" "$@"
}

# assert_stderr TEXT...: after `run --separate-stderr`, there is a line for each text, and no other.
# shellcheck disable=SC2154 # bats sets stderr and stderr_lines
assert_stderr() {
    local text
    for text in "$@"; do
        [[ $stderr == *"$text"* ]] || fail "\"$text\" is not in: $stderr" || return
    done
    ((${#stderr_lines[@]} == $#)) || fail "expected $# lines on standard error, but got: $stderr"
}
