/* An image in memory with nothing but function symbols, for kernel code whose file is not here. */
#ifndef PLUMBLINE_ENGINE_KERNEL_SYMBOL_IMAGE_H
#define PLUMBLINE_ENGINE_KERNEL_SYMBOL_IMAGE_H

#include "engine/plumbline.h"

struct symbol_list;

struct symbol_list *pl_symbol_list_new(void);
void pl_symbol_list_add(struct symbol_list *list, const char *name, uint64_t address,
                        uint64_t size);

/* Frees the list, and returns NULL if it was empty. In the image, offsets are addresses. */
struct pl_image *pl_symbol_list_finish(struct symbol_list *list, const char *name);

#endif
