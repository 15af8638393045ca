/* A function's listing with its costs, and the ways of printing it. */
#ifndef PLUMBLINE_HARNESS_VIEWS_ANNOTATE_ANNOTATION_H
#define PLUMBLINE_HARNESS_VIEWS_ANNOTATE_ANNOTATION_H

#include "harness/support/text.h"
#include "harness/views/annotate/profile.h"

struct annotate_options {
    gboolean json, no_source, types;
    struct skid skid; /* counts only with types */
    bool colour;
    GHashTable *sources; /* see source_line() */
};

/* What is spent on a source line, or in an inlined function with all that is inlined into that. */
struct total {
    struct pl_location location; /* for a function, only its name */
    double share;
    struct cost costs[]; /* one for each event, as everywhere here */
};

struct annotation {
    const struct annotate_options *options;
    const struct annotate_profile *profile;
    const struct subject *subject;
    unsigned event_count;
    struct pl_listing *listing;
    struct cost *whole;
    struct cost *instruction_costs, *block_costs;
    GPtrArray *lines, *inlines; /* struct total: those with samples, hottest first */
};

bool annotation_init(struct annotation *annotation, const struct annotate_options *options,
                     const struct annotate_profile *profile, const struct subject *subject,
                     struct pl_error *error);
void annotation_clear(struct annotation *self);

static inline struct cost *costs_of_instruction(const struct annotation *annotation, size_t index)
{
    return annotation->instruction_costs + index * annotation->event_count;
}

static inline struct cost *costs_of_block(const struct annotation *annotation, size_t index)
{
    return annotation->block_costs + index * annotation->event_count;
}

static inline const struct profiled_event *annotation_event(const struct annotation *annotation,
                                                            unsigned index)
{
    return &g_array_index(annotation->profile->events, struct profiled_event, index);
}

static inline int64_t annotation_offset(const struct annotation *annotation, uint64_t address)
{
    return (int64_t)(address - annotation->subject->function.address);
}

/* Of all events together. */
struct cost annotation_sum(const struct annotation *self, const struct cost *costs);

/* A symbol made readable, with its version or "@plt"; to be freed. NULL for NULL. */
char *readable_symbol(const char *symbol);

void print_annotation_text(const struct annotation *annotation);
void print_annotation_json(const struct annotation *self);

/* For the page: the same object, with the text of each instruction's line as its `source`. */
json_t *annotation_json(const struct annotation *self);

/* Something to say about an instruction. To add one, add a row to the table in remarks.c. */
struct remark {
    const char *key; /* its field in JSON */
    /* The field's value, or NULL if there is nothing to say. */
    json_t *(*make)(const struct annotation *annotation,
                    const struct pl_listed_instruction *instruction);
    /* Words that value for the text listing. What it appends is made printable afterwards. */
    void (*word)(GString *out, const json_t *value);
};

extern const struct remark remarks[]; /* ends with a NULL key */

/* Reads each source file once. */
GHashTable *sources_new(void);

/* A line of a source file, or NULL if that cannot be read. */
const char *source_line(GHashTable *sources, const char *path, unsigned line);

#endif
