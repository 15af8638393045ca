# plumbline annotate under valgrind.

load ../helpers/plumbline

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile x86_64 -O2 -static "$PLUMBLINE_ROOT/fixtures/cold_parts/main.c" -o program
    plumbline record --every 1 --start main --stack-size 0 -o perf.data -- ./program 2>/dev/null
    compile arm -O2 -fPIC -shared -nostdlib "$PLUMBLINE_ROOT/fixtures/jump_tables/main.c" -o tables
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "annotate a recording as text, with a name that is not there" {
    assert_clean_memory 2 annotate main split absent
    assert_line --partial split.cold:
}

@test "annotate tables, computed gotos and stubs as JSON" {
    assert_clean_memory 0 annotate -e tables --json
}

@test "annotate a file that is no binary" {
    assert_clean_memory 2 annotate -e perf.data
}
