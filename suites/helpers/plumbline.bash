# shellcheck shell=bash
# Helpers for bats suites that test profiles. `load` this file; docs/bats.md describes it.

bats_require_minimum_version 1.5.0
BATS_LIB_PATH=${BATS_LIB_PATH:-/usr/lib/bats}
bats_load_library bats-support
bats_load_library bats-assert

# PLUMBLINE_ROOT holds the fixtures: it is the checkout, or PREFIX/share/plumbline.
PLUMBLINE_HELPERS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
if [[ -d $PLUMBLINE_HELPERS/../fixtures/support ]]; then
    PLUMBLINE_ROOT=${PLUMBLINE_HELPERS%/*}
    PLUMBLINE=${PLUMBLINE:-${PLUMBLINE_ROOT%/*/*}/bin/plumbline}
else
    PLUMBLINE_ROOT=${PLUMBLINE_HELPERS%/*/*}
    PLUMBLINE=${PLUMBLINE:-$PLUMBLINE_ROOT/build/plumbline}
fi
# shellcheck source=arch/names.sh
source "$PLUMBLINE_ROOT/arch/names.sh"
# shellcheck disable=SC2034 # for the suites
mapfile -t ARCHITECTURES < <(arch_list)

plumbline() {
    "$PLUMBLINE" "$@"
}

# triplet ARCH
triplet() {
    local arch
    arch=$(arch_find "$1") || fail "there is no architecture $1" || return
    arch_name "$arch" triplet
}

# assert_about SUBJECT ACTUAL EXPECTED: as assert_equal, and a failure says what was compared.
assert_about() {
    [[ $2 != "$3" ]] || return 0
    batslib_print_kv_single_or_multi 8 expected "$3" actual "$2" | batslib_decorate "$1" | fail
}

# require PROGRAM...: skips the test unless each is installed.
require() {
    local program
    for program in "$@"; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# compile ARCH GCC-ARGUMENT...: with debug info, and with fixture.h at hand.
compile() {
    local compiler
    compiler=$(triplet "$1")-gcc || return
    require "$compiler"
    "$compiler" -g -I "$PLUMBLINE_ROOT/fixtures/support" "${@:2}"
}

# script_json RECORDING [SCRIPT-OPTION...]: the answer that the assertions on stacks judge. A suite
# for another profiler defines its own after loading this file.
script_json() {
    plumbline script --json -i "$@"
}

# backtraces RECORDING [SCRIPT-OPTION...]: a line for each sample, innermost frame first, such as
# "leaf; helper (inlined); main; _start".
backtraces() {
    local lines
    lines=$(script_json "$@") || return
    jq -r '[.frames[] | (.function // "?") + (if .inlined then " (inlined)" else "" end)]
           | join("; ")' <<<"$lines"
}

# assert_backtrace RECORDING FRAME...: every sample begins with these frames, and there is one.
assert_backtrace() {
    local expected actual line
    expected=$(printf '%s; ' "${@:2}")
    actual=$(backtraces "$1") || return
    [[ -n $actual ]] || fail "$1 has no samples" || return
    while IFS= read -r line; do
        [[ "$line; " == "$expected"* ]] ||
            assert_about "the stack of a sample of $1" "$line" "${expected}..." || return
    done <<<"$actual"
}

# assert_inlined RECORDING FUNCTION CALLER: some sample has FUNCTION inlined straight into CALLER.
assert_inlined() {
    local actual
    actual=$(backtraces "$1" | sed 's/^/; /; s/$/;/') || return
    grep -qF -e "; $2 (inlined); $3;" -e "; $2 (inlined); $3 (inlined);" <<<"$actual" ||
        fail "no sample of $1 has $2 inlined into $3"
}

# assert_sample_count RECORDING N
assert_sample_count() {
    local actual
    actual=$(backtraces "$1" --max-stack 1) || return
    assert_about "samples in $1" "$(grep -c . <<<"$actual")" "$2"
}

# assert_clean_memory STATUS ARGUMENT...: plumbline exits with STATUS under valgrind, which finds no
# error and no definite or indirect leak.
assert_clean_memory() {
    require valgrind
    run env G_SLICE=always-malloc valgrind -q --error-exitcode=99 --leak-check=full \
        --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect \
        --read-inline-info=no --child-silent-after-fork=yes "$PLUMBLINE" "${@:2}"
    if (($1 == 0)); then assert_success; else assert_failure "$1"; fi
}

# host_architecture: plumbline's name for this machine's.
host_architecture() {
    uname -m | sed 's/^i.86$/i686/; s/^arm.*/arm/'
}

# refute_inlined RECORDING FUNCTION: FUNCTION is in some sample, and never as an inlined frame.
refute_inlined() {
    local actual
    actual=$(backtraces "$1") || return
    actual=$(printf '; %s;\n' "${actual//$'\n'/; }")
    [[ $actual != *"; $2 (inlined);"* ]] || fail "$2 is inlined in a sample of $1" || return
    [[ $actual == *"; $2;"* ]] || fail "no sample of $1 has a frame of $2"
}

# assert_source_line RECORDING FUNCTION FILE:LINE: some frame of FUNCTION is there. FILE has no folder.
assert_source_line() {
    local lines places
    lines=$(script_json "$1") || return
    places=$(jq -r --arg name "$2" '.frames[] | select(.function == $name)
                 | "\(.file // "?" | sub(".*/"; "")):\(.line)"' <<<"$lines" | sort -u)
    grep -qxF -e "$3" <<<"$places" || fail "$2 is never at $3 in $1, but at: ${places:-nothing}"
}

# assert_complete_stacks RECORDING: every stack is walked to its end, and there is one.
assert_complete_stacks() {
    local lines
    lines=$(script_json "$1") || return
    assert_about "how the stacks of $1 end" "$(jq -r .end <<<"$lines" | sort -u)" complete
}

# assert_function_samples RECORDING FUNCTION N: N samples have FUNCTION as their innermost frame.
assert_function_samples() {
    local lines
    lines=$(script_json "$1" --max-stack 1) || return
    assert_about "samples of $2 in $1" \
        "$(jq -s --arg name "$2" 'map(select(.frames[0].function == $name)) | length' <<<"$lines")" "$3"
}

# assert_member_samples RECORDING TYPE MEMBER N: N samples touch MEMBER, such as run.next, or what
# is inside it. TYPE, such as "struct task", must have some sample even where N is 0.
assert_member_samples() {
    local lines
    lines=$(plumbline types --json -i "$1" -- "$2") || return
    [[ -n $lines ]] || fail "no sample of $1 touches $2, so none its member $3" || return
    assert_about "samples of member $3 of $2 in $1" "$(jq -s --arg name "$3" '[.[].offsets[]
        | select("\(.member)." | startswith("\($name).")) | .samples] | add // 0' <<<"$lines")" "$4"
}

# assert_check_passes CHECK-ARGUMENT...: `plumbline check` finds no failure.
assert_check_passes() {
    run plumbline check "$@"
    assert_success
}

# assert_verified [VERIFY-OPTION...] -- PROGRAM [ARGUMENT...]: the stack is exact at every
# instruction, unless the options allow less.
assert_verified() {
    run plumbline verify --min-exact 100 "$@"
    assert_success
}

for plumbline_helper in "$PLUMBLINE_HELPERS"/*.bash; do
    # shellcheck source=/dev/null
    [[ $plumbline_helper == */plumbline.bash ]] || source "$plumbline_helper"
done
unset plumbline_helper
