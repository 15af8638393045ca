/*
 * Records a program in a process of its own, and hands out the recording in pieces while the
 * program runs. At most two pieces are on disk: the one that is being judged, and the next.
 */
#ifndef PLUMBLINE_HARNESS_VERIFY_PIECES_H
#define PLUMBLINE_HARNESS_VERIFY_PIECES_H

#include "harness/recorder/recorder.h"

struct piece {
    const char *recording; /* its truth is beside it */
    const struct pl_arch *arch;
    const char *answer;  /* where the profiler's answer is to go */
    bool is_interrupted; /* the user has asked to stop, and this piece is the last */
};

/* Returns false if it wants no more. *answer_size is 0 at first, and is to be set to the bytes that
 * the profiler wrote: later pieces are made smaller if that is much. */
typedef bool piece_judge(void *data, const struct piece *piece, uint64_t *answer_size);

/*
 * The files go to a temporary folder, or as one piece to the folder keep, unless that is NULL.
 * Fails if the program could not be recorded. If judge stops it, it is ENDED_BY_HANDLER.
 *
 * The first SIGINT or SIGTERM while the program runs ends only the program and a profiler that is
 * running. The caller must have no other thread.
 */
bool record_in_pieces(struct record_options options, const char *keep, piece_judge *judge,
                      void *data, struct record_summary *summary, struct pl_error *error);

#endif
