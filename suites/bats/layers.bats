#!/usr/bin/env bats
# ci/lint holds the source to its layers.

load ../helpers/plumbline

# lint FILE LINE: lints a tree that has only that file, with that one line.
lint() {
    require clang-format clang-tidy shellcheck
    export PLUMBLINE_LINT_TREE=$BATS_TEST_TMPDIR PLUMBLINE_LINT_CACHE=$BATS_TEST_TMPDIR/cache
    mkdir -p "$BATS_TEST_TMPDIR/${1%/*}"
    echo "$2" >"$BATS_TEST_TMPDIR/$1"
    run "$PLUMBLINE_ROOT/ci/lint" "$BATS_TEST_TMPDIR/$1"
}

@test "a folder may include only the folders below it" {
    lint engine/unwind/a.h '#include "engine/image/image.h"'
    assert_success
    lint engine/image/a.h '#include "engine/unwind/rule.h"'
    assert_failure
    assert_output --partial 'engine/image may not use engine/unwind/rule.h'
    lint harness/judge/a.h '#include "engine/plumbline.h"'
    assert_failure
    lint harness/views/script/a.h '#include "engine/image/image.h"'
    assert_failure
    lint engine/unlisted/a.h '#include "engine/base/log.h"'
    assert_output --partial 'a folder with no row'
}

@test "the engine may name no architecture, but in a comment" {
    local line
    for line in '#include "arch/arm/registers.h"' 'int machine = EM_S390;' 'char *name = "riscv64";' 'int is_aarch64;'; do
        lint engine/flow/a.h "$line"
        assert_failure
        assert_output --partial 'may name no architecture'
    done
    lint engine/flow/a.h 'int alarm_count; /* as on arm */'
    assert_success
}
