#!/usr/bin/env bash
# A large C++ program and a large recording: OpenJDK's virtual machine, with 250 MB of .debug_info,
# while its compiler is kept busy. The recordings take 2.1 GB and a tenth of that.
#
# Each command runs once, and one that takes longer than BENCH_PATIENCE is stopped.
BENCH_PATIENCE=${BENCH_PATIENCE:-12}
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"
need_perf
need_jvm
samply=$(find_samply) || echo "samply is left out, since neither it nor micromamba is installed"

# record_jvm NAME MIB
record_jvm() {
    echo 'class Idle { public static void main(String[] s) throws Exception { Thread.sleep(9999); } }' \
        >"$BENCH_FOLDER/Idle.java"
    recording "$1" "${JAVA%/bin/java}/lib/server/libjvm.so" -F 10000 --call-graph dwarf,16384 \
        --max-size "$2M" -- "$JAVA" -Xcomp -XX:-TieredCompilation -XX:-UsePerfData \
        "$BENCH_FOLDER/Idle.java"
}

tenth=$(record_jvm jvm-tenth 205)
whole=$(record_jvm jvm-whole 2050)
cat "$tenth" "$whole" "${JAVA%/bin/java}"/lib/server/libjvm.debuginfo >/dev/null

# grow LABEL COMMAND...: the recording is added as the last argument. Leaves the smaller one's output
# in $OUTPUT, if that is set.
grow() {
    local small large=
    small=$(run_once "${OUTPUT:-/dev/null}" "${@:2}" "$tenth") || small+=" +"
    [[ $small == *+ ]] || large=$(run_once /dev/null "${@:2}" "$whole") || large+=" +"
    [[ $small != " +" && $large != " +" ]] || exit 2
    add_figures "$1" "$(time_and_memory "$small")" "$([[ -z $large ]] || time_and_memory "$large")" \
        "$(awk 'NF == 6 { printf "%.1f, %.2f", $4 / $1, $6 / $3 }' <<<"$small $large")"
    tail -n 1 "$FIGURES"
}

perf=$(peer_name "$PERF")
grow "\`script\`" "$PLUMBLINE" script -i
grow "$perf \`script\`" "$PERF" script --inline -i
OUTPUT=$OURS grow "\`script --no-inline\`" "$PLUMBLINE" script --no-inline -i
OUTPUT=$THEIRS grow "$perf \`script --no-inline\`" "$PERF" script --no-inline -i
grow "\`report\`" "$PLUMBLINE" report -i
grow "$perf \`report\`" "$PERF" report --stdio -i
grow "\`report --folded --no-inline\`" "$PLUMBLINE" report --folded --no-inline -i
[[ -z $samply ]] || grow "$(peer_name "$samply") \`import\`" "$samply" import -s -n -o "$THEIRS.json"

mostly_agree "whole stacks" "$(count_same <(script_stacks "$OURS") <(script_stacks "$THEIRS"))" \
    "$(grep -c '^$' "$THEIRS")" 90
