/* What `perf mem record` adds to samples: how long each access took, and which level served it. */
#ifndef PLUMBLINE_HARNESS_VIEWS_MEMORY_H
#define PLUMBLINE_HARNESS_VIEWS_MEMORY_H

#include "engine/plumbline.h"

#include <glib.h>
#include <jansson.h>

struct memory_cost {
    uint64_t samples; /* that have a latency or a level; all is 0 without any */
    uint64_t latency;
    uint64_t levels[PL_LEVEL_COUNT];
};

static inline bool is_memory_sample(const struct pl_sample *sample)
{
    return sample->latency || sample->level;
}

static inline void memory_add_sample(struct memory_cost *sum, const struct pl_sample *sample)
{
    if (!is_memory_sample(sample))
        return;
    sum->samples++;
    sum->latency += sample->latency;
    sum->levels[sample->level]++;
}

static inline void memory_add(struct memory_cost *sum, const struct memory_cost *more)
{
    if (!more->samples)
        return;
    sum->samples += more->samples;
    sum->latency += more->latency;
    for (unsigned i = 0; i < PL_LEVEL_COUNT; i++)
        sum->levels[i] += more->levels[i];
}

/* Two columns of text, for the total and the mean latency. They are blank without samples. */
#define LATENCY_TITLES "     Latency      Mean"
enum {
    LATENCY_WIDTH = sizeof(LATENCY_TITLES) - 1
};
void append_latency(GString *out, const struct memory_cost *cost);

/* Such as "RAM 75%, L1 25%"; nothing if no level is known. */
void append_levels(GString *out, const struct memory_cost *cost);

/* Adds `latency`, `mean_latency` and `levels` to an object, if there are samples. */
json_t *with_memory_json(json_t *object, const struct memory_cost *cost);

/* For a page's table, from such an object. With boxed, each cell's text is in a div. */
bool has_memory_json(const json_t *object);
void page_add_memory_titles(GString *page, bool boxed);
void page_add_memory_cells(GString *page, const json_t *object, bool boxed);

#endif
