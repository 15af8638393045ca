#!/usr/bin/env bash
# `verify` against the recorder and the engine without the judge, and then on real programs with its
# default options.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"

need_packages git python3 sqlite3 perl jq
work=$BENCH_FOLDER/verify
rm -rf "$work"
mkdir -p "$work/tmp"
export TMPDIR=$work/tmp BENCH_PATIENCE=120

# shellcheck disable=SC2016 # for the inner shell
PEER='record, then script' compare "\`verify --context all -- git --version\`" 1 \
    "$PLUMBLINE" verify --json --context all -- git --version --versus sh -c \
    '"$0" record --distinct --stack-size 65000 -o "$1" -- git --version &&
        "$0" script --json -i "$1" >/dev/null && rm "$1" "$1.truth"' "$PLUMBLINE" "$work/whole.data"
jq -r --argjson seconds "${OUR_FIGURES%% *}" \
    '"    \(.stacks | add) stacks, \((.stacks | add) / $seconds | round) a second"' "$OURS"

# The most KiB that were in the temporary folder at any of ten looks a second.
watch_disk() {
    local most=0 now
    until [[ -e $work/over ]]; do
        now=$(du -sk "$TMPDIR" 2>/dev/null | cut -f1) || true
        ((now <= most)) || most=$now
        sleep 0.1
    done
    rm "$work/over"
    echo "$most" >"$work/disk"
}

# try LABEL PROGRAM [ARGUMENT...]
try() {
    local figures
    watch_disk &
    figures=$(run_once "$OURS" "$PLUMBLINE" verify --json --max-wrong 100 -- "${@:2}") || true
    touch "$work/over"
    wait
    [[ -s $OURS ]] || die "$1 gave no verdict"
    jq -r --arg name "$1" --arg cost "$(time_and_memory "$figures")" --argjson disk "$(<"$work/disk")" \
        '(.stacks | add) as $all | "| \($name) | \($all + .beyond_copy + .unjudged) | \($cost) |"
         + " \($disk / 1024 | round) MiB | \(100000 * .stacks.exact / $all | floor / 1000)% |"
         + " \(.stacks.wrong) |"' "$OURS" | tee -a "$BENCH_FOLDER/programs.figures"
}

: >"$BENCH_FOLDER/programs.figures"
gcc -O2 -g "$root/suites/programs/sort.c" -o "$work/sort"
gcc -O2 -g "$root/suites/programs/descent.c" -o "$work/descent"
git init -q "$work/repository"
for ((commit = 1; commit <= 5; commit++)); do
    seq "$commit" 2 200 >"$work/repository/numbers"
    git -C "$work/repository" add numbers
    git -C "$work/repository" -c user.name=bench -c user.email=bench@localhost commit -qm "$commit"
done

try 'python3 importing json' /usr/bin/python3 -c 'import json'
try 'git log -5 --stat' git -C "$work/repository" --no-pager log -5 --stat
try 'sqlite3, three statements' sqlite3 :memory: \
    'create table t(a, b); insert into t values (1, 2), (3, 4); select sum(a * b) from t;'
# shellcheck disable=SC2016 # for perl
try 'perl, a hash and a regular expression' perl -e 'my %h; $h{$_}++ for "a b a" =~ /\w/g; print keys %h'
try 'qsort of 500,000 numbers' "$work/sort"
try 'recursion 20,000 deep' "$work/descent"
