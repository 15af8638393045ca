#!/usr/bin/env bats

load ../helpers/plumbline
load ../helpers/jit
load ../helpers/xray

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a dump, read directly and injected, whole and damaged" {
    record_jit x86_64
    assert_clean_memory 0 script --json
    assert_clean_memory 0 inject --jit --all -o out.data
    overwrite jit-*.dump 32 '\001'
    truncate -s -30 jit-*.dump
    assert_clean_memory 0 inject --jit -i - -o out.data <perf.data
    overwrite jit-*.dump 0 junk
    assert_clean_memory 2 inject --jit -o out.data
}

@test "a perf map" {
    record_jit x86_64 map
    assert_clean_memory 0 script
}

@test "an XRay map and a log" {
    build_xray program -O2
    log_xray program
    assert_clean_memory 0 xray -e program --json
    assert_clean_memory 0 xray -e program --log xray.log --trace trace.json
    assert_clean_memory 2 xray -e program --log program
}
