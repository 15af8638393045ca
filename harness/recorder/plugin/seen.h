/* The pairs of a context and an address that have been met. When a set is full it is emptied,
 * so that a very long run samples some things again and its memory stays bounded. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEEN_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEEN_H

#include "harness/recorder/channel.h"

enum {
    RECENT_BITS = 12,
    LINE_SIZE = 64,
};

/* A thread's own copy of the lines that it met last, which spares it the lock. */
struct recent_lines {
    struct seen_line lines[1 << RECENT_BITS];
};

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

/* A context is a hash, such as mix() gives. */
static inline uint64_t seen_key(uint64_t context, uint64_t address)
{
    return (context + address / LINE_SIZE) * UINT64_C(0x9e3779b97f4a7c15);
}

/* True only for a pair that is in the set, but not for every one. */
static inline bool seen_lately(const struct recent_lines *recent, uint64_t context,
                               uint64_t address)
{
    uint64_t key = seen_key(context, address);
    const struct seen_line *line = &recent->lines[key >> (64 - RECENT_BITS)];

    return line->key == key && line->addresses >> address % LINE_SIZE & 1;
}

bool seen_add_own(struct recent_lines *recent, uint64_t context, uint64_t address);

/* Returns whether the pair is new to this process. */
static inline bool seen_add(struct recent_lines *recent, uint64_t context, uint64_t address)
{
    return !seen_lately(recent, context, address) && seen_add_own(recent, context, address);
}

/* The same for a sample. Unless the context is the whole stack, it must be new to every process, so
 * that a script which runs one program many times does not sample it many times. */
bool seen_add_sample(struct recent_lines *recent, uint64_t context, uint64_t address);

bool seen_has(uint64_t context, uint64_t address);

/* The same, with the lock held. */
bool seen_holds(uint64_t context, uint64_t address);

#endif
