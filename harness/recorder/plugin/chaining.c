#include "harness/recorder/plugin/chaining.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SEARCHED_WORDS = 1024,
    ONE_INSTRUCTION = 1, /* the low bits of a block's flags are its largest size */
    MARK = 0x706c0000,
};

typedef uint32_t flags_reader(void *cpu);

/* Where a build of QEMU keeps a CPU's flags for new blocks is part of no interface. So its function
 * that reads them is shown a blank CPU, with a mark in one word after another. */
static uint32_t *find_flags(flags_reader *read, uint32_t *cpu)
{
    static uint32_t blank[SEARCHED_WORDS];

    for (unsigned i = 0; i < SEARCHED_WORDS; i++) {
        blank[i] = MARK;
        if ((read(blank) & MARK) == MARK)
            return cpu + i;
        blank[i] = 0;
    }
    return NULL;
}

void chaining_start(void *cpu)
{
    flags_reader *read = dlsym(RTLD_DEFAULT, "curr_cflags");
    int *option = dlsym(RTLD_DEFAULT, "singlestep");
    uint32_t *flags = read && option ? find_flags(read, cpu) : NULL;

    if (flags) {
        *flags |= ONE_INSTRUCTION;
        *option = 0;
    }
}
