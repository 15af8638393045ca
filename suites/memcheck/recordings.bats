#!/usr/bin/env bats
# The reader under valgrind: each form of recording, the kernel's files, and errors.

load ../helpers/plumbline
load ../helpers/recordings

setup() {
    enter_test_folder
    cat >script <<'END'
event e
event group 0x10017 0xc
release 0.1-test
build_id /missing 0123456789
kmap 0x9000 0x100 0x9000 [kernel.kallsyms]_text
kmap 0xa000 0x100 0 /missing/module.ko
ksymbol 0xb000 16 bpf_prog_1
exec p
mmap 0x1000 0x100 0 /missing
mmap 0x2000 0x100 0 [vdso]
fork 2 2
round
kernel 0x9001 -128 0x9001 0xa001 0xb001 -640 7
sideband 22 0 7 2 0x1001 0x2001
record 9 2 101 0x1001 1:1 20 2 5 100 6 101
exit
END
}

@test "a compressed pipe, with a list of kernel symbols" {
    make_recording perf.data pipe zstd2 <script
    printf '9000 T _text\na000 t f\t[module]\n' >list
    assert_clean_memory 0 script --kallsyms list -i <(cat perf.data)
}

@test "a big-endian folder" {
    printf 'part\nuser 1\npart\nuser 2\n' | cat script - | make_recording perf.data big-endian zstd
    assert_clean_memory 0 script
}

@test "a file on a pipe, damaged after its samples" {
    echo "bytes 8" | cat script - | make_recording perf.data
    assert_clean_memory 2 script -i - < <(cat perf.data)
}

@test "a damaged header, and an option that names a bad file" {
    make_recording perf.data <script
    head -c 150 perf.data >cut.data
    assert_clean_memory 2 script -i cut.data
    assert_clean_memory 2 script --kallsyms script
}
