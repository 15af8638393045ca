/* The public look-ups, and the cache that has each function analysed once. */
#include "engine/flow/code.h"
#include "engine/flow/machine.h"
#include "engine/types/inference/batches.h"

struct cache {
    GHashTable *functions; /* an entry, to its struct answers */
    GHashTable *addresses; /* an address that was asked about, to its struct pl_accesses */
    GHashTable *skidded;   /* the same for a sample that was prepared with skid */
    GHashTable *types;     /* those that answers have named, one for each name and layout */
    GPtrArray *owned;
};

struct lone_access {
    struct pl_accesses list;
    struct pl_access access;
};

static unsigned type_hash(const void *type)
{
    return g_direct_hash(pl_type_layout(type)) ^ g_str_hash(pl_type_name(type));
}

static gboolean type_equal(const void *a, const void *b)
{
    return pl_type_layout(a) == pl_type_layout(b) && strcmp(pl_type_name(a), pl_type_name(b)) == 0;
}

static void *cache_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct cache *cache = g_new(struct cache, 1);

    cache->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_answers_free);
    cache->addresses = g_hash_table_new(NULL, NULL);
    cache->skidded = g_hash_table_new(NULL, NULL);
    cache->types = g_hash_table_new(type_hash, type_equal);
    cache->owned = g_ptr_array_new_with_free_func(g_free);
    return cache;
}

static void cache_free(void *part)
{
    struct cache *cache = part;

    g_hash_table_unref(cache->functions);
    g_hash_table_unref(cache->addresses);
    g_hash_table_unref(cache->skidded);
    g_hash_table_unref(cache->types);
    g_ptr_array_unref(cache->owned);
    g_free(cache);
}

static struct cache *cache_of(struct pl_image *image)
{
    static const struct image_part part = {cache_new, cache_free};
    return pl_image_part(image, &part);
}

static void unify_type(GHashTable *types, const struct pl_type **type)
{
    const struct pl_type *known = g_hash_table_lookup(types, *type);

    if (known)
        *type = known;
    else
        g_hash_table_add(types, (void *)*type);
}

/* Callers tell types apart by their addresses, whichever unit or thread they came from. */
static void unify_types(GHashTable *types, const struct pl_access *accesses, size_t count)
{
    for (struct pl_access *access = (struct pl_access *)accesses; count--; access++) {
        if (access->type)
            unify_type(types, &access->type);
        for (size_t i = 0; i < access->alternative_count; i++)
            unify_type(types, (const struct pl_type **)&access->alternatives[i].type);
        unify_types(types, access->candidates, access->candidate_count);
    }
}

static const struct pl_accesses *unified(struct pl_image *image, const struct pl_accesses *accesses)
{
    unify_types(cache_of(image)->types, accesses->items, accesses->count);
    return accesses;
}

/* NULL if no function is there. */
static const struct answers *answers_around(struct pl_image *image, uint64_t address)
{
    struct function function;

    if (!image || !image->arch || !pl_function_at(image, address, &function))
        return NULL;

    GHashTable *functions = cache_of(image)->functions;
    struct answers *answers = g_hash_table_lookup(functions, GSIZE_TO_POINTER(function.entry));
    if (!answers)
        g_hash_table_insert(functions, GSIZE_TO_POINTER(function.entry),
                            answers = pl_answers_new(image, &function));
    return answers;
}

const struct pl_accesses *pl_image_accesses(struct pl_image *image, uint64_t address)
{
    if (!image || !image->arch)
        return pl_no_accesses(!image                     ? PL_REASON_NO_IMAGE
                              : !image->header.e_machine ? PL_REASON_NO_CODE
                                                         : PL_REASON_NO_ARCHITECTURE);

    GHashTable *addresses = cache_of(image)->addresses;
    const struct pl_accesses *accesses = g_hash_table_lookup(addresses, GSIZE_TO_POINTER(address));
    if (accesses)
        return accesses;

    const struct answers *answers = answers_around(image, address);
    accesses = answers ? unified(image, pl_answer_accesses(answers, pl_answer_at(answers, address)))
                       : pl_no_accesses(PL_REASON_NO_SYMBOL);
    g_hash_table_insert(addresses, GSIZE_TO_POINTER(address), (void *)accesses);
    return accesses;
}

uint64_t pl_image_skid(struct pl_image *image, uint64_t address)
{
    const struct answers *answers = answers_around(image, address);
    const struct instruction_answer *answer = answers ? pl_answer_at(answers, address) : NULL;

    return answer ? answer->address - answer->previous_size : address;
}

/* NULL unless the instruction that starts at address can be answered without its function. */
static const struct pl_accesses *lone_accesses(struct pl_image *image, uint64_t address)
{
    struct pl_instruction instruction;
    struct function function;
    struct lone_access lone;

    if (!pl_function_at(image, address, &function) || !function.symbol ||
        pl_image_is_data(image, address) ||
        !pl_image_decode(image, address, pl_image_mode_at(image, address), &instruction))
        return NULL;

    struct flow_instruction view = flow_view(&instruction);
    if (!pl_answer_alone(image->arch, &view, &lone.access))
        return NULL;
    if (!lone.access.type)
        return pl_no_accesses(lone.access.reason);

    struct lone_access *kept = g_memdup2(&lone, sizeof(lone));
    g_ptr_array_add(cache_of(image)->owned, kept);
    kept->list = (struct pl_accesses){1, &kept->access};
    return &kept->list;
}

/* NULL if the answer takes more than a look-up or one instruction. */
static const struct pl_accesses *quick_accesses(struct pl_image *image, uint64_t address)
{
    GHashTable *addresses = cache_of(image)->addresses;
    const struct pl_accesses *accesses = g_hash_table_lookup(addresses, GSIZE_TO_POINTER(address));

    if (!accesses && (accesses = lone_accesses(image, address)))
        g_hash_table_insert(addresses, GSIZE_TO_POINTER(address), (void *)accesses);
    return accesses;
}

const struct pl_accesses *pl_frame_accesses(const struct pl_frame *frame, bool skid)
{
    struct pl_image *image = frame->image;
    uint64_t address = frame->image_address;

    if (!image || !image->arch)
        return pl_image_accesses(image, address);
    if (skid)
        return g_hash_table_lookup(cache_of(image)->skidded, GSIZE_TO_POINTER(address))
                   ?: pl_image_accesses(image, pl_image_skid(image, address));
    return quick_accesses(image, address) ?: pl_image_accesses(image, address);
}

void pl_image_prepare_accesses(struct pl_image *image, const uint64_t *addresses, size_t count,
                               bool skid)
{
    struct function function;

    if (!image || !image->arch)
        return;

    struct cache *cache = cache_of(image);
    GHashTable *known = skid ? cache->skidded : cache->addresses;
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct sample_answer));
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_contains(known, GSIZE_TO_POINTER(addresses[i])) &&
            (skid || !quick_accesses(image, addresses[i])) &&
            pl_function_at(image, addresses[i], &function) &&
            !g_hash_table_contains(cache->functions, GSIZE_TO_POINTER(function.entry)))
            g_array_append_vals(
                samples, &(struct sample_answer){.entry = function.entry, .address = addresses[i]},
                1);
    pl_answer_in_batches(image, samples, skid, cache->owned);
    for (unsigned i = 0; i < samples->len; i++) {
        const struct sample_answer *sample = &g_array_index(samples, struct sample_answer, i);
        g_hash_table_insert(known, GSIZE_TO_POINTER(sample->address),
                            (void *)unified(image, &sample->accesses));
    }
    g_ptr_array_add(cache->owned, g_array_free(samples, FALSE));
}

void pl_image_visit_accesses(struct pl_image *image, pl_access_visitor *visit, void *data)
{
    const GArray *symbols = pl_image_symbols(image)->code;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct function function;

    for (unsigned i = 0; image->arch && i < symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

        if (!symbol->is_function || !pl_function_at(image, symbol->address, &function) ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(function.entry)))
            continue;

        struct answers *answers = pl_answers_new(image, &function);
        for (unsigned j = 0; j < answers->instructions->len; j++) {
            const struct instruction_answer *answer =
                &g_array_index(answers->instructions, struct instruction_answer, j);
            if (answer->accesses.count)
                visit(data, answer->address, unified(image, &answer->accesses));
        }
        pl_answers_free(answers);
    }
}

unsigned pl_image_cache_line_size(const struct pl_image *image)
{
    return image && image->arch ? image->arch->cache_line_size : 64;
}
