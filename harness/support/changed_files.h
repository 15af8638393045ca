/*
 * Notices that another process, such as a build, changed a file while we depended on it. Files that
 * were written after we started are not watched, since they may be our own or a recorded program's.
 */
#ifndef PLUMBLINE_HARNESS_SUPPORT_CHANGED_FILES_H
#define PLUMBLINE_HARNESS_SUPPORT_CHANGED_FILES_H

#include <stdbool.h>

/* Follows the path in a message. */
#define CHANGED_MEANWHILE                                                                          \
    ": it was cut short, changed or removed while it was being read; try again when nothing is "   \
    "writing it"

/* Comes before the rest. What a forked child then watches, its parent watches too. */
void start_watching_files(void);

/* A mapping shows what is written into its file, but is safe from a new file of the same name.
 * This is a pl_file_handler. */
void watch_mapping(void *unused, const char *path, int descriptor, bool may_grow);

/* For a file that a profiler or a judge will open again, so that the path must keep leading to it.
 * This does nothing until start_watching_paths() is called. */
void watch_path(const char *path, int descriptor);
void start_watching_paths(void);

/* The path of a watched file that has changed, or NULL. Safe in a signal handler. */
const char *find_changed_file(void);

#endif
