#!/usr/bin/env bash
# How time and memory grow with ten times the samples. The larger recording takes 1.7 GB.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"

count_samples() {
    "$PLUMBLINE" script -G -F period -i "$1" | wc -l
}

small=$(cpython_recording dwarf)
large=$(cpython_recording dwarf-tenfold)
counts="$(count_samples "$small") $(count_samples "$large")"

for command in script report; do
    before=$(measure "$OURS" "$PLUMBLINE" "$command" -i "$small")
    after=$(measure "$OURS" "$PLUMBLINE" "$command" -i "$large")
    : >"$OURS"
    awk -v command="$command" '{
        samples = $2 / $1; time = $6 / $3; memory = $8 / $5
        verdict = time <= samples && memory <= 1.5 ? "met" : "MISSED"
        printf "%s, %.1f times the samples: %.1f times the time, %.2f times the memory", command,
            samples, time, memory
        printf " (targets %.1f and 1.5: %s)\n", samples, verdict
        row = "    %7d samples %8.3f s wall %8.2f s CPU %8.1f MiB\n"
        printf row row, $1, $3, $4, $5 / 1024, $2, $6, $7, $8 / 1024
    }' <<<"$counts $before $after"
done
