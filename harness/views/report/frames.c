#include "harness/views/report/frames.h"

/* Each process has its own addresses, so without a limit the cache would grow with a recording. */
enum {
    MAX_CACHED_FRAMES = 1 << 17,
    RECENT_BITS = 14,
};

struct recent {
    struct pl_frame frame;
    void *result;
};

struct frame_cache {
    GHashTable *results;
    frame_worker *work;
    void *data;
    struct recent recent[1 << RECENT_BITS]; /* answers most look-ups from one cache line */
};

static guint frame_hash(const void *key)
{
    const struct pl_frame *frame = key;
    return (guint)(frame->address + (uintptr_t)frame->image);
}

static gboolean frame_equal(const void *left, const void *right)
{
    const struct pl_frame *a = left, *b = right;
    return a->address == b->address && a->via == b->via && a->dso == b->dso &&
           a->image == b->image && a->image_address == b->image_address &&
           a->is_return_address == b->is_return_address && a->is_kernel == b->is_kernel;
}

struct frame_cache *frame_cache_new(frame_worker *work, void *data, GDestroyNotify free_result)
{
    struct frame_cache *cache = g_new0(struct frame_cache, 1);

    cache->results = g_hash_table_new_full(frame_hash, frame_equal, g_free, free_result);
    cache->work = work;
    cache->data = data;
    return cache;
}

void frame_cache_free(struct frame_cache *cache)
{
    g_hash_table_unref(cache->results);
    g_free(cache);
}

static void *look_up(struct frame_cache *cache, const struct pl_frame *frame)
{
    void *result = g_hash_table_lookup(cache->results, frame);

    if (result)
        return result;
    if (g_hash_table_size(cache->results) >= MAX_CACHED_FRAMES) {
        g_hash_table_remove_all(cache->results);
        memset(cache->recent, 0, sizeof(cache->recent));
    }
    result = cache->work(cache->data, frame);
    g_hash_table_insert(cache->results, g_memdup2(frame, sizeof(*frame)), result);
    return result;
}

void *frame_cache_get(struct frame_cache *cache, const struct pl_frame *frame)
{
    struct recent *slot = &cache->recent[frame_hash(frame) * 2654435761U >> (32 - RECENT_BITS)];

    if (!slot->result || !frame_equal(&slot->frame, frame))
        *slot = (struct recent){*frame, look_up(cache, frame)};
    return slot->result;
}

const char *symbol_name(const struct pl_frame *frame)
{
    return pl_frame_place(frame, false)->locations[0].function;
}

uint64_t symbol_offset(const struct pl_frame *frame)
{
    return pl_frame_place(frame, false)->symbol_offset + frame->is_return_address;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] && path[0] != '[' && !g_str_has_prefix(path, "//") ? slash + 1 : path;
}

const char *or_unknown(const char *name)
{
    return name ? name : "[unknown]";
}
