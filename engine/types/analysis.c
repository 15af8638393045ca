#include "engine/types/analysis.h"

#include "engine/symbolize/scopes.h"
#include "engine/types/claims.h"
#include "engine/types/machine.h"

static void find_debug_info(struct analysis *analysis, uint64_t entry)
{
    struct unit *unit = pl_unit_at(analysis->image, entry);
    const struct scope *scope = unit ? pl_scope_at(analysis->image, unit, entry) : NULL;

    while (scope && scope->caller)
        scope = scope->caller;
    analysis->unit = unit ? &unit->root : NULL;
    analysis->function = scope ? (Dwarf_Die *)&scope->die : NULL;
    pl_variables_read(analysis->image, analysis->function, &analysis->variables);
}

struct analysis *pl_analysis_new(struct pl_image *image, const struct function *function,
                                 struct flow_graph *graph, enum pl_type_reason *reason)
{
    if (!graph || !graph->block_count) {
        struct cursor code = pl_image_code(image, function->entry);
        *reason = !graph && cursor_left(&code) ? PL_REASON_TOO_LARGE : PL_REASON_NO_INSTRUCTION;
        g_clear_pointer(&graph, pl_graph_free);
        return NULL;
    }

    struct analysis *analysis = g_new(struct analysis, 1);
    *analysis = (struct analysis){
        .image = image,
        .arch = image->arch,
        .graph = graph,
        .origins = g_array_new(FALSE, FALSE, sizeof(struct origin)),
        .steps = g_array_new(FALSE, FALSE, sizeof(struct step)),
        .values = g_array_new(FALSE, FALSE, sizeof(struct value)),
        .claims = g_array_new(FALSE, FALSE, sizeof(struct claim)),
        .locals = g_array_new(FALSE, FALSE, sizeof(struct claim)),
        .indexed = g_ptr_array_new(),
    };
    pl_block_order_init(&analysis->order, graph);
    find_debug_info(analysis, function->entry);
    if (!pl_track_values(analysis)) {
        *reason = PL_REASON_TOO_LARGE;
        pl_analysis_free(analysis);
        return NULL;
    }
    pl_propagate_claims(analysis);
    return analysis;
}

void pl_analysis_free(struct analysis *analysis)
{
    if (!analysis)
        return;
    g_array_unref(analysis->origins);
    g_array_unref(analysis->steps);
    g_array_unref(analysis->values);
    g_array_unref(analysis->claims);
    g_array_unref(analysis->locals);
    g_ptr_array_unref(analysis->indexed);
    g_free(analysis->exits);
    pl_variables_clear(&analysis->variables);
    pl_block_order_clear(&analysis->order);
    pl_graph_free(analysis->graph);
    g_free(analysis);
}
