/* Code that a runtime made while it was recorded, as the recording's reader meets it. */
#ifndef PLUMBLINE_ENGINE_JIT_JIT_H
#define PLUMBLINE_ENGINE_JIT_JIT_H

#include "engine/perfdata/clock.h"
#include "engine/perfdata/sample.h"
#include "engine/space/space.h"

struct jit;

struct jit *pl_jit_new(struct dso_set *dsos);
void pl_jit_free(struct jit *jit);

/* For a dump whose times count cycles. */
void pl_jit_set_cycle_clock(struct jit *jit, struct cycle_clock clock);

/* Names the recording, beside which a dump or a map is looked for if it is not in its place. */
void pl_jit_look_beside(struct jit *jit, const char *recording);

/* Brings a space up to the time of a record that is about to map into it or to copy it. */
void pl_jit_reach(struct jit *jit, int32_t pid, struct space *space, uint64_t time);

/* A process has mapped something executable, which is how it announces a jitdump file. The mapping
 * is already in the space. */
void pl_jit_mapped(struct jit *jit, int32_t pid, struct space *space,
                   const struct mapping *mapping);

/* Brings the space of the sample's process up to the sample's time. Called for every sample. */
void pl_jit_advance(struct jit *jit, const struct perf_sample *sample, struct space *space);

/* A dump that was announced and could be read. */
struct announcement {
    struct jit_dump *dump;
    int32_t pid;
    uint64_t time; /* 0 if it was before the recording began */
};

/* Of struct announcement, so far. NULL if some dump could not be read. */
const GArray *pl_jit_announcements(const struct jit *jit, struct pl_error *error);

/* Hears of each piece of a dump's code as it enters a space, with the time of the record at hand.
 */
typedef void jit_observer(void *data, int32_t pid, struct space *space, struct mapping *mapping,
                          uint64_t time);
void pl_jit_observe(struct jit *jit, jit_observer *observer, void *data);

/* Keeps quiet about a dump that cannot be read, for a caller that treats it as an error. */
void pl_jit_require_dumps(struct jit *jit);

#endif
