#include "arch/arch.h"

#include <fnmatch.h>
#include <strings.h>

#define ARCHITECTURE(name) extern const struct pl_arch pl_arch_##name;
#include "arch/list.def"
#undef ARCHITECTURE

const struct pl_arch *const pl_architectures[] = {
#define ARCHITECTURE(name) &pl_arch_##name,
#include "arch/list.def"
    NULL,
};

const struct pl_arch *pl_arch_by_name(const char *name)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        if (strcasecmp((*arch)->name, name) == 0)
            return *arch;
    return pl_arch_by_machine(name);
}

const struct pl_arch *pl_arch_by_machine(const char *machine)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++) {
        if (strcasecmp((*arch)->guest.debian, machine) == 0)
            return *arch;
        for (const char *const *pattern = (*arch)->machines; *pattern; pattern++)
            if (fnmatch(*pattern, machine, FNM_CASEFOLD) == 0)
                return *arch;
    }
    return NULL;
}

const struct pl_arch *pl_arch_by_elf(unsigned machine, unsigned word_size, bool big_endian)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        if ((*arch)->elf_machine == machine && (*arch)->word_size == word_size &&
            (*arch)->big_endian == big_endian)
            return *arch;
    return NULL;
}

pl_reg pl_reg_by_dwarf(const struct pl_arch *arch, uint64_t number)
{
    if (number > INT16_MAX)
        return PL_NO_REG;
    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].dwarf == (int16_t)number)
            return reg;
    return PL_NO_REG;
}

pl_reg pl_reg_by_perf(const struct pl_arch *arch, unsigned number)
{
    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].perf == (int)number)
            return reg;
    return PL_NO_REG;
}
