/* What `check` and `merge` do with their results: the baseline, the reports, the exit status. */
#ifndef PLUMBLINE_HARNESS_CHECK_SUMMARY_H
#define PLUMBLINE_HARNESS_CHECK_SUMMARY_H

#include "harness/check/result.h"
#include "harness/support/error.h"

typedef struct summary {
    char *format, *html, *baseline;
    gboolean update_baseline;
    const struct format *printer;
    GHashTable *known; /* the baseline's failures */
} Summary;

// clang-format off
#define SUMMARY_OPTIONS(summary)                                                                   \
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &(summary).format,                                     \
     "text, tap, junit or json", "NAME"},                                                          \
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &(summary).html,                                         \
     "Also write the results as one self-contained page", "FILE"},                                 \
    {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &(summary).baseline,                                 \
     "Known failures: fail only on new ones, and tell of fixed ones", "FILE"},                     \
    {"update-baseline", 0, 0, G_OPTION_ARG_NONE, &(summary).update_baseline,                       \
     "Make the --baseline file hold these failures", NULL}
// clang-format on

/* Checks the options and reads the baseline, so that a mistake shows before the long work. */
bool summary_prepare(Summary *summary, struct pl_error *error);

/* Applies the baseline to the results, and reports them. */
bool summary_report(Summary *summary, GPtrArray *results, struct pl_error *error);

/* Whether anything passed or failed. */
bool any_was_judged(const GPtrArray *results);

/* Says what the first was, if there is one. */
bool any_was_an_error(const GPtrArray *results);

/* It is a failure to have checked nothing, unless that is all that the profiler can do. */
enum exit_status status_of_results(const GPtrArray *results);

void summary_clear(Summary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Summary, summary_clear)

#endif
