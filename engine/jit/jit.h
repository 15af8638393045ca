/* Code that a runtime made while it was recorded, as the recording's reader meets it. */
#ifndef PLUMBLINE_ENGINE_JIT_H
#define PLUMBLINE_ENGINE_JIT_H

#include "engine/perfdata/sample.h"
#include "engine/recording/space.h"

struct jit;

/* sysroot may be NULL. */
struct jit *pl_jit_new(struct dso_set *dsos, const char *sysroot);
void pl_jit_free(struct jit *jit);

/* A process has mapped something executable, which is how it announces a jitdump file. The mapping
 * is already in the space. */
void pl_jit_mapped(struct jit *jit, int32_t pid, struct space *space,
                   const struct mapping *mapping);

/* Brings the space of the sample's process up to the sample's time. Called for every sample. */
void pl_jit_advance(struct jit *jit, const struct perf_sample *sample, struct space *space);

#endif
