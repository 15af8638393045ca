#include "engine/types/values/call_sites.h"

#include "engine/base/sorted.h"
#include "engine/types/model/dies.h"

enum {
    MAX_SEARCHED_CODE = 1 << 19 /* in bytes */
};

/* The calls that the functions of one unit make, or those of the whole image. */
struct call_index {
    GHashTable *callers; /* a function's entry or the hash of its name, to its callers' entries */
    bool is_complete;
};

static struct call_index *empty_index(void)
{
    struct call_index *index = g_new0(struct call_index, 1);

    index->callers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return index;
}

static void index_free(void *data)
{
    g_hash_table_unref(((struct call_index *)data)->callers);
    g_free(data);
}

static void *indexes_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, index_free);
}

static void indexes_free(void *indexes)
{
    g_hash_table_unref(indexes);
}

/* A caller of 0 stands for whoever gets hold of the function's address. */
static void add_caller(struct call_index *index, uint64_t callee, uint64_t caller)
{
    GArray *callers = g_hash_table_lookup(index->callers, GSIZE_TO_POINTER(callee));

    if (!callers) {
        callers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_hash_table_insert(index->callers, GSIZE_TO_POINTER(callee), callers);
    }
    if (!caller)
        g_array_prepend_val(callers, caller);
    else if (!callers->len || g_array_index(callers, uint64_t, callers->len - 1) != caller)
        g_array_append_val(callers, caller);
}

static void add_calls(struct call_index *index, struct pl_image *image,
                      const struct function *function)
{
    struct flow_graph *graph = pl_graph_new(image, function, GRAPH_ANNOTATED);

    index->is_complete &= graph != NULL;
    for (uint32_t i = 0; graph && i < graph->instruction_count; i++) {
        const struct flow_instruction *instruction = &graph->instructions[i];
        const struct pl_op *transfer = flow_transfer(instruction);
        uint64_t address =
            pl_code_address(image->arch, instruction->target ?: instruction->referent);
        struct function callee;

        if (!address || !pl_function_at(image, address, &callee))
            continue;
        if (!instruction->target && address == callee.entry)
            add_caller(index, callee.entry, 0);
        else if (instruction->target && transfer &&
                 (transfer->kind == PL_OP_CALL || callee.entry != function->entry))
            add_caller(index, callee.entry, function->entry);
    }
    g_clear_pointer(&graph, pl_graph_free);
}

static void list_functions(struct pl_image *image, uint64_t start, uint64_t end, GArray *functions,
                           uint64_t *size)
{
    const GArray *symbols = pl_image_symbols(image)->code;
    struct function function;

    for (unsigned i = start ? sorted_count_up_to(symbols, start - 1) : 0;
         i < symbols->len && *size <= MAX_SEARCHED_CODE; i++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

        if (symbol->address >= end)
            break;
        if (!pl_function_at(image, symbol->address, &function) ||
            function.entry != symbol->address ||
            (i + 1 < symbols->len && symbol[1].address == symbol->address))
            continue;
        *size += symbol->size;
        g_array_append_val(functions, function);
    }
}

/* unit is NULL for the whole image. */
static struct call_index *index_new(struct pl_image *image, Dwarf_Die *unit)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    struct call_index *index = empty_index();
    Dwarf_Addr base, start, end;
    uint64_t size = 0;

    if (!unit)
        list_functions(image, 0, UINT64_MAX, functions, &size);
    for (ptrdiff_t at = 0; unit && (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
        list_functions(image, pl_code_address(image->arch, start), end, functions, &size);
    index->is_complete = size <= MAX_SEARCHED_CODE;
    for (unsigned i = 0; index->is_complete && i < functions->len; i++)
        add_calls(index, image, &g_array_index(functions, struct function, i));
    return index;
}

/* That finds it in data, in a relocation, and among the symbols that are exported. */
static bool is_in_a_word(struct pl_image *image, uint64_t pointer)
{
    unsigned size = image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    bool is_big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB;
    uint8_t word[sizeof(pointer)];

    for (unsigned i = 0; i < size; i++)
        word[is_big_endian ? size - 1 - i : i] = pointer >> 8 * i;
    for (unsigned i = 0; i < image->segments->len; i++) {
        uint64_t start = g_array_index(image->segments, GElf_Phdr, i).p_vaddr;
        struct cursor bytes = pl_image_bytes(image, start);
        size_t length = cursor_left(&bytes);

        for (size_t at = -start % size; at + size <= length; at += size)
            if (bytes.at[at + (is_big_endian ? size - 1 : 0)] == (uint8_t)pointer &&
                memcmp(bytes.at + at, word, size) == 0)
                return true;
    }
    return !image->segments->len;
}

/* Link-time optimization may put a static function's callers in other units. */
static bool is_private_to_unit(const struct dataflow *dataflow)
{
    return !dwarf_hasattr_integrate(dataflow->function, DW_AT_external) &&
           !strstr(dataflow->graph->function.symbol->name, ".lto_priv") &&
           !strstr(dataflow->graph->function.symbol->name, ".llvm.");
}

const GArray *pl_all_callers(const struct dataflow *dataflow)
{
    static const struct image_part part = {indexes_new, indexes_free};
    const struct function *function = &dataflow->graph->function;
    struct pl_image *image = dataflow->image;

    if (!dataflow->function || !function->symbol)
        return NULL;

    GHashTable *indexes = pl_image_part(image, &part);
    Dwarf_Die *unit = is_private_to_unit(dataflow) ? dataflow->unit : NULL;
    struct call_index *index = g_hash_table_lookup(indexes, unit);
    if (!index)
        g_hash_table_insert(indexes, unit, index = index_new(image, unit));

    const GArray *callers = g_hash_table_lookup(index->callers, GSIZE_TO_POINTER(function->entry));
    return index->is_complete && callers && g_array_index(callers, uint64_t, 0) &&
                   !is_in_a_word(image, function->entry | function->mode)
               ? callers
               : NULL;
}

static void add_noted_calls(struct call_index *index, struct pl_image *image, Dwarf_Die *parent,
                            unsigned depth)
{
    FOR_EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);
        bool is_standard = tag == DW_TAG_call_site;
        Dwarf_Attribute attribute;
        struct function caller;
        Dwarf_Addr address;
        Dwarf_Die callee;

        if (!is_standard && tag != DW_TAG_GNU_call_site) {
            if (depth < MAX_TYPE_DEPTH &&
                (tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                 tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine))
                add_noted_calls(index, image, &die, depth + 1);
            continue;
        }
        if (dwarf_formaddr(dwarf_attr(&die, DW_AT_call_pc, &attribute), &address) == 0)
            address++;
        else if (dwarf_formaddr(dwarf_attr(&die, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc,
                                           &attribute),
                                &address) != 0)
            continue;
        if (die_reference(&die, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin, &callee) &&
            dwarf_diename(&callee) && pl_function_at(image, address - 1, &caller))
            add_caller(index, g_str_hash(dwarf_diename(&callee)), caller.entry);
    }
}

/* A call may name any of a function's DIEs, so its name stands for it. */
const GArray *pl_noted_callers(const struct dataflow *dataflow)
{
    static const struct image_part part = {indexes_new, indexes_free};
    const char *name = dataflow->function ? dwarf_diename(dataflow->function) : NULL;

    if (!name)
        return NULL;

    GHashTable *indexes = pl_image_part(dataflow->image, &part);
    struct call_index *index = g_hash_table_lookup(indexes, dataflow->unit);
    if (!index) {
        g_hash_table_insert(indexes, dataflow->unit, index = empty_index());
        add_noted_calls(index, dataflow->image, dataflow->unit, 0);
    }
    if (!g_hash_table_size(index->callers))
        return pl_all_callers(dataflow);
    return g_hash_table_lookup(index->callers, GSIZE_TO_POINTER((size_t)g_str_hash(name)));
}
