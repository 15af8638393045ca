#include "engine/jit/jit.h"

struct jit *pl_jit_new(struct dso_set *dsos G_GNUC_UNUSED, const char *sysroot G_GNUC_UNUSED)
{
    return NULL;
}

void pl_jit_free(struct jit *jit G_GNUC_UNUSED)
{
}

void pl_jit_mapped(struct jit *jit G_GNUC_UNUSED, int32_t pid G_GNUC_UNUSED,
                   struct space *space G_GNUC_UNUSED, const struct mapping *mapping G_GNUC_UNUSED)
{
}

void pl_jit_advance(struct jit *jit G_GNUC_UNUSED, const struct perf_sample *sample G_GNUC_UNUSED,
                    struct space *space G_GNUC_UNUSED)
{
}
