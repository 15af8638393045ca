/* Reads the registers, stacks and mappings of a file from `plumbline record`, apart from the
 * engine. */
#ifndef PLUMBLINE_HARNESS_TRUTH_SAMPLES_H
#define PLUMBLINE_HARNESS_TRUTH_SAMPLES_H

#include "arch/arch.h"
#include "harness/support/error.h"

#include <glib.h>

/* So many bytes below the stack pointer are kept for cores: the largest red zone of any ABI. They
 * and the status register follow the copy of the stack, in room that perf's readers pass over. */
enum {
    BELOW_STACK_SIZE = 288
};

struct raw_map {
    uint64_t start, size, offset;
    const char *path;
};

struct raw_sample {
    int32_t pid, tid;
    uint64_t time, period;
    uint64_t registers[PL_MAX_REGS];
    const uint8_t *chain; /* numbers of 8 bytes; see read_number() */
    uint64_t chain_count;
    const uint8_t *stack;
    uint64_t stack_size;
    const uint8_t *below; /* BELOW_STACK_SIZE bytes, or NULL */
    const GArray *maps;   /* the process's struct raw_map of code, the program's first */
    unsigned maps_serial; /* two samples with the same have the same maps; never 0 */
};

typedef struct sample_reader SampleReader;

struct sample_reader *sample_reader_open(const char *path, const struct pl_arch *arch,
                                         struct pl_error *error);
void sample_reader_close(struct sample_reader *reader);

/* Sets *sample, which lasts until the next call, or to NULL at the end. */
bool sample_reader_next(struct sample_reader *reader, const struct raw_sample **sample,
                        struct pl_error *error);

/* The set of the names that threads have had so far. */
GHashTable *sample_reader_names(const struct sample_reader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleReader, sample_reader_close)

/* A number in the architecture's byte order. */
uint64_t read_number(const struct pl_arch *arch, const uint8_t *bytes, unsigned size);
void write_number(const struct pl_arch *arch, uint8_t *bytes, unsigned size, uint64_t value);

#endif
