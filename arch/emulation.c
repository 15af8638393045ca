#include "arch/emulation.h"

#define ARCHITECTURE(name) extern const struct pl_emulation pl_emulation_##name;
#include "arch/list.def"
#undef ARCHITECTURE

const struct pl_emulation *pl_emulation_of(const struct pl_arch *arch)
{
    static const struct pl_emulation *const emulations[] = {
#define ARCHITECTURE(name) &pl_emulation_##name,
#include "arch/list.def"
        NULL,
    };
    size_t index = 0;

    while (pl_architectures[index] && pl_architectures[index] != arch)
        index++;
    return emulations[index];
}
