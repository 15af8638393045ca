/*
 * Compilers lay tables out in the order of their functions. So a table whose length nothing states
 * ends, at the latest, where one of a later function starts; read on, its entries could pass for
 * addresses in this one.
 */
#include "engine/flow/builder.h"

enum {
    MAX_NEIGHBOURS = 24,
    MAX_PADDING = 64,
    MAX_NEIGHBOUR_SIZE = 64 << 10,
};

struct neighbours {
    GHashTable *first_tables; /* by a function's entry */
    bool is_looking;
};

static void *neighbours_new(struct pl_image *image G_GNUC_UNUSED)
{
    struct neighbours *self = g_new0(struct neighbours, 1);

    self->first_tables = g_hash_table_new(NULL, NULL);
    return self;
}

static void neighbours_free(void *part)
{
    struct neighbours *self = part;

    g_hash_table_unref(self->first_tables);
    g_free(self);
}

static uint64_t first_table(struct neighbours *self, struct pl_image *image,
                            const struct function *function)
{
    void *key = GSIZE_TO_POINTER(function->entry), *table;

    if (g_hash_table_lookup_extended(self->first_tables, key, NULL, &table))
        return GPOINTER_TO_SIZE(table);

    bool is_small = function->body.end - function->body.start <= MAX_NEIGHBOUR_SIZE;
    struct flow_graph *graph = is_small ? pl_graph_new(image, function, GRAPH_REACHABLE) : NULL;
    uint64_t address = graph ? ((const struct stored_graph *)graph)->first_table : 0;
    pl_graph_free(graph);
    g_hash_table_insert(self->first_tables, key, GSIZE_TO_POINTER(address));
    return address;
}

static bool next_function(struct pl_image *image, struct function *function)
{
    uint64_t end = function->body.end;

    for (uint64_t at = end; at - end < MAX_PADDING; at += image->arch->instruction_alignment)
        if (pl_function_at(image, at, function) && function->entry >= end)
            return true;
    return false;
}

uint64_t flow_next_table(struct builder *builder)
{
    static const struct image_part part = {neighbours_new, neighbours_free};
    struct neighbours *self = pl_image_part(builder->image, &part);
    struct function function = *builder->function;
    uint64_t table = 0;

    if (self->is_looking)
        return 0;
    self->is_looking = true;
    for (unsigned i = 0; i < MAX_NEIGHBOURS && !table && next_function(builder->image, &function);
         i++)
        table = first_table(self, builder->image, &function);
    self->is_looking = false;
    return table;
}
