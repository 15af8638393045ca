#!/usr/bin/env bash
# stacks.sh [PROGRAM...]: how many backtraces are exact and wrong, over every distinct pair of stack
# and instruction. The programs are codec, stripped and parser.
# ARCHITECTURES narrows the run.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"
plumbline=${PLUMBLINE:-$root/build/plumbline}
programs=$root/suites/programs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# score ARCH PROGRAM: prints a row.
score() {
    local triplet binary=$work/$1-$2 options=()
    triplet=$(arch_name "$1" triplet)
    case $2 in
    codec) "$triplet-gcc" -O2 -g -idirafter /usr/include "$programs/codec.c" -lm -o "$binary" ;;
    parser)
        "$triplet-g++" -O2 -g "$programs/parser.cc" -o "$binary"
        options=(--start main) # or relocating libstdc++ would use up the samples
        ;;
    stripped)
        "$triplet-gcc" -O2 -s -fno-asynchronous-unwind-tables -fno-unwind-tables \
            -idirafter /usr/include "$programs/codec.c" -lm -o "$binary"
        [[ ! -e /usr/$triplet/lib/libc.so.6 ]] || options=(--sysroot "/usr/$triplet")
        ;;
    esac
    { "$plumbline" verify --json --max-samples 100000 "${options[@]}" -- "$binary" 2>/dev/null || true; } |
        jq -r '.stacks | "\(.exact) \(.truncated) \(.wrong)"' |
        awk -v row="| $1 | $2 |" '{
            total = $1 + $2 + $3
            printf "%s %d | %.3f%% | %d | %d (%.3f%%) |\n", row, total, 100 * $1 / total, $2, $3, 100 * $3 / total
        }'
}

(($#)) || set -- codec stripped parser
echo '| Architecture | Program | Stacks | Exact | Truncated | Wrong |'
echo '|---|---|---|---|---|---|'
for arch in ${ARCHITECTURES:-$(arch_list)}; do
    for program in "$@"; do
        score "$arch" "$program" >"$work/$program.row" &
    done
    wait
    for program in "$@"; do
        grep . "$work/$program.row"
    done
done
