#!/usr/bin/env bats
# Skid, and the latencies and levels of `perf mem record`, in each view that sums samples.

load ../helpers/plumbline
load ../helpers/recordings

L1=0x142 RAM=0x1042

setup() {
    enter_test_folder
    cat >walk.c <<'END'
struct pair { long slow, next; };
long walk(struct pair *pair)
{
    long sum;
    __asm__ volatile("at_slow: mov (%1), %0; at_next: add 8(%1), %0" : "=&r"(sum) : "r"(pair));
    return sum;
} /* <b>the end</b> */
END
    compile x86_64 -O2 -fcf-protection=none -nostdlib -static -Wl,-e,walk walk.c -o walk
    SLOW=$(address_of walk at_slow) NEXT=$(address_of walk at_next)
}

# record EVENTS STATEMENT...
record() {
    printf '%b\n' "$1" "mmap 0x400000 0x10000 0 $PWD/walk" "${@:2}" | make_recording perf.data
}

# Each sample has an id, an address, a task, a time, a weight and a data source.
record_loads() {
    record "event loads 0x1c007" "record 9 2 100 $SLOW 1:1 11 300 $RAM" \
        "record 9 2 100 $SLOW 1:1 12 200 $RAM" "record 9 2 100 $SLOW 1:1 13 10 $L1" \
        "record 9 2 100 $NEXT 1:1 14 4 $L1"
}

# The member that types, report and annotate each charge.
members() {
    plumbline types --json "$@" | jq -r '.offsets[].member'
    plumbline report --json -s typeoff "$@" | jq -r .member
    plumbline annotate --json --types "$@" | jq -r '.instructions[] | select(.samples > 0).access.member'
}

@test "a timer's sample is charged to the instruction before, and the heading says so" {
    record "event cpu-clock" "user $NEXT"
    assert_equal "$(members | xargs)" "slow slow slow"
    assert_equal "$(members --no-skid | xargs)" "next next next"
    assert_equal "$(plumbline script --json --types | jq -r .access.member)" next
    assert_equal "$(plumbline report --json -s typeoff,symoff | jq -r .symoff)" "walk+0x0"

    local view
    for view in "types --html page.html" "annotate --types --html page.html" "types --stat" "report -s type"; do
        # shellcheck disable=SC2086
        run -0 plumbline $view
        assert_output --partial "corrected for skid"
        [[ $view != *html ]] || grep -q "corrected for skid" page.html
        # shellcheck disable=SC2086
        run -0 plumbline $view --no-skid
        refute_output --partial "skid"
    done
    run -0 plumbline annotate
    refute_output --partial "skid"
    run -2 plumbline types --skid --no-skid
}

@test "a page fault's sample stays where it is, unless --skid is given" {
    record "event cpu-clock\nevent task-clock\nevent page-faults" "of 2" "user $NEXT"
    assert_equal "$(members | xargs)" "next next next"
    assert_equal "$(members --skid | xargs)" "slow slow slow"
}

@test "JSON has the latency and the levels of each member, row, instruction and sample" {
    local figures='[.latency, .mean_latency + 0, .levels]'
    local expected='[510,170,{"L1":1,"RAM":2}] [4,4,{"L1":1}]'
    record_loads
    assert_equal "$(plumbline types --json | jq -c ".offsets[] | $figures" | paste -sd ' ')" "$expected"
    assert_equal "$(plumbline report --json -s typeoff | jq -c "$figures" | paste -sd ' ')" "$expected"
    assert_equal "$(plumbline annotate --json | jq -c ".instructions[:2][] | $figures" | paste -sd ' ')" \
        "$expected"
    assert_equal "$(plumbline report --json -s level | jq -r '.level, .latency' | xargs)" "L1 14 RAM 500"
    assert_equal "$(plumbline script --json | jq -r '.latency, .level' | xargs)" "300 RAM 200 RAM 10 L1 4 L1"
}

@test "so have the text and the pages, and neither without such samples" {
    record_loads
    run -0 plumbline types --html types.html
    assert_line --regexp ' 510 +170\.0 +0 +8 +long int slow;  /\* RAM 67%, L1 33% \*/$'
    run -0 plumbline report -s symoff
    assert_line --regexp '75\.00% +510 +170\.0  RAM 67%, L1 33%  walk\+0x0$'
    run -0 plumbline annotate --html annotate.html
    assert_line --regexp ' 510 +170\.0 .* \[RAM 67%, L1 33%\]$'
    run -0 grep -c '>510<.*>170\.0<.*>RAM 67%, L1 33%<' types.html annotate.html
    assert_output $'types.html:1\nannotate.html:1'

    record "event cpu-clock" "user $NEXT"
    run -0 plumbline report
    refute_output --partial Latency
}

@test "annotate's page has the source text, and with --types the types" {
    plumbline annotate -e walk walk --types --html page.html
    grep -qF 'struct pair +8 (next)' page.html
    grep -qF '} /* &lt;b&gt;the end&lt;/b&gt; */' page.html
}

@test "folded stacks and flame graphs weigh by period, or with -n by samples" {
    record "event faults 0x10107" "record 9 2 100 $SLOW 1:1 11 900" "repeat 4 record 9 2 100 0x10 1:1 12 25"
    assert_equal "$(plumbline report --folded | xargs)" ":1;[unknown] 100 :1;walk 900"
    assert_equal "$(plumbline report --folded -n | xargs)" ":1;[unknown] 4 :1;walk 1"
    plumbline report --flamegraph out.svg
    grep -qF "walk (1 sample, 90.00%)" out.svg
}
