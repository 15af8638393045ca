#!/usr/bin/env bash
# types on a recording of CPython, against perf's plain report; and its coverage of CPython.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"

need_perf
need_cpython
data=$(cpython_recording flat)
compare "\`types\`, against a plain \`report\`" 0.2 "$PLUMBLINE" types -i "$data" \
    --versus "$PERF" report -i "$data" --stdio -n
within_memory 250
sampled=$("$PLUMBLINE" types -i "$data" --stat --json 2>/dev/null)
agree "the number of samples" "$(jq .total <<<"$sampled")" \
    "$(awk '/^ +[0-9.]+%/ { sum += $2 } END { print sum }' "$THEIRS")"

{ echo "$sampled" && "$PLUMBLINE" types -e "$INTERPRETER" --stat --json; } |
    jq -r '"    \(1000 * .non_stack_typed / .non_stack | round / 10)% of \(.non_stack) \(.unit)"
           + " that touch other memory than the stack are typed"'
