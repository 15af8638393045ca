# shellcheck shell=bash
# What benchmarks share. A benchmark is an executable NAME.sh beside this file:
#
#     source "$(dirname "$0")/common.bash"
#     need_perf
#     data=$(cpython_recording flat)
#     compare "report, flat" 2 "$PLUMBLINE" report -i "$data" --versus "$PERF" report -i "$data"
#     agree "as many samples" "$(count <"$OURS")" "$(count <"$THEIRS")"
#
# It fails if a command does or if the outputs disagree. A missed target is printed as MISSED.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C DEBUGINFOD_URLS=

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=$root/build/deps
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
BUILD=${BUILD:-$root/build}
PLUMBLINE=${PLUMBLINE:-$BUILD/plumbline}
BENCH_FOLDER=${BENCH_FOLDER:-$BUILD/bench}
BENCH_RUNS=${BENCH_RUNS:-3}
CPYTHON=/usr/bin/python3-dbg
PERF=${PLUMBLINE_DEPS:-$deps}/perf-6.12/perf

# What the two commands of the last comparison printed.
OURS=$BENCH_FOLDER/$(basename "$0" .sh).ours
THEIRS=$BENCH_FOLDER/$(basename "$0" .sh).theirs

# shellcheck source=ci/bootstrap.d/apt.sh
source "$root/ci/bootstrap.d/apt.sh"

say() {
    printf 'bench: %s\n' "$*" >&2
}

die() {
    say "$*"
    exit 2
}

# need_packages PACKAGE...: installs the Debian packages that are missing.
need_packages() {
    install_packages "$@"
}

# need_perf [VERSION]: makes $PERF run perf 6.12, or 7.3.
# shellcheck disable=SC2120 # most benchmarks take the default
need_perf() {
    need_packages linux-perf binutils
    PERF=$("$root/suites/peers.sh" "perf-${1:-6.12}")
}

# bench_program NAME: builds suites/bench/NAME.c, and prints the program's path.
bench_program() {
    local relative
    relative=$(realpath --relative-base="$root" "$BUILD")
    make -s -C "$root" BUILD="$relative" "$relative/bench/programs/$1" >&2
    echo "$BUILD/bench/programs/$1"
}

# record_cpython NAME SECONDS PERF RECORD-OPTION...: prints the path of a recording of CPython
# busy in its standard library for that much CPU time. It is made once.
record_cpython() {
    local file=$BENCH_FOLDER/$1.data
    if [[ ! -f $file ]]; then
        need_packages python3-dbg libc6-dbg
        say "recording CPython for $2 s into $file"
        "$3" record -q --no-buildid-cache -e cpu-clock:u "${@:4}" -o "$file.partial" -- \
            "$CPYTHON" -c "
import ast, difflib, inspect, json, pickle, re, time
source = inspect.getsource(difflib)
while time.process_time() < $2:
    compile(ast.parse(source), 'difflib', 'exec')
    words = re.findall(r'\w+', source)
    counts = {word: words[:300].count(word) for word in sorted(set(words))}
    pickle.loads(pickle.dumps(json.loads(json.dumps(counts, indent=1))))
    difflib.SequenceMatcher(None, words[:1500], words[500:2000]).ratio()
" >&2 || die "perf cannot record here; see kernel.perf_event_paranoid"
        mv "$file.partial" "$file"
    fi
    echo "$file"
}

# cpython_recording KIND: prints the path of one of the usual recordings.
cpython_recording() {
    need_perf
    case $1 in
    dwarf) record_cpython dwarf 4 "$PERF" -F 5000 --call-graph dwarf -m 4096 ;; # 20,000 samples
    dwarf-tenfold) record_cpython dwarf-tenfold 40 "$PERF" -F 5000 --call-graph dwarf -m 4096 ;;
    flat) record_cpython flat 8 "$PERF" -F 10000 ;;      # 80,000 samples
    flat-old) record_cpython flat-old 8 perf -F 10000 ;; # the same, for the system's perf 6.1
    *) die "there is no recording $1" ;;
    esac
}

# copies_for_perf RECORDING: prints the path of a build-id cache with the recording's binaries, as
# perf record leaves by default. Without one, perf 6.12 cannot unwind a file that has a debug package.
copies_for_perf() {
    local folder=$BENCH_FOLDER/build-ids file
    mkdir -p "$folder"
    "$PERF" buildid-list -i "$1" | awk '$2 ~ /^\// { print $2 }' | while read -r file; do
        "$PERF" --buildid-dir "$folder" buildid-cache -u "$file"
    done
    echo "$folder"
}

# measure OUTPUT COMMAND...: prints the wall seconds, CPU seconds and peak resident KiB of the
# fastest of $BENCH_RUNS runs, or of as many as take two seconds. They write to /dev/null, after one
# run that writes to OUTPUT and warms the page cache. Standard input is $BENCH_INPUT, if that is set.
measure() {
    local output=$1 input=${BENCH_INPUT:-/dev/null} run start until
    shift
    "$@" <"$input" >"$output" 2>"$output.errors" || die "$* failed: $(tail -n 3 "$output.errors")"
    until=$((${EPOCHREALTIME/./} + 2000000))
    for ((run = 0; run < BENCH_RUNS || ${EPOCHREALTIME/./} < until; run++)); do
        start=$EPOCHREALTIME
        /usr/bin/time -f '%U %S %M' -o "$output.time" "$@" <"$input" &>/dev/null || die "$* failed"
        echo "$start $EPOCHREALTIME $(<"$output.time")"
    done | awk '{ print $2 - $1, $3 + $4, $5 }' | sort -g | sed -n 1p
}

# print_ratio LABEL TARGET OUR-FIGURES THEIR-FIGURES PEER: the figures are those of measure.
print_ratio() {
    awk -v label="$1" -v target="$2" -v peer="$5" '{
        ratio = $4 / $1
        verdict = ratio >= target ? "met" : "MISSED"
        printf "%s: %.2f times as fast (target %s: %s)\n", label, ratio, target, verdict
        row = "    %-18s %8.3f s wall %8.2f s CPU %8.1f MiB\n"
        printf row, "plumbline", $1, $2, $3 / 1024
        printf row, peer, $4, $5, $6 / 1024
    }' <<<"$3 $4"
}

# compare LABEL TARGET OUR-COMMAND... --versus PEER-COMMAND...: prints how many times as fast ours
# is in wall time. A TARGET of 0.2 means "within five times". Leaves the outputs in the files $OURS
# and $THEIRS, and the figures in $OUR_FIGURES and $THEIR_FIGURES.
compare() {
    local label=$1 target=$2 command=()
    shift 2
    while [[ $1 != --versus ]]; do
        command+=("$1")
        shift
    done
    shift
    OUR_FIGURES=$(measure "$OURS" "${command[@]}")
    THEIR_FIGURES=$(measure "$THEIRS" "$@")
    print_ratio "$label" "$target" "$OUR_FIGURES" "$THEIR_FIGURES" "${1##*/}"
}

# agree WHAT OURS THEIRS: fails the benchmark unless the two are equal, and not empty.
agree() {
    [[ -n $2 && $2 == "$3" ]] || die "the outputs disagree on $1: ${2:0:200} against ${3:0:200}"
    echo "    the outputs agree on $1"
}

# mostly_agree WHAT SAME ALL PERCENT: fails the benchmark unless SAME is that much of ALL.
mostly_agree() {
    awk -v what="$1" -v same="$2" -v all="$3" -v least="$4" 'BEGIN {
        share = all ? 100 * same / all : 0
        printf "    the outputs agree on %s: %d of %d (%.2f%%)\n", what, same, all, share
        exit share < least
    }' || die "that is below $4%"
}

need_packages time
mkdir -p "$BENCH_FOLDER"
