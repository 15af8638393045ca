/* Work on several cores. Threads and locks are POSIX ones, since race detectors cannot see GLib's.
 */
#ifndef PLUMBLINE_HARNESS_VIEWS_THREADS_H
#define PLUMBLINE_HARNESS_VIEWS_THREADS_H

#include <stddef.h>

enum {
    MAX_THREADS = 16
};

/* PLUMBLINE_THREADS, or else the cores that the process may use; from 1 to MAX_THREADS. */
unsigned thread_count(void);

/* Calls work for each of count items of an array, at most MAX_THREADS, and all at the same time. */
void run_together(void *(*work)(void *item), void *items, size_t item_size, unsigned count);

#endif
