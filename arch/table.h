/* Shorthand for writing an architecture's table. */
#ifndef PLUMBLINE_ARCH_TABLE_H
#define PLUMBLINE_ARCH_TABLE_H

#include "arch/linking.h"
#include "arch/unwinding.h"

#include <elf.h>

#define NONE PL_NO_NUMBER
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define REGISTER(name, role, dwarf, perf, signal_slot)                                             \
    {                                                                                              \
        name, PL_ROLE_##role, dwarf, perf, signal_slot                                             \
    }

#endif
