#!/usr/bin/env bats
# Where the files that a recording names are found, and what is said when they are not.

load ../helpers/plumbline
load ../helpers/recordings

TEXT=0xffffffff81000000
MOVED=0xffffffff9a000000 # where the kernel was put when it booted
MODULE=0xffffffffc0000000

setup() {
    enter_test_folder
    cat >code.c <<'END'
__asm__(".text; .globl _text; _text: .skip 16");
static inline __attribute__((always_inline)) int inner(volatile int *p) { return *p * 3; }
int first(volatile int *p) { return inner(p); }
__attribute__((section(".text.later"), aligned(256))) int second(int n) { return n + 2; }
END
}

# link_code OUTPUT GCC-OPTION...
link_code() {
    gcc -O1 -fcf-protection=none -fno-toplevel-reorder -nostdlib -static -Wl,-e,first,--build-id -o "$1" "${@:2}" code.c
}

# record_program PATH [COUNT]: perf.data gets samples in ./program, which was at PATH.
record_program() {
    make_recording perf.data <<END
event e
build_id $1 $(build_id_of program)
mmap 0x400000 0x100000 0 $1
repeat ${2:-2} user $(address_of program first)
END
}

# record_kernel [STATEMENT...]: perf.data gets those, and a sample in ./vmlinux.
record_kernel() {
    link_code vmlinux -g -Wl,-Ttext=$TEXT
    make_recording perf.data <<END
event e
release 0.1-test
build_id [kernel.kallsyms] $(build_id_of vmlinux)
kmap $MOVED 0x1000 $MOVED [kernel.kallsyms]_text
kernel $((MOVED + $(address_of vmlinux first) - TEXT))
$(printf '%s\n' "$@")
END
}

# put FILE PATH
put() {
    mkdir -p "$(dirname "$2")"
    cp "$1" "$2"
}

# cache FILE KIND [FILE-WITH-THE-BUILD-ID]
cache() {
    local id
    id=$(build_id_of "${3:-$1}")
    put "$1" ".debug/.build-id/${id:0:2}/${id:2}/$2"
}

@test "a missing file gets one warning, which says what would supply it" {
    link_code program -g
    record_program /missing/program
    run -0 --separate-stderr frames_of perf.data
    assert_line -n 1 "?@/missing/program"
    assert_stderr "/missing/program: No such file or directory; its code is neither named nor unwound. Supply it with --symfs"
}

@test "--symfs supplies it, but not with another build" {
    link_code program -g
    record_program /missing/program
    put program root/missing/program
    run -0 frames_of perf.data --symfs root
    assert_line -n 0 "inner@/missing/program first@/missing/program"
    link_code root/missing/program -g -O0
    run -0 --separate-stderr frames_of perf.data --symfs root
    assert_stderr "root/missing/program: its build id is"
}

@test "without build ids, a file for another machine is not taken" {
    link_code program -g
    printf '%s\n' "event e" "machine s390x" "mmap 0x400000 0x100000 0 $PWD/program" \
        "user $(address_of program first)" | make_recording perf.data big-endian
    run -0 --separate-stderr frames_of perf.data
    assert_stderr "not built for s390x"
}

@test "without build ids, a file that is newer than the recording is doubted" {
    link_code program -g
    printf '%s\n' "event e" "mmap 0x400000 0x100000 0 $PWD/program" "user 0x400000" | make_recording perf.data
    run -0 --separate-stderr frames_of perf.data
    assert_stderr
    touch -d "1 hour ago" perf.data
    run -0 --separate-stderr frames_of perf.data
    assert_stderr "program: newer than the recording"
}

@test "perf's build-id cache supplies a file that was rebuilt, and its debug file" {
    link_code program -g
    record_program "$PWD/program"
    cp program whole
    strip program
    cache program elf
    cache whole debug
    link_code program -g -O0
    run -0 frames_of perf.data
    assert_line -n 0 "inner@$PWD/program first@$PWD/program"
}

@test "a short build id is matched" {
    link_code program -g -Wl,--build-id=0x0123456789abcdef
    record_program "$PWD/program"
    run -0 frames_of perf.data
    assert_line -n 0 --partial "inner@"
}

@test "debuginfod supplies a file and its debug info, only when asked" {
    link_code program -g
    record_program /missing/program
    cp program whole
    strip program
    put program "server/buildid/$(build_id_of program)/executable"
    put whole "server/buildid/$(build_id_of program)/debuginfo"
    export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/fetched
    run -0 --separate-stderr frames_of perf.data
    assert_line -n 0 "?@/missing/program"
    [[ ! -e fetched ]]
    run -0 frames_of perf.data --debuginfod
    assert_line -n 0 "inner@/missing/program first@/missing/program"
    DEBUGINFOD_URLS='' run -2 frames_of perf.data --debuginfod
    assert_output --partial "DEBUGINFOD_URLS names no server"
}

@test "missing debug info is worth a warning for one's own program" {
    link_code program
    record_program "$PWD/program"
    run -0 --separate-stderr frames_of perf.data
    assert_stderr "program: no debug info, so its lines, inlined frames and types are unknown. Supply it with -g"
}

@test "a stripped system file is worth one only if the samples are there" {
    link_code program
    strip -o stripped program
    put stripped root/usr/lib/libsome.so
    record_program /usr/lib/libsome.so 5
    run -0 --separate-stderr frames_of perf.data --symfs root
    assert_stderr
    record_program /usr/lib/libsome.so 500
    run -0 --separate-stderr frames_of perf.data --symfs root
    assert_stderr "libsome.so: no debug info, so most of its functions are unknown. Supply it with its debug package"
}

@test "another kernel's addresses are not named from this one's" {
    record_kernel "kernel $MOVED"
    run -0 --separate-stderr frames_of perf.data
    assert_line -n 0 "?@[kernel.kallsyms]"
    assert_stderr "no symbols for the recorded kernel 0.1-test; its code is not named. Supply them with --vmlinux or --kallsyms"
}

@test "--vmlinux gives a moved kernel its names and inlined frames, unless it is another build" {
    record_kernel
    run -0 frames_of perf.data --vmlinux vmlinux
    assert_output "inner@[kernel.kallsyms] first@[kernel.kallsyms]"
    link_code other -g -O0 -Wl,-Ttext=$TEXT
    run -0 --separate-stderr frames_of perf.data --vmlinux other
    assert_stderr "other: not used, as its build id is" "no symbols for the recorded kernel"
}

@test "a vmlinux can be annotated, and gives types" {
    record_kernel
    run -0 plumbline annotate -i perf.data --vmlinux vmlinux --json first
    assert_equal "$(jq -c '[.function, .instructions[0].samples]' <<<"$output")" '["first",1]'
    run -0 plumbline script -i perf.data --vmlinux vmlinux --json --types
    assert_equal "$(jq -r .access.type <<<"$output")" int
}

@test "a vmlinux is found by the kernel's release" {
    record_kernel
    put vmlinux root/usr/lib/debug/boot/vmlinux-0.1-test
    run -0 frames_of perf.data --symfs root
    assert_output "inner@[kernel.kallsyms] first@[kernel.kallsyms]"
}

@test "a list of symbols from another boot serves, given, recorded or cached" {
    record_kernel
    nm -n vmlinux >list
    run -0 frames_of perf.data --kallsyms list
    assert_output "first@[kernel.kallsyms]"
    put perf.data folder/data
    put list folder/kcore_dir/kallsyms
    run -0 frames_of folder
    assert_output "first@[kernel.kallsyms]"
    cache list kallsyms vmlinux
    run -0 frames_of perf.data
    assert_output "first@[kernel.kallsyms]"
}

@test "a module is named from a list of the same boot, and never from one of another" {
    record_kernel "kmap $MODULE 0x1000 0 /missing/some-module.ko" "kernel $((MODULE + 0x28))"
    printf '%b\n' "${MOVED#0x} T _text" "ffffffffc0000020 t wanted\t[some_module]" \
        "ffffffffc0000040 t next\t[some_module]" >list
    run -0 frames_of perf.data --kallsyms list
    assert_line -n 1 "wanted@[some_module]"
    sed -i "s/${MOVED#0x}/${TEXT#0x}/" list
    run -0 --separate-stderr frames_of perf.data --kallsyms list
    assert_line -n 1 "?@[some_module]"
    assert_stderr "/missing/some-module.ko: no symbols for this module"
}

@test "a module is named from its file, which may be compressed" {
    gcc -O1 -c -fno-toplevel-reorder -o module.ko code.c
    mkdir -p root/modules
    record_kernel "kmap $MODULE 0x1000 0 /modules/module.ko" "kernel $((MODULE + 17))" "kernel $((MODULE + 257))"
    local packer
    for packer in cat xz gzip zstd; do
        "$packer" <module.ko >root/modules/module.ko
        run -0 frames_of perf.data --symfs root --vmlinux vmlinux
        assert_line -n 1 "first@[module]"
        assert_line -n 2 "second@[module]"
    done
}

@test "a module that is a decompression bomb is not used" {
    head -c 2G /dev/zero | zstd -1 >bomb.ko.zst
    record_kernel "kmap $MODULE 0x1000 0 $PWD/bomb.ko.zst" "kernel $((MODULE + 17))"
    run_capped script --vmlinux vmlinux
    assert_success
    assert_stderr "bomb.ko.zst: not used, as it is damaged or unpacks to more than 256 MiB" "no symbols for this module"
}

@test "a BPF program has its name while it is loaded" {
    record_kernel "ksymbol $MODULE 64 bpf_prog_1" "kernel $((MODULE + 8))" \
        "ksymbol $MODULE 64 bpf_prog_1 1" "kernel $((MODULE + 8))"
    run -0 frames_of perf.data --vmlinux vmlinux
    assert_line -n 1 "bpf_prog_1@bpf_prog_1"
    assert_line -n 2 "?@?"
}

@test "a file that an option names must be usable" {
    record_kernel
    sed 's/^[0-9a-f]*/0000000000000000/' <(nm vmlinux) >hidden
    run -2 frames_of perf.data --kallsyms hidden
    assert_output --partial "hidden: no list of kernel symbols, or one whose addresses kptr_restrict has hidden"
    run -2 frames_of perf.data --vmlinux code.c
    assert_output --partial "code.c: not an ELF file"
    run -2 frames_of perf.data --symfs nowhere
    assert_output --partial "nowhere: not a folder"
}
