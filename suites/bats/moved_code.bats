#!/usr/bin/env bats
# Code that is not at its recorded path from offset 0, and files that are there but are not its own.

load ../helpers/plumbline
load ../helpers/recordings

BASE=0x7f0000000000

setup() {
    enter_test_folder
    build_library hot lib.so
    HOT=$((BASE + $(address_of lib.so hot)))
}

# build_library FUNCTION OUTPUT [GCC-OPTION...]
build_library() {
    echo "int $1(int n) { return n + 1; }" |
        gcc -g -O1 -shared -fPIC -nostdlib -Wl,--build-id -x c - -o "$2" "${@:3}"
}

# record STATEMENT...
record() {
    printf '%s\n' "event e" "$@" | make_recording perf.data
}

# assert_names NAME...: of the samples of perf.data, in order; ? for none.
assert_names() {
    run -0 --separate-stderr plumbline report --json -s symbol,tid "${OPTIONS[@]}"
    assert_equal "$(jq -sr 'sort_by(.tid) | map(.symbol // "?") | join(" ")' <<<"$output")" "$*"
}

inode_of() {
    stat -c '%Hd %Ld %i' "$1"
}

@test "a deleted path is tried for a file with the recorded build id, and for no other" {
    local mapping="$BASE 0x10000 0 $PWD/lib.so\\040(deleted)"
    record "id_mmap $mapping $(build_id_of lib.so)" "user $HOT"
    assert_names hot
    build_library other lib.so
    assert_names "?"
    assert_stderr "lib.so: its build id is"
    record "inode_mmap $mapping 0 0 0 0" "user $HOT"
    assert_names "?"
    assert_stderr "lib.so: it was deleted, and the recording has no build id for it"
}

@test "a memfd is found by its build id: in perf's cache, by a link, or under another name" {
    local id mapping
    id=$(build_id_of lib.so) mapping="id_mmap $BASE 0x10000 0 /memfd:plug\\040(deleted) $id"
    record "$mapping" "user $HOT"
    assert_names "?"
    assert_stderr "no file with its build id, $id, was found"
    install -D lib.so "root/usr/lib/.build-id/${id:0:2}/${id:2}"
    OPTIONS=(--symfs root) && assert_names hot && OPTIONS=()
    record "build_id $PWD/lib.so $id" "$mapping" "user $HOT"
    assert_names hot
    record "$mapping" "user $HOT"
    install -D lib.so ".debug/.build-id/${id:0:2}/${id:2}/elf"
    assert_names hot
}

@test "libraries are found inside an archive, or appended to a program" {
    local outer
    build_library second other.so
    for outer in /dev/null lib.so; do
        cat $outer >bundle
        truncate -s 64K bundle && cat lib.so >>bundle
        truncate -s 128K bundle && cat other.so >>bundle
        record "mmap $((BASE + 0x1000)) 0x1000 0x11000 $PWD/bundle" "user $HOT" "as 2 2" \
            "mmap $BASE 0x10000 0x20000 $PWD/bundle" "user $((BASE + $(address_of other.so second)))"
        assert_names hot second
        assert_stderr
    done
}

@test "a file that holds no code gets one warning" {
    truncate -s 64K data
    record "mmap $BASE 0x10000 0 $PWD/data" "user $HOT" "user $((HOT + 0x2000))"
    assert_names "?"
    assert_stderr "data: not an ELF file"
}

@test "a program's code is still its own on anonymous memory, but a library's may have gone" {
    local page=$((HOT & ~0xfff)) over
    echo 'int hot(int n) { return n + 1; }' | gcc -g -O1 -pie -nostdlib -Wl,-e,hot -x c - -o program
    for over in "mmap $page 0x1000 0 //anon" "inode_mmap $page 0x1000 0 /huge/x\\040(deleted) 0 0 0 0"; do
        record "mmap $BASE 0x10000 0 $PWD/program" "data $page 0x1000 0 //anon" "$over" "user $HOT" \
            "as 2 2" "mmap $BASE 0x10000 0 $PWD/lib.so" "$over" "user $HOT"
        assert_names hot "?"
    done
    record "mmap $BASE 0x400000 0 $PWD/lib.so" "mmap $BASE 0x200000 0 /anon_hugepage" "user $HOT"
    assert_names hot
}

@test "without a build id, a file with another inode is not used" {
    local mapping
    mapping="inode_mmap $BASE 0x10000 0 $PWD/lib.so $(inode_of lib.so) 0"
    record "$mapping" "user $HOT"
    assert_names hot
    build_library innocent new.so && mv new.so lib.so
    assert_names "?"
    assert_stderr "lib.so: its inode shows that it has replaced the recorded file"

    # A build that ran later in the same recording, a copy that the user names, and another host.
    record "$mapping" "user $HOT" "as 2 2" \
        "inode_mmap $BASE 0x10000 0 $PWD/lib.so $(inode_of lib.so) 0" "user $HOT"
    assert_names "?" innocent
    OPTIONS=(--symfs /) && assert_names innocent innocent && OPTIONS=()
    record "host elsewhere" "$mapping" "user $HOT"
    assert_names innocent
}

@test "nor is one that took its place during the recording, and so lent it its build id" {
    [[ $(stat -c %W lib.so) != 0 ]] || skip "this file system has no creation times"
    local old
    old=$(inode_of lib.so)
    touch perf.data
    build_library innocent new.so && mv new.so lib.so
    record "build_id $PWD/lib.so $(build_id_of lib.so)" "inode_mmap $BASE 0x10000 0 $PWD/lib.so $old 0" \
        "user $HOT" "as 2 2" "inode_mmap $BASE 0x10000 0 $PWD/lib.so $(inode_of lib.so) 0" "user $HOT"
    assert_names "?" innocent

    # The same build, installed again afterwards, is the recorded one.
    touch -d '-1 minute' perf.data
    assert_names innocent innocent
}

@test "nor is one that has been given the inode again" {
    local generation
    generation=$(lsattr -v lib.so 2>/dev/null) || skip "this file system has no generations"
    record "inode_mmap $BASE 0x10000 0 $PWD/lib.so $(inode_of lib.so) ${generation%% *}" "user $HOT" \
        "as 2 2" "inode_mmap $BASE 0x10000 0 $PWD/lib.so $(inode_of lib.so) $((${generation%% *} ^ 1))" \
        "user $HOT"
    assert_names hot "?"
}

record_with_map() {
    mkdir -p root/tmp
    echo "70000 100 jitted" >root/tmp/perf-1.map
    record "exec app" "mmap 0x70000 0x1000 0 //anon" "user 0x70010"
    OPTIONS=(--symfs root)
    assert_names jitted
}

@test "a perf map that is older than its process is not used" {
    record_with_map
    touch -d 2001-01-01 root/tmp/perf-1.map
    assert_names "?"
    assert_stderr "perf-1.map: not used, as it is older than its process"
    cp -p root/tmp/perf-1.map .
    assert_names jitted
}

@test "nor is another user's" {
    record_with_map
    chown 54321 root/tmp/perf-1.map 2>/dev/null || skip "only root can give a file away"
    assert_names "?"
    assert_stderr "perf-1.map: not used, as it belongs to another user (54321)"
    SUDO_UID=54321 assert_names jitted
}
