#!/usr/bin/env bats
# The judge of inlined frames and lines on any program. A mock is a jq program over our engine's
# answer: each lie must fail, and each harmless difference must pass.
# shellcheck disable=SC2016 # jq expands these

load ../helpers/plumbline

setup_file() {
    export PLUMBLINE_WORK=$BATS_FILE_TMPDIR/work
    cd "$BATS_FILE_TMPDIR" || return
    SOURCE=$PLUMBLINE_ROOT/fixtures/instrumented/main.c
    compile x86_64 -O2 -Wl,-z,now "$SOURCE" -o plain
    compile x86_64 -O2 -Wl,-z,now -finstrument-functions "$SOURCE" -o hooked
    export SOURCE
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# mock FILTER [VERIFY-OPTION...]
mock() {
    run env MOCK_FILTER="$1" "${PLUMBLINE}_with_mock" verify --profiler mock --start main "${@:2}" \
        -- "${PROGRAM:-./plain}"
}

lie() {
    mock "${@:2}"
    assert_failure 1
    assert_output --regexp "$1"
}

honest() {
    mock "$@"
    assert_success
    assert_line --regexp '^  exact +[1-9][0-9]+ +100.000%'
}

# summary JQ-FILTER PROGRAM [VERIFY-OPTION...]
summary() {
    plumbline verify --json --start main "${@:3}" -- "$2" 2>/dev/null | jq -c "$1"
}

@test "lies about inlined frames, files and lines" {
    lie 'an inlined frame is left out' '.frames |= map(select(.function != "unhooked"))'
    lie 'an inlined frame too many' '.frames |= map(if .function == "inner" then (., .) else . end)'
    lie 'an inlined frame has the wrong name' \
        '.frames[].function |= if . == "inner" then "outer" elif . == "outer" then "inner" else . end'
    lie 'the wrong line' '(.frames[] | select(.function == "outer")).line += 1'
    lie 'the wrong line' '.frames[0].line += 100'
    lie 'the wrong file' '(.frames[] | select(.function == "inner")).file = "other/main.c"'
    lie 'the profiler is to blame' \
        '.frames |= map(select(.inlined | not) | .file = "nope.c" | .line = 1)'
}

@test "spellings of inlined frames, files and lines" {
    honest .
    honest '(.frames[] | select(.file)).file |= (split("/") | last)'
    honest '(.frames[] | select(.file)).file |= "/elsewhere/./" + (split("/")[-2:] | join("/"))'
    honest '.frames[] |= del(.file)'
    honest '(.frames[] | select(.inlined)).function += "+0x4"'
}

@test "a profiler without inlined frames is not judged on them, unless that is asked for" {
    local flat='.frames |= map(select(.inlined | not))'
    mock "$flat"
    assert_success
    assert_line --partial 'Inlined frames were not judged'
    lie 'an inlined frame is left out' "$flat" --inlines
    assert_equal "$(summary .inlines ./plain --profiler elfutils)" null
}

@test "a program without debug info has no inlined frames to judge" {
    strip -g plain -o stripped
    assert_equal "$(summary .inlines ./stripped)" null
}

@test "llvm-symbolizer agrees with the judge on gcc's and clang's debug info, split or not" {
    require llvm-symbolizer clang
    local compiler
    for compiler in gcc 'gcc -gsplit-dwarf' 'clang -gdwarf-4' 'clang -gsplit-dwarf'; do
        $compiler -O2 -g -Wl,-z,now -I "$PLUMBLINE_ROOT/fixtures/support" "$SOURCE" -o other
        assert_about "$compiler" \
            "$(summary '.inlines | [.exact > 30, .wrong, .unjudged < 5]' ./other --profiler llvm-symbolizer)" \
            '[true,0,true]'
    done
}

@test "code that the linker folded or discarded is unjudged" {
    {
        echo 'volatile int sink;'
        echo "void unused(void) { $(printf 'sink++;\n%.0s' {1..600}) }"
        echo '__attribute__((noipa)) void left(void) { sink++; }'
        echo '__attribute__((noipa)) void right(void) { sink++; }'
        echo 'int main(void) { left(); right(); return 0; }'
    } >linked.c
    compile x86_64 -O2 -ffunction-sections -Wl,--gc-sections linked.c -o discarded
    assert_equal "$(summary '[.inlines, .faults]' ./discarded)" '[null,[]]'
    require ld.gold
    compile x86_64 -O2 -ffunction-sections -fuse-ld=gold -Wl,--icf=all linked.c -o folded
    assert_equal "$(summary '.inlines | [.exact > 0, .wrong, .unjudged > 0]' ./folded)" '[true,0,true]'
}

@test "an instrumented program is judged against execution" {
    assert_equal "$(summary '.inlines | [.against, .executed > 15, .wrong, .compiler]' ./hooked)" \
        '["execution",true,0,0]'
    assert_equal "$(summary .inlines.against ./plain)" '"debug-info"'
    PROGRAM=./hooked lie 'the profiler is to blame' '.frames |= map(select(.function != "inner"))'
}

# gcc 14 really does let an inlined call's range run on over its callers' hooks.
@test "no compiler is blamed whose debug info is right" {
    local compilers=clang
    (($(gcc -dumpversion) >= 14)) || compilers+=,gcc
    run -0 --separate-stderr plumbline check instrumented instrumented_classes --cc "$compilers" --format json
    assert_equal "$(jq -s 'map(.figures.compiler) | add' <<<"$output")" 0
}

@test "debug info that differs from execution is the compiler's fault" {
    compile x86_64 -O2 -finstrument-functions -S "$SOURCE" -o hooked.s
    sed -i 's/\.string\t"outer"/.string\t"other"/' hooked.s
    compile x86_64 -Wl,-z,now hooked.s -o misdescribed
    run plumbline verify --start main -- ./misdescribed
    assert_success
    assert_output --partial 'the compiler is to blame'
    assert_line --regexp '^ +outer +! +other at'
    assert_equal "$(summary '[.inlines.wrong, (.faults | map(.blame) | unique)]' ./misdescribed)" \
        '[0,["compiler"]]'

    # A profiler that knows better than the debug info is not blamed either.
    PROGRAM=./misdescribed mock '(.frames[] | select(.function == "other")).function = "outer"' --json
    assert_equal "$(jq .inlines.compiler <<<"$(grep '^{' <<<"$output")")" 0
}

@test "the declared-inlines check fails a lie" {
    local check=(check instrumented --arch x86_64 --cc gcc --profiler mock)
    run env MOCK_FILTER=. "${PLUMBLINE}_with_mock" "${check[@]}"
    assert_success
    run env MOCK_FILTER='.frames |= map(select(.inlined | not))' "${PLUMBLINE}_with_mock" "${check[@]}"
    assert_failure 1
    assert_output --partial 'an inlined frame is left out'
}
