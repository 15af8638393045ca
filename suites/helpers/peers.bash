# shellcheck shell=bash
# For the suites that judge other profilers.

# judge OPTION...: one cell of each fixture; a line such as "truth fail REASON" for each result.
judge() {
    local status=0
    plumbline check --arch "${ARCH:-host}" --cc gcc --flags=-O2 --format json \
        --work "$BATS_FILE_TMPDIR/work" "$@" >results.json || status=$?
    jq -r '[.against, .status, .reason // empty] | join(" ")' results.json
    return "$status"
}

assert_all_pass() {
    assert_success
    assert_output $'truth pass\ngolden pass'
}

# assert_truth_passes N: so many results against the truth are passes, and none is anything else.
assert_truth_passes() {
    assert_success
    assert_equal "$(jq -r 'select(.against == "truth") | .status' results.json | uniq -c | xargs)" "$1 pass"
}

# follow_how_to NAME: writes the adapter of that name in the manual to a file, and runs the commands
# that are printed after it.
follow_how_to() {
    awk -v name="$1" '
        /^```/ { if (inside && found) found++; inside = !inside; text = ""; next }
        inside { text = text $0 "\n" }
        inside && !found && $1 ~ /^(#|\/\*)$/ && $2 == name { found = 1; printf "%s", text > name; next }
        inside && found == 1 { print > name }
        inside && found == 2 { print > "commands" }' "$PLUMBLINE_ROOT/docs/adapters.md"
    (($(wc -l <"$1") < 30)) || fail "$1 has 30 lines or more" || return
    chmod +x "$1"
    PATH=${PLUMBLINE%/*}:$PATH PLUMBLINE_WORK=$BATS_FILE_TMPDIR/work bash -e commands
}
