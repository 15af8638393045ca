#include "engine/types/inference/storage.h"

#include "engine/image/relocations.h"
#include "engine/types/model/catalog.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/runtime.h"
#include "engine/types/values/series.h"

enum {
    MAX_INDEX_BIAS = 4,
    MAX_OUTER_STEPS = 2,
    POOR_FIT = 1 << 16,
    NO_FIT = 4 * POOR_FIT,
};

static struct referent stored(const struct pl_type *type, uint64_t offset, const char *name,
                              enum pl_type_source source)
{
    return (struct referent){.type = type,
                             .offset = offset,
                             .name = name,
                             .source = source,
                             .strength = STRENGTH_DEFINED,
                             .is_alone = true,
                             .is_storage = true};
}

static struct referent find_global(struct type_analysis *analysis, enum storage storage,
                                   enum pl_type_source source, uint64_t address)
{
    struct global global;

    address &= pl_word_mask(analysis->arch);
    if (pl_catalog_global(analysis->image, analysis->dataflow->unit, storage, address, &global))
        return stored(global.type, address - global.address, global.name, source);

    bool is_constant = source == PL_SOURCE_GLOBAL &&
                       !pl_symbol_at(pl_image_symbols(analysis->image)->data, address) &&
                       pl_image_word(analysis->image, address).is_constant;
    return (struct referent){.reason = is_constant ? PL_REASON_COMPILER_DATA : PL_REASON_NO_GLOBAL};
}

static struct referent find_local(struct type_analysis *analysis, int64_t offset,
                                  uint32_t instruction)
{
    const struct frame_variable *local =
        pl_local_at(analysis->locals, offset, &analysis->graph->instructions[instruction]);

    if (!local)
        return (struct referent){.reason = PL_REASON_NO_LOCAL};
    return stored(local->location->pointee, (uint64_t)offset - local->offset,
                  dwarf_diename((Dwarf_Die *)&local->location->die), PL_SOURCE_LOCAL);
}

static struct referent find_import(struct type_analysis *analysis, const struct origin *origin,
                                   int64_t offset)
{
    const struct pl_type *type =
        origin->symbol ? pl_catalog_declared(analysis->image, origin->symbol) : NULL;

    if (!type)
        return (struct referent){.reason = PL_REASON_NO_GLOBAL};
    return stored(type, offset, origin->symbol,
                  origin->is_thread_local ? PL_SOURCE_THREAD : PL_SOURCE_GLOBAL);
}

static struct referent find_at(struct type_analysis *analysis, struct value address,
                               uint32_t instruction)
{
    const struct runtime *runtime = pl_runtime(analysis->image);
    const struct origin *origin = origin_of(analysis->dataflow, address.origin);
    uint64_t offset = address.offset;

    switch (origin->kind) {
    case ORIGIN_NUMBER:
        if (!pl_is_absolute_address(analysis->image, offset))
            return (struct referent){0};
        /* fall through */
    case ORIGIN_IMAGE:
        return find_global(analysis, STORAGE_STATIC, PL_SOURCE_GLOBAL, offset);
    case ORIGIN_THREAD:
        if (runtime->has_thread_block)
            return find_global(analysis, STORAGE_THREAD, PL_SOURCE_THREAD,
                               offset - runtime->thread_block);
        /* fall through */
    case ORIGIN_CPU:
        return find_global(analysis, STORAGE_STATIC, PL_SOURCE_PER_CPU, offset);
    case ORIGIN_BLOCK:
        return find_global(analysis, STORAGE_THREAD, PL_SOURCE_THREAD, offset);
    case ORIGIN_FRAME:
        return find_local(analysis, address.offset, instruction);
    case ORIGIN_IMPORT:
        return find_import(analysis, origin, address.offset);
    default:
        return (struct referent){0};
    }
}

/* How far from the start of an array a variable has the address, in steps, or NO_FIT. */
static uint64_t misfit(const struct referent *found, struct indexing indexing, unsigned size)
{
    int64_t first = found->offset;

    if (!found->type || !pl_type_fold_index(found->type, &first, indexing.stride))
        return NO_FIT;

    uint64_t steps = pl_indexing_steps(indexing, found->offset - first), whole = found->type->size;
    if ((whole && whole <= indexing.outer_stride && indexing.outer_stride > indexing.stride) ||
        (size && !pl_type_has_leaf(found->type, first, size)))
        return POOR_FIT + MIN(steps, POOR_FIT);
    /* A known start may be anywhere, but not the last element: that is a[i - 1] of the next. */
    return indexing.is_open || found->offset + indexing.stride >= whole ? MIN(steps, POOR_FIT) : 0;
}

/* A compiler folds the constant of a[i - 1] into the address, which then lies in a neighbour. */
static struct referent find_array(struct type_analysis *analysis, struct series address,
                                  unsigned size, uint32_t instruction)
{
    struct indexing indexing = address.indexing;
    struct referent best = find_at(analysis, address.value, instruction);
    /* The outer stride of a[i % n] is as long as the array. */
    uint64_t least =
        misfit(&best, best.offset ? indexing : (struct indexing){.stride = indexing.stride}, size);

    for (unsigned outer_steps = 0;
         outer_steps <= (indexing.outer_stride > indexing.stride ? MAX_OUTER_STEPS : 0);
         outer_steps++)
        for (unsigned bias = !outer_steps; bias <= MAX_INDEX_BIAS && outer_steps + bias < least;
             bias++) {
            uint64_t shift = outer_steps * indexing.outer_stride + bias * indexing.inner_stride;
            struct referent next = find_at(analysis, value_plus(address.value, shift), instruction);
            uint64_t steps = outer_steps + bias + misfit(&next, indexing, size);

            if (steps < least &&
                (uint64_t)next.offset < (bias ? indexing.inner_stride : indexing.outer_stride)) {
                best = next;
                least = steps;
            }
        }
    return best;
}

struct referent pl_find_storage(struct type_analysis *analysis, struct series address,
                                unsigned size, uint32_t instruction)
{
    uint64_t stride = address.indexing.stride;
    struct referent found = stride && stride < MAX_TYPE_SIZE && !address.is_stepped
                                ? find_array(analysis, address, size, instruction)
                                : find_at(analysis, address.value, instruction);

    /* A scalar with an index is a neighbour of the real array. */
    if (stride && found.type && type_is_scalar(found.type))
        found = (struct referent){.reason = PL_REASON_VARIABLE_OFFSET};
    found.indexing = address.indexing;
    return found;
}
