/* What a process has sampled, as a set of hashes. When the set is full it is emptied, so that a
 * very long run samples some things again and its memory stays bounded. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEEN_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEEN_H

#include <stdbool.h>
#include <stdint.h>

enum {
    RECENT_BITS = 13
};

/* A thread's own copy of the keys that it met last, which spares it the lock. */
struct recent_keys {
    uint64_t keys[1 << RECENT_BITS];
};

bool seen_add_shared(uint64_t key);

/* Returns whether the key is new. Its top bits must be well mixed. */
static inline bool seen_add(struct recent_keys *recent, uint64_t key)
{
    uint64_t *slot = &recent->keys[key >> (64 - RECENT_BITS)];

    if (*slot == key)
        return false;
    *slot = key;
    return seen_add_shared(key);
}

#endif
