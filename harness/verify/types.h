/* What `verify --types` adds: a second recording of the run, and the profiler's types for it. */
#ifndef PLUMBLINE_HARNESS_VERIFY_TYPES_H
#define PLUMBLINE_HARNESS_VERIFY_TYPES_H

#include "harness/profilers/profiler.h"

struct type_examination {
    char *scratch;   /* a temporary folder, or NULL */
    char *recording; /* for the recorder's objects_output */
    json_t *counts;  /* NULL unless the profiler answered */
    enum reply reply;
    struct pl_error error; /* why it did not */
};

/* It must be zeroed. The files go to the folder keep, unless that is NULL. */
bool type_examination_begin(struct type_examination *examination, const char *keep,
                            struct pl_error *error);
void type_examination_clear(struct type_examination *examination);

/* Once the program has ended. Appends to the array faults. */
void examine_types(struct type_examination *examination, const struct profiler *profiler,
                   json_t *faults);

/* Says why, unless the profiler passed. The limits are percentages, and a fault that is marked as
 * known counts as right. */
enum exit_status weigh_types(const struct type_examination *examination, const json_t *faults,
                             double max_wrong, double min_right);

#endif
