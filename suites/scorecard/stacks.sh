#!/usr/bin/env bash
# stacks.sh [PROGRAM...]: how many backtraces are exact and wrong, over every distinct pair of stack
# and instruction. The programs are codec, stripped and parser.
# ARCHITECTURES narrows the run.
set -euo pipefail

# shellcheck source=suites/scorecard/programs.bash
source "$(dirname "$0")/programs.bash"
plumbline=${PLUMBLINE:-$root/build/plumbline}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# score ARCH PROGRAM: prints a row.
score() {
    local binary=$work/$1-$2 options
    build_program "$1" "$2" "$binary"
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
