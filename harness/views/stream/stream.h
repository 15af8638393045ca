/*
 * A recording's samples with their stacks, in order, for script and report.
 *
 * One thread reads and unwinds, and runs ahead. The calling thread is handed the results, and has
 * its own handles of the images, so it can name frames meanwhile. Each distinct frame gets a
 * number, which is all that passes between the two when it occurs again.
 */
#ifndef PLUMBLINE_HARNESS_VIEWS_STREAM_STREAM_H
#define PLUMBLINE_HARNESS_VIEWS_STREAM_STREAM_H

#include "harness/views/report/filter.h"

enum {
    MAX_LISTED_EVENTS = 64
};

struct stream_options {
    /* The most frames to give, for an event that has call graphs and for one that has none. */
    size_t frames_with_graph, frames_without;
    bool promptly; /* hand over each sample as soon as it is read */
    bool show_progress;
};

struct sampled_stack {
    const struct pl_sample *sample;
    const struct pl_event *const *events; /* the recording's first few, ending with NULL */
    size_t count;                         /* at least 1 */
    const uint32_t *numbers;              /* innermost first */
    enum pl_stack_end end;
    const struct pl_frame *frames; /* by number */
    unsigned numbering;            /* changes when the numbers come to mean other frames */
};

/* Returns whether to go on. */
typedef bool stack_visitor(void *data, const struct sampled_stack *stack);

struct stream;

struct stream *stream_open(const Input *input, struct pl_error *error);

/* Events, images and names last until this. */
void stream_close(struct stream *stream);

/* Visits the samples that pass the filter, and then warns of each of its values that no sample had.
 * It is called once. */
bool stream_visit(struct stream *stream, const Filter *filter, const struct stream_options *options,
                  stack_visitor *visit, void *data, struct pl_error *error);

/* What a visitor has worked out from each distinct frame. */
struct frame_cache {
    void *(*work)(void *data, const struct pl_frame *frame); /* never gives NULL */
    void *data;
    GDestroyNotify free_result; /* may be NULL */
    void **results;             /* by number */
    size_t size;
    unsigned numbering;
};

void frame_cache_clear(struct frame_cache *cache);
void *frame_cache_fill(struct frame_cache *cache, const struct sampled_stack *stack,
                       uint32_t number);

/* The result for one of a stack's frames. It lasts until the visitor returns. */
static inline void *frame_cache_get(struct frame_cache *cache, const struct sampled_stack *stack,
                                    size_t index)
{
    uint32_t number = stack->numbers[index];

    return cache->numbering == stack->numbering && number < cache->size && cache->results[number]
               ? cache->results[number]
               : frame_cache_fill(cache, stack, number);
}

#endif
