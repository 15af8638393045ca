/*
 * Samples, summed into one tree for each event. Every kind of report is a view of these trees,
 * which grow with the number of distinct stacks and not with the number of samples.
 *
 *     event -> task -> outermost frame -> ... -> innermost frame -> sampled instruction
 *
 * Without stacks, a task's children are its sampled instructions.
 */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_PROFILE_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_PROFILE_H

#include "harness/views/memory.h"
#include "harness/views/report/keys.h"
#include "harness/views/skid.h"
#include "harness/views/stream/stream.h"

/* Frames beyond this many, inlined ones included, are dropped. It bounds recursion over a tree. */
enum {
    MAX_REPORTED_FRAMES = 4096
};

enum stacks {
    STACKS_NEVER,
    STACKS_IF_RECORDED,
    STACKS_ALWAYS, /* a sample without a call graph has the frames of its own address */
};

struct profile_options {
    struct key_list keys;
    enum stacks stacks;
    bool names_only; /* frames with the same name are the same, inlined or not */
    gboolean no_inline;
    struct skid skid; /* counts only with a type key */
    int max_stack;
};

/* A value of a key. Equal values are the same cell. */
struct table_cell {
    char *text;
    char *shown; /* printable */
    json_t *fields;
};

enum label_kind {
    LABEL_TASK,
    LABEL_FRAME,
    LABEL_INLINED_FRAME,
    LABEL_KERNEL_FRAME,
    LABEL_INSTRUCTION,
};

/* What a node stands for. Equal labels are the same label. */
struct label {
    enum label_kind kind;
    const char *name; /* of a frame: printable, and the same pointer for the same name */
    const struct table_cell
        *cells[MAX_KEYS]; /* a task has those of samples, and the rest the others */
};

struct weight {
    uint64_t samples, period;
};

struct profile_node {
    struct profile_node *parent;
    const struct label *label; /* NULL for an event */
    struct profile_node *child, *sibling;
    struct weight total;
};

struct tree {
    const struct pl_event *event;
    struct profile_node *root;
    bool is_corrected;  /* for skid */
    GHashTable *memory; /* the struct memory_cost of a sampled instruction's node; NULL if none */
};

struct profile;

struct profile *profile_new(const struct profile_options *options);
void profile_free(struct profile *profile);

struct stream_options profile_stream_options(const struct profile_options *options);

/* A stack_visitor. */
bool profile_add(void *data, const struct sampled_stack *stack);

/* Is called once, after the last sample. Returns an array of struct tree, in the order of the
 * recording's events, for those that have samples. */
GArray *profile_trees(struct profile *profile);

static inline void add_weight(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

static inline bool is_frame(const struct profile_node *node)
{
    return node->label && node->label->name;
}

/* Shares go by period, unless the recording has none. */
static inline double percent_of(struct weight part, struct weight whole)
{
    return whole.period ? 100.0 * (double)part.period / (double)whole.period
                        : 100.0 * (double)part.samples / (double)whole.samples;
}

/* For sorting, the heaviest first. */
static inline int compare_weights(struct weight a, struct weight b)
{
    return a.period != b.period ? (a.period < b.period) - (a.period > b.period)
                                : (a.samples < b.samples) - (a.samples > b.samples);
}

/* For a table keyed by the cells of a label or a row. */
guint hash_cells(const struct table_cell *const cells[MAX_KEYS]);

#endif
