/*
 * The one way in which a judge hears a profiler, ours included: it asks a question, a subprocess
 * answers, and an adapter gives the answer as the JSON lines of plumbline's own command.
 */
#ifndef PLUMBLINE_HARNESS_PROFILERS_PROFILER_H
#define PLUMBLINE_HARNESS_PROFILERS_PROFILER_H

#include "arch/arch.h"
#include "harness/profilers/answer.h"
#include "harness/support/registry.h"

/* What a profiler may leave out of its frames altogether. */
enum detail {
    DETAIL_NAMES = 1 << 0,
    DETAIL_LINES = 1 << 1,
    DETAIL_INLINES = 1 << 2,
    DETAIL_ALL = DETAIL_NAMES | DETAIL_LINES | DETAIL_INLINES,
};

struct question {
    const char *command; /* the plumbline command that would answer it, such as "script" */
    const struct pl_arch *arch;
    const char *recording;        /* its -i, or NULL */
    const char *binary;           /* its -e, or NULL */
    unsigned max_stack;           /* its --max-stack, or 0 */
    const char *const *arguments; /* its other flags and operands, but for --json; may be NULL */
    const char *output;           /* a file in which to keep the answer */
    const char *truth;            /* the recording's, if that is not RECORDING.truth */
    unsigned needs;               /* details, without which an answer to `script` is of no use */
    bool may_abbreviate;          /* the answer is read once, in order, and by no person */
    bool has_jit_code;            /* the recording's program wrote a jitdump file or a perf map */
};

enum reply {
    REPLY_ANSWERED,
    REPLY_UNABLE,  /* the profiler does not do this: a skip */
    REPLY_FAILED,  /* it crashed, hung or wrote nonsense */
    REPLY_TROUBLE, /* the machine is at fault, as when the disk is full: there is no verdict */
};

struct profiler;

struct adapter {
    const char *name;
    /* Writes the answer to question->output. Unless it answers, error says why not. */
    enum reply (*ask)(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error);
    /* For one that runs inside the program: sets *path to a new string, the path of its library. */
    enum reply (*unwinder)(const struct profiler *profiler, const struct pl_arch *arch, char **path,
                           struct pl_error *error);
};

struct profiler {
    const struct adapter *adapter;
    const char *command;                 /* of --profiler-cmd or --symbolizer-cmd */
    const struct profile_format *format; /* what that writes; NULL for JSON lines */
    const char *library;                 /* of --profiler-lib */
    unsigned timeout;                    /* seconds */
    const char *perf;                    /* for the adapter of that name: the program */
    bool valgrind;                       /* run it under memcheck */
    uint64_t input_size; /* of the files that it is being asked about; profiler_ask() sets this */
};

/* Whether it is plumbline's own engine, whose spelling the goldens have. */
bool profiler_is_ours(const struct profiler *profiler);

/* The details of which no frame, in a file with an answer to `script`, has so much as a key. */
unsigned details_lacking(const char *path);

/* Such as "the profiler gives no names". */
const char *describe_lack(unsigned details);

/* *answer is set only if the profiler answered. */
enum reply profiler_ask(const struct profiler *profiler, const struct question *question,
                        struct answer **answer, struct pl_error *error);

#endif
