#include "harness/recorder/plugin/functions.h"

#include "harness/recorder/plugin/regions.h"

/* A function may have a second entry this close to its first. */
enum {
    LATEST_ENTRY = 8
};

static GHashTable *files; /* a path to the recorder's answer */

void functions_forget(const char *path)
{
    if (files)
        g_hash_table_remove(files, path);
}

static const GArray *extents_of(const char *path)
{
    if (!files)
        files =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);

    GArray *extents = g_hash_table_lookup(files, path);
    if (extents)
        return extents;
    g_stpcpy(event_begin(EVENT_FUNCTIONS, strlen(path) + 1), path);
    event_end(strlen(path));
    channel_drain();
    extents = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_array_append_vals(extents, channel->answer, channel->answer_count);
    g_hash_table_insert(files, g_strdup(path), extents);
    return extents;
}

struct range function_around(uint64_t address)
{
    const struct region *region = region_at(address);

    if (!region || !region->path[0])
        return (struct range){0};

    const GArray *extents = extents_of(region->path);
    uint64_t bias = region->range.start - region->offset, found = 0;
    for (unsigned low = 0, high = extents->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        uint64_t extent = g_array_index(extents, uint64_t, middle);

        if (extent >> EXTENT_SHIFT <= address - bias) {
            found = extent;
            low = middle + 1;
        } else {
            high = middle;
        }
    }

    uint64_t start = bias + (found >> EXTENT_SHIFT);
    struct range function = {start, start + (uint32_t)found};
    return range_holds(function, address) ? function : (struct range){0};
}

bool jump_enters_caller(uint64_t from, uint64_t to, uint64_t return_address)
{
    struct range caller = function_around(return_address - 1);

    return range_holds(caller, to) && to > caller.start + LATEST_ENTRY &&
           !range_holds(caller, from);
}
