/* A kernel's list of symbols, as /proc/kallsyms or System.map has it. */
#ifndef PLUMBLINE_ENGINE_KERNEL_KALLSYMS_H
#define PLUMBLINE_ENGINE_KERNEL_KALLSYMS_H

#include "engine/plumbline.h"

struct kallsyms;

/* Lines that make no sense are skipped. Fails if no symbol with an address is left. */
struct kallsyms *pl_kallsyms_open(const char *path, struct pl_error *error);
void pl_kallsyms_close(struct kallsyms *list);

/* Of a symbol of the kernel proper; 0 if there is none such. */
uint64_t pl_kallsyms_address(const struct kallsyms *list, const char *name);

/* An image of the functions that lie from start up to end, with addresses counted from start, or
 * NULL if there are none. module is such as "[ext4]", or NULL for the kernel proper. */
struct pl_image *pl_kallsyms_image(const struct kallsyms *list, const char *module, uint64_t start,
                                   uint64_t end, const char *image_name);

#endif
