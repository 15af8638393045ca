/* Which types are the same, although each unit, and each handle, reads a copy of its own. */
#include "engine/types/model/type.h"

#include <pthread.h>

/* The one shared part that grows, so it has a lock: a POSIX one, which race detectors can see. */
struct layout_set {
    pthread_mutex_t lock;
    GHashTable *descriptions; /* GBytes */
};

static void *layouts_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct layout_set *set = g_new(struct layout_set, 1);

    pthread_mutex_init(&set->lock, NULL);
    set->descriptions =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return set;
}

static void layouts_free(void *part)
{
    struct layout_set *set = part;

    g_hash_table_unref(set->descriptions);
    pthread_mutex_destroy(&set->lock);
    g_free(set);
}

static const void *token_for(struct pl_image *image, GString *description)
{
    static const struct image_part part = {layouts_new, layouts_free};
    struct layout_set *set = (struct layout_set *)pl_image_shared_part(image, &part);
    g_autoptr(GBytes) key = g_string_free_to_bytes(description);

    pthread_mutex_lock(&set->lock);
    GBytes *token = g_hash_table_lookup(set->descriptions, key);
    if (!token)
        g_hash_table_add(set->descriptions, token = g_steal_pointer(&key));
    pthread_mutex_unlock(&set->lock);
    return token;
}

static const void *layout_within(const struct pl_type *type, unsigned depth);

/* Compilers spell one scalar type in different ways, so a scalar member counts by its kind. */
static bool describe_member(GString *description, const struct pl_member *member, unsigned depth)
{
    const struct pl_type *type = member->type;

    while (type->kind == PL_TYPE_ARRAY)
        type = type->target;
    uint64_t facts[] = {member->offset << 8 | member->bits, member->size << 8 | type->kind,
                        type_is_aggregate(type) ? (uintptr_t)layout_within(type, depth + 1) : 0};
    g_string_append_len(description, (const char *)facts, sizeof(facts));
    g_string_append(description, member->name ?: "");
    if (type_is_aggregate(type) && !type->is_anonymous)
        g_string_append(description, pl_type_name(type));
    return !type->is_cyclic && !type->is_being_described && depth < MAX_TYPE_DEPTH;
}

static const void *layout_within(const struct pl_type *type, unsigned depth)
{
    struct pl_type *lazy = (struct pl_type *)type;
    const struct pl_member *member;

    if (type->layout || depth > MAX_TYPE_DEPTH)
        return type->layout ?: type;
    lazy->layout = type;
    lazy->is_being_described = true;

    GString *description = g_string_new_len((const char *)&type->size, sizeof(type->size));
    for (size_t i = 0; (member = pl_type_member(type, i)); i++)
        lazy->is_cyclic |= !describe_member(description, member, depth);
    lazy->is_cyclic |= !type->is_anonymous && g_str_has_prefix(pl_type_name(type), "...");
    lazy->is_being_described = false;
    return lazy->layout = token_for(type->image, description);
}

const void *pl_type_layout(const struct pl_type *type)
{
    return layout_within(type, 0);
}

bool pl_type_is_cyclic(const struct pl_type *type)
{
    pl_type_layout(type);
    if (type->is_cyclic)
        pl_warn_of_cycle(type->image);
    return type->is_cyclic;
}

bool pl_type_same(const struct pl_type *a, const struct pl_type *b)
{
    return a == b || (a->kind == b->kind && a->size == b->size &&
                      pl_type_name(a) == pl_type_name(b) && pl_type_layout(a) == pl_type_layout(b));
}
