#!/usr/bin/env bats
# ci/bootstrap and the GitHub Action, with stand-ins for apt, make and docker. `make fresh` runs the
# real ones.

load ../helpers/plumbline

# stand_in PROGRAM SCRIPT: it notes its arguments in ./calls first.
stand_in() {
    printf '#!/bin/bash\necho "%s $*" >>%q\n%s\n' "${1##*/}" "$PWD/calls" "$2" >"$1"
    chmod +x "$1"
}

# A copy of the scripts, on a Debian system that has nothing installed and downloads nothing.
setup() {
    require dpkg
    grep -qx ID=debian /etc/os-release || skip "this is not Debian"
    [[ $(host_architecture) == x86_64 ]] || skip "the names of the packages are for an x86_64 host"
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p bin source/build/deps/capstone
    cp -r "$PLUMBLINE_ROOT"/{ci,arch} source
    unset ARCH LANGUAGES BUILD PLUMBLINE_BUILD_QEMU
    stand_in bin/dpkg-query ''
    stand_in bin/apt-cache ''
    stand_in bin/apt-get '[[ $* != *" download "* && $* != *" source "* ]]'
    stand_in bin/sudo 'exec "$@"'
    stand_in bin/make ''
    stand_in bin/x86_64-linux-gnu-gcc ''
    stand_in bin/s390x-linux-gnu-gcc ''
    stand_in source/build/plumbline ''
    export PLUMBLINE_MIRROR=file:///nowhere
    PATH=$PWD/bin:$PATH
}

# installed: the packages that apt was asked for, one on a line.
installed() {
    grep '^apt-get .* install ' calls | tr ' ' '\n'
}

@test "a target gets only what it needs" {
    run -0 source/ci/bootstrap all
    run -0 installed
    assert_line libdw-dev
    refute_line clang

    rm calls
    run -0 source/ci/bootstrap check ARCH=AMD64
    run -0 installed
    assert_line clang
    refute_line --regexp '^(chromium|nodejs|clang-tidy|golang-go|rustc|gcc-.*-linux-.*)$'
    assert_regex "$(tail -n 1 calls)" '^make .* check ARCH=AMD64$'

    rm calls
    run -0 source/ci/bootstrap test ARCH=host
    run -0 installed
    assert_line chromium
    assert_line golang-go

    run -2 source/ci/bootstrap check ARCH=vax
    assert_output --partial "there is no architecture vax"
}

@test "a package that a newer one provides is not installed again" {
    stand_in bin/dpkg-query 'echo "installed libdw-dev-t64,other (= 1), libdw-dev (= 0.192)"'
    run -0 source/ci/bootstrap all
    run -0 installed
    assert_line libelf-dev
    refute_line libdw-dev
}

@test "a download that only improves things says what is lost, and goes on" {
    run -0 source/ci/bootstrap check ARCH=s390x LANGUAGES=rust
    assert_line --partial "going on without it: goldens that show its libc's insides"
    assert_line --partial "going on without it: its fixtures in Rust will be skipped"
    assert_equal "$(find source/build/deps -name 's390x*')" ""
    assert_regex "$(tail -n 1 calls)" '^make .* check '

    rmdir source/build/deps/capstone
    run ! source/ci/bootstrap all
}

@test "a QEMU is built only if recording with the system's fails" {
    run -0 source/ci/bootstrap ARCH=host
    refute_output --partial QEMU
    stand_in source/build/plumbline 'echo "no plugins here"; exit 2'
    run source/ci/bootstrap ARCH=host
    assert_line --partial "this system's QEMU does not record x86_64: no plugins here"
    assert_line --partial "building qemu-x86_64 from"
}

@test "the action passes its inputs on as words, and ends as check does" {
    # shellcheck disable=SC2016 # for the script
    stand_in bin/docker '[[ $1 == build ]] || { printf "%s\n" "$@"; exit 1; }'
    # shellcheck disable=SC2016 # it is to stay as it is
    INPUT_FIXTURES="one 'two words'" INPUT_ARGUMENTS='--profiler-cmd "./mine $(id) {}"' \
        INPUT_ARCH=arm64,s390x INPUT_LANGUAGES=c INPUT_RELEASE=12 run -1 source/ci/action
    assert_line "two words"
    # shellcheck disable=SC2016
    assert_line './mine $(id) {}'
    assert_line --strict
    grep -q -- '^docker build .* ARCH=arm64,s390x ' calls
    assert_equal "$(grep -o 'INPUT_[A-Z]*' source/ci/action | sort -u)" \
        "$(grep -o 'INPUT_[A-Z]*' "$PLUMBLINE_ROOT/action.yml" | sort -u)"
}
