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

/* What to answer a program that waits for a probe at its entry point. Where no symbol has the name
 * `entry` or `main`, the plugin is to find that place itself. */
void probes_at_entry(struct probes *probes, GArray *addresses);

/* The plugin has not found main. */
void probes_lack_main(struct probes *probes);

bool probes_found_any(const struct probes *probes);

/* Whether one of the files so far could load a library, or run a program, that has the names. */
bool probes_may_come_later(const struct probes *probes);

/* A name that no file has had, or NULL. */
const char *probes_missing(const struct probes *probes);

#endif
