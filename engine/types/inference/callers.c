#include "engine/types/inference/callers.h"

#include "engine/types/inference/claims.h"
#include "engine/types/inference/resolve.h"
#include "engine/types/model/layout.h"
#include "engine/types/values/call_sites.h"

enum {
    MAX_CALLERS = 16,
    MAX_NODE_PARAMETERS = 4,
};

struct node_parameters {
    unsigned count;
    struct parameter items[MAX_NODE_PARAMETERS];
    const struct pl_type *nodes[MAX_NODE_PARAMETERS];
    struct referent containers[MAX_NODE_PARAMETERS]; /* that the calls so far agree on */
    unsigned disputed;                               /* a bit for each */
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

static bool points_to_node(const struct type_analysis *analysis, uint32_t origin)
{
    return node_of(analysis, origin);
}

unsigned pl_find_parameters(const struct type_analysis *analysis, origin_test *test,
                            struct parameter *parameters, unsigned limit)
{
    const struct pl_arch *arch = analysis->arch;
    unsigned count = 0;

    for (uint32_t i = FIXED_ORIGINS; i < analysis->dataflow->origins->len && count < limit; i++) {
        const struct origin *origin = origin_of(analysis->dataflow, i);
        uint64_t word = origin->factor / arch->word_size - 1;

        if (origin->kind != ORIGIN_ENTRY && origin->kind != ORIGIN_STACKED)
            break;
        if (!facts_of(analysis, i)->is_wanted ||
            (origin->kind == ORIGIN_STACKED && (arch->arguments[0] || word >= MAX_STACK_ARGUMENTS)))
            continue;
        if (test(analysis, i))
            parameters[count++] = (struct parameter){
                i, origin->kind == ORIGIN_ENTRY ? origin->place : arch->register_count + word};
    }
    return count;
}

bool pl_visit_calls(const struct type_analysis *callee, uint64_t entry, call_visitor *visit,
                    void *data)
{
    struct type_analysis *caller = NULL;
    enum pl_type_reason reason;
    struct function function;
    bool has_call = false;

    if (pl_function_at(callee->image, entry, &function))
        caller = pl_analysis_new(callee->image, &function,
                                 pl_graph_new(callee->image, &function, GRAPH_WHOLE),
                                 callee->depth + 1, &reason);
    for (unsigned i = 0; caller && i < caller->dataflow->effects->len; i++) {
        const struct effect *effect = &g_array_index(caller->dataflow->effects, struct effect, i);
        uint64_t target = caller->graph->instructions[effect->instruction].target;

        if (effect_is_call(effect) &&
            pl_function_holds(&callee->graph->function, pl_code_address(callee->arch, target))) {
            has_call = true;
            visit(caller, effect, data);
        }
    }
    pl_analysis_free(caller);
    return has_call;
}

static void compare_call(struct type_analysis *caller, const struct effect *call, void *data)
{
    struct node_parameters *parameters = data;

    for (unsigned i = 0; i < parameters->count; i++) {
        struct value value = passed_value(caller->dataflow, call, parameters->items[i].argument);
        struct referent passed = pl_resolve_value(caller, value, call->instruction, 0, NULL);
        struct referent *agreed = &parameters->containers[i];

        if (!passed.type || passed.is_choice || passed.strength == STRENGTH_ELSEWHERE ||
            pl_type_same(passed.type, parameters->nodes[i]) ||
            !pl_type_embeds(passed.type, passed.offset, parameters->nodes[i]) ||
            (agreed->type &&
             (agreed->offset != passed.offset || !pl_type_same(agreed->type, passed.type))))
            parameters->disputed |= 1U << i;
        *agreed = passed;
    }
}

bool pl_claim_from_callers(struct type_analysis *analysis)
{
    struct node_parameters parameters = {0};
    bool changed = false;

    if (analysis->has_asked_callers || analysis->depth == MAX_CALLER_DEPTH)
        return false;
    analysis->has_asked_callers = true;
    parameters.count =
        pl_find_parameters(analysis, points_to_node, parameters.items, MAX_NODE_PARAMETERS);
    for (unsigned i = 0; i < parameters.count; i++)
        parameters.nodes[i] = node_of(analysis, parameters.items[i].origin);

    const GArray *callers = parameters.count ? pl_all_callers(analysis->dataflow) : NULL;
    if (!callers || callers->len > MAX_CALLERS)
        return false;
    for (unsigned i = 0; i < callers->len; i++)
        if (!pl_visit_calls(analysis, g_array_index(callers, uint64_t, i), compare_call,
                            &parameters) ||
            parameters.disputed == (1U << parameters.count) - 1)
            return false;
    for (unsigned i = 0; i < parameters.count; i++) {
        uint32_t origin = parameters.items[i].origin;

        if (!(parameters.disputed >> i & 1))
            changed |= pl_claim(
                analysis, (struct value){0, origin},
                (struct claim){.offset = -parameters.containers[i].offset,
                               .type = parameters.containers[i].type,
                               .instruction = origin_of(analysis->dataflow, origin)->instruction,
                               .source = PL_SOURCE_CALLERS});
    }
    return changed;
}
