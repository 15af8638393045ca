/* Reads the registers, stacks and mappings of a file from `plumbline record`, apart from the
 * engine.
 */
#ifndef PLUMBLINE_HARNESS_PROFILERS_ELFUTILS_SAMPLES_H
#define PLUMBLINE_HARNESS_PROFILERS_ELFUTILS_SAMPLES_H

#include "arch/arch.h"
#include "harness/support/error.h"

struct raw_sample {
    int32_t pid, tid;
    uint64_t time;
    uint64_t registers[PL_MAX_REGS];
    const uint8_t *stack;
    uint64_t stack_size;
};

struct raw_map {
    uint64_t start, size, offset;
    const char *path;
};

/* What these are given lasts until the reading ends. */
struct sample_listener {
    void (*map)(void *data, int32_t pid, const struct raw_map *map); /* of code */
    void (*fork)(void *data, int32_t pid, int32_t parent);
    void (*sample)(void *data, const struct raw_sample *sample);
};

bool read_samples(const char *path, const struct pl_arch *arch,
                  const struct sample_listener *listener, void *data, struct pl_error *error);

/* A number in the architecture's byte order. */
uint64_t read_number(const struct pl_arch *arch, const uint8_t *bytes, unsigned size);

#endif
