/* A macro reaches such a header by a cast, which leaves nothing in the debug info but the struct
 * itself. Many structs have words in the right places, so it must also be named as a header. */
#include "engine/types/inference/headers.h"

#include "engine/types/inference/elements.h"
#include "engine/types/model/catalog.h"
#include "engine/types/model/layout.h"

enum {
    MAX_HEADER_SIZE = 256,
    MAX_SIBLINGS = 64, /* accesses through one pointer that are looked at */
};

static const struct referent *array_after(const struct type_analysis *analysis,
                                          const struct candidates *misses)
{
    for (const struct referent *miss = misses->items; miss < misses->items + misses->count; miss++)
        if (miss->offset < 0 && miss->offset >= -MAX_HEADER_SIZE && !miss->indexing.stride &&
            !miss->is_storage && !pl_type_is_link(miss->type) &&
            pl_is_start_of_array(analysis, miss))
            return miss;
    return NULL;
}

/* Whether each access before the array is to a member. data is where that is from the origin. */
static bool suits_accesses(const struct dataflow *dataflow, const struct pl_type *header,
                           struct value data)
{
    uint32_t link = origin_of(dataflow, data.origin)->accesses;

    for (unsigned i = 0; link && i < MAX_SIBLINGS; i++) {
        const struct effect *other = &g_array_index(dataflow->effects, struct effect, link - 1);
        int64_t offset = (uint64_t)other->address.offset - data.offset;
        struct leaf leaf;

        link = other->next;
        if (offset >= 0)
            continue;
        if (offset < -header->size)
            return false;
        pl_type_leaf(header, header->size + offset, other->op->memory.size, &leaf);
        if (leaf.is_padding || leaf.offset != header->size + offset ||
            leaf.size > other->op->memory.size)
            return false;
    }
    return true;
}

static bool is_named_as_header(const struct pl_type *type)
{
    return strcasestr(pl_type_name(type), "header") || strcasestr(pl_type_name(type), "hdr");
}

bool pl_find_header(const struct type_analysis *analysis, const struct effect *effect,
                    const struct candidates *misses, struct referent *header)
{
    const struct referent *array = array_after(analysis, misses);
    const struct pl_type *found = NULL;

    if (!array || !analysis->dataflow->unit)
        return false;

    const GPtrArray *structs = pl_catalog_structs(analysis->image, analysis->dataflow->unit);
    for (unsigned i = 0; i < structs->len; i++) {
        const struct pl_type *type = structs->pdata[i];

        if (type->size < -array->offset || type->size > MAX_HEADER_SIZE ||
            pl_type_same(type, array->type) || !is_named_as_header(type) ||
            !suits_accesses(analysis->dataflow, type, value_plus(effect->address, -array->offset)))
            continue;
        if (found && !pl_type_same(found, type))
            return false;
        found = type;
    }
    if (found)
        *header = (struct referent){
            .type = found, .offset = found->size + array->offset, .source = PL_SOURCE_CONTAINER};
    return found;
}
