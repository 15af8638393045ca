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
deps=$(realpath -m "${PLUMBLINE_DEPS:-$root/build/deps}")
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
BUILD=${BUILD:-$root/build}
PLUMBLINE=${PLUMBLINE:-$BUILD/plumbline}
BENCH_FOLDER=${BENCH_FOLDER:-$BUILD/bench}
BENCH_RUNS=${BENCH_RUNS:-3}
BENCH_PATIENCE=${BENCH_PATIENCE:-30}

# What the two commands of the last comparison printed.
OURS=$BENCH_FOLDER/$(basename "$0" .sh).ours
THEIRS=$BENCH_FOLDER/$(basename "$0" .sh).theirs

# The benchmark's rows for a table in docs/benchmarks.md.
FIGURES=$BENCH_FOLDER/$(basename "$0" .sh).figures

# shellcheck source=ci/bootstrap.d/apt.sh
source "$root/ci/bootstrap.d/apt.sh"
# shellcheck source=suites/bench/peers.bash
source "$root/suites/bench/peers.bash"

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

# bench_program NAME: builds suites/bench/NAME.c, and prints the program's path.
bench_program() {
    local relative
    relative=$(realpath --relative-base="$root" "$BUILD")
    make -s -C "$root" BUILD="$relative" "$relative/bench/programs/$1" >&2
    echo "$BUILD/bench/programs/$1"
}

# recording NAME BINARY RECORD-ARGUMENT...: prints the path of a recording, which is made once for
# each build of BINARY. The system's perf makes it, so that every peer can read it.
recording() {
    local file
    file=$BENCH_FOLDER/$1-$(readelf -n "$2" | awk '/Build ID/ { print substr($3, 1, 8) }').data
    if [[ ! -f $file ]]; then
        need_packages linux-perf
        say "recording $file"
        # At --max-size, perf ends the program and then itself with SIGTERM.
        perf record -q --no-buildid-cache -e cpu-clock:u -m 4096 -o "$file.partial" "${@:3}" >&2 ||
            (($? == 143)) || die "perf cannot record here; see kernel.perf_event_paranoid"
        mv "$file.partial" "$file"
    fi
    echo "$file"
}

# record_cpython NAME SECONDS RECORD-OPTION...: CPython, busy in its standard library for that much
# CPU time.
record_cpython() {
    recording "$1" "$INTERPRETER" "${@:3}" -- "$CPYTHON" -c "
import ast, difflib, inspect, json, pickle, re, time
source = inspect.getsource(difflib)
while time.process_time() < $2:
    compile(ast.parse(source), 'difflib', 'exec')
    words = re.findall(r'\w+', source)
    counts = {word: words[:300].count(word) for word in sorted(set(words))}
    pickle.loads(pickle.dumps(json.loads(json.dumps(counts, indent=1))))
    difflib.SequenceMatcher(None, words[:1500], words[500:2000]).ratio()
"
}

# cpython_recording KIND: prints the path of one of the usual recordings.
cpython_recording() {
    need_cpython
    case $1 in
    dwarf) record_cpython dwarf 4 -F 5000 --call-graph dwarf ;; # 20,000 samples
    flat) record_cpython flat 8 -F 10000 ;;                     # 80,000 samples
    *) die "there is no recording $1" ;;
    esac
}

# run_once OUTPUT COMMAND...: prints the wall seconds, CPU seconds and peak resident KiB of a run.
# It fails with 124 after $BENCH_PATIENCE seconds. Standard input is $BENCH_INPUT, if that is set.
run_once() {
    local status=0 start=$EPOCHREALTIME
    /usr/bin/time -q -f '%U %S %M' -o "$OURS.time" timeout -k 2 "$BENCH_PATIENCE" \
        "${@:2}" <"${BENCH_INPUT:-/dev/null}" >"$1" 2>"$OURS.errors" || status=$?
    awk '{ print $2 - $1, $3 + $4, $5 }' <<<"$start $EPOCHREALTIME $(<"$OURS.time")"
    ((status != 124 && status != 137)) || return 124
    ((status == 0)) || die "${*:2} failed: $(tail -n 3 "$OURS.errors")"
}

# measure OUTPUT COMMAND...: prints the figures of the fastest run. The first writes to OUTPUT, and
# warms the page cache. Later ones write to /dev/null: $BENCH_RUNS of them, but more to fill two
# seconds, and no more once ten have gone by. The figures of a run that was stopped end with "+".
measure() {
    local start=$SECONDS first run
    first=$(run_once "$@") || { (($? == 124)) && echo "$first +" && return; } || exit 2
    {
        echo "$first"
        for ((run = 0; SECONDS - start < (run < BENCH_RUNS ? 10 : 3); run++)); do
            run_once /dev/null "${@:2}"
        done
    } | sort -g | sed -n 1p
}

# add_figures CELL...: a row of a table.
add_figures() {
    printf '| %s ' "$@" >>"$FIGURES"
    echo '|' >>"$FIGURES"
}

# time_and_memory FIGURES: those of measure, as a table's cell.
time_and_memory() {
    awk '{ printf "%s%.3g s, %.0f MiB\n", $4 ? "over " : "", $1, $3 / 1024 }' <<<"$1"
}

# print_ratio LABEL TARGET OUR-FIGURES THEIR-FIGURES PEER: the figures are those of measure.
print_ratio() {
    local ratio
    [[ $3 != *+ ]] || die "$1: plumbline took over $BENCH_PATIENCE s"
    ratio=$(awk '{ printf "%s%.3g", $7 ? "over " : "", $4 / $1 }' <<<"$3 $4")
    awk -v label="$1" -v target="$2" -v peer="$5" -v ratio="$ratio" '{
        verdict = $4 / $1 >= target ? "met" : "MISSED"
        printf "%s: %s times as fast (target %s: %s)\n", label, ratio, target, verdict
        row = "    %-24s %8.3f s wall %8.2f s CPU %8.1f MiB%s\n"
        printf row, "plumbline", $1, $2, $3 / 1024, ""
        printf row, peer, $4, $5, $6 / 1024, $7 ? ", and stopped there" : ""
    }' <<<"$3 $4"
    add_figures "$1" "$5" "$(time_and_memory "$3")" "$(time_and_memory "$4")" "$ratio"
}

# compare LABEL TARGET OUR-COMMAND... --versus PEER-COMMAND...: prints how many times as fast ours
# is in wall time. A TARGET of 0.2 means "within five times". Leaves the outputs in the files $OURS
# and $THEIRS, and the figures in $OUR_FIGURES and $THEIR_FIGURES. $PEER, if set, names the peer.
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
    print_ratio "$label" "$target" "$OUR_FIGURES" "$THEIR_FIGURES" "${PEER:-$(peer_name "$1")}"
}

# within_memory MIB: says whether our side of the last comparison took no more.
within_memory() {
    local verdict=MISSED
    ((${OUR_FIGURES##* } > $1 * 1024)) || verdict=met
    echo "    in at most $1 MiB: $verdict"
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

# count_same FILE FILE: the lines that are the same in both.
count_same() {
    paste -d '\n' "$1" "$2" | awk '{ getline other; same += $0 == other } END { print same + 0 }'
}

# script_stacks FILE [merged]: for each sample of script's text, a line with its heading and its
# addresses. perf does not mark inlined frames reliably, so where they are shown, "merged" makes one
# of the frames in a row that have the same address.
script_stacks() {
    awk -v merged="${2:-}" '/^\t/ { if (!merged || $1 != last) line = line " " $1; last = $1; next }
        /./ { line = $0; last = ""; next }
        { print line }' "$1"
}

need_packages time
mkdir -p "$BENCH_FOLDER"
: >"$FIGURES"
