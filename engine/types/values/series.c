#include "engine/types/values/series.h"

enum {
    MAX_INPUTS = 64, /* of a join; more are ignored */
    MAX_SERIES_STEPS = 64,
    MAX_SERIES_DEPTH = 16,
    MAX_CHOICE_SPAN = 1 << 16,
    MAX_INDEX_STEP = 2,  /* that the source adds to an index, as in a[i + 1] */
    MAX_CHOICE_MASK = 3, /* an index that is masked to more values than this is one into an array */
};

static void add_input(struct dataflow *dataflow, struct origin *origin, struct value value,
                      uint32_t instruction)
{
    for (uint32_t i = origin->first_input; i < dataflow->inputs->len; i++)
        if (value_equal(g_array_index(dataflow->inputs, struct join_input, i).value, value))
            return;
    g_array_append_vals(dataflow->inputs, &(struct join_input){value, instruction}, 1);
    origin->input_count++;
}

const struct join_input *pl_origin_inputs(struct dataflow *dataflow, uint32_t index)
{
    struct origin *origin = origin_of(dataflow, index);
    const struct flow_graph *graph = dataflow->graph;

    if (!origin->has_inputs) {
        const struct flow_block *block =
            &graph->blocks[graph->instructions[origin->instruction].block];

        origin->has_inputs = true;
        origin->first_input = dataflow->inputs->len;
        if (origin->a.origin)
            add_input(dataflow, origin, origin->a, origin->instruction);
        if (origin->kind == ORIGIN_CHOICE)
            add_input(dataflow, origin, origin->b, origin->instruction);
        for (uint32_t i = 0; origin->kind == ORIGIN_JOIN && i < block->predecessor_count &&
                             origin->input_count < MAX_INPUTS;
             i++) {
            const struct flow_edge *edge = &block->predecessors[i];
            struct value input = held_along(dataflow, edge)[origin->place];

            /* A slot that is unset is not in use yet, but a register holds something unknown. */
            if (edge_counts(&dataflow->order, edge) &&
                (input.origin || origin->place < dataflow->arch->register_count))
                add_input(dataflow, origin, input,
                          graph->blocks[edge->from].first + graph->blocks[edge->from].count - 1);
        }
    }
    return &g_array_index(dataflow->inputs, struct join_input, origin->first_input);
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static uint64_t common_factor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static struct indexing with_choice(struct indexing indexing, uint64_t stride, uint64_t span)
{
    bool is_small = span <= MAX_CHOICE_SPAN;

    indexing.choice_stride = is_small ? stride : 0;
    indexing.choice_span = is_small ? span : 0;
    indexing.is_unbounded |= !is_small;
    return indexing;
}

struct indexing pl_indexing_sum(struct indexing a, struct indexing b)
{
    struct indexing sum = {
        .stride = common_factor(a.stride, b.stride),
        .inner_stride = a.inner_stride && b.inner_stride ? MIN(a.inner_stride, b.inner_stride)
                                                         : a.inner_stride | b.inner_stride,
        .outer_stride = MAX(a.outer_stride, b.outer_stride),
        .start = a.start + b.start,
        .is_unbounded = a.is_unbounded || b.is_unbounded,
        .is_open = a.is_open || b.is_open,
    };
    return with_choice(sum, common_factor(a.choice_stride, b.choice_stride),
                       a.choice_span + b.choice_span);
}

static struct indexing multiples_of(uint64_t size)
{
    return (struct indexing){.stride = size, .inner_stride = size, .outer_stride = size};
}

struct indexing pl_indexing_or(struct indexing indexing, int64_t distance)
{
    uint64_t size = magnitude(distance);
    return pl_indexing_sum(indexing, with_choice(multiples_of(size), size, size));
}

struct indexing pl_indexing_by(struct indexing indexing, int64_t step)
{
    indexing.is_unbounded |= step != 0;
    return pl_indexing_sum(indexing, multiples_of(magnitude(step)));
}

uint64_t pl_indexing_steps(struct indexing indexing, uint64_t bytes)
{
    uint64_t outer = MAX(indexing.outer_stride, indexing.stride);
    return bytes / outer + bytes % outer / indexing.stride;
}

static struct series series_within(struct dataflow *dataflow, uint32_t index, unsigned depth);

static struct series numbers(uint64_t first, struct indexing indexing)
{
    return (struct series){{(int64_t)first, ORIGIN_NUMBER}, indexing, false};
}

static struct series any_multiple(int64_t factor)
{
    return numbers(0, pl_indexing_by((struct indexing){.is_open = true}, factor));
}

static struct series masked(const struct origin *mask)
{
    struct series series = any_multiple(mask->factor);
    uint64_t bits = mask->b.offset, lowest = mask->factor;

    if (lowest && bits / lowest <= MAX_CHOICE_MASK)
        series.indexing = with_choice(series.indexing, lowest, bits);
    return series;
}

static struct series scaled(struct series series, uint64_t factor)
{
    struct indexing old = series.indexing;
    struct indexing indexing = {.stride = magnitude(old.stride * factor),
                                .inner_stride = magnitude(old.inner_stride * factor),
                                .outer_stride = magnitude(old.outer_stride * factor),
                                .is_unbounded = old.is_unbounded,
                                .is_open = old.is_open};
    uint64_t size = MIN(magnitude(factor), MAX_CHOICE_SPAN + 1), first = series.value.offset;

    /* A negative factor makes the greatest choice the least. */
    if ((int64_t)factor < 0 && !old.is_unbounded)
        first += old.choice_span;
    return numbers(first * factor,
                   with_choice(indexing, old.choice_stride * size, old.choice_span * size));
}

static struct series number_within(struct dataflow *dataflow, uint32_t index, unsigned depth);

/* What the inputs of a join have in common, if they are no series. A compiler may scale an index,
 * and add an array's offset to it, on each way into a block. */
static void find_shared_number(struct dataflow *dataflow, uint32_t index, unsigned depth)
{
    struct origin *join = origin_of(dataflow, index);
    int64_t least = INT32_MAX, most = INT32_MIN;
    uint64_t stride = 0;

    join->is_adding_up = true;
    pl_origin_inputs(dataflow, index);
    for (uint32_t i = 0; i < join->input_count; i++) {
        struct value input = pl_origin_inputs(dataflow, index)[i].value;
        int64_t first = input.offset;

        if (!origin_of(dataflow, input.origin)->is_adding_up) {
            struct series number = number_within(dataflow, input.origin, depth + 1);
            first = (uint64_t)first + number.value.offset;
            stride = common_factor(stride, number.indexing.stride);
            least = MIN(least, first);
            most = MAX(most, first);
        }
        stride = common_factor(stride, magnitude(first));
    }
    join->is_adding_up = false;
    join->shared_stride = stride && stride <= UINT32_MAX ? stride : 1;

    int64_t step = (int64_t)MAX_INDEX_STEP * join->shared_stride;
    if (least > step && least <= most && most <= MIN(least + step, INT32_MAX))
        join->shared_start = least;
}

static struct series shared_number(struct dataflow *dataflow, uint32_t index, unsigned depth)
{
    const struct origin *join = origin_of(dataflow, index);

    if (!join->shared_stride && !join->is_adding_up)
        find_shared_number(dataflow, index, depth);
    return numbers(join->shared_start, any_multiple(MAX(join->shared_stride, 1)).indexing);
}

static struct series number_within(struct dataflow *dataflow, uint32_t index, unsigned depth)
{
    const struct origin *origin = origin_of(dataflow, index);
    uint64_t factor = origin->factor;
    struct series a, b;

    if (depth > MAX_SERIES_DEPTH)
        return any_multiple(1);
    switch (origin->kind) {
    case ORIGIN_NUMBER:
        return numbers(0, (struct indexing){0});
    case ORIGIN_MASKED:
        return masked(origin);
    case ORIGIN_SCALED:
        return scaled(number_within(dataflow, origin->a.origin, depth + 1), factor);
    case ORIGIN_SUM:
        a = number_within(dataflow, origin->a.origin, depth + 3);
        b = number_within(dataflow, origin->b.origin, depth + 3);
        return numbers(a.value.offset + b.value.offset * factor,
                       pl_indexing_sum(a.indexing, b.indexing));
    case ORIGIN_CHOICE:
    case ORIGIN_JOIN:
        a = series_within(dataflow, index, depth + 1);
        if (!a.value.origin)
            return shared_number(dataflow, index, depth);
        b = number_within(dataflow, a.value.origin, depth + 1);
        return numbers((uint64_t)a.value.offset + b.value.offset,
                       pl_indexing_sum(a.indexing, b.indexing));
    default:
        return any_multiple(1);
    }
}

struct series pl_origin_number(struct dataflow *dataflow, uint32_t origin)
{
    return number_within(dataflow, origin, 0);
}

/* A search from a join through what is computed from it, for the origin that it all starts from. */
struct series_search {
    uint32_t join;
    uint32_t first; /* origins before this one are starts */
    unsigned depth, count;
    struct value seen[MAX_SERIES_STEPS]; /* each with its distance from the join */
    struct series series;
    int64_t highest; /* of the offsets from the start */
};

static bool is_index(const struct dataflow *dataflow, uint32_t origin)
{
    enum origin_kind kind = origin_of(dataflow, origin)->kind;
    return kind == ORIGIN_SCALED || kind == ORIGIN_MASKED;
}

static bool reach_start(struct series_search *search, struct value value)
{
    struct series *series = &search->series;

    if (!series->value.origin) {
        series->value = value;
        search->highest = value.offset;
    }

    uint64_t distance = magnitude((uint64_t)value.offset - series->value.offset);
    uint64_t old_span = (uint64_t)search->highest - series->value.offset;
    series->value.offset = MIN(series->value.offset, value.offset);
    search->highest = MAX(search->highest, value.offset);

    /* Just one of the starts is taken, so their distances do not add up. */
    uint64_t growth = (uint64_t)search->highest - series->value.offset - old_span;
    series->indexing =
        pl_indexing_sum(series->indexing, with_choice(multiples_of(distance), distance, growth));
    return series->value.origin == value.origin;
}

static bool follow(struct dataflow *dataflow, struct series_search *search, struct value value)
{
    const struct origin *origin = origin_of(dataflow, value.origin);

    if (!value.origin || value.origin == ORIGIN_CHANGED)
        return false;
    for (unsigned i = 0; i < search->count; i++)
        if (search->seen[i].origin == value.origin) {
            search->series.is_stepped |= value.origin == search->join;
            search->series.indexing = pl_indexing_by(
                search->series.indexing, (uint64_t)value.offset - search->seen[i].offset);
            return true;
        }
    if (value.origin < search->first || origin->kind < ORIGIN_SUM)
        return reach_start(search, value);
    if (search->count == MAX_SERIES_STEPS)
        return false;
    search->seen[search->count++] = value;
    if (origin->kind == ORIGIN_SUM) {
        bool swap = origin->factor > 0 &&
                    (origin->b.origin == search->join || is_index(dataflow, origin->a.origin));
        struct series step =
            number_within(dataflow, (swap ? origin->a : origin->b).origin, search->depth + 1);
        search->series.indexing = pl_indexing_sum(search->series.indexing, step.indexing);
        return follow(dataflow, search,
                      value_plus(swap ? origin->b : origin->a,
                                 value.offset + (uint64_t)step.value.offset * origin->factor));
    }
    pl_origin_inputs(dataflow, value.origin);
    for (uint32_t i = 0; i < origin->input_count; i++)
        if (!follow(dataflow, search,
                    value_plus(pl_origin_inputs(dataflow, value.origin)[i].value, value.offset)))
            return false;
    return true;
}

static struct series search_from(struct dataflow *dataflow, uint32_t join, uint32_t first,
                                 unsigned depth)
{
    struct series_search search = {.join = join, .first = first, .depth = depth};

    return follow(dataflow, &search, (struct value){0, join}) ? search.series : (struct series){0};
}

/* Origins are made in order, so one before the join is outside its loop. Failing that, the search
 * goes on through those, as a loop may have several ways in, or reload what an outer one holds. */
static struct series series_within(struct dataflow *dataflow, uint32_t index, unsigned depth)
{
    struct origin *origin = origin_of(dataflow, index);

    if (!origin->has_series) {
        origin->has_series = true;

        struct series series = search_from(dataflow, index, index, depth);
        if (!series.value.origin) {
            series = search_from(dataflow, index, FIXED_ORIGINS, depth);
            origin->is_series_far = true;
        }
        origin->series = series;
    }
    return origin->series;
}

struct series pl_origin_series(struct dataflow *dataflow, uint32_t origin)
{
    return series_within(dataflow, origin, 0);
}
