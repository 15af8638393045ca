#!/usr/bin/env bats
# script, report and symbolize under valgrind.

load ../helpers/plumbline
load ../helpers/recordings
load ../helpers/reports

setup() {
    enter_test_folder
}

@test "script" {
    make_touching_recording --probe outer
    assert_clean_memory 0 script -i touch.data -F +srcline --symbol outer,outr
    assert_clean_memory 0 script -i touch.data --json --types
    assert_clean_memory 2 script -i touch.data --comm a --time x
}

@test "report" {
    make_known_recording
    assert_clean_memory 0 report --no-children --callees --sort comm,symbol,srcline
    assert_clean_memory 0 report --json --children
    assert_clean_memory 0 report --flamegraph out.svg
    assert_clean_memory 2 report --sort nothing
}

@test "symbolize, on two threads and with compressed sections" {
    make_touching_recording --probe outer
    objcopy --compress-debug-sections touch
    seq 4200 | awk '{ printf "%x\n", 4198400 + $1 % 64 } END { print "nonsense" }' >addresses
    assert_clean_memory 2 symbolize -afi -e touch <addresses
    assert_line inner
}
