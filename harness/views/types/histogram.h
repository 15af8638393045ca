/* Samples summed by type, event and offset. Its memory follows the offsets that have samples. */
#ifndef PLUMBLINE_HARNESS_VIEWS_TYPES_HISTOGRAM_H
#define PLUMBLINE_HARNESS_VIEWS_TYPES_HISTOGRAM_H

#include "harness/views/memory.h"

struct tally {
    uint64_t samples, period, loads, stores;
    struct memory_cost memory;
};

struct offset_tally {
    uint64_t offset, size;
    const char *member;
    size_t event;
    struct tally tally;
    size_t alternative_count; /* as in struct pl_access */
    struct pl_alternative *alternatives;
};

struct type_tally {
    const struct pl_type *type;
    struct pl_image *image;
    char *dso;
    GHashTable *index;
    GPtrArray *offsets; /* struct offset_tally; in order after histogram_sort() */
    double weight;      /* its share of each event's period, summed */
};

struct histogram {
    GHashTable *index;
    GPtrArray *types;  /* struct type_tally */
    GPtrArray *events; /* names */
    GArray *periods;   /* uint64_t: of each event, typed or not */
    GArray *corrected; /* bool: whether each event's samples were corrected for skid */
};

struct histogram *histogram_new(void);
void histogram_free(struct histogram *histogram);

/* An event that has not been named is not shown. */
void histogram_name_event(struct histogram *histogram, size_t event, const char *name,
                          bool is_corrected);

/* Adds the samples of one instruction, which is in image and dso. They and their period are shared
 * evenly among the members that it touches. */
void histogram_add(struct histogram *histogram, struct pl_image *image, const char *dso,
                   const struct pl_accesses *accesses, size_t event, struct tally tally);

/* Puts the heaviest type first. */
void histogram_sort(struct histogram *histogram);

/* The sum, for one event, of an array of struct offset_tally. */
struct tally tally_sum(const GPtrArray *offsets, size_t event);

/* NULL if the type has no sample of the event. */
json_t *type_json(const struct histogram *histogram, const struct type_tally *type, size_t event);

/* A line for each event that the type has samples of. */
void print_type_json(const struct histogram *histogram, const struct type_tally *type);
void print_type_tree(const struct histogram *histogram, const struct type_tally *type);

#endif
