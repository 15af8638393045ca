# shellcheck shell=bash
# Assertions on `plumbline annotate`. `load` this file after plumbline.bash.

# annotation JQ-FILTER ANNOTATE-ARGUMENT...: what the filter makes of each function, a line each.
annotation() {
    local lines
    lines=$(plumbline annotate --json "${@:2}") || return
    jq -rc "$1" <<<"$lines"
}

# assert_samples_at RECORDING FUNCTION OFFSET N: the instruction at a decimal offset has N samples.
assert_samples_at() {
    local actual
    actual=$(annotation ".instructions[] | select(.offset == $3) | .samples" -i "$1" "$2") || return
    assert_about "samples at $2+$3 in $1" "$actual" "$4"
}

# assert_jump_sources BINARY FUNCTION OFFSET N: N direct jumps lead to the instruction there.
assert_jump_sources() {
    local actual
    actual=$(annotation ".instructions[] | select(.offset == $3) | .jump_sources" -e "$1" "$2") ||
        return
    assert_about "jumps to $2+$3 in $1" "$actual" "$4"
}
