/* Judges a profiler at every instruction of a program, and reports the verdict. */
#ifndef PLUMBLINE_HARNESS_VERIFY_VERIFY_H
#define PLUMBLINE_HARNESS_VERIFY_VERIFY_H

#include "harness/profilers/profiler.h"
#include "harness/recorder/recorder.h"

struct verification {
    struct record_options recording; /* but for its output */
    struct profiler profiler;
    bool tables;
    bool needs_inlines;
    bool types;
    const char *keep; /* a folder for the recording and the answer, or NULL */

    /* What it takes to get a verdict, and to pass. */
    const char *ends; /* as in fixture.ini; NULL for any exit status */
    bool has_own_timeout, has_own_max_size;
    double min_judged, min_exact, min_right, max_wrong;
    GHashTable *known;        /* the faults that do not count; may be NULL */
    const char *new_baseline; /* a file in which to make all of this run's faults known, or NULL */

    bool json;
    const char *html;
    unsigned show; /* functions whose faults the text shows */
};

enum exit_status verify(const struct verification *verification);

#endif
