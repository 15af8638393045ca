#!/usr/bin/env bats
# script's text, its fields and its filters.

load ../helpers/plumbline
load ../helpers/recordings
load ../helpers/reports

setup() {
    enter_test_folder
}

# count OPTION...: how many samples of the known recording pass.
count() {
    plumbline script -G "$@" | wc -l
}

@test "a sample with a call graph is laid out as perf's" {
    make_known_recording
    run --separate-stderr plumbline script --time 3,3.000000000
    assert_success
    assert_output "app      10     3.000000:          1 cycles:u: "$'\n\t'"\
           10101 left+0x1 ($PWD/app)"$'\n\t'"\
           10020 main+0x20 ($PWD/app)"
}

@test "without its call graph a sample is one line, with the events aligned" {
    make_known_recording
    run --separate-stderr plumbline script -G --comm worker
    assert_output "\
          worker      21     4.500000:          1 cycles:u:             10201 right+0x1 ($PWD/app)
          worker      21     4.500000:          1 cycles:u:             70010 [unknown] (//anon)
          worker      21     4.500000:          1   faults:             10001 main+0x1 ($PWD/app)"
}

@test "the text is the same as perf's on a fresh recording" {
    require_perf
    echo 'volatile long sum; int main(void) { while (sum < 30000000) sum++; }' >spin.c
    gcc -g -O1 spin.c -o spin
    perf record -q -N -e cpu-clock:u --sample-cpu -F 2000 ./spin
    local fields
    for fields in "" "-F comm,time,event,ip,sym" "-F period,cpu,ip,sym,symoff,dso --ns"; do
        # The width of a thread's id has changed between perf's releases.
        # shellcheck disable=SC2086
        diff <(plumbline script $fields | grep ' main' | sed -E 's/spin +([0-9]+) \[/\1/') \
            <(perf script $fields | grep ' main' | sed -E 's/spin +([0-9]+) \[/\1/')
    done
    assert [ "$(plumbline script --symbol main | wc -l)" -gt 0 ]
}

@test "fields are chosen, added and taken away" {
    make_known_recording
    run plumbline script -G --event faults -F pid,tid,ip,sym
    assert_output "     20/21                  10001 main"
    run plumbline script -G --event faults -F +pid,-period,-dso -F -comm,-symoff,-event --ns
    assert_output "     20/21          4.500000002:             10001 main"
    run plumbline script -G --event faults -F ip,dsoff
    assert_output "            10001 ($PWD/app+0x1001)"
    run plumbline script --event faults -F period,event
    assert_output "         1   faults: "
}

@test "inlined frames are marked, count towards --max-stack, and have source lines" {
    make_touching_recording --probe outer
    run plumbline script -i touch.data -F sym,dso --max-stack 2 --time ,+0
    assert_output $'\n\t inner (inlined)\n\t'" outer ($PWD/touch)"
    run plumbline script -i touch.data -F sym,srcline --max-stack 2 --time ,+0
    assert_output $'\n\t inner\n  touch.c:9 (inlined)\n\t outer\n  touch.c:14'
    run plumbline script -i touch.data -F sym --no-inline --time ,+0
    assert_output $'\n\t outer\n\t _start'
    run plumbline script -i touch.data --json --max-stack 1 --time ,+0
    assert_equal "$(jq -c '[.frames[].function, .end]' <<<"$output")" '["inner","max-stack"]'
}

@test "--types says what each sample touches" {
    make_touching_recording --probe outer
    run plumbline script -i touch.data --json --types --time ,+0
    assert_equal "$(jq -c '[.access, .accesses[0] | .type, .offset, .member]' <<<"$output")" \
        '["struct pair",128,"far","struct pair",128,"far"]'
    run plumbline script -i touch.data -G -F sym --types --time ,+0
    assert_output " outer struct pair +0x80 (far)"
}

@test "each filter keeps its samples, and they combine" {
    make_known_recording
    assert_equal "$(count)" 11
    assert_equal "$(count --comm app)" 8
    assert_equal "$(count --comms app,worker)" 11
    assert_equal "$(count --pid 20)" 3
    assert_equal "$(count --tid 10 --tid 21)" 11
    assert_equal "$(count --dso app)" 10
    assert_equal "$(count --dso "$PWD/app")" 10
    assert_equal "$(count --symbol leaf,right)" 8
    assert_equal "$(count --event cycles)" 10
    assert_equal "$(count --time 2.5,4)" 2
    assert_equal "$(count --time +0.5,)" 5
    assert_equal "$(count --pid 20 --dso app --event cycles:u)" 1
}

@test "a value that no sample has is pointed out, with a suggestion" {
    make_known_recording
    run --separate-stderr plumbline script --symbol laef --comm wroker --pid 7 --dso apq
    assert_success
    assert_output ""
    assert_stderr "symbol laef; did you mean leaf?" "comm wroker; did you mean worker?" \
        "no sample has the pid 7" "dso apq; did you mean app?"
}

@test "bad options are refused" {
    make_known_recording
    local options message
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086
        run --separate-stderr plumbline script $options
        assert_failure 2
        assert_stderr "$message"
    done <<'END'
-F simoff|did you mean symoff?
-F brstack|the fields are comm, pid
-F comm,+pid|give every field a sign, or none
-F ip --json|shape the text
--pid ten|--pid takes numbers
--time 5|--time takes seconds
--time 5,4|ends before it starts
--max-stack 0|--max-stack must be from 1
--skid|--skid needs --types
END
}

@test "hostile names stay text" {
    make_hostile_recording
    run plumbline script -i hostile.data
    assert_output --partial '&;\x1b[31m\x0a\xff'"'%s+0x0"
    run plumbline script -i hostile.data --json --max-stack 1 --time ,+0
    assert_equal "$(jq -r '.frames[0].symbol' <<<"$output")" "${HOSTILE_NAME/$'\xff'/$'\xef\xbf\xbd'}"
}

@test "a closed pipe is quiet, and a full disk is an error" {
    printf 'event e\nrepeat 20000 user 1\n' | make_recording perf.data
    # shellcheck disable=SC2016
    run --separate-stderr bash -c 'trap "" PIPE; "$0" script | head -n 1' "$PLUMBLINE"
    assert_equal "${#lines[@]}" 1
    assert_stderr
    # shellcheck disable=SC2016
    run --separate-stderr bash -c '"$0" script >/dev/full' "$PLUMBLINE"
    assert_failure 2
    assert_stderr "No space left on device"
}

@test "more distinct frames than are remembered come out right, on one thread and on several" {
    make_recording perf.data <<<$'event cycles\nrepeat 140000 user # 0x10 #'
    for threads in 1 3; do
        PLUMBLINE_THREADS=$threads plumbline script --json | grep -o '0x[0-9a-f]*' >addresses
        seq 1000 140999 | awk '{ printf "0x10\n0x%x\n", $1 }' | cmp - addresses
    done
}

@test "--abbreviate counts the outer frames that the line before has too" {
    compile x86_64 -O2 -o program "$PLUMBLINE_ROOT/fixtures/inline_headers"/*.c
    plumbline record --start main --every 3 --max-samples 300 -o perf.data -- ./program
    plumbline script --json | jq -c . >whole
    plumbline script --json --abbreviate >short
    jq -cn 'foreach inputs as $line ({}; .frames as $last | $line
        | .frames |= map(if type == "number" then $last[-.:][] else . end))' short | cmp - whole
    assert [ "$(wc -c <short)" -lt $(($(wc -c <whole) / 2)) ]
    run -2 plumbline script --json --abbreviate --max-stack 3
}
