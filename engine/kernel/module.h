/* A kernel module's file. */
#ifndef PLUMBLINE_ENGINE_KERNEL_MODULE_H
#define PLUMBLINE_ENGINE_KERNEL_MODULE_H

#include "engine/space/finder.h"

/* As the kernel and perf spell it: "[snd_pcm]" for ".../snd-pcm.ko.xz". To be freed; NULL if the
 * mapping's name is no module's. */
char *pl_module_name(const char *mapping_name);

/* An image of the module's functions, with addresses counted from where it is loaded, or NULL.
 * build_id may be NULL. */
struct pl_image *pl_module_open(const struct finder *finder, const char *path, const char *build_id,
                                const char *image_name);

#endif
