#!/usr/bin/env bash
# report against perf 6.12's, with call graphs and without.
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
compare "report, with call graphs" 10 "$PLUMBLINE" report "${options[@]}" -i "$data" \
    --versus "$PERF" --buildid-dir "$(copies_for_perf "$data")" report --stdio "${options[@]}" -i "$data"
compare_totals 3

data=$(cpython_recording flat)
compare "report, flat" 2 "$PLUMBLINE" report "${options[@]}" -i "$data" \
    --versus "$PERF" report --stdio "${options[@]}" -i "$data"
compare_totals 2
