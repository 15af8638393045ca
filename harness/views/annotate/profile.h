/* The samples of a recording, gathered by function. */
#ifndef PLUMBLINE_HARNESS_VIEWS_ANNOTATE_PROFILE_H
#define PLUMBLINE_HARNESS_VIEWS_ANNOTATE_PROFILE_H

#include "harness/views/annotate/listings.h"
#include "harness/views/memory.h"
#include "harness/views/skid.h"

struct cost {
    uint64_t samples, period;
    struct memory_cost memory;
};

/* The samples of one event at one address. */
struct hit {
    struct pl_image *image;
    uint64_t address;
    unsigned event; /* an index into the profile's */
    struct cost cost;
};

struct profiled_event {
    const struct pl_event *event;
    struct cost total;
    bool is_corrected; /* for skid */
};

/* A function to annotate. */
struct subject {
    struct pl_image *image;
    const char *dso;
    struct pl_function function;
    GPtrArray *hits; /* struct hit */
    double share;    /* of each event's period, added up */
};

struct annotate_profile {
    GArray *events;               /* struct profiled_event: those that have samples */
    GHashTable *hits;             /* a set of struct hit */
    GPtrArray *images;            /* in order of their first sample */
    GHashTable *dsos;             /* an image to the name that it was mapped by */
    GHashTable *subjects;         /* a set of struct subject */
    uint64_t strays;              /* samples in no known function */
    struct early_listings *early; /* is told of each image; may be NULL */
};

void profile_init(struct annotate_profile *profile);
void profile_clear(struct annotate_profile *profile);

void profile_add_image(struct annotate_profile *profile, struct pl_image *image, const char *dso);

/* Takes the samples of the event of that name, or of all if it is NULL. The recording must outlast
 * the profile. */
bool profile_read(struct annotate_profile *profile, struct pl_recording *recording,
                  const char *event, struct skid skid, struct pl_error *error);

/* The subject for a function, which has no hits if it was not sampled. */
struct subject *profile_subject(struct annotate_profile *profile, struct pl_image *image,
                                const struct pl_function *function);

/* Puts the hottest first. */
void sort_subjects(GPtrArray *subjects);

static inline void cost_add(struct cost *sum, struct cost more)
{
    sum->samples += more.samples;
    sum->period += more.period;
    memory_add(&sum->memory, &more.memory);
}

/* By period, or by samples where that is 0. */
static inline double cost_percent(struct cost part, struct cost whole)
{
    if (whole.period)
        return 100.0 * (double)part.period / (double)whole.period;
    return whole.samples ? 100.0 * (double)part.samples / (double)whole.samples : 0;
}

#endif
