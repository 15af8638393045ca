#!/bin/bash
# How every built-in profiler does against the truth, and a command for each kind of fault found.
# Arguments go to `plumbline check`, in place of the usual choice of cells.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=${BUILD:-$root/build}
PLUMBLINE=${PLUMBLINE:-$BUILD/plumbline}
folder=$BUILD/scorecard/profilers
newer_perf=$root/build/deps/perf-6.12/perf
selection=("$@")
(($#)) || selection=(--cc gcc --flags=-O2)
labels=()

# score LABEL OPTION...: prints its row.
score() {
    labels+=("$1")
    "$PLUMBLINE" check "${selection[@]}" "${@:2}" --format json --work "$folder/work" \
        >"$folder/$1.json" || (($? == 1))
    rm -rf "$folder/work/runs"
    jq -rs --arg name "$1" '
        map(select(.against == "truth")) as $all
        | def count(test): $all | map(select(.status | test)) | length;
        "| \($name) | \(count(. == "pass")) | \(count(. == "fail" or . == "xfail")) "
        + "| \(count(. == "skip")) |"' "$folder/$1.json"
}

# Reasons that differ only in their numbers, in one kind of check, are one kind of fault.
print_faults() {
    jq -rs --arg name "$1" '
        map(select(.against == "truth" and .status == "fail")
            | .kind = "\(.check): " + (.reason | gsub("0x[0-9a-f]+|\\b[0-9]+\\b"; "N") | .[:100]))
        | group_by(.kind)[]
        | "\($name), \(.[0].kind)\n    in \(map(.fixture) | unique | join(", "))"
          + " on \(map(.arch) | unique | join(", "))\n    \(.[0].repeat)"' "$folder/$1.json"
}

mkdir -p "$folder"
echo "Checks against the truth: plumbline check ${selection[*]}"
printf '\n| Profiler | Pass | Fail | Skip |\n|---|---|---|---|\n'
score plumbline
if command -v perf >/dev/null; then
    score "$(perf --version | cut -d ' ' -f 1,3)" --profiler perf
fi
if [[ -x $newer_perf ]]; then
    score "$("$newer_perf" --version | cut -d ' ' -f 1,3)" --perf "$newer_perf"
fi
for name in elfutils llvm-symbolizer addr2line eu-addr2line; do
    score "$name" --profiler "$name"
done
echo
for label in "${labels[@]}"; do
    print_faults "$label"
done
