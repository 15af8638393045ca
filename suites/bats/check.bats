#!/usr/bin/env bats
# plumbline check: that it fails when it should, and says so in a form that can be used.

load ../helpers/plumbline

# Makes ./nested. It is static, so that libc's debug info takes no time.
make_fixture() {
    mkdir -p nested/golden
    cat >nested/helper.h <<'END'
#include "fixture.h"
void leaf(void);
INLINE void helper(void) { leaf(); BARRIER(); }
END
    cat >nested/main.c <<'END'
#include "helper.h"
OPAQUE void leaf(void) { BARRIER(); }
OPAQUE void middle(void) { helper(); }
int main(void) { middle(); return 0; }
END
    cat >nested/fixture.ini <<'END'
[fixture]
architectures = x86_64
compilers = gcc
flags = -O2
ldflags = -static

[check backtrace]
probe = leaf
END
    golden leaf 'helper (inlined)' middle main
}

# golden FRAME...
golden() {
    printf 'plumbline-golden 1\n\n1 sample\n' >nested/golden/backtrace.txt
    printf '  %s\n' "$@" >>nested/golden/backtrace.txt
}

setup() {
    require x86_64-linux-gnu-gcc jq
    cd "$BATS_TEST_TMPDIR" || return
    make_fixture
}

check() {
    plumbline check --work work "$@"
}

# assert_verdicts EXPECTED [ARGUMENT...]: such as "truth pass, golden fail". Leaves the results in
# ./results, and holds the exit status to them.
assert_verdicts() {
    local status=0
    check nested --format json "${@:2}" >results || status=$?
    cat results
    assert_equal "$(jq -rs 'map("\(.against) \(.status)") | join(", ")' results)" "$1"
    if [[ $1 == *" error"* ]]; then
        assert_equal "$status" 2
    elif [[ $1 == *" fail"* || $1 == "truth skip" ]]; then
        assert_equal "$status" 1
    else
        assert_equal "$status" 0
    fi
}

assert_reason() {
    run -0 jq -r '.reason // empty' results
    assert_output --partial -- "$1"
}

# lie JQ-FILTER: makes ./liar, a profiler that passes the true answer through the filter.
lie() {
    echo "$1" >filter
    # shellcheck disable=SC2016 # for the script
    printf '#!/bin/bash\n%q script --json -i "$1" | jq -cf %q\n' "$PLUMBLINE" "$PWD/filter" >liar
    chmod +x liar
    liar=(--profiler-cmd "$PWD/liar {}")
}

@test "a sound fixture passes, and leaves no run behind" {
    run -0 check nested
    assert_line --regexp '^nested +pass$'
    assert_line "2 passed, 0 failed, 0 skipped"
    assert_equal "$(ls work/runs)" ""
}

@test "an edited golden fails, shows both sides, keeps its folder and says how to repeat it" {
    golden leaf 'helper (inlined)' muddle main
    run -1 check nested
    assert_line "FAIL nested x86_64 gcc -O2 backtrace (golden)"
    assert_line --regexp 'expected .* actual'
    assert_line --regexp 'muddle .* middle'
    assert_line "1 passed, 1 failed, 0 skipped"

    local kept repeat
    kept=$(sed -n 's/^ *kept: //p' <<<"$output")
    repeat=$(sed -n 's/^ *repeat: //p' <<<"$output")
    assert_backtrace "$kept/backtrace.data" leaf
    cd /
    run -1 bash -c "$repeat --work '$BATS_TEST_TMPDIR/work'"
    assert_line --regexp 'muddle .* middle'
}

@test "a missing golden fails until --update writes it" {
    mv nested/golden expected
    assert_verdicts "truth pass, golden fail"
    assert_reason "--update writes it"
    run -0 check nested --update
    diff -r expected nested/golden
}

@test "a wrong answer fails against the truth, though the golden agrees with it" {
    lie .
    assert_verdicts "truth pass, golden pass" "${liar[@]}"

    lie 'del(.frames[1, 2])'
    # A golden's stack ends at the depth of the true main.
    golden leaf main __libc_start_call_main
    assert_verdicts "truth fail, golden pass" "${liar[@]}"
    assert_reason "1 of 1 stacks are wrong"

    lie '.frames[2] += {function: "main", symbol: "main"}'
    golden leaf 'helper (inlined)' main main
    assert_verdicts "truth fail, golden pass" "${liar[@]}"
}

@test "--update refuses a wrong answer" {
    cp -r nested/golden before
    lie 'del(.frames[1, 2])'
    assert_verdicts "truth fail, golden fail" --update "${liar[@]}"
    assert_reason "--update refuses an answer that contradicts the truth"
    diff -r before nested/golden
}

@test "a real frame that is marked as inlined fails, whatever the golden allows" {
    lie '.frames[0].inlined = true'
    golden 'leaf (maybe inlined)' 'helper (inlined)' middle main __libc_start_call_main
    assert_verdicts "truth fail, golden pass" "${liar[@]}"
}

@test "a truncated stack, a missing sample and a broken profiler fail" {
    echo 'golden = false' >>nested/fixture.ini
    for filter in '.frames |= .[:3]' empty '"text"' 'error("broken")'; do
        lie "$filter"
        assert_verdicts "truth fail" "${liar[@]}"
    done
}

@test "a golden accepts aliases and (maybe inlined), which --update leaves alone" {
    golden '__leaf | leaf' 'other | helper (maybe inlined)' 'middle | inner (maybe inlined)' main
    cp -r nested/golden before
    assert_verdicts "truth pass, golden pass"
    run -0 check nested --update
    diff -r before nested/golden
}

@test "nothing else in a golden is loose" {
    local edit
    cp nested/golden/backtrace.txt sound
    while read -r edit; do
        sed "$edit" sound >nested/golden/backtrace.txt
        assert_verdicts "truth pass, golden fail"
    done <<'END'
s/middle/mid.*/
s/middle/mid | __middle/
s/middle/middle (inlined)/
s/helper (inlined)/helper/
/helper/d
s/middle/absent (maybe inlined)\n  middle/
/main/d
s/1 sample/2 samples/
END
}

@test "a golden for another toolchain is skipped, and the truth is still checked" {
    echo 'toolchain = compiler' >>nested/fixture.ini
    run -0 check nested --update
    sed -i 's/^toolchain: gcc .*/toolchain: gcc 2/; s/middle/muddle/' nested/golden/backtrace.txt
    assert_verdicts "truth pass, golden skip"
    assert_reason "is for gcc 2, and this is gcc"
    lie 'del(.frames[1, 2])'
    assert_verdicts "truth fail, golden skip" "${liar[@]}"
}

@test "xfail turns a failure into an expected one, and a pass into a failure" {
    echo 'xfail.x86_64 = a known fault' >>nested/fixture.ini
    lie 'del(.frames[1, 2])'
    assert_verdicts "truth xfail" "${liar[@]}"
    assert_reason "a known fault"
    assert_verdicts "truth fail"
    assert_reason "it passes, but is marked xfail"
}

# Makes ./bin, which has just these programs. A QEMU that bootstrap built is found without PATH.
only_programs() {
    local program
    mkdir bin
    for program; do
        ! command -v "$program" >/dev/null || ln -s "$(command -v "$program")" bin
    done
}

@test "a missing compiler skips, and is an error under --strict" {
    only_programs x86_64-linux-gnu-gcc as ld qemu-x86_64
    sed -i 's/= x86_64/= x86_64, s390x/' nested/fixture.ini
    run -0 env PATH="$PWD/bin" "$PLUMBLINE" check --work work nested
    assert_line "skip nested: s390x-linux-gnu-gcc is not installed"
    assert_line "2 passed, 0 failed, 1 skipped"
    run -2 env PATH="$PWD/bin" "$PLUMBLINE" check --work work nested --strict
    assert_line "2 passed, 0 failed, 0 skipped, 1 could not be checked"
}

@test "a missing emulator skips, and is an error under --strict" {
    only_programs x86_64-linux-gnu-gcc as ld
    run env PATH="$PWD/bin" PLUMBLINE_DEPS="$PWD" "$PLUMBLINE" check --work work nested
    assert_line "skip nested: qemu-x86_64 is not installed"
    run -2 env PATH="$PWD/bin" PLUMBLINE_DEPS="$PWD" "$PLUMBLINE" check --work work nested --strict
    assert_line "0 passed, 0 failed, 0 skipped, 1 could not be checked"
}

@test "a run that checked nothing fails" {
    run -1 check nested --arch arm
    assert_output --partial "nothing was checked"
    echo 'skip = not today' >>nested/fixture.ini
    run -1 check nested
    assert_output --partial "nothing was checked"
    mkdir empty
    run -2 check empty
    assert_output --partial "empty: there is no fixture.ini"
}

@test "builds are cached, and a changed header rebuilds" {
    mkdir outside
    mv nested/helper.h outside
    sed -i 's|^ldflags.*|&\ncflags = -I{fixture}/../outside|' nested/fixture.ini
    assert_verdicts "truth pass, golden pass"
    local built
    built=$(stat -c '%i %z' work/builds/*/program)
    assert_verdicts "truth pass, golden pass"
    assert_equal "$(stat -c '%i %z' work/builds/*/program)" "$built"

    sed -i 's/leaf();/leaf(); leaf();/' outside/helper.h
    assert_verdicts "truth pass, golden fail"
    grep -q '2 samples' results
}

@test "a build or a program that fails is an error, with its words" {
    sed -i 's/return 0/return 7/' nested/main.c
    assert_verdicts "truth error"
    assert_reason "exit 7"
    echo '#error on purpose' >>nested/main.c
    assert_verdicts "truth error"
    assert_reason "the build failed"
    grep -q 'on purpose' results
}

@test "TAP, JUnit and JSON are well-formed with hostile names" {
    require xmllint
    local name=$'a<b>&"c\' # SKIP ]]> \e[1m \xff\nok 9'
    lie '.frames[1].function = "</failure>&\u0001\uffff\nok 8 - forged"'
    printf '\n[check later]\nkind = backtrace\nprobe = leaf\nskip = <why> & "#"\n' >>nested/fixture.ini
    mv nested "$name"
    # A compiler cannot list a source with a newline in its name.
    mv "$name"/{main.c,helper.h} .
    sed -i "s|^ldflags.*|&\nsources = $PWD/main.c|" "$name/fixture.ini"

    run -1 --separate-stderr check "./$name" "${liar[@]}" --format tap
    assert_line --index 1 "1..3"
    assert_equal "$(grep -vE '^(#|TAP|1\.\.)' <<<"$output" | cut -d- -f1 | tr -d '\n')" "ok 1 not ok 2 ok 3 "
    assert_equal "$(grep -cE '^(not )?ok.*[^\\]# SKIP' <<<"$output")" 1
    refute_output --partial $'\e'

    check "./$name" "${liar[@]}" --format junit >junit.xml || true
    run -0 xmllint --xpath 'concat(count(//testcase), count(//failure), //skipped/@message)' junit.xml
    assert_output '31<why> & "#"'

    check "./$name" "${liar[@]}" --format json >lines || true
    iconv -f UTF-8 -t UTF-8 lines >/dev/null
    assert_equal "$(wc -l <lines)" 3
    run -0 jq -rs 'map(.status) + [.[0].fixture[:8]] | join(" ")' lines
    assert_output "pass fail skip a<b>&\"c'"
}

@test "an error in fixture.ini names the file and the cause" {
    local line
    cp nested/fixture.ini sound
    while read -r line; do
        sed "${line%% => *}" sound >nested/fixture.ini
        run -2 check nested
        assert_output --partial nested/fixture.ini
        assert_output --partial -- "${line#* => }"
    done <<'END'
s/^probe/prob/ => unknown key prob; did you mean probe?
s/^probe.*/&\n&/ => probe is set twice
s/= leaf/=/ => probe has no value
/^probe/d => needs one of
s/^probe.*/&\nevery = 5/ => choose one of
s/^probe.*/every = many/ => many
s/= x86_64/= vax/ => vax
s/= gcc/= tcc/ => tcc
s/^flags/flags.vax/ => vax
s/= -static/= "open/ => ldflags
s/^flags.*/version = 2/ => version
s/check backtrace/check guess/ => there is no kind of check guess
s/\[fixture/[fixtures/ => [fixtures]
s/^probe.*/&\n[check backtrace]/ => twice
/^\[check/,$d => it checks nothing
s/^probe =/probe/ => probe leaf
s/leaf/\xff/ => not UTF-8
END
}

@test "files saved on Windows are read" {
    sed -i '1s/^/\xef\xbb\xbf/; s/$/ \r/' nested/fixture.ini nested/golden/backtrace.txt
    assert_verdicts "truth pass, golden pass"
}

@test "bad options are refused" {
    run -2 check nested --arch vax
    assert_output --partial "there is no architecture vax"
    run -2 check nested --format yaml
    assert_output --partial "there is no format yaml"
    run -2 check nested -j 0
    run -2 check inet_ptom
    assert_output --partial "did you mean inet_pton?"
    run -2 check nested --profiler-cmd true
    assert_output --partial "needs {}"
}
