/* What modules have worked out about an image: for one handle, or for all of them. */
#include "engine/image/parts.h"

#include <pthread.h>

enum {
    PART_HINTS = 127
};

struct made_part {
    const struct image_part *kind;
    void *part;
    bool is_shared;
};

/* The thread that makes it holds its lock meanwhile, so only those that need it wait. */
struct shared_part {
    pthread_mutex_t lock;
    bool is_made;
    void *part;
};

/* The locks are POSIX ones, since race detectors cannot see GLib's. */
struct shared_parts {
    pthread_mutex_t lock;
    unsigned handles;
    GHashTable *parts;  /* struct shared_part, by kind */
    GArray *made;       /* struct made_part, in the order in which they were finished */
    GHashTable *topics; /* of pl_image_once() */
};

static void shared_part_free(void *data)
{
    struct shared_part *entry = data;

    pthread_mutex_destroy(&entry->lock);
    g_free(entry);
}

void pl_image_parts_init(struct pl_image *image)
{
    struct shared_parts *shared = image->shared;

    image->parts = g_array_new(FALSE, FALSE, sizeof(struct made_part));
    image->part_hints = g_malloc0(PART_HINTS);
    if (!shared) {
        shared = image->shared = g_new0(struct shared_parts, 1);
        pthread_mutex_init(&shared->lock, NULL);
        shared->parts = g_hash_table_new_full(NULL, NULL, NULL, shared_part_free);
        shared->made = g_array_new(FALSE, FALSE, sizeof(struct made_part));
        shared->topics = g_hash_table_new(NULL, NULL);
    }
    pthread_mutex_lock(&shared->lock);
    shared->handles++;
    pthread_mutex_unlock(&shared->lock);
}

static void free_parts(GArray *parts, bool shared)
{
    for (unsigned i = parts->len; i-- > 0;) {
        struct made_part made = g_array_index(parts, struct made_part, i);
        if (made.part && made.is_shared == shared)
            made.kind->free(made.part);
    }
    g_array_unref(parts);
}

bool pl_image_parts_clear(struct pl_image *image)
{
    struct shared_parts *shared = image->shared;

    free_parts(image->parts, false);
    g_free(image->part_hints);
    pthread_mutex_lock(&shared->lock);
    bool was_last = --shared->handles == 0;
    pthread_mutex_unlock(&shared->lock);
    if (!was_last)
        return false;
    free_parts(shared->made, true);
    g_hash_table_unref(shared->parts);
    g_hash_table_unref(shared->topics);
    pthread_mutex_destroy(&shared->lock);
    g_free(shared);
    return true;
}

static inline const struct made_part *find_part(struct pl_image *image,
                                                const struct image_part *kind)
{
    const struct made_part *parts = (const struct made_part *)image->parts->data;
    uint8_t *hint = &image->part_hints[(uintptr_t)kind / sizeof(*kind) % PART_HINTS];

    if (*hint < image->parts->len && parts[*hint].kind == kind)
        return &parts[*hint];
    for (unsigned i = 0; i < image->parts->len; i++)
        if (parts[i].kind == kind)
            return &parts[*hint = i];
    return NULL;
}

void *pl_image_part(struct pl_image *image, const struct image_part *kind)
{
    const struct made_part *found = find_part(image, kind);

    if (found)
        return found->part;
    struct made_part made = {kind, kind->make(image), false};
    g_array_append_val(image->parts, made);
    return made.part;
}

static struct shared_part *entry_for(struct shared_parts *shared, const struct image_part *kind)
{
    pthread_mutex_lock(&shared->lock);
    struct shared_part *entry = g_hash_table_lookup(shared->parts, kind);
    if (!entry) {
        entry = g_new0(struct shared_part, 1);
        pthread_mutex_init(&entry->lock, NULL);
        g_hash_table_insert(shared->parts, (void *)kind, entry);
    }
    pthread_mutex_unlock(&shared->lock);
    return entry;
}

const void *pl_image_shared_part(struct pl_image *image, const struct image_part *kind)
{
    const struct made_part *found = find_part(image, kind);

    if (found)
        return found->part;

    struct shared_parts *shared = image->shared;
    struct shared_part *entry = entry_for(shared, kind);
    pthread_mutex_lock(&entry->lock);
    struct made_part made = {kind, entry->is_made ? entry->part : kind->make(image), true};
    if (!entry->is_made) {
        entry->is_made = true;
        entry->part = made.part;
        pthread_mutex_lock(&shared->lock);
        g_array_append_val(shared->made, made);
        pthread_mutex_unlock(&shared->lock);
    }
    pthread_mutex_unlock(&entry->lock);
    g_array_append_val(image->parts, made);
    return made.part;
}

bool pl_image_once(struct pl_image *image, const void *topic)
{
    pthread_mutex_lock(&image->shared->lock);
    bool is_first = g_hash_table_add(image->shared->topics, (void *)topic);
    pthread_mutex_unlock(&image->shared->lock);
    return is_first;
}
