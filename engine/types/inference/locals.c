#include "engine/types/inference/locals.h"

#include "engine/types/model/intervals.h"

/* Bytes of the frame, which scopes that do not overlap may share. */
struct frame_area {
    int64_t start;
    uint64_t size;
    uint32_t number;
    const struct frame_variable *last; /* of those that may be used out of their scope */
    bool is_shared;                    /* by two of those that differ */
};

struct locals {
    GArray *variables;
    GPtrArray *areas;
    struct intervals places;   /* of the areas */
    struct intervals by_area;  /* the variables' scopes, grouped by their area */
    struct intervals by_start; /* the same, grouped by their offset */
    GArray *found_areas, *found;
    GPtrArray *starting;
};

static unsigned area_hash(const void *key)
{
    const struct frame_area *area = key;
    return (unsigned)((uint64_t)area->start * 31 + area->size);
}

static gboolean area_equal(const void *left, const void *right)
{
    const struct frame_area *a = left, *b = right;
    return a->start == b->start && a->size == b->size;
}

/* Keeps the order of signed offsets. */
static uint64_t unsigned_place(int64_t offset)
{
    return (uint64_t)offset ^ UINT64_C(1) << 63;
}

static const struct frame_variable *variable_of(const struct locals *locals, uint32_t number)
{
    return &g_array_index(locals->variables, struct frame_variable, number);
}

static bool differ(const struct frame_variable *a, const struct frame_variable *b)
{
    return a && b &&
           (a->offset != b->offset || !pl_type_same(a->location->pointee, b->location->pointee));
}

static void add_to_area(struct locals *locals, GHashTable *known, uint32_t number)
{
    const struct frame_variable *variable = variable_of(locals, number);
    const struct location *location = variable->location;
    struct frame_area key = {.start = (int64_t)((uint64_t)variable->offset + location->first),
                             .size = location->size,
                             .number = locals->areas->len};

    /* An array whose length is known only at run time. */
    if (!key.size && key.start < DETACHED_STACK)
        key.size = DETACHED_SPAN / 2;

    struct frame_area *area = g_hash_table_lookup(known, &key);
    if (!area) {
        area = g_memdup2(&key, sizeof(key));
        g_hash_table_add(known, area);
        g_ptr_array_add(locals->areas, area);
        pl_intervals_add(&locals->places, 0, unsigned_place(key.start),
                         unsigned_place(key.start) + key.size, key.number);
    }
    /* A list gives a variable's new place only after the store that puts it there. */
    pl_intervals_add(&locals->by_area, area->number, location->start,
                     MAX(location->end, location->start + 1), number);
    if (!location->is_listed || type_is_aggregate(location->pointee)) {
        area->is_shared = area->is_shared || differ(area->last, variable);
        area->last = variable;
    }
}

bool pl_binds_local(const struct binding *binding)
{
    return binding->value.origin == ORIGIN_FRAME &&
           (binding->location->is_variable || binding->location->is_indirect);
}

/* A place that is given from the stack pointer for a whole scope is right only where the frame is
 * complete, which is where it is lowest. */
static void add_variable(struct locals *locals, GHashTable *scope_wide,
                         struct frame_variable variable)
{
    const struct location *location = variable.location;
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(scope_wide, location));

    if (number) {
        int64_t *offset =
            &g_array_index(locals->variables, struct frame_variable, number - 1).offset;
        *offset = MIN(*offset, variable.offset);
        return;
    }
    g_array_append_val(locals->variables, variable);
    if (location->base == BASE_REGISTER && !location->is_listed)
        g_hash_table_insert(scope_wide, (void *)location, GUINT_TO_POINTER(locals->variables->len));
}

struct locals *pl_locals_new(const struct dataflow *dataflow)
{
    struct locals *locals = g_new0(struct locals, 1);
    g_autoptr(GHashTable) known = g_hash_table_new(area_hash, area_equal);
    g_autoptr(GHashTable) scope_wide = g_hash_table_new(NULL, NULL);

    locals->variables = g_array_new(FALSE, FALSE, sizeof(struct frame_variable));
    locals->areas = g_ptr_array_new_with_free_func(g_free);
    locals->found_areas = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    locals->found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    locals->starting = g_ptr_array_new();
    for (unsigned i = 0; i < dataflow->bindings->len; i++) {
        const struct binding *binding = &g_array_index(dataflow->bindings, struct binding, i);
        const struct location *location = binding->location;
        struct frame_variable variable = {
            value_plus(binding->value, location->is_indirect ? 0 : -location->first).offset,
            location};

        if (pl_binds_local(binding))
            add_variable(locals, scope_wide, variable);
    }
    for (uint32_t i = 0; i < locals->variables->len; i++) {
        const struct frame_variable *variable = variable_of(locals, i);

        pl_intervals_add(&locals->by_start, variable->offset, variable->location->start,
                         variable->location->end, i);
        if (!variable->location->is_indirect)
            add_to_area(locals, known, i);
    }
    return locals;
}

void pl_locals_free(struct locals *locals)
{
    g_array_unref(locals->variables);
    g_ptr_array_unref(locals->areas);
    pl_intervals_clear(&locals->places);
    pl_intervals_clear(&locals->by_area);
    pl_intervals_clear(&locals->by_start);
    g_array_unref(locals->found_areas);
    g_array_unref(locals->found);
    g_ptr_array_unref(locals->starting);
    g_free(locals);
}

static bool is_better(const struct frame_variable *a, const struct frame_variable *b)
{
    if (!b)
        return true;
    if (a->location->pointee->size != b->location->pointee->size)
        return a->location->pointee->size > b->location->pointee->size;
    return a->location->depth != b->location->depth ? a->location->depth > b->location->depth
                                                    : a < b;
}

static const struct frame_variable *best_in_scope(struct locals *locals, uint32_t area,
                                                  const struct flow_instruction *instruction,
                                                  const struct frame_variable *best)
{
    for (int is_after = 0; is_after < 2; is_after++) {
        uint64_t address = instruction->address + (is_after ? instruction->size : 0);

        pl_intervals_find(&locals->by_area, area, address, locals->found);
        for (unsigned i = 0; i < locals->found->len; i++) {
            const struct frame_variable *variable =
                variable_of(locals, g_array_index(locals->found, uint32_t, i));
            const struct location *location = variable->location;

            if ((is_after ? location->is_listed && location->start == address
                          : location_holds(location, address)) &&
                is_better(variable, best))
                best = variable;
        }
    }
    return best;
}

/*
 * Scopes that do not overlap share slots, so the variable must be in scope. But instructions are
 * moved out of their scopes, so failing that, one that has its bytes to itself will do.
 */
const struct frame_variable *pl_local_at(struct locals *locals, int64_t offset,
                                         const struct flow_instruction *instruction)
{
    const struct frame_variable *live = NULL, *other = NULL;
    bool is_shared = false;

    pl_intervals_find(&locals->places, 0, unsigned_place(offset), locals->found_areas);
    for (unsigned i = 0; i < locals->found_areas->len; i++) {
        const struct frame_area *area =
            locals->areas->pdata[g_array_index(locals->found_areas, uint32_t, i)];

        live = best_in_scope(locals, area->number, instruction, live);
        is_shared = is_shared || area->is_shared || differ(other, area->last);
        other = area->last ?: other;
    }
    return live ?: is_shared ? NULL : other;
}

const GPtrArray *pl_locals_starting_at(struct locals *locals, int64_t offset, uint64_t address)
{
    pl_intervals_find(&locals->by_start, offset, address, locals->found);
    locals->starting->len = 0;
    for (unsigned i = 0; i < locals->found->len; i++)
        g_ptr_array_add(locals->starting,
                        (void *)variable_of(locals, g_array_index(locals->found, uint32_t, i)));
    return locals->starting;
}
