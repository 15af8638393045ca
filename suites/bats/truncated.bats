#!/usr/bin/env bats
# A file that is cut short or changed while it is being read. A pipe holds plumbline up meanwhile.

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
    assert_regex "$(<errors)" "^plumbline: ($PWD/)?$2: it was cut short"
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

# symbolize_across COMMAND...: runs the command between two questions about lib.so.
symbolize_across() {
    echo 'int one(void) { return 1; }' | gcc -g -shared -x c - -o lib.so
    echo 'int other(void) { return 2; }' | gcc -g -shared -x c - -o other.so
    local one
    one=$(address_of lib.so one)
    "$PLUMBLINE" symbolize -fe lib.so <in >out 2>errors &
    { echo "$one" && read -r <&4 && "$@" && echo "$one" && exec >&- && cat <&4 >answers; } >in 4<out
}

@test "a binary that is written anew gives no answers in silence, and one that is replaced is safe" {
    (symbolize_across cp other.so lib.so && assert_trouble $! lib.so)
    (symbolize_across mv other.so lib.so && wait $!)
    grep -qx one answers
}

@test "verify gives no verdict if the program is rebuilt or removed meanwhile" {
    local change
    echo 'int main(void) { return 0; }' >main.c
    for change in 'cp other program' 'mv other program' 'rm program'; do
        gcc -g -static main.c -o program && gcc -g -O2 -static main.c -o other
        printf '#!/bin/bash\n%q script --json -i "%s" && cd %q && %s\n' "$PLUMBLINE" "\$1" "$PWD" \
            "$change" >profiler
        run -2 plumbline verify --start main --max-samples 50 --profiler-cmd "bash $PWD/profiler {}" ./program
        assert_line --regexp 'no verdict: .*/program: it was cut short, changed or removed'
    done
}
