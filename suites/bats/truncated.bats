#!/usr/bin/env bats
# A file that is cut short while it is being read. A pipe holds plumbline up meanwhile.

load ../helpers/plumbline
load ../helpers/recordings

setup() {
    enter_test_folder
    mkfifo in out
}

# assert_trouble PID FILE
assert_trouble() {
    local status=0
    wait "$1" || status=$?
    assert_equal "$status" 2
    assert_regex "$(<errors)" "^plumbline: $PWD/$2: it was cut short"
}

@test "a recording" {
    printf '%s\n' "event e" "repeat 400000 user 0x1000" | make_recording perf.data
    "$PLUMBLINE" script >out 2>errors &
    { read -r && truncate -s 0 perf.data && cat >/dev/null; } <out
    assert_trouble $! perf.data
}

@test "a binary" {
    echo 'int one(void) { return 1; }' >one.c && echo 'int two(void) { return 2; }' >two.c
    gcc -g -shared one.c two.c -o lib.so
    local one two
    one=$(address_of lib.so one) two=$(address_of lib.so two)
    "$PLUMBLINE" symbolize -fe lib.so <in >out 2>errors &
    { echo "$one" && read -r && truncate -s 0 lib.so && echo "$two"; } >in <out
    assert_trouble $! lib.so
}
