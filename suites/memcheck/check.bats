#!/usr/bin/env bats
# plumbline check under valgrind.

load ../helpers/plumbline

setup() {
    require x86_64-linux-gnu-gcc
    cd "$BATS_TEST_TMPDIR" || return
    cp -r "$PLUMBLINE_ROOT/fixtures/inline_headers" copy
    sed -i 's/^\[fixture\]/&\nldflags = -static/' copy/fixture.ini
    cell=(check copy --arch x86_64 --cc gcc --flags=-O2 --work work)
}

@test "check that passes" {
    assert_clean_memory 0 "${cell[@]}"
    assert_line "2 passed, 0 failed, 0 skipped"
}

@test "check --update" {
    rm -r copy/golden
    assert_clean_memory 0 "${cell[@]}" --update --format json
    assert [ -s copy/golden/inlines.txt ]
}

@test "check against an edited golden" {
    sed -i 's/outer/other/' copy/golden/inlines.txt
    assert_clean_memory 1 "${cell[@]}" --format junit
    assert_output --partial "the answer differs"
}

@test "check of a wrong answer" {
    assert_clean_memory 1 "${cell[@]}" --format tap --update \
        --profiler-cmd "sh -c '\"\$0\" script --json -i {} | jq -c \"del(.frames[0])\"' '$PLUMBLINE'"
    assert_output --partial "stacks are wrong"
}

@test "check of a build that fails" {
    echo '#error on purpose' >>copy/main.c
    assert_clean_memory 2 "${cell[@]}"
    assert_output --partial "the build failed"
}

@test "check of a bad fixture.ini" {
    echo 'prob = leaf' >>copy/fixture.ini
    assert_clean_memory 2 "${cell[@]}"
    assert_output --partial "unknown key prob"
}

@test "check with bad options" {
    assert_clean_memory 2 "${cell[@]}" --arch vax
    assert_output --partial "no architecture vax"
}
