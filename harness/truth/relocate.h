/* Copies a recording and its truth, with other paths for the files that they map. */
#ifndef PLUMBLINE_HARNESS_TRUTH_RELOCATE_H
#define PLUMBLINE_HARNESS_TRUTH_RELOCATE_H

#include "harness/support/error.h"

/* Files in old_folder move to new_folder, and every other file moves under root. */
struct relocation {
    const char *old_folder, *new_folder;
    const char *root;
};

/* from and to are recordings, each with its truth beside it. */
bool relocate_recording(const char *from, const char *to, const struct relocation *relocation,
                        struct pl_error *error);

#endif
