#include "engine/symbolize/folded.h"

#include "engine/base/sorted.h"
#include "engine/symbolize/scopes.h"

#include <dwarf.h>

static bool mentions(struct cursor text, const char *word)
{
    return cursor_left(&text) && memmem(text.at, cursor_left(&text), word, strlen(word));
}

/* GNU ld cannot fold, so the aliases in its files need no look at the debug info. */
static void *choices_new(struct pl_image *image)
{
    struct cursor comment = pl_section_bytes(image->elf, ".comment", NULL);
    GElf_Shdr header;

    if (!cursor_left(&comment))
        comment = pl_section_bytes(pl_image_debug_elf(image), ".comment", NULL);
    return mentions(comment, "LLD") || mentions(comment, "mold") ||
                   pl_elf_section(image->elf, ".note.gnu.gold-version", &header)
               ? g_hash_table_new(NULL, NULL)
               : NULL;
}

static void choices_free(void *choices)
{
    g_hash_table_unref(choices);
}

/* The variants of a constructor or destructor are aliases, and read the same. */
static bool are_one_function(const struct symbol *a, const struct symbol *b)
{
    g_autofree char *first = pl_demangle(a->name);
    g_autofree char *second = pl_demangle(b->name);

    return strcmp(first, second) == 0;
}

static bool is_symbol_of(const struct symbol *symbol, Dwarf_Die function)
{
    Dwarf_Attribute attribute;
    const char *linkage =
        dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
    const char *name = linkage ? linkage : dwarf_diename(&function);
    g_autofree char *original = g_strndup(symbol->name, strcspn(symbol->name, ".@"));

    if (!name || strcmp(original, name) == 0)
        return name != NULL;

    /* gcc gives a C++ function with internal linkage only its bare name. */
    g_autofree char *part = g_strdup_printf("%zu%s", strlen(name), name);
    return !linkage && g_str_has_prefix(original, "_Z") && strstr(original, part);
}

/* The aliases run from first to best, which comes last. */
static const struct symbol *choose(struct pl_image *image, const struct symbol *first,
                                   const struct symbol *best)
{
    const struct symbol *other = first;

    while (other < best && are_one_function(other, best))
        other++;

    struct unit *unit = other < best ? pl_unit_at(image, best->address) : NULL;
    const struct scope *scope = unit ? pl_scope_at(image, unit, best->address) : NULL;
    for (size_t i = best - first + 1; scope && i-- > 0;)
        if (is_symbol_of(&first[i], outermost_scope(scope)->die))
            return &first[i];
    return best;
}

const struct symbol *pl_described_symbol(struct pl_image *image, const struct symbol *symbol)
{
    static const struct image_part part = {choices_new, choices_free};
    GHashTable *choices = pl_image_part(image, &part);
    const GArray *code = pl_image_symbols(image)->code;

    if (!choices || sorted_floor(code, symbol->address) != symbol)
        return symbol;

    const struct symbol *chosen = g_hash_table_lookup(choices, symbol), *first = symbol;
    if (chosen)
        return chosen;
    while (first > (const struct symbol *)code->data && first[-1].address == symbol->address &&
           first[-1].size == symbol->size)
        first--;
    chosen = choose(image, first, symbol);
    g_hash_table_insert(choices, (void *)symbol, (void *)chosen);
    return chosen;
}
