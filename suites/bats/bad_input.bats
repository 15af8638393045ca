#!/usr/bin/env bats
# Bad input gets a clear error or warning, soon, and within 1 GiB.

load ../helpers/plumbline
load ../helpers/recordings

setup() {
    enter_test_folder
}

# refused TEXT ARGUMENT...: script fails, with one line that holds the text.
refused() {
    run_capped script "${@:2}"
    assert_failure 2
    assert_stderr "$1"
}

# overwrite FILE OFFSET BYTES, as printf spells them
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "what is no recording is refused" {
    : >empty
    mkdir folder
    refused "perf.data: No such file or directory"
    refused "empty: empty, so not a perf.data file" -i empty
    refused "$BATS_TEST_FILENAME: not a perf.data file" -i "$BATS_TEST_FILENAME"
    refused "folder: a folder, but no recording" -i folder
    refused "/dev/zero: not a regular file" -i /dev/zero
    refused "standard input: not a perf.data file" -i - </dev/zero
}

@test "a FIFO that nobody writes to is not waited on for ever" {
    mkfifo fifo
    refused "fifo: empty" -i fifo
}

@test "sizes in the header that lie" {
    local huge='\xff\xff\xff\xff\xff\xff\xff\x7f' offset
    for offset in 8 16 24 32 40; do
        printf 'event e\nuser 1\n' | make_recording perf.data
        overwrite perf.data $offset "$huge"
        refused "is damaged or cut short"
    done
    printf 'event e\nuser 1\n' | make_recording perf.data
    overwrite perf.data 48 "$huge"
    run_capped script
    assert_success
    assert_stderr "the recording is cut short"
}

@test "lengths in records that lie" {
    printf 'event e\nrecord 9 2 100 1 1:1 1 0x2000000000000001 1\n' | make_recording perf.data
    refused "perf.data: a sample is damaged"
    printf 'event stack 0x12007\nrecord 9 2 100 1 1:1 1 -1\n' | make_recording perf.data
    refused "perf.data: a sample is damaged"
    printf 'event e\nrecord 1 2 1:1 1 1 1 -1\n' | make_recording perf.data
    refused "perf.data: a record of type 1 is damaged"
    printf 'event e\nrecord 83 0 -1 0\n' | make_recording perf.data
    refused "perf.data: the record at byte 240 is damaged"
    printf 'event e\nrecord 81 0 1 2 3\n' | make_recording perf.data
    refused "perf.data: cannot decompress the record at byte 240"
    printf 'event e\nrecord 71 0 -1 0 0 0 0\n' | make_recording perf.data
    run_capped script
    assert_failure 2
    assert_stderr "hardware trace" "perf.data: the record at byte 240 is damaged"
}

@test "a decompression bomb, of many records or of large ones" {
    printf 'event e\nrepeat 1000000 record 60 0\n' | make_recording perf.data zstd
    refused "perf.data: refused as a decompression bomb"
    # A frame's header, and then blocks that each stand for 128 KiB of one byte: 2 GiB in all.
    printf 'event e\n' | make_recording perf.data pipe
    printf '\x51\0\0\0\0\0\x0e\xfa\x28\xb5\x2f\xfd\0\x38' >>perf.data
    printf '\x02\0\x10\x3c%.0s' {1..16000} >>perf.data
    refused "perf.data: refused as a decompression bomb"
}

@test "forks that copy mappings without end" {
    { echo "event e" && seq -f 'mmap %.0f 1 0 [a]' 2 2 20000 && echo "repeat 10000 fork # #"; } |
        make_recording perf.data
    refused "perf.data: its processes and mappings take more than 384 MiB"
}

@test "a mapping that names a FIFO, a device or a folder" {
    mkfifo fifo
    for name in "$PWD/fifo" /dev/zero "$PWD"; do
        printf '%s\n' "event e" "mmap 0 16 0 $name" "repeat 2 user 1" | make_recording perf.data
        run_capped script
        assert_success
        assert_stderr "$name: not a regular file"
    done
}

@test "a part of a folder that is a FIFO, or is missing" {
    printf 'event e\ncomm p\npart\nuser 1\npart\nuser 2\n' | make_recording perf.data
    rm perf.data/data.0
    run_capped script
    assert_success
    assert_stderr "perf.data/data.0 is missing"
    mkfifo perf.data/data.0
    refused "perf.data/data.0: not a regular file"
}

@test "CFI that loops, or that makes a function its own caller" {
    cat >loop.S <<'END'
    .globl _start
_start:
    call spinning
    call own_caller
    mov $60, %eax
    syscall

    .type spinning, @function
spinning:
    .cfi_startproc
    .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff /* the frame address is a jump to itself */
    ret
    .cfi_endproc

    .type own_caller, @function
own_caller:
    .cfi_startproc
    .cfi_signal_frame
    .cfi_def_cfa_offset 0
    .cfi_escape 0x16, 16, 3, 0x80, 0, 0x96 /* the return address is the pc */
    ret
    .cfi_endproc
END
    compile x86_64 -nostdlib -static -o loop loop.S
    plumbline record --probe spinning --probe own_caller -o perf.data -- ./loop
    run_capped script --json --tables
    assert_success
    assert_equal "${#lines[@]}" 2
    assert_equal "$(jq -c '[.end, (.frames | length)]' <<<"$output" | xargs)" '[no-rule,1] [implausible,1]'
    assert_stderr "loop: its unwind table loops or is damaged at $(address_of loop spinning | sed 's/x0*/x/')"
}

# section_offset FILE NAME
section_offset() {
    echo "0x$(readelf -SW "$1" | sed -n "s/.* $2 *PROGBITS *[0-9a-f]* \\([0-9a-f]*\\) .*/\\1/p")"
}

# Points each type attribute in DIEs with that tag at the DIE itself, or for a member at its struct.
make_types_cyclic() {
    local base attribute target
    base=$(section_offset "$1" .debug_info)
    readelf --debug-dump=info "$1" | tr '<>' '  ' | awk -v tag="(DW_TAG_$2)" '
        /Abbrev Number/ { wanted = $NF == tag; if ($NF != "(DW_TAG_member)") target = $2 }
        wanted && $2 == "DW_AT_type" { print $1, target }' >patches
    [[ -s patches ]]
    while read -r attribute target; do
        overwrite "$1" $((base + 0x$attribute)) "$(printf '\\x%02x\\x%02x' $((0x$target % 256)) $((0x$target / 256)))"
    done <patches
}

@test "DWARF types that contain themselves" {
    cat >types.c <<'END'
typedef struct node { struct { long a, b; } pair; int items[4]; } node;
long total(const node *p) { return p->pair.b + p->items[2]; }
END
    compile x86_64 -O1 -nostdlib -static -Wl,-e,total -o sound types.c
    for tag in typedef const_type pointer_type array_type member; do
        cp sound cyclic
        make_types_cyclic cyclic $tag
        run_capped types -e cyclic --json
        assert_success
        assert_stderr "contains itself"
    done
}

@test "a binary for a machine that is not supported" {
    require clang
    echo 'int f(int *p) { return *p; }' >library.c
    clang --target=x86_64-linux-gnu -g -O1 -shared -nostdlib -fPIC -fxray-instrument \
        -fxray-instruction-threshold=1 -o library library.c
    overwrite library 18 '\x02\x01'
    # The first version of the XRay map has absolute addresses, which need the machine's relocations.
    overwrite library $(($(section_offset library xray_instr_map) + 18)) '\x01'
    for command in xray annotate types symbolize; do
        run_capped $command -e library <<<0x1000
        ((status == 0 || status == 2)) || fail "$command ended with status $status"
    done
}

@test "a full disk is an error" {
    printf 'event e\nrepeat 5000 user 1\n' | make_recording perf.data
    # shellcheck disable=SC2016
    run -2 bash -c '"$0" script >/dev/full' "$PLUMBLINE"
    assert_output --partial "No space left on device"
    # shellcheck disable=SC2016 # a limit on the size of files stands in for the disk
    run -2 bash -c 'trap "" XFSZ; ulimit -f 16; "$0" script -i - < <(cat perf.data)' "$PLUMBLINE"
    assert_output --partial "standard input: cannot keep a copy"
}

@test "a recording that cannot be written whole leaves the old one" {
    echo 'int main(void) { return 0; }' >program.c
    compile x86_64 -static -o program program.c
    echo old >perf.data
    # shellcheck disable=SC2016
    run -2 bash -c 'trap "" XFSZ; ulimit -f 20000; "$0" record --every 1 --stack-size 8192 -o perf.data -- ./program' "$PLUMBLINE"
    assert_output --partial "perf.data: cannot write"
    assert_equal "$(echo perf.data* && cat perf.data)" $'perf.data\nold'
}
