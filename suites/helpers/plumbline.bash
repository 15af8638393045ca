# shellcheck shell=bash
# Helpers for bats suites that test profiles. `load` this file; docs/testing.md describes it.

bats_require_minimum_version 1.5.0
BATS_LIB_PATH=${BATS_LIB_PATH:-/usr/lib/bats}
bats_load_library bats-support
bats_load_library bats-assert

PLUMBLINE_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
PLUMBLINE=${PLUMBLINE:-$PLUMBLINE_ROOT/build/plumbline}
# shellcheck disable=SC2034 # for the suites
ARCHITECTURES=(x86_64 i686 aarch64 arm s390x ppc64le riscv64)

plumbline() {
    "$PLUMBLINE" "$@"
}

# triplet ARCH
triplet() {
    case $1 in
    arm) echo arm-linux-gnueabihf ;;
    ppc64le) echo powerpc64le-linux-gnu ;;
    *) echo "$1-linux-gnu" ;;
    esac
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
    compiler=$(triplet "$1")-gcc
    require "$compiler"
    "$compiler" -g -I "$PLUMBLINE_ROOT/fixtures/support" "${@:2}"
}

# backtraces RECORDING [SCRIPT-OPTION...]: a line for each sample, innermost frame first, such as
# "leaf; helper (inlined); main; _start".
backtraces() {
    local lines
    lines=$(plumbline script --json -i "$@") || return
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
        [[ "$line; " == "$expected"* ]] || assert_equal "$line" "${expected}..." || return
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
    assert_equal "$(grep -c . <<<"$actual")" "$2"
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
