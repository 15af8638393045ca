/* The options that choose among a recording's samples. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_FILTER_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_FILTER_H

#include "harness/views/input.h"

enum criterion {
    BY_EVENT,
    BY_COMM,
    BY_PID,
    BY_TID,
    BY_CPU,
    BY_DSO,
    BY_SYMBOL,
    CRITERION_COUNT,
};

typedef struct filter {
    GStrv lists[CRITERION_COUNT]; /* each of values separated by commas */
    char *time;
} Filter;

/* Entries for a list of GOptionEntry. The hidden ones are perf's spellings. */
// clang-format off
#define FILTER_OPTION(filter, criterion, name, letter, flags, what)                                \
    {name, letter, flags, G_OPTION_ARG_FILENAME_ARRAY, &(filter).lists[criterion],                 \
     "Only samples " what, "LIST"}
#define FILTER_OPTIONS(filter)                                                                     \
    FILTER_OPTION(filter, BY_EVENT, "event", 0, 0, "of these events"),                             \
    FILTER_OPTION(filter, BY_COMM, "comm", 'c', 0, "of threads with these names"),                 \
    FILTER_OPTION(filter, BY_PID, "pid", 0, 0, "of these processes"),                              \
    FILTER_OPTION(filter, BY_TID, "tid", 0, 0, "of these threads"),                                \
    FILTER_OPTION(filter, BY_CPU, "cpu", 'C', 0, "on these CPUs"),                                 \
    FILTER_OPTION(filter, BY_DSO, "dso", 'd', 0, "that fell in these files"),                      \
    FILTER_OPTION(filter, BY_SYMBOL, "symbol", 'S', 0, "that fell in these functions"),            \
    FILTER_OPTION(filter, BY_COMM, "comms", 0, G_OPTION_FLAG_HIDDEN, ""),                          \
    FILTER_OPTION(filter, BY_DSO, "dsos", 0, G_OPTION_FLAG_HIDDEN, ""),                            \
    FILTER_OPTION(filter, BY_SYMBOL, "symbols", 0, G_OPTION_FLAG_HIDDEN, ""),                      \
    {"time", 0, 0, G_OPTION_ARG_FILENAME, &(filter).time,                                          \
     "Only samples in this span of seconds; +N counts from the first sample", "[FROM],[TO]"}
// clang-format on

/* A filter at work. */
struct sieve;

struct sieve *sieve_new(const Filter *filter, struct pl_error *error);
void sieve_free(struct sieve *sieve);

/* Is given every sample, while it is the recording's current one. */
bool sieve_passes(struct sieve *sieve, struct pl_recording *recording,
                  const struct pl_sample *sample);

/* Warns of each value in the filter that no sample had. */
void sieve_warn_of_unseen(const struct sieve *sieve);

void filter_clear(Filter *filter);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

#endif
