#!/usr/bin/env bats
# Judging profiles that other tools write: folded stacks, pprof and the Firefox Profiler's JSON.

load ../helpers/plumbline
load ../helpers/peers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE
}

# judge_folded FIXTURE SED-SCRIPT: judges our own folded stacks, after sed has changed them.
judge_folded() {
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/sh\n"$PLUMBLINE" report --folded -i "$1" | sed -E %q\n' "$2" >folder
    chmod +x folder
    judge "$1" --profiler-cmd 'bash folder {}' --profiler-format Folded
}

@test "the manual's readers of recordings work" {
    require perf
    for adapter in perf-stacks perf-folded; do
        run -0 follow_how_to "$adapter"
        assert_output --partial '4 passed, 0 failed, 0 skipped'
    done
}

@test "folded stacks pass by name, with a thread's name in front or without" {
    run judge_folded longjmp ''
    assert_all_pass
    run judge_folded longjmp 's/^[^;]*;//; s/$/\r/'
    assert_all_pass
}

@test "an invented stack is shown beside the one that is missing" {
    run -1 judge_folded longjmp 's/main;leaf/main;jump;leaf/'
    assert_line --partial 'truth fail 1 of 3 stacks are wrong'
    run jq -r 'select(.against == "truth") | .details' results.json
    assert_line --regexp ' main\+0x[0-9a-f]+ \(program\) +! +jump$'
}

@test "a stack that is left out, cut short or counted twice fails" {
    run -1 judge_folded longjmp '/main;leaf/d'
    assert_line --partial 'truth fail 1 of 3 stacks are missing'
    run -1 judge_folded longjmp 's/;.*;main;leaf/;main;leaf/'
    assert_line --partial 'truth fail 1 of 3 stacks are truncated'
    run -1 judge_folded longjmp '/main;leaf/p'
    assert_line --partial 'more samples than the 3 that were recorded; it invents 1 of leaf < main'
    run -1 judge_folded longjmp 's/ 1$//'
    assert_output --partial 'not a folded profile: line 1 does not end in a count'
}

@test "folded stacks with inlined functions and C++ names pass at every instruction" {
    compile "$(host_architecture)" -O2 "$PLUMBLINE_ROOT"/fixtures/exceptions/*.cc -lstdc++ -o program
    run -0 plumbline verify --start main --max-samples 4000 --profiler-format folded \
        --profiler-cmd "$PLUMBLINE report --folded -i {}" -- ./program
    assert_line --regexp '^exact +4000 '
}

@test "counts may be periods" {
    cp -r "$PLUMBLINE_ROOT/fixtures/longjmp" sampled
    rm -r sampled/golden
    printf '[fixture]\n[check backtrace]\nevery = 37\nstart = main\ngolden = false\n' >sampled/fixture.ini
    run judge_folded sampled ''
    assert_truth_passes 1
}

@test "pprof's own output is read by address, from {out}" {
    require go perf
    # pprof converts its older text format, whose every address is one past the instruction.
    cat >to-pprof <<'END'
#!/bin/bash
{
    echo 'threadcreate profile: total 3'
    "$PLUMBLINE" script --json --no-inline -i "$1" | jq -r '[.frames[].address] | join(" ")' |
        while read -r pc callers; do printf '1 @ %#x %s\n' $((pc + 1 + $3)) "$callers"; done
    echo '--- Memory map: ---'
    perf script -i "$1" --show-mmap-events |
        sed -nE 's/.*\[(\w+)\((\w+)\) @ (\w+) .*: r-xp (.*)/\1 \2 \3 \4/p' |
        while read -r start size offset path; do
            printf '%x-%x r-xp %08x 00:00 0 %s\n' "$start" $((start + size)) "$offset" "$path"
        done
} >"$2.text"
go tool pprof -proto -symbolize=local -output "$2" "$2.text"
END
    chmod +x to-pprof
    run judge longjmp --profiler-cmd './to-pprof {} {out} 0' --profiler-format pprof
    assert_line 'truth pass'
    run -1 judge longjmp --profiler-cmd './to-pprof {} {out} 2' --profiler-format pprof
    assert_line --partial 'truth fail 3 of 3 stacks are wrong'
    run -1 judge longjmp --profiler-cmd 'true {} {out}' --profiler-format pprof
    assert_output 'truth fail true wrote nothing to {out}'
}

@test "a Firefox profile with every sample's time is judged sample by sample" {
    cat >to-firefox <<'END'
#!/bin/bash
"$PLUMBLINE" script --json --no-inline -i "$1" | jq -s '
    . as $samples | [.[].frames | reverse | to_entries[]] as $rows | [range($rows | length)] as $indexes
    | {threads: [{
        tid: .[0].tid, stringArray: [$rows[].value.function],
        funcTable: {name: $indexes}, frameTable: {func: $indexes},
        stackTable: {frame: $indexes, prefix: [$indexes[] | if $rows[.].key > 0 then . - 1 else null end]},
        samples: {time: [.[].time / 1e6],
                  stack: ([foreach .[].frames as $frames (-1; . + ($frames | length))] | '"$2"')}}]}'
END
    chmod +x to-firefox
    run judge longjmp --profiler-cmd './to-firefox {} .' --profiler-format firefox
    assert_all_pass
    run -1 judge longjmp --profiler-cmd './to-firefox {} reverse' --profiler-format firefox
    assert_line --partial 'truth fail 2 of 3 stacks are wrong'
}

@test "samply is judged on the architectures that it unwinds" {
    require samply aarch64-linux-gnu-gcc s390x-linux-gnu-gcc
    ARCH=x86_64,aarch64 run judge longjmp --profiler samply
    assert_truth_passes 2
    ARCH=s390x run -0 judge longjmp --profiler samply
    assert_line 'truth skip samply does not unwind s390x'
}

@test "a format needs a command, and a command needs one kind of input" {
    run -2 plumbline check --profiler perf --profiler-format folded
    assert_output --partial 'goes only with --profiler-cmd'
    run -2 plumbline check --profiler-cmd 'true {}' --profiler-format speedscope
    assert_output --partial 'there are: json, firefox, folded, pprof'
    run -2 plumbline check --profiler-cmd 'true {} {core}'
    run -2 plumbline check --profiler-cmd 'true {}' --symbolizer-cmd addr2line
}
