#include "engine/types/values/dataflow.h"

#include "engine/symbolize/scopes.h"
#include "engine/types/values/state.h"

static void find_debug_info(struct dataflow *dataflow, uint64_t entry)
{
    struct unit *unit = pl_unit_at(dataflow->image, entry);
    const struct scope *scope = unit ? pl_scope_at(dataflow->image, unit, entry) : NULL;

    while (scope && scope->caller)
        scope = scope->caller;
    dataflow->unit = unit ? &unit->root : NULL;
    dataflow->function = scope ? (Dwarf_Die *)&scope->die : NULL;
    pl_variables_read(dataflow->image, dataflow->function, &dataflow->variables);
}

static void chain_accesses(struct dataflow *dataflow)
{
    for (unsigned i = 0; i < dataflow->effects->len; i++) {
        struct effect *effect = &g_array_index(dataflow->effects, struct effect, i);
        struct origin *origin = origin_of(dataflow, effect->address.origin);

        if (effect_is_access(effect)) {
            effect->next = origin->accesses;
            origin->accesses = i + 1;
        }

        struct origin *loaded = origin_of(dataflow, effect->value.origin);
        if (effect->op->kind == PL_OP_LOAD && loaded->kind == ORIGIN_LOAD && !loaded->a.origin)
            loaded->a = effect->address;
    }
}

struct dataflow *pl_dataflow_new(struct pl_image *image, const struct function *function,
                                 struct flow_graph *graph, enum pl_type_reason *reason)
{
    if (!graph || !graph->block_count) {
        struct cursor code = pl_image_code(image, function->entry);
        *reason = !graph && cursor_left(&code) ? PL_REASON_TOO_LARGE : PL_REASON_NO_INSTRUCTION;
        g_clear_pointer(&graph, pl_graph_free);
        return NULL;
    }

    struct dataflow *dataflow = g_new(struct dataflow, 1);
    *dataflow = (struct dataflow){
        .image = image,
        .arch = image->arch,
        .graph = graph,
        .origins = g_array_sized_new(FALSE, FALSE, sizeof(struct origin), graph->instruction_count),
        .effects = g_array_sized_new(FALSE, FALSE, sizeof(struct effect), graph->instruction_count),
        .bindings = g_array_new(FALSE, FALSE, sizeof(struct binding)),
        .values = g_array_new(FALSE, FALSE, sizeof(struct value)),
        .inputs = g_array_new(FALSE, FALSE, sizeof(struct join_input)),
    };
    pl_block_order_init(&dataflow->order, graph);
    find_debug_info(dataflow, function->entry);
    if (!pl_track_values(dataflow)) {
        *reason = PL_REASON_TOO_LARGE;
        pl_dataflow_free(dataflow);
        return NULL;
    }
    chain_accesses(dataflow);
    return dataflow;
}

void pl_dataflow_free(struct dataflow *dataflow)
{
    g_array_unref(dataflow->origins);
    g_array_unref(dataflow->effects);
    g_array_unref(dataflow->bindings);
    g_array_unref(dataflow->values);
    g_array_unref(dataflow->inputs);
    g_free(dataflow->exits);
    g_free(dataflow->branch_rows);
    pl_variables_clear(&dataflow->variables);
    pl_block_order_clear(&dataflow->order);
    pl_graph_free(dataflow->graph);
    g_free(dataflow);
}
