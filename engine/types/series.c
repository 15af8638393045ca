#include "engine/types/series.h"

enum {
    MAX_INPUTS = 64, /* of a join; more are ignored */
    MAX_SERIES_STEPS = 64,
    MAX_SERIES_DEPTH = 16,
};

static void add_input(struct analysis *analysis, struct origin *origin, struct value input)
{
    for (uint32_t i = 0; i < origin->input_count; i++)
        if (value_equal(g_array_index(analysis->values, struct value, origin->first_input + i),
                        input))
            return;
    g_array_append_val(analysis->values, input);
    origin->input_count++;
}

const struct value *pl_origin_inputs(struct analysis *analysis, uint32_t index)
{
    struct origin *origin = origin_of(analysis, index);
    const struct flow_graph *graph = analysis->graph;

    if (!origin->has_inputs) {
        const struct flow_block *block =
            &graph->blocks[graph->instructions[origin->instruction].block];

        origin->has_inputs = true;
        origin->first_input = analysis->values->len;
        if (origin->a.origin)
            add_input(analysis, origin, origin->a);
        if (origin->kind == ORIGIN_CHOICE)
            add_input(analysis, origin, origin->b);
        for (uint32_t i = 0; origin->kind == ORIGIN_JOIN && i < block->predecessor_count &&
                             origin->input_count < MAX_INPUTS;
             i++) {
            const struct flow_edge *edge = &block->predecessors[i];
            struct value input =
                analysis->exits[(size_t)edge->from * analysis->place_count + origin->place];

            if (edge_counts(&analysis->order, edge) && input.origin)
                add_input(analysis, origin, input);
        }
    }
    return &g_array_index(analysis->values, struct value, origin->first_input);
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

struct spread pl_spread_sum(struct spread a, struct spread b)
{
    while (b.stride) {
        uint64_t rest = a.stride % b.stride;
        a.stride = b.stride;
        b.stride = rest;
    }
    return (struct spread){.stride = a.stride,
                           .step = a.step && b.step ? MIN(a.step, b.step) : a.step | b.step,
                           .leap = MAX(a.leap, b.leap),
                           .start = a.start + b.start,
                           .is_open = a.is_open || b.is_open};
}

struct spread pl_spread_by(struct spread spread, int64_t step)
{
    uint64_t size = magnitude(step);
    return pl_spread_sum(spread, (struct spread){.stride = size, .step = size, .leap = size});
}

uint64_t pl_spread_steps(struct spread spread, uint64_t bytes)
{
    uint64_t leap = MAX(spread.leap, spread.stride);
    return bytes / leap + bytes % leap / spread.stride;
}

static struct series series_within(struct analysis *analysis, uint32_t index, unsigned depth);

static struct series numbers(uint64_t first, struct spread spread)
{
    return (struct series){{(int64_t)first, ORIGIN_NUMBER}, spread, false};
}

static struct series any_multiple(int64_t factor)
{
    return numbers(0, pl_spread_by((struct spread){.is_open = true}, factor));
}

static struct series number_within(struct analysis *analysis, uint32_t index, unsigned depth)
{
    const struct origin *origin = origin_of(analysis, index);
    uint64_t factor = origin->factor;
    struct series a, b;

    if (depth > MAX_SERIES_DEPTH)
        return any_multiple(1);
    switch (origin->kind) {
    case ORIGIN_NUMBER:
        return numbers(0, (struct spread){0});
    case ORIGIN_MASKED:
        return any_multiple(origin->factor);
    case ORIGIN_SCALED:
        a = number_within(analysis, origin->a.origin, depth + 1);
        return numbers(a.value.offset * factor,
                       (struct spread){.stride = magnitude(a.spread.stride * factor),
                                       .step = magnitude(a.spread.step * factor),
                                       .leap = magnitude(a.spread.leap * factor),
                                       .is_open = a.spread.is_open});
    case ORIGIN_SUM:
        a = number_within(analysis, origin->a.origin, depth + 3);
        b = number_within(analysis, origin->b.origin, depth + 3);
        return numbers(a.value.offset + b.value.offset * factor, pl_spread_sum(a.spread, b.spread));
    case ORIGIN_CHOICE:
    case ORIGIN_JOIN:
        a = series_within(analysis, index, depth + 1);
        if (!a.value.origin)
            return any_multiple(1);
        b = number_within(analysis, a.value.origin, depth + 1);
        return numbers((uint64_t)a.value.offset + b.value.offset,
                       pl_spread_sum(a.spread, b.spread));
    default:
        return any_multiple(1);
    }
}

struct series pl_origin_number(struct analysis *analysis, uint32_t origin)
{
    return number_within(analysis, origin, 0);
}

/* A search from a join through what is computed from it, for the origin that it all starts from. */
struct series_search {
    uint32_t join;
    uint32_t first; /* origins before this one are starts */
    unsigned depth, count;
    struct value seen[MAX_SERIES_STEPS]; /* each with its distance from the join */
    struct series series;
};

static bool is_index(const struct analysis *analysis, uint32_t origin)
{
    enum origin_kind kind = origin_of(analysis, origin)->kind;
    return kind == ORIGIN_SCALED || kind == ORIGIN_MASKED;
}

static bool reach_start(struct series *series, struct value value)
{
    if (!series->value.origin)
        series->value = value;
    series->spread = pl_spread_by(series->spread, (uint64_t)value.offset - series->value.offset);
    series->value.offset = MIN(series->value.offset, value.offset);
    return series->value.origin == value.origin;
}

static bool follow(struct analysis *analysis, struct series_search *search, struct value value)
{
    const struct origin *origin = origin_of(analysis, value.origin);

    for (unsigned i = 0; i < search->count; i++)
        if (search->seen[i].origin == value.origin) {
            search->series.is_stepped |= value.origin == search->join;
            search->series.spread = pl_spread_by(search->series.spread,
                                                 (uint64_t)value.offset - search->seen[i].offset);
            return true;
        }
    if (value.origin < search->first || origin->kind < ORIGIN_SUM)
        return reach_start(&search->series, value);
    if (search->count == MAX_SERIES_STEPS)
        return false;
    search->seen[search->count++] = value;
    if (origin->kind == ORIGIN_SUM) {
        bool swap = origin->factor > 0 &&
                    (origin->b.origin == search->join || is_index(analysis, origin->a.origin));
        struct series step =
            number_within(analysis, (swap ? origin->a : origin->b).origin, search->depth + 1);
        search->series.spread = pl_spread_sum(search->series.spread, step.spread);
        return follow(analysis, search,
                      value_plus(swap ? origin->b : origin->a,
                                 value.offset + (uint64_t)step.value.offset * origin->factor));
    }
    pl_origin_inputs(analysis, value.origin);
    for (uint32_t i = 0; i < origin->input_count; i++)
        if (!follow(analysis, search,
                    value_plus(pl_origin_inputs(analysis, value.origin)[i], value.offset)))
            return false;
    return true;
}

static struct series search_from(struct analysis *analysis, uint32_t join, uint32_t first,
                                 unsigned depth)
{
    struct series_search search = {.join = join, .first = first, .depth = depth};

    return follow(analysis, &search, (struct value){0, join}) ? search.series : (struct series){0};
}

/* Origins are made in order, so one before the join is outside its loop. Failing that, the search
 * goes on through those, as a loop may have several ways in, or reload what an outer one holds. */
static struct series series_within(struct analysis *analysis, uint32_t index, unsigned depth)
{
    struct origin *origin = origin_of(analysis, index);

    if (!origin->has_series) {
        origin->has_series = true;

        struct series series = search_from(analysis, index, index, depth);
        if (!series.value.origin) {
            series = search_from(analysis, index, FIXED_ORIGINS, depth);
            origin->is_series_far = true;
        }
        origin->series = series;
    }
    return origin->series;
}

struct series pl_origin_series(struct analysis *analysis, uint32_t origin)
{
    return series_within(analysis, origin, 0);
}
