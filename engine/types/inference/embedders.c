#include "engine/types/inference/embedders.h"

#include "engine/types/model/catalog.h"
#include "engine/types/model/layout.h"

enum {
    KEPT_SCORES = 16
};

struct embedding {
    const struct pl_type *outer;
    int64_t offset;
    struct enclosures *around; /* the same place; NULL until it is needed */
    uint64_t mark, inner_marks;
    uint32_t scores[KEPT_SCORES]; /* of recent accesses, each in the low bits of its key */
};

static void embedding_clear(void *embedding)
{
    g_free(((struct embedding *)embedding)->around);
}

/* Code that casts from a common header asks the same of a unit over and over. */
struct unit_cache {
    GHashTable *embeddings; /* an inner type, to a GArray of struct embedding */
    GHashTable *answers;    /* the GBytes of a query, to a GPtrArray of some of those */
};

static void unit_cache_free(void *data)
{
    struct unit_cache *unit = data;

    g_hash_table_unref(unit->embeddings);
    g_hash_table_unref(unit->answers);
    g_free(unit);
}

static void *units_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, unit_cache_free);
}

static void units_free(void *units)
{
    g_hash_table_unref(units);
}

static struct unit_cache *cache_of(struct pl_image *image, Dwarf_Die *unit)
{
    static const struct image_part part = {units_new, units_free};
    GHashTable *units = pl_image_part(image, &part);
    struct unit_cache *memory = g_hash_table_lookup(units, unit->addr);

    if (!memory) {
        memory = g_new(struct unit_cache, 1);
        memory->embeddings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        memory->answers =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                  (GDestroyNotify)g_ptr_array_unref);
        g_hash_table_insert(units, unit->addr, memory);
    }
    return memory;
}

/* A bit that is the same for embeddings that are. Comparing types takes much longer. */
static uint64_t mark_of(const struct pl_type *outer, int64_t offset)
{
    return UINT64_C(1) << (((uint64_t)outer->size << 16 ^ offset) * UINT64_C(0x9e3779b97f4a7c15) >>
                           58);
}

static GArray *find_embeddings(const GPtrArray *structs, const struct pl_type *inner)
{
    GArray *embeddings = g_array_new(FALSE, FALSE, sizeof(struct embedding));
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(int64_t));

    g_array_set_clear_func(embeddings, embedding_clear);
    for (unsigned i = 0; i < structs->len; i++) {
        const struct pl_type *outer = structs->pdata[i];

        if (outer->size < inner->size)
            continue;
        offsets->len = 0;
        pl_type_embeddings(outer, inner, offsets);
        for (unsigned j = 0; j < offsets->len; j++) {
            int64_t offset = g_array_index(offsets, int64_t, j);
            struct embedding embedding = {outer, offset, .mark = mark_of(outer, offset)};
            g_array_append_val(embeddings, embedding);
        }
    }
    return embeddings;
}

/* 0 if the access cannot be there; 2 if it is to just one whole member. */
static unsigned score_of(const struct embedding *embedding,
                         const struct access_constraint *constraint)
{
    int64_t offset = (uint64_t)embedding->offset + constraint->offset;
    struct leaf leaf;

    if (!pl_type_holds(embedding->outer, offset))
        return 0;
    pl_type_leaf(embedding->outer, offset, constraint->size, &leaf);
    if (leaf.is_padding)
        return 0;
    if (constraint->loads_pointer && leaf.type->kind != PL_TYPE_POINTER)
        return 1;
    if (pl_leaf_matches(&leaf, offset, constraint->size))
        return 2;
    return leaf.offset == offset || constraint->size < leaf.size;
}

static unsigned kept_score(struct embedding *embedding, const struct access_constraint *constraint)
{
    if (constraint->offset != (int16_t)constraint->offset || constraint->size > UINT8_MAX)
        return score_of(embedding, constraint);

    uint32_t key = (uint32_t)constraint->offset << 16 | constraint->size << 8 |
                   !!constraint->loads_pointer << 3 | 4;
    uint32_t *kept = &embedding->scores[(uint64_t)constraint->offset / 8 % KEPT_SCORES];

    if ((*kept & ~3U) != key)
        *kept = key | score_of(embedding, constraint);
    return *kept & 3;
}

static GPtrArray *best_fits(const struct embedder_query *query, const GArray *embeddings)
{
    GPtrArray *fits = g_ptr_array_new();
    unsigned best = 1;

    for (unsigned i = 0; i < embeddings->len; i++) {
        struct embedding *embedding = &g_array_index(embeddings, struct embedding, i);
        unsigned total = 0, score = 1;

        for (unsigned j = 0; score && j < query->count && total + 2 * (query->count - j) >= best;
             j++)
            total += score = kept_score(embedding, &query->constraints[j]);
        if (!score || total < best)
            continue;
        if (total > best)
            fits->len = 0;
        best = total;
        g_ptr_array_add(fits, embedding);
    }
    return fits;
}

static void find_around(struct embedding *embedding)
{
    struct enclosures around;

    pl_type_enclosures(embedding->outer, embedding->offset, &around);
    embedding->around = g_memdup2(&around, sizeof(around));
    for (unsigned i = 0; i < around.count; i++)
        embedding->inner_marks |= mark_of(around.items[i].type, around.items[i].offset);
}

static bool is_within(const struct embedding *inner, struct embedding *outer)
{
    if (!outer->around)
        find_around(outer);
    for (unsigned i = 0; inner->mark & outer->inner_marks && i < outer->around->count; i++)
        if (outer->around->items[i].offset == inner->offset &&
            pl_type_same(outer->around->items[i].type, inner->outer))
            return true;
    return false;
}

/* A container that embeds another at that very place adds only a guess. */
static void drop_redundant(GPtrArray *fits)
{
    struct embedding **items = (struct embedding **)fits->pdata;
    unsigned kept = 0;

    for (unsigned i = 0; i < fits->len; i++) {
        struct embedding *next = items[i];
        bool is_redundant = false;

        for (unsigned j = 0; j < kept && !is_redundant; j++) {
            is_redundant = is_within(items[j], next);
            if (!is_redundant && is_within(next, items[j]))
                items[j--] = items[--kept];
        }
        if (!is_redundant && kept < MAX_CANDIDATES)
            items[kept++] = next;
    }
    fits->len = kept;
}

static GPtrArray *answer(const struct embedder_query *query, const GArray *embeddings)
{
    GPtrArray *fits = best_fits(query, embeddings);

    drop_redundant(fits);
    return fits;
}

static void set_found(const struct embedder_query *query, const GPtrArray *fits,
                      struct candidates *found)
{
    for (found->count = 0; found->count < fits->len; found->count++) {
        const struct embedding *fit = fits->pdata[found->count];

        found->items[found->count] =
            (struct referent){.type = fit->outer,
                              .offset = fit->offset + query->constraints[0].offset,
                              .source = PL_SOURCE_CONTAINER};
    }
}

void pl_embedders_among(const struct embedder_query *query, const GPtrArray *structs,
                        struct candidates *found)
{
    g_autoptr(GArray) embeddings = find_embeddings(structs, query->inner);
    g_autoptr(GPtrArray) fits = answer(query, embeddings);

    set_found(query, fits, found);
}

void pl_embedders_in_unit(const struct embedder_query *query, Dwarf_Die *unit,
                          struct candidates *found)
{
    const struct pl_type *inner = query->inner;
    struct unit_cache *memory = cache_of(inner->image, unit);
    g_autoptr(GBytes) key = g_bytes_new(query, offsetof(struct embedder_query, constraints) +
                                                   query->count * sizeof(struct access_constraint));
    GPtrArray *fits = g_hash_table_lookup(memory->answers, key);

    if (!fits) {
        GArray *embeddings = g_hash_table_lookup(memory->embeddings, inner);

        if (!embeddings) {
            embeddings = find_embeddings(pl_catalog_structs(inner->image, unit), inner);
            g_hash_table_insert(memory->embeddings, (void *)inner, embeddings);
        }
        fits = answer(query, embeddings);
        g_hash_table_insert(memory->answers, g_steal_pointer(&key), fits);
    }
    set_found(query, fits, found);
}
