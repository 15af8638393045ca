#include "engine/types/inference/callers.h"

#include "engine/types/inference/claims.h"
#include "engine/types/inference/resolve.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/call_sites.h"

enum {
    MAX_CALLER_DEPTH = 2, /* the callers' own callers are asked too, but not theirs */
    MAX_CALLERS = 16,
    MAX_NODE_PARAMETERS = 4,
};

struct node_parameter {
    uint32_t origin;
    unsigned argument; /* as passed_value() counts */
    const struct pl_type *node;
    struct referent container; /* that the calls so far agree on */
    bool is_disputed;
};

/* The node that an origin is claimed to point to, unless its container is known already. */
static const struct pl_type *node_of(const struct type_analysis *analysis, uint32_t origin)
{
    const struct claim *claims = (const struct claim *)analysis->claims->data;
    const struct pl_type *node = NULL;

    for (uint32_t link = facts_of(analysis, origin)->claims; link; link = claims[link - 1].next) {
        const struct claim *claim = &claims[link - 1];

        if (claim->is_weak || !type_is_aggregate(claim->type))
            continue;
        if (claim->offset || !pl_type_is_link(claim->type))
            return NULL;
        node = claim->type;
    }
    return node;
}

static unsigned find_parameters(const struct type_analysis *analysis,
                                struct node_parameter *parameters)
{
    const struct pl_arch *arch = analysis->arch;
    unsigned count = 0;

    for (uint32_t i = FIXED_ORIGINS;
         i < analysis->dataflow->origins->len && count < MAX_NODE_PARAMETERS; i++) {
        const struct origin *origin = origin_of(analysis->dataflow, i);
        uint64_t word = origin->factor / arch->word_size - 1;

        if (origin->kind != ORIGIN_ENTRY && origin->kind != ORIGIN_STACKED)
            break;
        if (!facts_of(analysis, i)->is_wanted ||
            (origin->kind == ORIGIN_STACKED && (arch->arguments[0] || word >= MAX_STACK_ARGUMENTS)))
            continue;
        parameters[count] = (struct node_parameter){
            .origin = i,
            .argument = origin->kind == ORIGIN_ENTRY ? origin->place : arch->register_count + word,
            .node = node_of(analysis, i)};
        count += parameters[count].node != NULL;
    }
    return count;
}

static void compare_call(struct type_analysis *caller, const struct effect *call,
                         struct node_parameter *parameter)
{
    struct value value = passed_value(caller->dataflow, call, parameter->argument);
    struct referent passed = pl_resolve_value(caller, value, call->instruction, 0);
    const struct referent *agreed = &parameter->container;

    parameter->is_disputed |=
        !passed.type || passed.is_choice || passed.strength == STRENGTH_ELSEWHERE ||
        pl_type_same(passed.type, parameter->node) ||
        !pl_type_embeds(passed.type, passed.offset, parameter->node) ||
        (agreed->type &&
         (agreed->offset != passed.offset || !pl_type_same(agreed->type, passed.type)));
    parameter->container = passed;
}

/* Returns whether any parameter is still undisputed. */
static bool ask_caller(const struct type_analysis *analysis, uint64_t entry,
                       struct node_parameter *parameters, unsigned count)
{
    const struct function *callee = &analysis->graph->function;
    struct type_analysis *caller = NULL;
    enum pl_type_reason reason;
    struct function function;
    bool has_call = false, is_undisputed = false;

    if (pl_function_at(analysis->image, entry, &function))
        caller = pl_analysis_new(analysis->image, &function,
                                 pl_graph_new(analysis->image, &function, GRAPH_WHOLE),
                                 analysis->depth + 1, &reason);
    for (unsigned i = 0; caller && i < caller->dataflow->effects->len; i++) {
        const struct effect *effect = &g_array_index(caller->dataflow->effects, struct effect, i);
        uint64_t target = caller->graph->instructions[effect->instruction].target;

        if (!effect_is_call(effect) ||
            !pl_function_holds(callee, pl_code_address(analysis->arch, target)))
            continue;
        has_call = true;
        for (unsigned j = 0; j < count; j++)
            compare_call(caller, effect, &parameters[j]);
    }
    pl_analysis_free(caller);
    for (unsigned j = 0; j < count; j++)
        is_undisputed |= !parameters[j].is_disputed;
    return has_call && is_undisputed;
}

bool pl_claim_from_callers(struct type_analysis *analysis)
{
    struct node_parameter parameters[MAX_NODE_PARAMETERS];
    bool changed = false;

    if (analysis->has_asked_callers || analysis->depth == MAX_CALLER_DEPTH)
        return false;
    analysis->has_asked_callers = true;

    unsigned count = find_parameters(analysis, parameters);
    const GArray *callers = count ? pl_all_callers(analysis->dataflow) : NULL;
    if (!callers || callers->len > MAX_CALLERS)
        return false;
    for (unsigned i = 0; i < callers->len; i++)
        if (!ask_caller(analysis, g_array_index(callers, uint64_t, i), parameters, count))
            return false;
    for (const struct node_parameter *each = parameters; each < parameters + count; each++)
        if (!each->is_disputed)
            changed |= pl_claim(
                analysis, (struct value){0, each->origin},
                (struct claim){.offset = -each->container.offset,
                               .type = each->container.type,
                               .instruction =
                                   origin_of(analysis->dataflow, each->origin)->instruction,
                               .source = PL_SOURCE_CALLERS});
    return changed;
}
