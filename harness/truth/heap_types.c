#include "harness/truth/heap_types.h"

enum {
    MAX_ROUNDING = 16, /* allocators' wrappers round a size up by less than this */
    MAX_PREFIX = 16,   /* and put at most so much before the object, as operator new[] does */
};

struct group *group_new(const struct blocks_fact *about)
{
    struct group *group = g_new(struct group, 1);

    *group = (struct group){*about, g_array_new(FALSE, FALSE, sizeof(struct pointed)),
                            g_array_new(FALSE, FALSE, sizeof(struct touched)),
                            g_array_new(FALSE, FALSE, sizeof(struct stretch))};
    return group;
}

void group_free(struct group *group)
{
    g_array_unref(group->pointed);
    g_array_unref(group->touched);
    g_array_unref(group->stretches);
    g_free(group);
}

static const struct pointed *pointed_at(const struct group *group, unsigned index)
{
    return &g_array_index(group->pointed, struct pointed, index);
}

/* A pointer to bytes may point into anything. One whose object would not fit is a cast, as is one
 * to a union of which the block has room for only an arm. */
static bool is_telling(const struct group *group, const struct pointed *pointed)
{
    const struct declared_type *type = pointed->type;
    uint64_t room = group->about.size - pointed->offset;

    return !is_byte(type) && type->size && type->least_size <= room &&
           (type->member_count || !is_aggregate(type)) &&
           (type->kind != DECLARED_UNION || room % type->size == 0 || !type->is_open);
}

static bool explains(const struct declared_type *type, uint64_t offset,
                     const struct declared_type *part)
{
    return holds_at(type, offset, part) || (offset == 0 && starts_like(type, part)) ||
           is_raw_storage(&(struct extent){type, offset, 1, false});
}

/* The type that accounts for every pointer to the offset, or NULL. */
static const struct declared_type *outermost_at(const struct group *group, uint64_t offset)
{
    const struct declared_type *best = NULL;

    for (int pass = 0; pass < 2; pass++)
        for (unsigned i = 0; i < group->pointed->len; i++) {
            const struct pointed *pointed = pointed_at(group, i);

            if (pointed->offset != offset || !is_telling(group, pointed) ||
                (best && explains(best, 0, pointed->type)))
                continue;
            if (pass == 1)
                return NULL;
            best = pointed->type;
        }
    return best;
}

/* Whether the block may be a larger struct, of which only this part was ever pointed to. */
static bool may_be_embedded(const struct group *group, struct declared_types *types,
                            const struct stretch *stretch)
{
    const GPtrArray *all = declared_aggregates(types);

    for (unsigned i = 0; i < all->len; i++) {
        const struct declared_type *outer = all->pdata[i];

        if (outer->kind == DECLARED_STRUCT && outer->size > stretch->type->size &&
            (outer->size == group->about.size || outer->size == group->about.element_size) &&
            (holds_at(outer, stretch->offset, stretch->type) ||
             (!stretch->offset && starts_like(outer, stretch->type))))
            return true;
    }
    return false;
}

static bool steps_through(const struct group *group, const struct stretch *stretch, uint64_t end)
{
    const struct touched *all = (const struct touched *)group->touched->data;
    uint64_t size = stretch->type->size;

    /* They are in order of pc, and then of offset. */
    for (unsigned i = 1; i < group->touched->len; i++) {
        const struct touched *a = &all[i - 1], *b = &all[i];

        if (a->pc == b->pc && a->offset >= stretch->offset && a->offset < b->offset &&
            b->offset < end && (b->offset - a->offset) % size == 0 &&
            (is_aggregate(stretch->type) ? a->offset - stretch->offset < size : a->size == size))
            return true;
    }
    return false;
}

/* A header with data after it can have the size of an array, so an array needs more to show for it.
 * It ends where a pointer of another type points. */
static void extend_as_array(const struct group *group, struct stretch *stretch)
{
    const struct declared_type *type = stretch->type;
    uint64_t end = group->about.size, second = UINT64_MAX;

    for (unsigned i = 0; i < group->pointed->len; i++) {
        const struct pointed *pointed = pointed_at(group, i);
        uint64_t offset = pointed->offset - stretch->offset;

        if (pointed->offset < stretch->offset + type->size)
            continue;
        if (offset % type->size == 0 && same_type(pointed->type, type))
            second = MIN(second, pointed->offset);
        else if (is_byte(pointed->type) ? offset == type->size
                                        : is_telling(group, pointed) &&
                                              !explains(type, offset % type->size, pointed->type))
            end = MIN(end, pointed->offset);
    }
    if (group->about.is_array || group->about.element_size == type->size || second < end ||
        steps_through(group, stretch, end))
        stretch->size = (end - stretch->offset) / type->size * type->size;
}

/* The program may put something else where it has no use for the last members. */
static void extend_as_open(const struct group *group, struct stretch *stretch)
{
    stretch->size = group->about.size - stretch->offset;
    for (unsigned i = 0; i < group->pointed->len; i++) {
        const struct pointed *pointed = pointed_at(group, i);
        uint64_t offset = pointed->offset - stretch->offset;

        if (offset && offset < stretch->size && is_telling(group, pointed) &&
            !explains(stretch->type, offset, pointed->type))
            stretch->size = offset;
    }
}

/* An open array that cannot fill the rest of its block has been given up for other data. */
static bool fills_open_array(const struct stretch *stretch)
{
    const struct declared_type *last = stretch->type;

    while (last->kind == DECLARED_STRUCT && last->member_count)
        last = last->members[last->member_count - 1].type;
    return !last->element || !is_aggregate(last->element) || stretch->size <= stretch->type->size ||
           (stretch->size - stretch->type->least_size) % last->element->size == 0 ||
           (stretch->size - stretch->type->size) % last->element->size == 0;
}

static uint64_t next_pointed(const struct group *group, uint64_t from)
{
    uint64_t lowest = UINT64_MAX;

    for (unsigned i = 0; i < group->pointed->len; i++)
        if (pointed_at(group, i)->offset >= from && is_telling(group, pointed_at(group, i)))
            lowest = MIN(lowest, pointed_at(group, i)->offset);
    return lowest;
}

static bool find_stretch(const struct group *group, uint64_t from, struct stretch *stretch)
{
    uint64_t offset = next_pointed(group, from), room = group->about.size - offset;
    const struct declared_type *type = offset == UINT64_MAX ? NULL : outermost_at(group, offset);

    if (!type)
        return false;
    *stretch = (struct stretch){type, offset, type->size};
    if (type->is_open && (group->about.element_size != type->size || room == type->size)) {
        extend_as_open(group, stretch);
        return stretch->size < room || fills_open_array(stretch);
    }
    if (room >= 2 * type->size)
        extend_as_array(group, stretch);
    return true;
}

static const struct declared_type *only_bytes(const struct group *group)
{
    const struct declared_type *byte = NULL;

    for (unsigned i = 0; i < group->pointed->len; i++) {
        if (!is_byte(pointed_at(group, i)->type))
            return NULL;
        if (!pointed_at(group, i)->offset)
            byte = pointed_at(group, i)->type;
    }
    return byte;
}

/*
 * A block is believed to hold one object or array, or a header and then one that fills the rest, or
 * a row of arrays. Any other block with several objects may be a pool, whose bytes hold one thing
 * now and another later.
 */
static void find_stretches(const struct group *group, struct declared_types *types, GArray *found)
{
    uint64_t size = group->about.size, end = 0;
    bool all_arrays = true;
    struct stretch stretch;

    for (; find_stretch(group, end, &stretch); end = stretch.offset + stretch.size) {
        bool is_single = stretch.size == stretch.type->size;

        /* An array that runs to the end is what it seems, whatever header lies before it. */
        if (stretch.offset - end > MAX_PREFIX &&
            (end || is_single || stretch.offset + stretch.size != size))
            break;
        /* A lone scalar may be the first member of any struct. */
        if (is_single && !is_aggregate(stretch.type) && stretch.size != size)
            break;
        if (stretch.size != size && is_aggregate(stretch.type) &&
            may_be_embedded(group, types, &stretch))
            return (void)g_array_set_size(found, 0);
        all_arrays &= !is_single;
        g_array_append_val(found, stretch);
    }
    if (!found->len)
        return;

    bool is_filled = size - end < MAX_ROUNDING,
         starts = !g_array_index(found, struct stretch, 0).offset;
    if (is_filled ? found->len <= 2 || all_arrays : starts && all_arrays)
        return;
    /* The first object stands, unless the rest is carved into others. */
    g_array_set_size(found, starts && found->len == 1 && next_pointed(group, end) == UINT64_MAX);
}

static int by_pc(const void *left, const void *right)
{
    const struct touched *a = left, *b = right;

    return a->pc != b->pc ? (a->pc > b->pc) - (a->pc < b->pc)
                          : (a->offset > b->offset) - (a->offset < b->offset);
}

bool group_settle(struct group *group, struct declared_types *types)
{
    g_autoptr(GArray) before = group->stretches;
    const struct declared_type *byte = only_bytes(group);

    group->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    g_array_sort(group->touched, by_pc);
    if (byte)
        g_array_append_val(group->stretches, ((struct stretch){byte, 0, group->about.size}));
    else
        find_stretches(group, types, group->stretches);
    return before->len == group->stretches->len &&
           (!before->len || memcmp(before->data, group->stretches->data,
                                   before->len * sizeof(struct stretch)) == 0);
}
