/* The guest's memory, as seen from inside QEMU's process. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_MEMORY_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_MEMORY_H

#include "harness/recorder/plugin/send.h"

#include <glib.h>

struct range {
    uint64_t start, end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* The host's address for the guest's address 0. */
extern uintptr_t memory_base;

/* For memory that the guest has just touched itself. */
static inline void *memory_at(uint64_t address)
{
    return (void *)(uintptr_t)(memory_base + address);
}

/* A number of 1 to 8 bytes in the guest's byte order. */
static inline uint64_t guest_number(const void *bytes, unsigned size)
{
    uint64_t raw = 0;

    if (size == 8)
        memcpy(&raw, bytes, 8);
    else if (size == 4)
        memcpy(&raw, bytes, 4);
    else
        memcpy(&raw, bytes, size);
    return guest.big_endian ? GUINT64_FROM_BE(raw) >> (64 - 8 * size) : GUINT64_FROM_LE(raw);
}

static inline bool guest_opcode_is(const void *code, const struct pl_opcode *opcodes, size_t count)
{
    for (size_t i = 0; i < count && opcodes[i].mask; i++)
        if ((guest_number(code, 2) & opcodes[i].mask) == opcodes[i].value)
            return true;
    return false;
}

/* Returns how many of the bytes, up to 64 KiB, could be read. */
size_t memory_read(uint64_t address, void *buffer, size_t size);

/* Reads a word, or 0 if there is no such memory. */
uint64_t memory_word(uint64_t address);
void memory_set_word(uint64_t address, uint64_t value);

/* NULL if the string cannot be read, or is longer than limit. */
char *memory_string(uint64_t address, size_t limit);

#endif
