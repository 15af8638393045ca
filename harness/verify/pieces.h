/*
 * Records a program in a process of its own, and hands out the recording in pieces while the
 * program runs. At most three pieces are on disk: one is being judged, the profiler is being asked
 * about the next, and the last is being recorded.
 */
#ifndef PLUMBLINE_HARNESS_VERIFY_PIECES_H
#define PLUMBLINE_HARNESS_VERIFY_PIECES_H

#include "harness/profilers/profiler.h"
#include "harness/recorder/recorder.h"

struct piece {
    char *recording; /* its truth is beside it */
    const struct pl_arch *arch;
    char *output;        /* where the profiler's answer is to go */
    bool is_interrupted; /* the user has asked to stop, and this piece is the last */

    /* For ask() to set, as profiler_ask() does. */
    enum reply reply;
    struct answer *answer;
    struct pl_error error;
};

/* The two run at once, in two threads. Each is given the pieces in order. */
struct piece_handlers {
    void (*ask)(void *data, struct piece *piece);
    /* Returns false if it wants no more, as it must if there is no answer. */
    bool (*judge)(void *data, const struct piece *piece);
    void *data;
};

/*
 * The files go to a temporary folder, or as one piece to the folder keep, unless that is NULL.
 * Fails if the program could not be recorded. If judge stops it, it is ENDED_BY_HANDLER.
 *
 * The first SIGINT or SIGTERM while the program runs ends only the program and a profiler that is
 * running. The caller must have no other thread.
 */
bool record_in_pieces(struct record_options options, const char *keep,
                      const struct piece_handlers *handlers, struct record_summary *summary,
                      struct pl_error *error);

#endif
