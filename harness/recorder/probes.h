/* The functions to sample at, and where they turn up. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PROBES_H
#define PLUMBLINE_HARNESS_RECORDER_PROBES_H

#include "harness/recorder/channel.h"
#include "harness/truth/elf_file.h"

struct probes;

/* names may be NULL. A C++ or Rust name may be mangled or not, with or without its parameters. */
struct probes *probes_new(const char *const *names);
void probes_free(struct probes *probes);

/* Appends to addresses the entry of each named function within a mapping of file. */
void probes_locate(struct probes *probes, struct elf_file *file, const struct map_event *map,
                   GArray *addresses);

/* A name that no file has had, or NULL. */
const char *probes_missing(const struct probes *probes);

#endif
