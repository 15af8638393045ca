#include "engine/types/inference/embedders.h"

#include "engine/types/model/catalog.h"
#include "engine/types/model/layout.h"

struct embedding {
    const struct pl_type *outer;
    int64_t offset;
    uint64_t mark, inner_marks; /* the latter is 0 until it is needed */
};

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

    for (unsigned i = 0; i < structs->len; i++) {
        const struct pl_type *outer = structs->pdata[i];

        if (outer->size < inner->size)
            continue;
        offsets->len = 0;
        pl_type_embeddings(outer, inner, offsets);
        for (unsigned j = 0; j < offsets->len; j++) {
            int64_t offset = g_array_index(offsets, int64_t, j);
            struct embedding embedding = {outer, offset, mark_of(outer, offset), 0};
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

static GPtrArray *best_fits(const struct embedder_query *query, const GArray *embeddings)
{
    GPtrArray *fits = g_ptr_array_new();
    unsigned best = 1;

    for (unsigned i = 0; i < embeddings->len; i++) {
        struct embedding *embedding = &g_array_index(embeddings, struct embedding, i);
        unsigned total = 0, score = 1;

        for (unsigned j = 0; score && j < query->count && total + 2 * (query->count - j) >= best;
             j++)
            total += score = score_of(embedding, &query->constraints[j]);
        if (!score || total < best)
            continue;
        if (total > best)
            fits->len = 0;
        best = total;
        g_ptr_array_add(fits, embedding);
    }
    return fits;
}

/* The marks of all that lies around the same place within an embedding. */
static uint64_t inner_marks(struct embedding *embedding)
{
    struct enclosures within;

    if (embedding->inner_marks)
        return embedding->inner_marks;
    pl_type_enclosures(embedding->outer, embedding->offset, &within);
    for (unsigned i = 0; i < within.count; i++)
        embedding->inner_marks |= mark_of(within.items[i].type, within.items[i].offset);
    return embedding->inner_marks;
}

static bool is_within(const struct embedding *inner, struct embedding *outer)
{
    struct enclosures within;

    if (!(inner->mark & inner_marks(outer)))
        return false;
    pl_type_enclosures(outer->outer, outer->offset, &within);
    for (unsigned i = 0; i < within.count; i++)
        if (within.items[i].offset == inner->offset &&
            pl_type_same(within.items[i].type, inner->outer))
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
