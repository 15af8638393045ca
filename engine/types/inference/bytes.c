#include "engine/types/inference/bytes.h"

#include "engine/types/inference/callers.h"
#include "engine/types/inference/claims.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/call_sites.h"

enum {
    MAX_BYTE_PARAMETERS = 4,
    MAX_CALLER_CODE = 8 << 10, /* in bytes, of all the callers that are asked */
};

struct byte_parameters {
    unsigned count;
    struct parameter items[MAX_BYTE_PARAMETERS];
    bool takes_anything[MAX_BYTE_PARAMETERS];
};

static bool is_byte(const struct pl_type *type)
{
    return type->kind == PL_TYPE_INTEGER && type->size == 1;
}

static bool points_to_bytes(const struct type_analysis *analysis, uint32_t origin)
{
    const struct claim *claims = (const struct claim *)analysis->claims->data;

    for (uint32_t link = facts_of(analysis, origin)->claims; link; link = claims[link - 1].next)
        if (claims[link - 1].is_parameter && is_byte(claims[link - 1].type))
            return true;
    return false;
}

static bool is_void_parameter(struct type_analysis *analysis, struct value value, uint32_t at)
{
    struct candidates found;

    pl_resolve_value(analysis, value, at, 0, &found);
    for (const struct referent *each = found.items; each < found.items + found.count; each++)
        if (each->type->kind == PL_TYPE_VOID && each->is_parameter &&
            each->strength > STRENGTH_LATER)
            return true;
    return false;
}

static bool passes_anything(struct type_analysis *caller, struct value value, uint32_t at)
{
    struct referent passed = pl_resolve_value(caller, value, at, 0, NULL);
    struct leaf leaf;

    if (!passed.type)
        return is_void_parameter(caller, value, at);
    if (is_byte(passed.type))
        return pl_is_byte_of_anything(caller, value, at, &passed);
    pl_type_leaf(passed.type, passed.offset, 1, &leaf);
    return passed.strength > STRENGTH_LATER && !leaf.is_padding && !is_byte(leaf.type);
}

static void note_call(struct type_analysis *caller, const struct effect *call, void *data)
{
    struct byte_parameters *parameters = data;

    for (unsigned i = 0; i < parameters->count; i++)
        parameters->takes_anything[i] |= passes_anything(
            caller, passed_value(caller->dataflow, call, parameters->items[i].argument),
            call->instruction);
}

/* Claims each parameter that is given other objects to be a void pointer. */
static void ask_callers(struct type_analysis *analysis)
{
    struct byte_parameters parameters = {0};
    uint64_t code = 0;
    struct function caller;

    parameters.count =
        pl_find_parameters(analysis, points_to_bytes, parameters.items, MAX_BYTE_PARAMETERS);

    const GArray *callers = parameters.count ? pl_noted_callers(analysis->dataflow) : NULL;
    for (unsigned i = 0; callers && i < callers->len; i++) {
        uint64_t entry = g_array_index(callers, uint64_t, i);

        if (!pl_function_at(analysis->image, entry, &caller) ||
            code + caller.body.end - caller.body.start > MAX_CALLER_CODE)
            continue;
        code += caller.body.end - caller.body.start;
        pl_visit_calls(analysis, entry, note_call, &parameters);
    }
    for (unsigned i = 0; i < parameters.count; i++) {
        uint32_t origin = parameters.items[i].origin;

        if (parameters.takes_anything[i])
            pl_claim(
                analysis, (struct value){0, origin},
                (struct claim){.type = &pl_void_type,
                               .instruction = origin_of(analysis->dataflow, origin)->instruction,
                               .source = PL_SOURCE_CALLERS,
                               .is_parameter = true});
    }
}

bool pl_is_byte_of_anything(struct type_analysis *analysis, struct value address, uint32_t at,
                            const struct referent *referent)
{
    if (!is_byte(referent->type) || referent->source != PL_SOURCE_VARIABLE)
        return false;
    if (!analysis->has_asked_of_bytes && analysis->depth < MAX_CALLER_DEPTH) {
        analysis->has_asked_of_bytes = true;
        ask_callers(analysis);
    }
    return is_void_parameter(analysis, address, at);
}
