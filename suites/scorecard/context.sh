#!/usr/bin/env bash
# context.sh [programs | mutants]: whether verify's default context finds every faulty instruction
# that --context all finds. The faults are those of two profilers on the scorecard's programs, and
# those of the engine with each mutant of its unwinder.
# ARCHITECTURES narrows the run, and CONTEXT=N tries another context than the default.
set -euo pipefail

# shellcheck source=suites/scorecard/programs.bash
source "$(dirname "$0")/programs.bash"
plumbline=${PLUMBLINE:-$root/build/plumbline}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# faults NAME OPTION...: leaves the faulty instructions in a file, and prints how many samples there
# were. Both runs stop at the same number, so the one with fewer samples gets at least as far.
faults() {
    "$plumbline" verify --json --seed 1 --max-samples 100000 "${options[@]}" "${@:2}" \
        -- "$work/program" >"$work/json" 2>/dev/null || true
    jq -r '.faults[] | "\(.dso) \(.address)"' "$work/json" | sed 's|.*/||' | sort -u >"$work/$1"
    jq -e '.stacks | add' "$work/json"
}

# row ARCH PROGRAM LABEL OPTION...
row() {
    local all few
    all=$(faults all --context all "${@:4}")
    few=$(faults few ${CONTEXT:+--context "$CONTEXT"} "${@:4}")
    echo "| $1 | $2 | $3 | $all | $few | $(wc -l <"$work/all") | $(comm -23 "$work/all" "$work/few" | wc -l) |"
}

score_programs() {
    local arch program
    for arch in ${ARCHITECTURES:-$(arch_list)}; do
        for program in codec stripped parser; do
            build_program "$arch" "$program" "$work/program"
            row "$arch" "$program" plumbline
            row "$arch" "$program" "its tables alone" --tables
        done
    done
}

score_mutants() {
    local names
    mapfile -t names < <(grep -l '^file: engine/unwind/' "$root"/ci/mutants/*.mutant | xargs basename -s .mutant)
    "$root/ci/mutants/run" --each "$(realpath "$0")" "${names[@]}"
}

# A mutant is tried on the first architecture that its own check names.
score_mutant() {
    local arch
    arch=$(sed -n 's/^check:.*--arch \([a-z0-9_]*\).*/\1/p' "$root/ci/mutants/$1.mutant")
    build_program "${arch:=x86_64}" stripped "$work/program"
    row "$arch" stripped "$1"
}

if [[ ${MUTANT:-} ]]; then
    score_mutant "$MUTANT"
    exit
fi
echo '| Architecture | Program | Profiler | Stacks with all | By default | Faulty instructions | Missed by default |'
echo '|---|---|---|--:|--:|--:|--:|'
(($#)) || set -- programs mutants
for part; do
    "score_$part"
done
