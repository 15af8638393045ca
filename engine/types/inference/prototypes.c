/* What a callee's prototype says of the pointers that it takes and returns. */
#include "engine/types/inference/claims.h"
#include "engine/types/inference/resolve.h"
#include "engine/types/model/catalog.h"
#include "engine/types/model/dies.h"
#include "engine/types/values/runtime.h"

struct typed_call {
    struct type_analysis *analysis;
    const struct effect *effect;
    const struct pl_type *function;
    const char *name;
};

static bool is_wanted(const struct type_analysis *analysis, struct value value)
{
    return value.origin >= FIXED_ORIGINS && facts_of(analysis, value.origin)->is_wanted;
}

static void claim_argument(const struct typed_call *call, Dwarf_Die *parameter, unsigned index)
{
    struct value value = passed_value(call->analysis->dataflow, call->effect, index);

    if (!is_wanted(call->analysis, value))
        return;
    const struct pl_type *type = pl_type_of(call->analysis->image, parameter);
    if (type->kind == PL_TYPE_POINTER)
        pl_claim(call->analysis, value,
                 (struct claim){.type = pl_type_target(type),
                                .name = call->name,
                                .instruction = call->effect->instruction,
                                .source = PL_SOURCE_ARGUMENT});
}

/* A compiler may pass a local function's arguments as it likes, but says where they arrive. */
static bool claim_by_location(const struct typed_call *call, uint64_t entry)
{
    bool found = false;

    FOR_EACH_CHILD (die, (Dwarf_Die *)&call->function->die) {
        pl_reg reg = dwarf_tag(&die) == DW_TAG_formal_parameter
                         ? pl_register_location(call->analysis->arch, &die, entry)
                         : PL_NO_REG;
        if (reg)
            claim_argument(call, &die, reg);
        found |= reg;
    }
    return found;
}

/* All the conventions agree as long as everything is an integer or a pointer of one word. */
static void claim_by_convention(const struct typed_call *call)
{
    const struct pl_arch *arch = call->analysis->arch;
    unsigned position = 0;

    if (type_is_aggregate(pl_type_target(call->function)))
        return;
    FOR_EACH_CHILD (die, (Dwarf_Die *)&call->function->die) {
        if (dwarf_tag(&die) != DW_TAG_formal_parameter)
            continue;
        const struct pl_type *type = pl_type_of(call->analysis->image, &die);
        if ((type->kind != PL_TYPE_INTEGER && type->kind != PL_TYPE_POINTER) ||
            type->size > arch->word_size || position == MAX_STACK_ARGUMENTS ||
            (arch->arguments[0] && !arch->arguments[position]))
            return;
        claim_argument(call, &die, arch->arguments[position] ?: arch->register_count + position);
        position++;
    }
}

static bool matters(const struct type_analysis *analysis, const struct effect *effect)
{
    bool wanted = is_wanted(analysis, effect->value);

    for (unsigned i = 0; !wanted && i < MAX_STACK_ARGUMENTS; i++)
        wanted = is_wanted(analysis, passed_argument(analysis->dataflow, effect, i));
    return wanted;
}

bool pl_claim_call(struct type_analysis *analysis, const struct effect *effect)
{
    const struct flow_instruction *instruction =
        &analysis->graph->instructions[effect->instruction];
    uint64_t entry = pl_code_address(analysis->arch, instruction->target);

    if (!matters(analysis, effect))
        return false;

    const struct callee *callee = pl_callee(analysis->image, instruction);
    struct typed_call call = {analysis, effect, NULL, callee->name};
    bool is_private = callee->is_local && callee->is_static;
    if (callee->name && !is_private)
        call.function = pl_catalog_declared(analysis->image, callee->name);
    if (!call.function && callee->is_local)
        call.function = pl_catalog_function(analysis->image, entry);
    if (!call.function && !instruction->target)
        call.function = pl_resolve_function(analysis, effect);
    if (!call.function || call.function->kind != PL_TYPE_FUNCTION)
        return false;

    /* A clone, whose name has a dot, may have lost parameters or had them taken apart. */
    if (!(is_private && claim_by_location(&call, entry)) && !strchr(callee->name ?: "", '.'))
        claim_by_convention(&call);

    const struct pl_type *result = pl_type_target(call.function);
    struct origin *origin = origin_of(analysis->dataflow, effect->value.origin);
    if (result->kind == PL_TYPE_POINTER && origin->kind == ORIGIN_RESULT)
        facts_of(analysis, effect->value.origin)->definition = (struct referent){
            .type = pl_type_target(result), .name = call.name, .source = PL_SOURCE_RESULT};
    return true;
}
