/* The public look-ups, and the cache that has each function analysed once. */
#include "engine/base/sorted.h"
#include "engine/flow/code.h"
#include "engine/flow/machine.h"
#include "engine/flow/prefetch.h"
#include "engine/types/inference/answers.h"

struct cache {
    GHashTable *functions; /* an entry, to its struct answers */
    GHashTable *addresses; /* an address that was asked about, to its struct pl_accesses */
    GPtrArray *lone;       /* struct lone_access */
};

struct lone_access {
    struct pl_accesses list;
    struct pl_access access;
};

static void *cache_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct cache *cache = g_new(struct cache, 1);

    cache->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_answers_free);
    cache->addresses = g_hash_table_new(NULL, NULL);
    cache->lone = g_ptr_array_new_with_free_func(g_free);
    return cache;
}

static void cache_free(void *part)
{
    struct cache *cache = part;

    g_hash_table_unref(cache->functions);
    g_hash_table_unref(cache->addresses);
    g_ptr_array_unref(cache->lone);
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
    NONE(PL_REASON_NO_CODE),
};

static void analyse(struct pl_image *image, const struct function *function,
                    struct flow_graph *graph)
{
    g_hash_table_insert(cache_of(image)->functions, GSIZE_TO_POINTER(function->entry),
                        pl_answers_new(image, function, graph));
}

static const struct instruction_answer *answer_at(struct pl_image *image, uint64_t address,
                                                  enum pl_type_reason *reason)
{
    struct function function;

    *reason = !image                     ? PL_REASON_NO_IMAGE
              : !image->header.e_machine ? PL_REASON_NO_CODE
                                         : PL_REASON_NO_ARCHITECTURE;
    if (!image || !image->arch)
        return NULL;
    *reason = PL_REASON_NO_SYMBOL;
    if (!pl_function_at(image, address, &function))
        return NULL;

    GHashTable *functions = cache_of(image)->functions;
    if (!g_hash_table_contains(functions, GSIZE_TO_POINTER(function.entry)))
        analyse(image, &function, pl_graph_new(image, &function, GRAPH_WHOLE));

    const struct answers *answers =
        g_hash_table_lookup(functions, GSIZE_TO_POINTER(function.entry));
    const struct instruction_answer *answer = sorted_floor(answers->instructions, address);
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

    const struct instruction_answer *answer = answer_at(image, address, &reason);
    accesses = answer && answer->accesses.count ? &answer->accesses : &no_accesses[reason];
    if (image)
        g_hash_table_insert(addresses, GSIZE_TO_POINTER(address), (void *)accesses);
    return accesses;
}

uint64_t pl_image_skid(struct pl_image *image, uint64_t address)
{
    enum pl_type_reason reason;
    const struct instruction_answer *answer = answer_at(image, address, &reason);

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
        return &no_accesses[lone.access.reason];

    struct lone_access *kept = g_memdup2(&lone, sizeof(lone));
    g_ptr_array_add(cache_of(image)->lone, kept);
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

    if (!image || !image->arch || skid)
        return pl_image_accesses(image, pl_image_skid(image, address));
    return quick_accesses(image, address) ?: pl_image_accesses(image, address);
}

void pl_image_prepare_accesses(struct pl_image *image, const uint64_t *addresses, size_t count,
                               bool skid)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    struct function function;

    if (!image || !image->arch)
        return;
    for (size_t i = 0; i < count; i++)
        if ((skid || !quick_accesses(image, addresses[i])) &&
            pl_function_at(image, addresses[i], &function) &&
            !g_hash_table_contains(cache_of(image)->functions, GSIZE_TO_POINTER(function.entry)) &&
            g_hash_table_add(entries, GSIZE_TO_POINTER(function.entry)))
            g_array_append_val(functions, function);
    pl_visit_graphs(image, functions, analyse);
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

        struct answers *answers =
            pl_answers_new(image, &function, pl_graph_new(image, &function, GRAPH_WHOLE));
        for (unsigned j = 0; j < answers->instructions->len; j++) {
            const struct instruction_answer *answer =
                &g_array_index(answers->instructions, struct instruction_answer, j);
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
