#include "harness/recorder/plugin/seen.h"

#include "harness/recorder/plugin/send.h"

#include <glib.h>

/* So many fit a table of 2 Mi slots, which takes 40 MiB. */
enum {
    MAX_LINES = 3 << 19
};

static GHashTable *lines; /* guarded by the channel's lock */

static uint64_t addresses_of(uint64_t key)
{
    if (!lines)
        lines = g_hash_table_new(NULL, NULL);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(lines, GSIZE_TO_POINTER(key)));
}

bool seen_add_shared(struct recent_lines *recent, uint64_t context, uint64_t address)
{
    uint64_t key = seen_key(context, address), bit = UINT64_C(1) << address % LINE_SIZE;

    channel_lock();
    uint64_t addresses = addresses_of(key);
    if (!addresses && g_hash_table_size(lines) == MAX_LINES)
        g_hash_table_remove_all(lines);
    if (!(addresses & bit))
        g_hash_table_insert(lines, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(addresses | bit));
    channel_unlock();
    recent->lines[key >> (64 - RECENT_BITS)] = (struct seen_line){key, addresses | bit};
    return !(addresses & bit);
}

bool seen_has(uint64_t context, uint64_t address)
{
    channel_lock();
    uint64_t addresses = addresses_of(seen_key(context, address));
    channel_unlock();
    return addresses >> address % LINE_SIZE & 1;
}
