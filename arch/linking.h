/* How each architecture's programs are linked, by its ELF ABI supplement. */
#ifndef PLUMBLINE_ARCH_LINKING_H
#define PLUMBLINE_ARCH_LINKING_H

#include "arch/arch.h"

struct pl_linking {
    /* Types of dynamic relocation. Lists end with 0. */
    uint16_t relative;
    uint16_t indirect;
    uint16_t symbolic[4];
    uint16_t thread[6];
    /* A register that holds one address all over an image: that of a symbol, or else one that lies
     * global_offset bytes into a section. */
    pl_reg global_pointer;
    const char *global_symbol;
    const char *global_section;
    uint16_t global_offset;
    /* A register in which callers pass a PLT stub the address of the GOT. */
    pl_reg stub_base;
    /* Where linkers put call stubs among ordinary code: patterns for the names that they give. */
    const char *stub_names[3];
};

/* With a NULL arch, everything in the result is 0. */
static inline const struct pl_linking *pl_arch_linking(const struct pl_arch *arch)
{
    static const struct pl_linking none;

    return arch ? arch->linking : &none;
}

#endif
