/* Turns a run under the emulator into a perf.data file and its truth. */
#ifndef PLUMBLINE_HARNESS_RECORDER_RECORDER_H
#define PLUMBLINE_HARNESS_RECORDER_RECORDER_H

#include "harness/recorder/emulator.h"
#include "harness/recorder/output.h"

enum {
    DEFAULT_PERIOD = 10000,
    DEFAULT_CONTEXT = 1,
    DEFAULT_STACK_SIZE = 32768,
    DEFAULT_TIMEOUT = 120,
    /* What a perf.data record has room for beside the largest set of registers. */
    LARGEST_STACK_SIZE = 65000,
};

struct record_options {
    const char *output; /* the truth goes beside it, with ".truth" added */
    const char *const *argv;
    const char *sysroot;
    enum record_mode mode;
    uint64_t period;
    unsigned context; /* for RECORD_DISTINCT: a number of callers, or CONTEXT_ALL */
    struct seed seed;
    const char *const *probes; /* in another mode than RECORD_PROBE, where sampling starts */
    /* NULL, or a build of harness/guest/agent.c. Each sample then has its unwinder's answer as its
     * call chain, and there is none where the unwinder cannot be called. */
    const char *agent;
    uint32_t stack_size;
    unsigned timeout;
    uint64_t max_samples; /* 0 for no limit; likewise the size of the perf.data */
    uint64_t max_size;
    struct piece_consumer *consumer; /* NULL for one recording */
    /* Where to write a second recording of the same run, as of RECORD_OBJECTS; or NULL. */
    const char *objects_output;
};

/* It is kept up to date while the program runs. */
struct record_summary {
    const struct pl_arch *arch; /* of the first program */
    bool has_other[MAX_GUESTS]; /* by pl_architectures: whether there is a recording of it too */
    uint64_t samples;
    bool has_ended;
    struct ending ending;
    /* With RECORD_DISTINCT from the start: the entry point of the program has not run. */
    bool is_in_loader;
    char unrecorded[256]; /* a program that was run, but could not be emulated; or empty */
};

/* Read the values of --context and --seed. Each leaves its result alone if text is NULL. */
bool parse_context(const char *text, unsigned *context, struct pl_error *error);
bool parse_seed(const char *text, struct seed *seed, struct pl_error *error);

/* Succeeds once both files are written, whatever became of the program. See emulate(). */
bool record(const struct record_options *options, struct record_summary *summary,
            struct pl_error *error);

/* Programs of another architecture than the first are recorded in a file of their own. */
char *other_recording(const char *output, const struct pl_arch *arch);

/* As the truth's `end` record has it; a new string. */
char *describe_ending(struct ending ending);

/* Says on standard error what was out of the ordinary in how the program ran. */
void say_how_it_ended(const struct record_options *options, const struct record_summary *summary);

#endif
