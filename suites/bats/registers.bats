#!/usr/bin/env bats
# The recorder and the engine share one table of perf's register numbers, so an error in it would
# cancel out. This holds it against the kernel's headers.

load ../helpers/plumbline

# Where the kernel's name for a register is not gdb's, as a sed program.
declare -gA KERNEL_NAMES=(
    [x86_64]='s/^r([a-z])/\1/'
    [i686]='s/^e//'
    [aarch64]='s/^x30/lr/'
    [arm]='s/^r11/fp/; s/^r12/ip/'
    [s390x]='s/^pswa/pc/; s/^f/fp/'
    [ppc64le]='s/^pc/nip/; s/^lr/link/'
    [riscv64]='s/^fp/s0/'
)

@test "perf's register numbers are those in the kernel's headers" {
    cd "$BATS_TEST_TMPDIR"
    local arch prefix
    for arch in "${ARCHITECTURES[@]}"; do
        compile "$arch" -E -P -include asm/perf_regs.h -x c /dev/null -o "$arch.c"
        prefix=$(grep -om1 'PERF_REG_[A-Z0-9]*_' "$arch.c")
        "${PLUMBLINE%/*}/list_registers" "$arch" | sed -E "${KERNEL_NAMES[$arch]:-}" |
            sed -E "s/(.*) (.*)/_Static_assert($prefix\\U\\1 == \\2, \"\\1\");/" >>"$arch.c"
        assert [ "$(grep -c _Static_assert "$arch.c")" -gt 8 ]
        compile "$arch" -fsyntax-only "$arch.c"
    done
}
