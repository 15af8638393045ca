/* What the process has mapped: read from the kernel once, and then kept up to date from the guest's
 * system calls. All of it is used with the channel's lock held. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_REGIONS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_REGIONS_H

#include "harness/recorder/plugin/memory.h"

struct region {
    struct range range;
    uint64_t offset;
    unsigned protection; /* the kernel does not know what QEMU itself has made executable */
    bool shared;
    const char *path; /* empty if anonymous */
};

void regions_start(void);

/* Each replaces whatever was in the range. */
void regions_add(struct region region);
void regions_remove(struct range range);

/* The first region that ends above address, or NULL. It lasts until the next change. */
const struct region *region_from(uint64_t address);
const struct region *region_at(uint64_t address);

/* The region that holds address, or else the gap between two regions, as for the heap. */
struct range region_around(uint64_t address);

/* The part of a region that lies in a range. */
struct region region_within(const struct region *region, struct range range);

#endif
