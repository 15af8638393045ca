#!/bin/bash
# run.sh BUILD NAME SECONDS [LIBFUZZER-OPTION...]: seeds a fuzzer and runs it for so much CPU time.
# Its corpus, log and finds stay beside it.
#
# NAME.seed.sh, if there is one, runs in the corpus folder with $PLUMBLINE and $PLUMBLINE_ROOT set.
set -euo pipefail

build=$(realpath "$1") name=$2 seconds=$3
folder=$build/fuzz/$name
PLUMBLINE_ROOT=$(realpath "$(dirname "$0")/../..")
export PLUMBLINE_ROOT PLUMBLINE=$build/plumbline
export G_SLICE=always-malloc G_DEBUG=fatal-criticals UBSAN_OPTIONS=print_stacktrace=1
export DEBUGINFOD_URLS=

seed=$PLUMBLINE_ROOT/suites/fuzz/$name.seed.sh
if [[ ! -d $folder/corpus ]]; then
    rm -rf "$folder/seeds"
    mkdir "$folder/seeds"
    [[ ! -f $seed ]] || (cd "$folder/seeds" && "$seed")
    mv "$folder/seeds" "$folder/corpus"
fi

# libFuzzer's own limit is of time on the clock, of which a busy machine gives it little.
status=0
{
    prlimit --cpu="$seconds": --core=0 "$folder/fuzzer" -timeout=10 -rss_limit_mb=1024 \
        -max_len=32768 -artifact_prefix="$folder/" "${@:4}" "$folder/corpus" || status=$?
} >"$folder/log" 2>&1
if ((status == 0 || status == 128 + $(kill -l XCPU))); then
    echo "fuzz $name: nothing found; $(grep '^#' "$folder/log" | tail -n 1)"
else
    tail -n 60 "$folder/log" >&2
    echo "fuzz $name: FAILED; the input and the log are in $folder" >&2
    exit 1
fi
