/*
 * The recorded kernel's address space: the kernel proper, its modules, and the code that it made at
 * run time. Symbols are looked for when an address first needs them.
 */
#ifndef PLUMBLINE_ENGINE_KERNEL_KERNEL_H
#define PLUMBLINE_ENGINE_KERNEL_KERNEL_H

#include "engine/space/finder.h"
#include "engine/space/space.h"

struct kernel;

/* Both arguments must outlast it. */
struct kernel *pl_kernel_new(const struct finder *finder, struct dso_set *dsos);
void pl_kernel_free(struct kernel *kernel);

/* Opens the files that the user has named. Either may be NULL. */
bool pl_kernel_use_files(struct kernel *kernel, const char *vmlinux, const char *kallsyms,
                         struct pl_error *error);

/* Takes in a mapping record of the kernel's, whose dso is not set. build_id may be NULL. */
void pl_kernel_map(struct kernel *kernel, struct mapping mapping, const char *name,
                   const char *build_id);

/* The same for one function, such as a BPF program. It is gone if it is not executable. */
void pl_kernel_map_symbol(struct kernel *kernel, struct mapping mapping, const char *name);

/* Fills in a frame but for its via. */
void pl_kernel_locate(struct kernel *kernel, uint64_t address, bool is_return_address,
                      struct pl_frame *frame);

/* As the version of a space, and never the same as a process's. */
uint64_t pl_kernel_version(const struct kernel *kernel);

/* Roughly, the memory that its mappings take. */
size_t pl_kernel_size(const struct kernel *kernel);

#endif
