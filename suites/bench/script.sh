#!/usr/bin/env bash
# script against perf 6.12's, with call graphs and without.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"
need_perf

# A line for each sample: its heading and the addresses of its physical frames. Names are left out,
# as perf calls a frame inlined when its DWARF name is not its symbol's.
stacks() {
    awk '/^\t/ { if ($1 != last || !was_inlined) line = line " " $1
                 last = $1; was_inlined = /\(inlined\)$/; next }
         /./ { line = $0; last = ""; next }
         { print line }' "$1"
}

# count_same FILE FILE: the lines that are the same in both.
count_same() {
    paste -d '\n' "$1" "$2" | awk '{ getline other; same += $0 == other } END { print same + 0 }'
}

data=$(cpython_recording dwarf)
compare "script, with inlined frames" 10 "$PLUMBLINE" script -i "$data" \
    --versus "$PERF" --buildid-dir "$(copies_for_perf "$data")" script --inline -i "$data"
if ((${OUR_FIGURES##* } <= ${THEIR_FIGURES##* })); then verdict=met; else verdict=MISSED; fi
echo "    in no more memory: $verdict"
agree "every heading" "$(grep '^[^[:space:]]' "$OURS" | cksum)" \
    "$(grep '^[^[:space:]]' "$THEIRS" | cksum)"
mostly_agree "whole stacks" "$(count_same <(stacks "$OURS") <(stacks "$THEIRS"))" \
    "$(grep -c '^$' "$OURS")" 95

data=$(cpython_recording flat)
compare "script, flat" 2 "$PLUMBLINE" script -i "$data" --versus "$PERF" script -i "$data"
mostly_agree "lines, to the byte" "$(count_same "$OURS" "$THEIRS")" "$(wc -l <"$THEIRS")" 99
