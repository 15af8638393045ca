#!/usr/bin/env bash
# From a Node.js recording to symbolized stacks, against perf inject --jit and perf script.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"
# shellcheck source=suites/helpers/jit.bash
source "$root/suites/helpers/jit.bash"

# perf 7.3 ends nearly every one of these stacks early, and so would do far less work.
need_perf 6.12
command -v node >/dev/null || need_packages nodejs
mkdir -p "$BENCH_FOLDER/jit"
cd "$BENCH_FOLDER/jit"

if [[ ! -f node.data ]]; then
    cat >work.js <<'END'
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
function work() {
    const rows = Array.from({length: 20000}, (_, i) => ({key: 'k' + i, value: Math.sin(i)}));
    rows.sort((a, b) => a.value - b.value);
    return JSON.stringify(rows).length + fibonacci(27);
}
while (process.cpuUsage().user < 3e6) work();
END
    "$PERF" record -q --no-buildid-cache -e cpu-clock:u -k mono -F 999 --call-graph dwarf -m 4096 \
        -o node.partial -- node --perf-prof --perf-prof-unwinding-info work.js ||
        die "perf cannot record here; see kernel.perf_event_paranoid"
    mv node.partial node.data
fi

cat >perf <<'END'
#!/bin/sh
"$1" inject --jit -i node.data -o injected.data && exec "$1" script --no-inline -i injected.data
END
chmod +x perf

PEER=$(peer_name "$PERF") compare "\`script --no-inline\` of Node.js, against \`inject --jit\` and \`script\`" \
    3 "$PLUMBLINE" script --no-inline -i node.data --versus ./perf "$PERF"
samples=$(grep -c cpu-clock "$OURS")
agree "the number of samples" "$samples" "$(grep -c cpu-clock "$THEIRS")"
echo "    of $samples stacks, $(count_whole_stacks <"$OURS") reach the entry;" \
    "in perf, $(count_whole_stacks <"$THEIRS")"
