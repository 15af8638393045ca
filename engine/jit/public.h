/* Code that has no file. */
#ifndef PLUMBLINE_JIT_PUBLIC_H
#define PLUMBLINE_JIT_PUBLIC_H

#include "engine/plumbline.h"

#include <stdio.h>

#pragma GCC visibility push(default)

/* An ELF image, to be freed, that holds size bytes of code as one function. *offset is where in it
 * the code starts. NULL if there is no such architecture. */
void *pl_wrap_code(const char *architecture, const char *name, const void *bytes, size_t size,
                   size_t *image_size, uint64_t *offset);

struct pl_injection {
    const char *input; /* read twice, so not standard input */
    struct pl_recording_options options;
    FILE *output;       /* seekable; errors on it are left for its owner to find */
    const char *folder; /* an absolute path, under which the output names the images */
    bool all;           /* also the code that no sample touches */
    /* Stores an image, whose path is in folder. */
    bool (*save)(const char *path, const void *bytes, size_t size, struct pl_error *error);
};

struct pl_injection_summary {
    size_t dumps, functions, images;
};

/* Copies a recording, adding a mapping of an ELF image for the code that its jitdump files hold.
 * Fails if one of those cannot be read. */
bool pl_inject_jit(const struct pl_injection *injection, struct pl_injection_summary *summary,
                   struct pl_error *error);

#pragma GCC visibility pop

#endif
