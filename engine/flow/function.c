/* Finds the extent of a function, and joins to it the parts that the compiler split off. */
#include "engine/base/sorted.h"
#include "engine/flow/graph.h"
#include "engine/flow/stubs.h"
#include "engine/image/frame_table.h"

struct function_parts {
    GHashTable *owners;    /* the address of a part to the struct symbol of its function */
    GHashTable *fragments; /* the address of a function to a GArray of its parts' code_range */
};

/* The length of the function's name in that of a part, or 0 for any other name. gcc makes f.cold
 * and f.cold.3, LLVM also f.__part.3 and f.eh, and BOLT f.warm. gcc's f.part.3 is a function. */
static size_t owner_name_length(const char *name)
{
    static const char *const suffixes[] = {".cold", ".__part", ".eh", ".warm"};

    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
            if (!g_str_has_prefix(dot, suffixes[i]))
                continue;

            const char *rest = dot + strlen(suffixes[i]);
            if (*rest == '.')
                rest += 1 + strspn(rest + 1, "0123456789");
            if (!*rest)
                return (size_t)(dot - name);
        }
    return 0;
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

/* Parts come in order of address. */
static void add_part(struct function_parts *parts, const struct symbol *owner,
                     const struct symbol *part)
{
    GArray *ranges = g_hash_table_lookup(parts->fragments, GSIZE_TO_POINTER(owner->address));
    struct code_range range = {part->address, part->address + part->size};

    if (!ranges) {
        ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
        g_hash_table_insert(parts->fragments, GSIZE_TO_POINTER(owner->address), ranges);
    }
    if (part->size && part->address - owner->address >= owner->size &&
        !g_hash_table_contains(parts->owners, GSIZE_TO_POINTER(part->address))) {
        g_hash_table_insert(parts->owners, GSIZE_TO_POINTER(part->address), (void *)owner);
        g_array_append_val(ranges, range);
    }
}

static void *parts_find(struct pl_image *image)
{
    const GArray *code = pl_image_symbols(image)->code;
    const struct symbol *symbols = (const struct symbol *)code->data;
    struct function_parts *parts = g_new(struct function_parts, 1);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);

    parts->owners = g_hash_table_new(NULL, NULL);
    parts->fragments = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < code->len; i++) {
        size_t length = owner_name_length(symbols[i].name);
        /* gcc names a cold part even when it is empty, and then another's starts at that address.
         */
        if (length && symbols[i].has_size) {
            g_hash_table_insert(by_name, g_strndup(symbols[i].name, length), g_ptr_array_new());
            g_ptr_array_add(found, (void *)&symbols[i]);
        }
    }
    for (unsigned i = 0; found->len && i < code->len; i++) {
        GPtrArray *candidates = g_hash_table_lookup(by_name, symbols[i].name);
        if (candidates)
            g_ptr_array_add(candidates, (void *)&symbols[i]);
    }
    for (unsigned i = 0; i < found->len; i++) {
        const struct symbol *part = found->pdata[i];
        g_autofree char *name = g_strndup(part->name, owner_name_length(part->name));
        const struct symbol *owner = choose_owner(g_hash_table_lookup(by_name, name), part);
        if (owner)
            add_part(parts, owner, part);
    }
    return parts;
}

static void parts_free(void *part)
{
    struct function_parts *parts = part;

    g_hash_table_unref(parts->owners);
    g_hash_table_unref(parts->fragments);
    g_free(parts);
}

void pl_function_of_symbol(struct pl_image *image, const struct symbol *symbol,
                           struct function *function)
{
    static const struct image_part kind = {parts_find, parts_free};
    const struct function_parts *parts = pl_image_part(image, &kind);
    const struct symbol *owner =
        g_hash_table_lookup(parts->owners, GSIZE_TO_POINTER(symbol->address));

    if (owner)
        symbol = pl_symbol_at(pl_image_symbols(image)->code, owner->address);
    *function = (struct function){.entry = symbol->address, .symbol = symbol};
    function->mode = symbol->is_function && symbol->has_size
                         ? symbol->mode
                         : pl_image_mode_at(image, symbol->address);
    function->body = (struct code_range){symbol->address, symbol->address + symbol->size};
    function->fragments = g_hash_table_lookup(parts->fragments, GSIZE_TO_POINTER(symbol->address));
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
                                  .body = {start, start + description.end - description.start}};
    return true;
}

uint64_t pl_function_range_end(const struct function *function, uint64_t address)
{
    const struct code_range *range = &function->body;

    if (function->fragments && (address < range->start || address >= range->end))
        range = sorted_floor(function->fragments, address);
    return range && address >= range->start && address < range->end ? range->end : 0;
}
