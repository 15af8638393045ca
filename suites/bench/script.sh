#!/usr/bin/env bash
# script against perf's, with call graphs and without.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"
need_perf

# compare_stacks [merged]
compare_stacks() {
    agree "every heading" "$(grep '^[^[:space:]]' "$OURS" | cksum)" \
        "$(grep '^[^[:space:]]' "$THEIRS" | cksum)"
    mostly_agree "whole stacks" \
        "$(count_same <(script_stacks "$OURS" "$@") <(script_stacks "$THEIRS" "$@"))" \
        "$(grep -c '^$' "$OURS")" 95
}

data=$(cpython_recording dwarf)
compare "\`script\`, with inlined frames" 20 "$PLUMBLINE" script -i "$data" \
    --versus "$PERF" script --inline -i "$data"
compare_stacks merged
compare "\`script --no-inline\`" 5 "$PLUMBLINE" script --no-inline -i "$data" \
    --versus "$PERF" script --no-inline -i "$data"
compare_stacks

data=$(cpython_recording flat)
compare "\`script\`, flat" 2 "$PLUMBLINE" script -i "$data" --versus "$PERF" script -i "$data"
mostly_agree "lines, to the byte" "$(count_same "$OURS" "$THEIRS")" "$(wc -l <"$THEIRS")" 99
