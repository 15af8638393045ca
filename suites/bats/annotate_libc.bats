# Every function of each architecture's libc, against objdump.

load ../helpers/plumbline

# libc ARCH: with its symbols where there is a debug file, as objdump needs them to tell Thumb from
# ARM and code from data.
libc() {
    local path debug
    for path in "$PLUMBLINE_ROOT/build/deps/sysroot/$1"/lib/*/libc.so.6 \
        "/usr/$(triplet "$1")/lib/libc.so.6" "/lib/$(triplet "$1")/libc.so.6"; do
        [[ -f $path ]] && break
    done
    debug=$(readelf -n "$path" | sed -n 's|.*Build ID: \(..\)\(.*\)|\1/\2.debug|p')
    debug=${path%/lib/*/libc.so.6}/usr/lib/debug/.build-id/$debug
    if [[ -f $debug ]]; then
        "$(triplet "$1")-objcopy" --strip-debug "$debug" symbols
        eu-unstrip "$path" symbols -o libc.so.6
    else
        cp "$path" libc.so.6
    fi
}

agrees_with_objdump() {
    require "$(triplet "$1")-objdump" eu-unstrip
    cd "$BATS_TEST_TMPDIR" || return
    libc "$1"
    "$(triplet "$1")-objdump" -dz --no-show-raw-insn libc.so.6 >theirs
    plumbline annotate --no-source -e libc.so.6 >ours
    run awk -v arch="$1" -f "$PLUMBLINE_ROOT/suites/tools/compare_objdump.awk" theirs ours
    assert_output --regexp '^[0-9]{4} functions, [0-9]{6} instructions, [0-9]{5} jumps.*; 0 unexplained$'
    echo "# $1: $output" >&3
}

@test "x86_64 libc: boundaries and jump counts are objdump's" { agrees_with_objdump x86_64; }
@test "i686 libc: boundaries and jump counts are objdump's" { agrees_with_objdump i686; }
@test "aarch64 libc: boundaries and jump counts are objdump's" { agrees_with_objdump aarch64; }
@test "arm libc: boundaries and jump counts are objdump's" { agrees_with_objdump arm; }
@test "s390x libc: boundaries and jump counts are objdump's" { agrees_with_objdump s390x; }
@test "ppc64le libc: boundaries and jump counts are objdump's" { agrees_with_objdump ppc64le; }
@test "riscv64 libc: boundaries and jump counts are objdump's" { agrees_with_objdump riscv64; }
