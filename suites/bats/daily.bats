#!/usr/bin/env bats
# new, doctor, the linters, the git hook, the workflow, and shards under GNU parallel.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export HOME=$BATS_TEST_TMPDIR PLUMBLINE_WORK=$BATS_TEST_TMPDIR/work
    unset MAKEFLAGS "${!GIT_@}"
}

# hide PROGRAM: makes ./bin, with all of /usr/bin but that.
hide() {
    mkdir bin
    cp -s /usr/bin/* bin 2>/dev/null || true
    rm -f "bin/$1"
}

# A repository with plumbline's hook and linters, whose build is the one under test.
make_repository() {
    require git clang-format clang-tidy shellcheck
    git init -q repository
    cd repository || return
    git config user.name Tester
    git config user.email tester@example.org
    mkdir ci build
    cp "$PLUMBLINE_ROOT"/ci/{lint,pre-commit} ci
    cp "$PLUMBLINE_ROOT"/.clang-{format,tidy} .
    sed -i "/^# For release/d" .clang-{format,tidy}
    ln -s "$PLUMBLINE" build/plumbline
    echo 'all:' >Makefile
    echo build >.gitignore
    mkdir source
    printf '#define SIZE 1\n' >source/a.h
    printf '#include "source/a.h"\n\nint share(int n)\n{\n    return n / SIZE;\n}\n' >source/a.c
    git add .
    git commit -qm start
}

@test "new makes a fixture that passes, and that fails once its source strays from the golden" {
    run plumbline new "tests/my fixture"
    assert_success
    assert_line "  plumbline check 'tests/my fixture'"
    assert_check_passes tests --arch x86_64,arm --cc gcc --strict
    sed -i s/middle/renamed/ "tests/my fixture/main.c"
    run -1 plumbline check tests --arch arm --cc gcc
    assert_check_passes tests --arch arm --cc gcc --update
    assert grep -q renamed "tests/my fixture/golden/backtrace.txt"
}

@test "new copies another fixture, and overwrites nothing" {
    plumbline new --from signals mine
    diff -r mine "$PLUMBLINE_ROOT/fixtures/signals"
    run -2 plumbline new mine
    assert_output --partial "mine: already exists"
    diff -r mine "$PLUMBLINE_ROOT/fixtures/signals"
    run -2 plumbline new mine/main.c/below
    assert_output --partial "Not a directory"
    run -2 plumbline new --from support other
    assert_output --partial "there is no fixture support"
    run -2 plumbline new
    assert [ ! -e other ]
}

@test "doctor finds a complete architecture ready, and leaves nothing behind" {
    run plumbline doctor --arch s390x
    assert_success
    assert_line --partial "s390x: ready; has gcc, g++, clang, qemu, recorder"
    refute_output --partial x86_64
    assert_equal "$(ls -A work)" ""
    run -2 plumbline doctor --arch vax
}

@test "doctor names a missing compiler and its package" {
    hide powerpc64le-linux-gnu-g++
    run -1 env PATH="$PWD/bin" "$PLUMBLINE" doctor --arch ppc64le
    assert_line --partial "ppc64le: NOT READY"
    assert_line "  lacks g++: powerpc64le-linux-gnu-g++ is not installed"
    assert_line "    to get it: apt-get install g++-powerpc64le-linux-gnu"
}

@test "doctor tells a QEMU that cannot record from a libc without debug info" {
    mkdir -p deps/qemu/bin
    printf '#!/bin/sh\necho "unknown option plugin" >&2\nexit 1\n' >deps/qemu/bin/qemu-s390x
    chmod +x deps/qemu/bin/qemu-s390x
    PLUMBLINE_DEPS=deps run -1 plumbline doctor --arch s390x --json
    assert_equal "$(jq -c 'select(.arch and (.ok | not)) | [.need, .required]' <<<"$output" | head -2)" \
        $'["recorder",true]\n["libc debug info",false]'
    assert_output --partial PLUMBLINE_BUILD_QEMU
}

@test "lint reports each tool's findings as TAP" {
    make_repository
    echo 'int  spaced;' >format.c
    printf 'int same(int n)\n{\n    return n - n;\n}\n' >tidy.cc
    printf '#!/bin/sh\ncd nowhere\n' >script
    echo 'not  code' >notes.txt
    run -1 ci/lint format.c tidy.cc script notes.txt
    assert_line "not ok 1 - clang-format format.c"
    assert_line "not ok 4 - clang-tidy tidy.cc"
    assert_line "not ok 5 - shellcheck script"
    assert_line "# 2 passed, 3 failed, 0 skipped"
    run -2 ci/lint absent.c
}

@test "lint skips what another release than that of the settings objects to" {
    make_repository
    sed -i '1i # For release 3' .clang-format
    echo 'int  spaced;' >format.c
    run -0 ci/lint format.c
    assert_line --regexp "^ok 1 - clang-format format.c # SKIP .* held to release 3$"
    assert_line "# 1 passed, 0 failed, 1 skipped"
}

@test "lint remembers a pass until the file or a header changes, and never a failure" {
    make_repository
    mkdir bin
    printf '#!/bin/sh\necho "$*" >>%s/calls\nexec %s "$@"\n' "$PWD" "$(command -v clang-tidy)" \
        >bin/clang-tidy
    chmod +x bin/clang-tidy
    spied=(env "PATH=$PWD/bin:$PATH" ci/lint)
    "${spied[@]}" source/a.c
    "${spied[@]}" source/a.c
    assert_equal "$(grep -c a.c calls)" 1
    printf '#define SIZE 0\n' >source/a.h
    run -1 "${spied[@]}" source/a.h
    assert_output --partial DivideZero
    run -1 "${spied[@]}" source/a.c
}

@test "the git hook judges what is staged, and stops a commit when a check fails" {
    make_repository
    ci/pre-commit install
    plumbline new fixture
    export PLUMBLINE_PRE_COMMIT="fixture --cc gcc"
    echo 'int  spaced;' >"b c.c"
    git add "b c.c"
    echo 'int spaced;' >"b c.c"
    run -1 git commit -m staged
    assert_output --partial "clang-format b c.c"

    git add "b c.c"
    echo 'int  spaced;' >"b c.c"
    run git commit -m mended
    assert_success
    assert_line "check on $(host_architecture): 4 passed, 0 failed, 0 skipped"

    sed -i s/middle/renamed/ fixture/main.c
    run -1 git commit --allow-empty -m broken
    assert_output --partial "FAIL fixture"
}

@test "installing the git hook keeps one that is there" {
    make_repository
    mkdir -p .git/hooks
    echo theirs >.git/hooks/pre-commit
    run -2 ci/pre-commit install
    assert_equal "$(cat .git/hooks/pre-commit)" theirs
}

@test "the hooks of .pre-commit-hooks.yaml run in another repository" {
    entry() {
        sed -n "/id: $1/,/entry/s|.*entry: |$PLUMBLINE_ROOT/|p" "$PLUMBLINE_ROOT/.pre-commit-hooks.yaml"
    }
    plumbline new mine
    read -r -a hook < <(entry plumbline-check)
    PATH=${PLUMBLINE%/*}:$PATH run -0 "${hook[@]}" mine --cc gcc
    assert_line "4 passed, 0 failed, 0 skipped"
    printf '#!/bin/sh\ncd nowhere\n' >script
    read -r -a hook < <(entry plumbline-lint)
    PLUMBLINE_LINT_CACHE=$PWD/cache run -1 "${hook[@]}" script
    assert_output --partial SC2164
}

@test "the workflow has a job for each architecture" {
    assert_equal "$(sed -n 's/^ *arch: \[\(.*\)\]/\1/p' "$PLUMBLINE_ROOT/.github/workflows/ci.yml" |
        tr -d ,)" "${ARCHITECTURES[*]}"
}

@test "actionlint accepts the workflow" {
    require actionlint
    actionlint "$PLUMBLINE_ROOT"/.github/workflows/*.yml
}

@test "the manual's shards under GNU parallel add up to one whole run" {
    require parallel
    selection="starter --arch x86_64,arm,s390x --cc gcc"
    echo 2/: >machines
    sed -n '/^parallel --sshloginfile/,/^```/p' "$PLUMBLINE_ROOT/docs/ci.md" |
        sed "/^\`\`\`/d; s/plumbline check/& $selection/" >spread
    PATH=${PLUMBLINE%/*}:$PATH run bash spread
    assert_success
    assert_line "12 passed, 0 failed, 0 skipped"
    assert [ -s results.html ]
}
