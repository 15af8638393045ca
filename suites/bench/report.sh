#!/usr/bin/env bash
# report against perf's, with call graphs and without; and folded stacks against samply.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"
need_perf
options=(-n --sort "comm,dso,symbol")

# compare_totals COLUMN: that of the samples, which the file and the symbol follow.
compare_totals() {
    local same all
    read -r same all < <(awk -v column="$1" '
        $1 ~ /%$/ && $(column + 3) ~ /^\[.\]$/ {
            key = $(column + 2) " " $(column + 4)
            if (FILENAME == ARGV[1]) ours[key] += $column; else theirs[key] += $column
        }
        END {
            for (key in theirs) {
                all += theirs[key]
                same += ours[key] == theirs[key] ? theirs[key] : 0
            }
            print same, all
        }' "$OURS" "$THEIRS")
    mostly_agree "samples, in symbols with equal totals" "$same" "$all" 99
}

data=$(cpython_recording dwarf)
compare "\`report\`, with call graphs" 25 "$PLUMBLINE" report "${options[@]}" -i "$data" \
    --versus "$PERF" report --stdio "${options[@]}" -i "$data"
compare_totals 3

# samply unwinds, and leaves the naming to its viewer.
if samply=$(find_samply); then
    compare "\`report --folded --no-inline\`" 1.5 "$PLUMBLINE" report -n --folded --no-inline \
        -i "$data" --versus "$samply" import -s -n -o "$THEIRS.json" "$data"
    within_memory 50
    agree "the number of samples" "$(awk '{ sum += $NF } END { print sum }' "$OURS")" \
        "$(jq '[.threads[].samples.length] | add' "$THEIRS.json")"
else
    echo "report --folded: skipped, since neither samply nor micromamba is installed"
fi

data=$(cpython_recording flat)
compare "\`report\`, flat" 2 "$PLUMBLINE" report "${options[@]}" -i "$data" \
    --versus "$PERF" report --stdio "${options[@]}" -i "$data"
compare_totals 2
