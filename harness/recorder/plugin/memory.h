/* The guest's memory, as seen from inside QEMU's process. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_MEMORY_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_MEMORY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* A mapping of the host, in guest addresses. The host does not know what the guest may execute. */
struct region {
    struct range range;
    uint64_t offset;
    bool read_only;
    bool shared;
    char *path; /* empty if anonymous */
};

/* Learns where the guest's memory is from one address and its place in the host. */
void memory_locate(uint64_t address, void *host);

/* For memory that the guest has just touched itself. */
void *memory_at(uint64_t address);

/* Returns how many of the bytes could be read. */
size_t memory_read(uint64_t address, void *buffer, size_t size);

/* A number of 1 to 8 bytes in the guest's byte order. */
uint64_t guest_number(const void *bytes, unsigned size);

/* Reads a word, or 0 if there is no such memory. */
uint64_t memory_word(uint64_t address);

/* Lists the struct region that exist now, in order. */
GArray *memory_regions(void);
const struct region *region_at(const GArray *regions, uint64_t address);

#endif
