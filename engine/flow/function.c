/* Finds the extent of a function, and joins to it the parts that the compiler split off. */
#include "engine/flow/graph.h"
#include "engine/flow/stubs.h"
#include "engine/image/frame_table.h"

struct parts {
    GHashTable *owners; /* the address of a cold part to the struct symbol of its function */
    GHashTable *cold;   /* the address of a function to a GPtrArray of its parts' symbols */
};

/* The length of the function's name in that of a part, f.cold or f.cold.3; or 0 for any other. */
static size_t owner_name_length(const char *name)
{
    const char *suffix = g_strrstr(name, ".cold");

    if (!suffix)
        return 0;

    const char *rest = suffix + strlen(".cold");
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    return *rest ? 0 : (size_t)(suffix - name);
}

/* Several files may each have a static function of one name, and one a global. Where the table
 * names no files, or several alike, the function that comes nearest in it wins. */
static const struct symbol *choose_owner(const GPtrArray *candidates, const struct symbol *part)
{
    const struct symbol *best = NULL;
    uint64_t best_distance = UINT64_MAX;

    for (unsigned i = 0; i < candidates->len; i++) {
        const struct symbol *candidate = candidates->pdata[i];
        uint64_t distance = UINT32_MAX;

        if (candidate->binding == STB_LOCAL && candidate->file == part->file)
            distance = MAX(candidate->index, part->index) - MIN(candidate->index, part->index);
        else if (candidate->file)
            distance++;
        if (distance < best_distance) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

static void add_part(struct parts *parts, const struct symbol *owner, const struct symbol *part)
{
    GPtrArray *list = g_hash_table_lookup(parts->cold, GSIZE_TO_POINTER(owner->address));

    if (!list) {
        list = g_ptr_array_new();
        g_hash_table_insert(parts->cold, GSIZE_TO_POINTER(owner->address), list);
    }
    if (list->len + 1 < MAX_FUNCTION_RANGES && part->address - owner->address >= owner->size &&
        !g_hash_table_contains(parts->owners, GSIZE_TO_POINTER(part->address))) {
        g_hash_table_insert(parts->owners, GSIZE_TO_POINTER(part->address), (void *)owner);
        g_ptr_array_add(list, (void *)part);
    }
}

static void *parts_find(struct pl_image *image)
{
    const GArray *code = pl_image_symbols(image)->code;
    const struct symbol *symbols = (const struct symbol *)code->data;
    struct parts *parts = g_new(struct parts, 1);
    g_autoptr(GPtrArray) cold = g_ptr_array_new();
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);

    parts->owners = g_hash_table_new(NULL, NULL);
    parts->cold = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < code->len; i++) {
        size_t length = owner_name_length(symbols[i].name);
        /* gcc names a cold part even when it is empty, and then another's starts at that address.
         */
        if (length && symbols[i].has_size) {
            g_hash_table_insert(by_name, g_strndup(symbols[i].name, length), g_ptr_array_new());
            g_ptr_array_add(cold, (void *)&symbols[i]);
        }
    }
    for (unsigned i = 0; cold->len && i < code->len; i++) {
        GPtrArray *candidates = g_hash_table_lookup(by_name, symbols[i].name);
        if (candidates)
            g_ptr_array_add(candidates, (void *)&symbols[i]);
    }
    for (unsigned i = 0; i < cold->len; i++) {
        const struct symbol *part = cold->pdata[i];
        g_autofree char *name = g_strndup(part->name, owner_name_length(part->name));
        const struct symbol *owner = choose_owner(g_hash_table_lookup(by_name, name), part);
        if (owner)
            add_part(parts, owner, part);
    }
    return parts;
}

static void parts_free(void *part)
{
    struct parts *parts = part;

    g_hash_table_unref(parts->owners);
    g_hash_table_unref(parts->cold);
    g_free(parts);
}

static void add_range(struct function *function, const struct symbol *symbol)
{
    function->ranges[function->range_count++] =
        (struct code_range){symbol->address, symbol->address + symbol->size};
}

void pl_function_of_symbol(struct pl_image *image, const struct symbol *symbol,
                           struct function *function)
{
    static const struct image_part kind = {parts_find, parts_free};
    const struct parts *parts = pl_image_part(image, &kind);
    const struct symbol *owner =
        g_hash_table_lookup(parts->owners, GSIZE_TO_POINTER(symbol->address));

    if (owner)
        symbol = pl_symbol_at(pl_image_symbols(image)->code, owner->address);
    *function = (struct function){.entry = symbol->address, .symbol = symbol};
    function->mode = symbol->is_function ? symbol->mode : pl_image_mode_at(image, symbol->address);
    add_range(function, symbol);

    const GPtrArray *cold = g_hash_table_lookup(parts->cold, GSIZE_TO_POINTER(symbol->address));
    for (unsigned i = 0; cold && i < cold->len; i++)
        add_range(function, cold->pdata[i]);
}

bool pl_function_at(struct pl_image *image, uint64_t address, struct function *function)
{
    const struct symbol *symbol = pl_image_code_symbol(image, address);
    struct frame_description description;

    if (symbol) {
        pl_function_of_symbol(image, symbol, function);
        return true;
    }
    if (!pl_image_frame_description(image, address, &description))
        return false;

    uint64_t start = pl_code_address(image->arch, description.start);
    *function = (struct function){.entry = start,
                                  .mode = pl_image_mode_at(image, start),
                                  .range_count = 1,
                                  .ranges = {{start, start + description.end - description.start}}};
    return true;
}

bool pl_function_holds(const struct function *function, uint64_t address)
{
    for (unsigned i = 0; i < function->range_count; i++)
        if (address >= function->ranges[i].start && address < function->ranges[i].end)
            return true;
    return false;
}
