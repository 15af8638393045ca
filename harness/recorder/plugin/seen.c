#include "harness/recorder/plugin/seen.h"

#include "harness/recorder/plugin/send.h"

#include <glib.h>

/* So many fit a table of 4 Mi slots, which takes 48 MiB. */
enum {
    MAX_KEYS = 3 << 20
};

bool seen_add_shared(uint64_t key)
{
    static GHashTable *keys;

    channel_lock();
    if (!keys)
        keys = g_hash_table_new(g_direct_hash, NULL);
    if (g_hash_table_size(keys) == MAX_KEYS)
        g_hash_table_remove_all(keys);
    bool added = g_hash_table_add(keys, GSIZE_TO_POINTER(key));
    channel_unlock();
    return added;
}
