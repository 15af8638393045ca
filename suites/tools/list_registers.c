/* list_registers ARCH: the name and the number of each register that a recording holds. */
#include "arch/arch.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const struct pl_arch *arch = argc == 2 ? pl_arch_by_name(argv[1]) : NULL;

    for (pl_reg reg = 1; arch && reg < arch->register_count; reg++)
        if (arch->registers[reg].perf != PL_NO_NUMBER)
            printf("%s %d\n", arch->registers[reg].name, arch->registers[reg].perf);
    return !arch;
}
