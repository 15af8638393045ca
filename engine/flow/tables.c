/* Reads jump tables, and finds where those end whose index the code does not check. */
#include "engine/flow/builder.h"
#include "engine/image/relocations.h"

enum {
    /* Without a table or a check, a mask must leave this few places to go for them to be trusted.
     */
    MAX_MASKED_PLACES = 64,
};

static bool is_code(const struct builder *builder, uint64_t address)
{
    struct cursor code = pl_image_code(builder->image, address);
    return cursor_left(&code) && address % builder->arch->instruction_alignment == 0;
}

static uint64_t code_address(const struct builder *builder, uint64_t pointer)
{
    return pointer & pl_word_mask(builder->arch) & ~(uint64_t)builder->arch->mode_mask;
}

/* A pointer to the function itself is one to call it by. */
static bool is_label(struct builder *builder, uint64_t address)
{
    return address != builder->function->entry && flow_may_start_at(builder, address);
}

static bool read_entry(const struct builder *builder, const struct table_read *table,
                       uint64_t address, uint64_t *entry)
{
    if (table->size == builder->arch->word_size) {
        struct word word = pl_image_word(builder->image, address);
        *entry = word.value;
        return word.kind == WORD_PLAIN || word.kind == WORD_RELATIVE || word.kind == WORD_SYMBOL;
    }

    struct cursor bytes = pl_image_bytes(builder->image, address);
    *entry = table->is_signed ? (uint64_t)cursor_signed(&bytes, table->size)
                              : cursor_number(&bytes, table->size);
    return !bytes.failed;
}

/* Whether another table starts at address, or something that the function passes on, as a string.
 */
static bool starts_other_data(address_uses *uses, uint64_t address)
{
    unsigned use = GPOINTER_TO_UINT(g_hash_table_lookup(uses, GSIZE_TO_POINTER(address)));
    return use & 1U << ADDRESS_INDEXED || use == 1U << ADDRESS_MADE;
}

/* Where a table ends at the latest. Sets *is_sized if that is where its symbol does. */
static uint64_t table_limit(struct builder *builder, const struct flow_value *value, bool *is_sized)
{
    const struct table_read *table = &value->table;
    const struct symbol *object =
        pl_symbol_at(pl_image_symbols(builder->image)->data, table->address);

    *is_sized = object && object->has_size;
    if (*is_sized)
        return object->address + object->size;
    /* Another function's table of plain pointers cannot be mistaken for this one's. */
    if (table->index.firm || !value->offset || pl_function_holds(builder->function, table->address))
        return UINT64_MAX;

    uint64_t next = flow_next_table(builder);
    return next > table->address ? next : UINT64_MAX;
}

static bool is_case(struct builder *builder, const struct flow_value *value, uint64_t target)
{
    if (!value->table.index.firm)
        return is_label(builder, target);
    return pl_function_holds(builder->function, target) && is_code(builder, target) &&
           (target != builder->function->entry || value->offset);
}

static void note_table(struct builder *builder, const struct node *branch, uint64_t start,
                       uint64_t end)
{
    uint64_t alignment = builder->arch->instruction_alignment;
    uint64_t *first = &builder->graph->first_table;

    if (!pl_function_holds(builder->function, start))
        *first = *first ? MIN(*first, start) : start;
    else if (start > branch->instruction.address)
        flow_mark_data(builder, start, (end - start + alignment - 1) / alignment * alignment);
}

static bool read_table(struct builder *builder, const struct node *branch,
                       const struct flow_value *value, address_uses *uses, GArray *cases,
                       bool *leaves)
{
    const struct table_read *table = &value->table;
    bool is_sized, is_inline = pl_function_holds(builder->function, table->address);
    uint64_t end = table_limit(builder, value, &is_sized), at = table->address, entry;
    bool is_trusted = is_sized || table->index.firm;
    uint32_t count = table->index.count ? table->index.count : MAX_TABLE_ENTRIES;
    unsigned before = cases->len, outside = 0;

    for (; count-- && at + table->size <= end; at += table->stride) {
        if ((!is_trusted && at != table->address && starts_other_data(uses, at)) ||
            !read_entry(builder, table, at, &entry))
            break;

        uint64_t target = code_address(builder, value->offset + value->scale * entry);
        if (is_inline && target >= table->address && target <= at)
            break;
        if (is_case(builder, value, target)) {
            g_array_append_val(cases, target);
            if (is_inline && target > at)
                end = MIN(end, target);
        } else if (pl_function_holds(builder->function, target - 1) &&
                   !pl_function_holds(builder->function, target) &&
                   (value->offset || cases->len > before)) {
            continue; /* a case that cannot happen is given the address just past the function */
        } else if (is_trusted && is_code(builder, target)) {
            outside++;
        } else if (!is_sized) {
            break;
        }
    }
    *leaves |= outside > 0;
    if (cases->len > before)
        note_table(builder, branch, table->address, at);
    return cases->len > before || outside;
}

/* The branch goes into a row of branches, or of unrolled steps. */
static bool read_places(struct builder *builder, const struct flow_value *value, GArray *cases)
{
    unsigned before = cases->len;

    if (!value->is_address || !value->bound.count ||
        (!value->bound.firm && value->bound.count > MAX_MASKED_PLACES))
        return false;
    for (uint64_t i = 0; i < value->bound.count; i++) {
        uint64_t target = code_address(builder, value->offset + value->scale * i);
        if (is_label(builder, target))
            g_array_append_val(cases, target);
    }
    return cases->len > before;
}

bool flow_read_cases(struct builder *builder, const struct node *branch,
                     const struct flow_value *value, address_uses *uses, GArray *cases,
                     bool *leaves)
{
    if (value_is_constant(value)) {
        uint64_t target = code_address(builder, value->offset);
        if (is_label(builder, target))
            g_array_append_val(cases, target);
        else
            *leaves |= value->is_address;
        return true;
    }
    if (value->table.stride)
        return read_table(builder, branch, value, uses, cases, leaves);
    return read_places(builder, value, cases);
}

GArray *flow_find_labels(struct builder *builder, address_uses *uses)
{
    GArray *labels = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
    bool can_move = builder->image->header.e_type != ET_EXEC;
    GHashTableIter iterator;
    void *key, *use;

    g_hash_table_iter_init(&iterator, uses);
    while (g_hash_table_iter_next(&iterator, &key, &use)) {
        uint64_t at = GPOINTER_TO_SIZE(key), label = code_address(builder, at);

        if (GPOINTER_TO_UINT(use) == 1U << ADDRESS_MADE && is_label(builder, label))
            g_array_append_val(labels, label);
        for (; g_hash_table_add(read, GSIZE_TO_POINTER(at)); at += builder->arch->word_size) {
            struct word word = pl_image_word(builder->image, at);
            label = code_address(builder, word.value);
            if (word.kind != (can_move ? WORD_RELATIVE : WORD_PLAIN) || !is_label(builder, label))
                break;
            g_array_append_val(labels, label);
        }
    }
    return labels;
}
