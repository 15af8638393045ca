#include "arch/process.h"

#define ARCHITECTURE(name)                                                                         \
    extern const struct pl_arch pl_arch_##name;                                                    \
    extern const struct pl_process pl_process_##name;
#include "arch/list.def"
#undef ARCHITECTURE

const struct pl_process *pl_process_of(const struct pl_arch *arch)
{
#define ARCHITECTURE(name)                                                                         \
    if (arch == &pl_arch_##name)                                                                   \
        return &pl_process_##name;
#include "arch/list.def"
    return NULL;
}
