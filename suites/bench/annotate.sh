#!/bin/bash
# annotate against perf 6.1 on CPython's evaluation loop, and on every function of CPython and libc.

# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"

function=_PyEval_EvalFrameDefault
need_cpython
data=$(cpython_recording flat)

compare "\`annotate\` of the interpreter loop" 5 "$PLUMBLINE" annotate -i "$data" "$function" \
    --versus perf annotate -i "$data" --stdio -n -s "$function"
agree "the samples of each instruction" \
    "$(awk '$1 ~ /^[0-9]+\.[0-9][0-9]$/ && ($4 ~ /^[0-9a-f]+:$/ || $5 ~ /^[0-9a-f]+:$/) {
        print $4 ~ /:/ ? $4 : $5, $2 }' "$OURS" | sort)" \
    "$(awk '$1 ~ /^[1-9][0-9]*$/ && $2 == ":" && $3 ~ /^[0-9a-f]+:$/ { print $3, $1 }' "$THEIRS" |
        sort)"

for binary in "$INTERPRETER" "$(ldd "$CPYTHON" | awk '$1 ~ /^libc\.so/ { print $3 }')"; do
    run_once "$OURS" "$PLUMBLINE" annotate -e "$binary" | {
        read -r wall _
        [[ ! -s $OURS.errors ]] || die "$binary: $(head -n 1 "$OURS.errors")"
        printf 'annotate -e %s: all %d functions in %.1f s, with %d unresolved jumps\n' \
            "${binary##*/}" "$(grep -c '^[^ ].* at 0x' "$OURS")" "$wall" \
            "$(grep -c '# unresolved jump' "$OURS")"
    }
done
