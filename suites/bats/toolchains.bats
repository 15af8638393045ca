#!/usr/bin/env bats
# The compilers and libcs of `check`, and fixture.ini as people type it.

load ../helpers/plumbline

setup() {
    require jq
    cd "$BATS_TEST_TMPDIR" || return
    host=$(host_architecture)
    mkdir -p small
    printf '%s\n' '#include "fixture.h"' 'OPAQUE void leaf(void) { BARRIER(); }' \
        'int main(void) { leaf(); return 0; }' >small/main.c
    describe
}

# describe [LINE...]: writes small/fixture.ini, with these lines in [fixture] from line 4 on.
describe() {
    printf '%s\n' '[fixture]' 'flags = -O2' 'ldflags = -static' "$@" '' '[check backtrace]' \
        'probe = leaf' 'golden = false' >small/fixture.ini
}

# results ARGUMENT...: a line for each result on this machine's architecture.
results() {
    plumbline check --work work --format json --arch "$host" "$@" 2>errors |
        jq -r '[.cc, .status, .reason // empty] | join(" ")'
}

# wrap PATH COMPILER: a compiler that notes its runs in PATH.log.
wrap() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\necho "$*" >>%q\nexec %s "$@"\n' "$PWD/$1.log" "$(command -v "$2")" >"$1"
    chmod +x "$1"
}

@test "--cc takes any name or path, and knows the family by asking" {
    require clang
    wrap bin/mycc clang
    wrap "own build/xgcc" gcc
    describe 'skip.gcc = it is a gcc'
    PATH=$PWD/bin:$PATH run -0 results small --cc mycc --cc "./own build/xgcc"
    assert_output $'mycc pass\n./own build/xgcc skip it is a gcc'
    grep -q -- "--target=.* -c " bin/mycc.log

    run -2 plumbline check small --cc absent-cc
    assert_output --partial "there is no compiler absent-cc"
    run -2 plumbline check small --cc true
    assert_output --partial "true does not give its version"
    run -125 plumbline check small --cc ./absent --bisect
}

@test "a compiler that is given by its path builds anew, and a gcc serves its own architecture" {
    wrap own/gcc gcc
    results small --cc own/gcc
    results small --cc own/gcc
    assert_equal "$(grep -c -- ' -c ' own/gcc.log)" 2

    local other=s390x
    [[ $host != "$other" ]] || other=x86_64
    run -1 plumbline check --work work small --cc own/gcc --arch "$other"
    assert_output --partial "own/$other-linux-gnu-gcc is not installed"
}

@test "a compiler may be named by its C++ driver, or with its triplet" {
    require clang++ g++ s390x-linux-gnu-gcc
    run -0 results starter --cc "g++,clang++"
    refute_output --partial fail
    run -0 results small --cc "$(triplet "$host")-gcc" --arch s390x
    assert_equal "$(grep -c ' pass$' <<<"$output")" 2
}

@test "requires-flags builds with the first set that works, or skips even under --strict" {
    printf '#ifndef SECOND\n#error\n#endif\n' >>small/main.c
    describe 'requires-flags = -fno-such-flag | -DSECOND | -DTHIRD'
    run -0 results small --cc gcc
    assert_output "gcc pass"
    describe 'requires-flags = -lno-such-library'
    run -0 results small --cc gcc --strict
    assert_output --regexp "^gcc skip the toolchain cannot build with .*cannot find -lno-such-library"
}

@test "skip = false does not skip, and overrides a more general skip" {
    describe 'skip = not today' "skip.${host^^} = False # it works here" 'skip.clang = no'
    run -0 results small --cc gcc
    assert_output "gcc pass"
    describe 'skip = true'
    run -0 results small --cc gcc
    assert_output "gcc skip fixture.ini gives no reason"
}

@test "requires and sources take spaces or commas" {
    touch "a file" small/other.c
    describe "requires = sh 'true', $PWD/a file, \"cat env\"" 'Sources = main.c other.c'
    run -0 results small --cc gcc
    assert_output "gcc pass"
    describe 'requires = sh absent-tool true'
    run -0 results small --cc gcc
    assert_output "gcc skip absent-tool is not installed"
}

@test "every error in fixture.ini gives its line, with any line ending" {
    local line
    cp small/fixture.ini sound
    while read -r line; do
        sed "${line%% => *}; s/\$/\r/" sound >small/fixture.ini
        run -2 plumbline check small
        assert_output --partial "small/fixture.ini:${line#* => }"
    done <<'END'
s/^probe/prob/ => 6: [check backtrace]: unknown key prob
s/^ldflags.*/environment = A = 1/ => 3: [fixture]: environment: expected NAME=VALUE
s/^probe =/probe/ => 6: expected [SECTION] or KEY = VALUE
s/^probe.*/#/ => 5: [check backtrace]: a check of kind backtrace needs
s/^golden.*/kind = guess/ => 7: [check backtrace]: there is no kind
s/^golden.*/[Fixture]/ => 7: [Fixture]: the section comes twice
s/^ldflags.*/compilers = go/ => 3: [fixture]: go does not compile C
s/^$/[library extra]/ => 4: [library extra]: sources is missing
s/leaf/\xff/ => 6: not UTF-8
1s/.*/#/ => 2: a section such as [fixture] must come before any key
END
}

@test "braces in a folder's own name are not expanded" {
    describe 'cflags = -include {fixture}/{arch}.h'
    touch "small/$host.h"
    mv small '{arch}'
    run -0 results './{arch}' --cc gcc
    assert_output "gcc pass"
}

@test "an architecture may have its Debian name in fixture.ini, baselines and --arch" {
    require aarch64-linux-gnu-gcc
    local check=(plumbline check --work work small --cc GCC --arch Arm64)
    describe 'architectures = ARM64, amd64 i386,armhf ppc64el' 'skip = elsewhere' 'skip.arm64 = off'
    sed -i '/^golden/d' small/fixture.ini
    mkdir small/golden
    printf 'plumbline-golden 1\n1 sample\nleaf\nmistake\n' >small/golden/backtrace.aarch64.txt
    run -1 "${check[@]}"
    assert_output --partial "differs from golden/backtrace.aarch64.txt"
    echo 'small arm64 gcc -O2 backtrace (golden)' >known
    run -0 "${check[@]}" --baseline known
}

@test "a golden holds a part for each toolchain, and --update keeps the others" {
    sed -i 's/^golden.*/toolchain = compiler/' small/fixture.ini
    mkdir small/golden
    printf 'plumbline-golden 1\ntoolchain: gcc 2\n\n1 sample\n  ancient\n' >small/golden/backtrace.txt
    results small --cc gcc --update
    run -0 results small --cc gcc
    assert_output $'gcc pass\ngcc pass'
    run -0 cat small/golden/backtrace.txt
    assert_output --regexp 'gcc 2.*ancient.*toolchain: gcc [0-9]+.*leaf'
    sed -i 's/leaf/loaf/' small/golden/backtrace.txt
    run -0 results small --cc gcc
    assert_line --partial "gcc fail the answer differs"
}
