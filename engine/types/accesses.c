/* The public look-ups, and the cache that has each function analysed once. */
#include "engine/base/sorted.h"
#include "engine/types/answers.h"

struct cache {
    GHashTable *functions; /* an entry, to its struct answers */
    GHashTable *addresses; /* an address that was asked about, to its struct pl_accesses */
};

static void *cache_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct cache *cache = g_new(struct cache, 1);

    cache->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_answers_free);
    cache->addresses = g_hash_table_new(NULL, NULL);
    return cache;
}

static void cache_free(void *part)
{
    struct cache *cache = part;

    g_hash_table_unref(cache->functions);
    g_hash_table_unref(cache->addresses);
    g_free(cache);
}

static struct cache *cache_of(struct pl_image *image)
{
    static const struct image_part part = {cache_new, cache_free};
    return pl_image_part(image, &part);
}

#define NONE(name) [name] = {1, &(const struct pl_access){.reason = (name)}}

static const struct pl_accesses no_accesses[] = {
    NONE(PL_REASON_NO_IMAGE),  NONE(PL_REASON_NO_ARCHITECTURE),
    NONE(PL_REASON_NO_SYMBOL), NONE(PL_REASON_NO_INSTRUCTION),
    NONE(PL_REASON_TOO_LARGE), NONE(PL_REASON_NO_MEMORY_OPERAND),
};

static const struct answer *answer_at(struct pl_image *image, uint64_t address,
                                      enum pl_type_reason *reason)
{
    struct function function;

    *reason = !image ? PL_REASON_NO_IMAGE : PL_REASON_NO_ARCHITECTURE;
    if (!image || !image->arch)
        return NULL;
    *reason = PL_REASON_NO_SYMBOL;
    if (!pl_function_at(image, address, &function))
        return NULL;

    GHashTable *functions = cache_of(image)->functions;
    struct answers *answers = g_hash_table_lookup(functions, GSIZE_TO_POINTER(function.entry));
    if (!answers) {
        answers = pl_answers_new(image, &function);
        g_hash_table_insert(functions, GSIZE_TO_POINTER(function.entry), answers);
    }

    const struct answer *answer = sorted_floor(answers->instructions, address);
    *reason = answers->reason ?: PL_REASON_NO_INSTRUCTION;
    if (!answer || address - answer->address >= answer->size)
        return NULL;
    *reason = PL_REASON_NO_MEMORY_OPERAND;
    return answer;
}

const struct pl_accesses *pl_image_accesses(struct pl_image *image, uint64_t address)
{
    GHashTable *addresses = image ? cache_of(image)->addresses : NULL;
    const struct pl_accesses *accesses =
        image ? g_hash_table_lookup(addresses, GSIZE_TO_POINTER(address)) : NULL;
    enum pl_type_reason reason;

    if (accesses)
        return accesses;

    const struct answer *answer = answer_at(image, address, &reason);
    accesses = answer && answer->accesses.count ? &answer->accesses : &no_accesses[reason];
    if (image)
        g_hash_table_insert(addresses, GSIZE_TO_POINTER(address), (void *)accesses);
    return accesses;
}

uint64_t pl_image_skid(struct pl_image *image, uint64_t address)
{
    enum pl_type_reason reason;
    const struct answer *answer = answer_at(image, address, &reason);

    return answer ? answer->address - answer->previous_size : address;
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
            const struct answer *answer = &g_array_index(answers->instructions, struct answer, j);
            if (answer->accesses.count)
                visit(data, answer->address, &answer->accesses);
        }
        pl_answers_free(answers);
    }
}

unsigned pl_image_cache_line_size(const struct pl_image *image)
{
    return image && image->arch ? image->arch->cache_line_size : 64;
}
