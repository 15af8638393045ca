#include "engine/types/inference/analysis.h"

#include "engine/types/inference/claims.h"

struct type_analysis *pl_analysis_new(struct pl_image *image, const struct function *function,
                                      struct flow_graph *graph, unsigned depth,
                                      enum pl_type_reason *reason)
{
    struct dataflow *dataflow = pl_dataflow_new(image, function, graph, reason);

    if (!dataflow)
        return NULL;

    struct type_analysis *analysis = g_new(struct type_analysis, 1);
    *analysis = (struct type_analysis){
        .dataflow = dataflow,
        .image = image,
        .arch = image->arch,
        .graph = graph,
        .origin_facts = g_new0(struct origin_facts, dataflow->origins->len),
        .effect_facts = g_new0(struct effect_facts, dataflow->effects->len),
        .claims = g_array_new(FALSE, FALSE, sizeof(struct claim)),
        .found = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .dispatched = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .locals = pl_locals_new(dataflow),
        .indexed = g_ptr_array_new(),
        .stepped = g_ptr_array_new(),
        .array_names = g_ptr_array_new(),
        .depth = depth,
    };
    pl_propagate_claims(analysis);
    return analysis;
}

void pl_analysis_free(struct type_analysis *analysis)
{
    if (!analysis)
        return;
    g_free(analysis->origin_facts);
    g_free(analysis->effect_facts);
    g_array_unref(analysis->claims);
    pl_intervals_clear(&analysis->scoped_claims);
    g_array_unref(analysis->found);
    g_hash_table_unref(analysis->dispatched);
    pl_locals_free(analysis->locals);
    g_ptr_array_unref(analysis->indexed);
    g_ptr_array_unref(analysis->stepped);
    g_ptr_array_unref(analysis->array_names);
    pl_dataflow_free(analysis->dataflow);
    g_free(analysis);
}
