#!/usr/bin/env bats
# What real kernels record and QEMU does not: their call chains, signatures and signal trampolines.

load ../helpers/plumbline
load ../helpers/recordings

USER=0xfffffffffffffe00 # the marker before the user's part of a chain

setup() {
    enter_test_folder
}

# assemble ARCH <SOURCE: makes ./program. A line `function NAME` starts a function.
assemble() {
    ARCH=$1
    {
        printf '%s\n' '.macro function name' '.globl \name; .type \name, @function; \name:' '.endm' .text
        cat
    } >code.s
    compile "$1" -g0 -nostdlib -static -Wl,-e,outer,-Ttext-segment=0x400000,--build-id code.s -o labelled
    "$(triplet "$1")-objcopy" --discard-all labelled program
}

at() {
    address_of labelled "$1"
}

# sample FIELDS REGISTER-MASK WORD...: prints the functions of one sample with these words after its
# address and task, and how its stack ends.
sample() {
    make_recording perf.data <<END
event e $((0x3 | $1)) 0 0 $2
machine $ARCH
build_id $PWD/program $(build_id_of program)
mmap 0x400000 0x100000 0 $PWD/program
record 9 2 0 1:1 ${*:3}
END
    plumbline script --json -i perf.data 2>/dev/null | jq -r '[.frames[].symbol // "?", .end] | join(" ")'
}

# chain LABEL...
chain() {
    local label words=()
    for label in "$@"; do
        words+=("$(at "$label")")
    done
    echo "$(($# + 1)) $USER ${words[*]}"
}

assemble_power() {
    assemble ppc64le <<'END'
function leaf
    stdu 1, -64(1)
leaf_with_frame:
    addi 1, 1, 64
    blr
function middle
    mflr 0
    std 0, 16(1)
    stdu 1, -32(1)
before_call:
    bl leaf
in_middle:
    addi 1, 1, 32
frame_gone:
    ld 0, 16(1)
    mtlr 0
    blr
function outer
    bl middle
in_outer:
    b outer
function twice
    bl middle
    bl middle
    trap
function top
    bl outer
in_top:
    bl twice
after_twice:
    trap
END
}

@test "ppc64le: the link register is a frame only where it holds the caller" {
    assemble_power
    assert_equal "$(sample 0x20 0 "$(chain leaf in_middle in_outer)")" "leaf middle outer callchain"
    assert_equal "$(sample 0x20 0 "$(chain in_middle in_middle in_outer)")" "middle outer callchain"
    assert_equal "$(sample 0x20 0 "$(chain before_call in_outer in_outer)")" "middle outer callchain"
}

@test "ppc64le: the slot that a leaf with a frame never wrote is no frame" {
    assemble_power
    assert_equal "$(sample 0x20 0 "$(chain leaf_with_frame in_middle frame_gone in_outer)")" \
        "leaf middle outer callchain"
}

@test "ppc64le: a caller that the chain lacks is found if it has one such call, and never skipped" {
    assemble_power
    assert_equal "$(sample 0x20 0 "$(chain frame_gone in_middle in_top)")" "middle outer top callchain"
    assert_equal "$(sample 0x20 0 "$(chain frame_gone in_middle after_twice)")" "middle callchain"
    assert_equal "$(sample 0x20 0 "$(chain frame_gone in_middle in_outer)")" "middle callchain"
}

# assemble_arm64 DIRECTIVE: with what says that the return address is signed.
assemble_arm64() {
    assemble aarch64 <<END
function leaf
    ret
function middle
    .cfi_startproc
    ${1:-}
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 29, -16
    .cfi_offset 30, -8
record_saved:
    mov x29, sp
before_call:
    bl leaf
in_middle:
    b in_middle
    .cfi_endproc
function outer
    bl middle
in_outer:
    b outer
END
}

# with_link LINK LABEL...: a chain, and the one register that perf records with it.
with_link() {
    sample 0x1020 $((1 << 30)) "$(chain "${@:2}")" 2 "$1"
}

@test "aarch64: the caller of a function without a frame record comes from the link register" {
    assemble_arm64
    assert_equal "$(with_link "$(at in_middle)" leaf in_outer)" "leaf middle outer callchain"
    assert_equal "$(with_link "$(at in_outer)" record_saved)" "middle outer callchain"
    assert_equal "$(with_link "$(at in_outer)" before_call in_outer)" "middle outer callchain"
    assert_equal "$(with_link "$(at in_middle)" in_middle in_outer)" "middle outer callchain"
}

# signed_stack SIGNATURE: a sample in `leaf`, with x30, sp and pc, under a kernel with 39-bit addresses.
signed_stack() {
    sample 0x3000 $((7 << 30)) 2 "$(at in_middle)" 0x7fffff0000 "$(at leaf)" \
        16 0 $(($(at in_outer) | $1)) 16
}

@test "aarch64: a signature may take all the bits that the mappings leave free" {
    assemble_arm64 .cfi_negate_ra_state
    assert_equal "$(signed_stack 0x003ba58000000000)" "leaf middle outer complete"
    assert_equal "$(with_link $(($(at in_outer) | 0x003ba58000000000)) record_saved)" \
        "middle outer callchain"
}

@test "aarch64: a table may say that the signature depends on the pc" {
    assemble_arm64 '.cfi_escape 0x2c'
    signed_stack 0x003b000000000000
    assert_equal "$(jq -r '.frames[2] | "\(.symbol) \(.via)"' < <(plumbline script --json -i perf.data))" "outer cfi"
}

@test "riscv64: a signal trampoline may begin with a landing pad" {
    assemble riscv64 <<'END'
function outer
    j outer
function handler
    ret
function trampoline
    auipc zero, 0
    li a7, 139
    ecall
END
    local frame
    frame=$(printf '0 %.0s' {1..38})"$(at outer) 0 0x20000$(printf ' 0%.0s' {1..29})"
    assert_equal "$(sample 0x3000 7 2 "$(at handler)" "$(at trampoline)" 0x10000 560 "$frame" 560)" \
        "handler trampoline outer complete"
}
