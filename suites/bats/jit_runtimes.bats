#!/usr/bin/env bats
# Node.js and Python under the real perf.

load ../helpers/plumbline
load ../helpers/jit

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    require perf
    export PERF_BUILDID_DIR=$PWD/build-ids
    perf record -q -N -e cpu-clock:u -o probe.data true || skip "perf cannot record here"
    cat >work.js <<'END'
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
function work() { return [30, 25, 31].map(fibonacci).sort((a, b) => a - b); }
while (process.cpuUsage().user < 500000) work();
END
    cat >work.py <<'END'
import atexit, sys, time
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
def work(): return sorted(fibonacci(i % 12) for i in range(2000))
while time.process_time() < 0.4: work()
# A map gives no unwind tables, so only stacks without trampolines can be whole.
def finish():
    while time.process_time() < 0.6: work_plainly()
def work_plainly(): return sum(range(10000))
sys.deactivate_stack_trampoline()
atexit.register(finish)
END
}

# Python leaves its dump in /tmp, and both leave their maps there, with perf's images beside them.
teardown() {
    [[ -z ${pid:-} ]] || rm -f "/tmp/perf-$pid.map" "/tmp/jit-$pid.dump" "/tmp/jitted-$pid-"*.so
}

# What is on PATH may be a wrapper script, and perf unwinds badly after an exec.
find_python() {
    PYTHON=$(PYENV_VERSION=3.13 python3.13 -c 'import sys; print(sys.executable)' 2>/dev/null) ||
        skip "python3.13 is not installed"
}

# record PERF-OPTION... -- COMMAND...
record() {
    perf record -q -N -e cpu-clock:u -F 499 --call-graph dwarf,32768 -m 1024 -o perf.data "$@"
    pid=$(plumbline script --json --max-stack 1 2>/dev/null | jq -s '.[0].pid')
}

assert_as_many_whole_stacks() {
    local ours theirs
    ours=$(plumbline script --no-inline | count_whole_stacks)
    theirs=$(perf script --no-inline -i "$1" | count_whole_stacks)
    ((ours >= theirs)) || fail "$ours stacks reach the entry, and $theirs in perf"
    ((ours > 20)) || fail "only $ours stacks reach the entry"
    echo "$theirs"
}

# Against perf after its own inject; and perf does as well after ours.
assert_as_good_as_perf() {
    local theirs after_ours
    perf --buildid-dir "$PERF_BUILDID_DIR" inject --jit -i perf.data -o theirs.data
    theirs=$(assert_as_many_whole_stacks theirs.data)
    plumbline inject --jit -o ours.data --jit-dir images
    after_ours=$(perf script --no-inline -i ours.data | count_whole_stacks)
    assert [ "$after_ours" -ge "$theirs" ]
}

@test "Node.js with a dump" {
    require node
    record -k mono -- node --perf-prof --perf-prof-unwinding-info work.js
    run jitted_frames perf.data
    assert_line --regexp 'fibonacci .* 1$'
    refute_line --regexp '\*fibonacci .* null$'
    assert_as_good_as_perf
    assert [ "$(find images -name '*.so' | wc -l)" -lt 200 ]
}

@test "Node.js with a map" {
    require node
    record -k mono -- node --perf-basic-prof work.js
    run jitted_frames perf.data
    assert_line --partial fibonacci
    assert_as_many_whole_stacks perf.data
}

@test "a recording without -k mono is reported, and still named" {
    require node
    record -- node --perf-prof work.js
    run jitted_frames perf.data
    assert_output --partial "clock does not match the dump's (record with -k mono)"
    assert_line --partial fibonacci
}

@test "inject makes a plain file of a compressed pipe" {
    require node
    perf record -q -N -e cpu-clock:u -k mono -z -g -o - -- node --perf-prof work.js >piped.data
    plumbline inject --jit -i - -o out.data <piped.data
    run -0 perf report -i out.data --stdio --no-children -g none
    assert_output --regexp 'jitted-[0-9-]*\.so .*fibonacci'
    assert_equal "$(perf script -G -i out.data | wc -l)" \
        "$(plumbline script --json -i piped.data | wc -l)"
}

@test "Python with a dump" {
    find_python
    record -k mono -- "$PYTHON" -X perf_jit work.py
    run backtraces perf.data --no-inline
    assert_line --regexp 'py::fibonacci:.*py::work:.*py::<module>:.*_start$'
    assert_as_good_as_perf
}

@test "Python with a map" {
    find_python
    record -k mono -- "$PYTHON" -X perf work.py
    run backtraces perf.data --no-inline
    assert_line --partial 'py::fibonacci:'
    assert_as_many_whole_stacks perf.data
}
