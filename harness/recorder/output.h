/* Writes a perf.data file and its truth, side by side: as one pair, or as a series of pieces that
 * can each be read alone. Both hold the program's memory, so only their owner may read them. */
#ifndef PLUMBLINE_HARNESS_RECORDER_OUTPUT_H
#define PLUMBLINE_HARNESS_RECORDER_OUTPUT_H

#include "harness/recorder/perf_writer.h"
#include "harness/truth/truth.h"

/* Takes the pieces of a recording while the program runs. A piece ends when either limit is met. */
struct piece_consumer {
    uint64_t max_size;   /* of its perf.data and its truth */
    uint64_t max_frames; /* in all of its true stacks; take() may change this */
    /* The files are now the consumer's. The program is held until this returns, and is stopped if
     * it returns false. */
    bool (*take)(struct piece_consumer *consumer, const char *path, const struct pl_arch *arch,
                 uint64_t frames);
};

struct output;

/* The truth goes to PATH.truth, and files that are in the way are kept as PATH.old and
 * PATH.old.truth. With a consumer, each piece is named PATH with a number before its extension.
 * files is an elf_cache, which gives the build ids. All but path must outlast the output. */
struct output *output_open(const char *path, const struct perf_description *description,
                           struct piece_consumer *consumer, GHashTable *files,
                           struct pl_error *error);

/* Discards what was not finished. */
void output_close(struct output *output);

/* Each takes its time, pid and tid from the event. A name with is_exec starts a new program, which
 * has none of the process's mappings. */
void output_name(struct output *output, const struct event *event, const char *name, bool is_exec);
void output_map(struct output *output, const struct event *event, const struct map_event *map,
                const char *path);
void output_fork(struct output *output, const struct event *event, const struct fork_event *parent);
void output_exit(struct output *output, const struct event *event);
void output_truth(struct output *output, const struct event *event, struct truth_record record);

/* The process has started a program of another architecture, which another output records. */
void output_forget(struct output *output, const struct event *event);

/* A sample or an access, in both files. state may be NULL if the description has no stack size.
 * Fails if something could not be written, or the consumer wants no more. */
bool output_sample(struct output *output, const struct event *event,
                   const struct sample_event *state, struct truth_record record,
                   struct pl_error *error);

/* Of the perf.data so far, in all of its pieces. */
uint64_t output_size(const struct output *output);

/* Ends the truth with how the run ended, and puts the files in place. */
bool output_finish(struct output *output, const struct event *last, const char *ending,
                   struct pl_error *error);

#endif
