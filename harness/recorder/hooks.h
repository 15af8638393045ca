/* The functions that the plugin follows to gather facts, and where they turn up. */
#ifndef PLUMBLINE_HARNESS_RECORDER_HOOKS_H
#define PLUMBLINE_HARNESS_RECORDER_HOOKS_H

#include "harness/recorder/channel.h"
#include "harness/truth/elf_file.h"

/* Appends to probes those within a mapping of file, each with its role: the hooks that tell of
 * entered functions, those that tell of objects, or both. */
void hooks_locate(bool for_stacks, bool for_objects, const struct elf_file *file,
                  const struct map_event *map, GArray *probes);

#endif
