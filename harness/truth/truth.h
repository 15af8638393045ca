/* The truth file: what really happened in a recorded run. docs/formats.md describes it. */
#ifndef PLUMBLINE_HARNESS_TRUTH_TRUTH_H
#define PLUMBLINE_HARNESS_TRUTH_TRUTH_H

#include "arch/arch.h"
#include "harness/support/error.h"
#include "harness/truth/facts.h"

#include <glib.h>
#include <stdio.h>

#define TRUTH_MAGIC "plumbline-truth"

enum {
    TRUTH_VERSION = 2
};

enum truth_kind {
    TRUTH_SAMPLE,
    TRUTH_ACCESS,
    TRUTH_NOTE, /* something that the program stated */
    TRUTH_MAP,  /* of code */
    TRUTH_FORK,
    TRUTH_FACT,
    TRUTH_EXEC, /* the process starts a program, and has none of its mappings */
    TRUTH_END,  /* always the last */
};

enum truth_extent {
    TRUTH_WHOLE,     /* the frames are the whole stack */
    TRUTH_CUT,       /* it goes on, far beyond the stack copy */
    TRUTH_UNSETTLED, /* only the pc is sure, as in the middle of a switch of stacks */
};

struct true_frame {
    uint64_t address;
    bool is_return_address;
    bool is_optional; /* a stack without this frame is true as well */
    bool may_be_last; /* its function switched stacks, and a stack that ends here is true as well */
};

struct truth_record {
    enum truth_kind kind;
    uint64_t time; /* for a sample or an access, that of its sample in the perf.data */
    int32_t pid, tid;

    /* A sample. An access has one frame too: its instruction. */
    const struct true_frame *frames; /* innermost first */
    unsigned frame_count;
    unsigned reachable; /* how many of the frames the stack copy is sure to give */
    enum truth_extent extent;

    /* An access, or a map. */
    uint64_t address, size;
    bool store;
    uint64_t offset;

    const struct fact *fact;

    int32_t parent_pid;
    /* A note; a program's name; the path of a map, empty if anonymous; or how the run ended: "exit
     * N", "signal N", "timeout N", "interrupted" or "limit". */
    const char *text;
};

/* A frame of a sample, as it is to be looked up. A handler returns to the very first byte of a
 * signal trampoline, which made no call, so that address is taken as a pc. */
static inline struct true_frame frame_to_name(const struct truth_record *sample, unsigned depth)
{
    struct true_frame frame = sample->frames[depth];

    if (depth + 1 < sample->frame_count && !sample->frames[depth + 1].is_return_address)
        frame.is_return_address = false;
    return frame;
}

/* Errors are left on the stream for its owner to find. */
void truth_write_header(FILE *stream, const struct pl_arch *arch);
void truth_write(FILE *stream, const struct truth_record *record);

/* Reads how a program is meant to end, as a person typed it: "exit N", "signal N" or "timeout". */
char *parse_stated_ending(const char *text, struct pl_error *error);

/* Whether the text of an `end` record is what was stated. */
bool ending_matches(const char *stated, const char *ended);

struct truth_reader;

struct truth_reader *truth_open(const char *path, struct pl_error *error);
void truth_close(struct truth_reader *reader);
const struct pl_arch *truth_arch(const struct truth_reader *reader);

/* The record lasts until the next call. There is none after TRUTH_END. */
bool truth_next(struct truth_reader *reader, struct truth_record *record, struct pl_error *error);

/* Goes straight to TRUTH_END. */
bool truth_last(struct truth_reader *reader, struct truth_record *record, struct pl_error *error);

typedef struct truth_reader TruthReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TruthReader, truth_close)

#endif
