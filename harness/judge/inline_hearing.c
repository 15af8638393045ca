#include "harness/judge/inline_hearing.h"

#include "harness/judge/inline_chain.h"
#include "harness/judge/judge.h"
#include "harness/judge/source_faults.h"
#include "harness/support/text.h"
#include "harness/truth/debug_file.h"

enum {
    MAX_ENTERED_CHAINS = 8, /* for one call, which has several if the compiler merged calls */
};

/* The first answer for an address that was wrong in some way. */
struct mistake {
    const char *problem;
    json_t *frames;
};

/* An address in a file that has debug info for it. */
struct heard_point {
    struct true_place place; /* its path is the file's */
    const struct source_place *source;
    bool is_asked, is_answered;
    uint64_t last_answer; /* a hash */
    struct mistake in_chain, when_flat;
    GPtrArray *entered; /* or NULL */
};

struct inline_hearing {
    TrueNames *names;
    GHashTable *points;       /* by their sources */
    GHashTable *instrumented; /* see source_agrees_with_entered() */
    bool gives_inlines, has_inlines;
};

struct inline_tally {
    unsigned exact, wrong, unjudged, compiler, executed;
    GPtrArray *faults;
};

static void point_free(void *data)
{
    struct heard_point *point = data;

    json_decref(point->in_chain.frames);
    json_decref(point->when_flat.frames);
    g_clear_pointer(&point->entered, g_ptr_array_unref);
    g_free(point);
}

static struct true_place lasting_place(struct true_maps *maps, int32_t pid, struct true_frame frame)
{
    struct true_place place = true_maps_find(maps, pid, frame);

    place.path = place.file ? place.file->path : NULL;
    return place;
}

static struct heard_point *point_at(struct inline_hearing *hearing, const struct stack_case *stack,
                                    struct true_frame frame)
{
    struct true_place place = lasting_place(stack->maps, stack->truth.pid, frame);
    const struct source_place *source =
        place.file && !is_system_library(place.path)
            ? debug_info_at(true_names_debug_info(stack->names), place.path, place.address)
            : NULL;
    struct heard_point *point = g_hash_table_lookup(hearing->points, source);

    hearing->names = stack->names;
    if (source && !point) {
        point = g_new(struct heard_point, 1);
        *point = (struct heard_point){.place = place, .source = source};
        g_hash_table_insert(hearing->points, (void *)source, point);
    }
    return point;
}

static void hear_fact(void *data, const struct stack_case *stack)
{
    struct inline_hearing *hearing = data;
    const struct fact *fact = stack->truth.fact;
    unsigned count = fact->count - offsetof(struct entered_fact, functions) / sizeof(uint64_t);
    struct heard_point *point =
        fact->kind == FACT_ENTERED && count <= MAX_ENTERED
            ? point_at(hearing, stack,
                       (struct true_frame){.address = fact->entered.return_address,
                                           .is_return_address = true})
            : NULL;

    if (!point || (point->entered && point->entered->len == MAX_ENTERED_CHAINS))
        return;
    struct entered *entered = g_malloc(sizeof(*entered) + count * sizeof(struct true_place));
    *entered = (struct entered){fact->entered.calls_hook, count};
    for (unsigned i = 0; i < count; i++) {
        entered->functions[i] =
            lasting_place(stack->maps, stack->truth.pid,
                          (struct true_frame){.address = fact->entered.functions[i]});
        if (i > 0 && entered->functions[i].function)
            g_hash_table_add(hearing->instrumented, entered->functions[i].function->name);
    }
    if (!point->entered)
        point->entered = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(point->entered, entered);
}

struct inline_hearing *inline_hearing_new(StackReader *reader)
{
    struct inline_hearing *hearing = g_new(struct inline_hearing, 1);

    *hearing = (struct inline_hearing){
        .points = g_hash_table_new_full(NULL, NULL, NULL, point_free),
        .instrumented = g_hash_table_new(g_str_hash, g_str_equal),
    };
    stack_reader_listen(reader, hear_fact, hearing);
    return hearing;
}

void inline_hearing_free(struct inline_hearing *hearing)
{
    g_hash_table_unref(hearing->points);
    g_hash_table_unref(hearing->instrumented);
    g_free(hearing);
}

static bool is_sure(const struct source_place *source)
{
    return source->frame_count && !source->is_ambiguous;
}

static struct chain_subject subject_of(const struct inline_hearing *hearing,
                                       const struct heard_point *point)
{
    return (struct chain_subject){hearing->names, point->place, point->source};
}

static uint64_t mixed(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_answer(const json_t *frames)
{
    uint64_t hash = 1;

    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        uint64_t parts[] = {g_str_hash(member_text(frame, "function") ?: ""),
                            g_str_hash(member_text(frame, "file") ?: ""),
                            json_integer_value(json_object_get(frame, "line"))};

        for (size_t j = 0; j < G_N_ELEMENTS(parts); j++)
            hash = mixed(hash, parts[j]);
    }
    return hash;
}

static void note_mistake(struct mistake *mistake, const char *problem, json_t *frames)
{
    if (problem && !mistake->problem)
        *mistake = (struct mistake){problem, json_incref(frames)};
}

/* A profiler that gives neither a line nor an inlined frame has not found the debug info. One that
 * cannot read a .dwo file still has the lines, which are outside it. */
static void judge_answer(struct inline_hearing *hearing, struct heard_point *point, json_t *frames)
{
    struct chain_subject subject = subject_of(hearing, point);
    const json_t *real = json_array_get(frames, json_array_size(frames) - 1);
    bool is_flat = json_array_size(frames) == 1;

    if (is_flat && !json_integer_value(json_object_get(real, "line")))
        return;
    const char *problem = chain_problem(&subject, frames);
    const char *when_flat = problem ? flat_problem(&subject, frames) : NULL;
    if (problem && !when_flat && is_flat && point->source->is_split &&
        json_integer_value(json_object_get(real, "line")) == point->source->frames[0].at.line)
        return;
    point->is_answered = true;
    note_mistake(&point->in_chain, problem, frames);
    note_mistake(&point->when_flat, when_flat, frames);
}

static void hear_chain(struct inline_hearing *hearing, const struct stack_case *stack,
                       struct true_frame at, struct answer_frame *const *chain, size_t count)
{
    struct heard_point *point = point_at(hearing, stack, at);

    hearing->gives_inlines |= count > 1;
    if (!point)
        return;
    json_auto_t *frames = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(frames, chain[i]->json);

    uint64_t answer = hash_answer(frames);
    if (is_sure(point->source) && answer != point->last_answer)
        judge_answer(hearing, point, frames);
    hearing->has_inlines |= is_sure(point->source) && point->source->frame_count > 1;
    point->is_asked = true;
    point->last_answer = answer;
}

/* Samples share the frames that are alike, so a chain need be heard only once. Its real frame is
 * marked with a hash of all else that matters to it. */
static bool is_new_chain(const struct stack_case *stack, struct true_frame at,
                         struct answer_frame *const *chain, size_t count)
{
    uint64_t mark = mixed(1, (uint64_t)stack->truth.pid << 2 | 2 * at.is_return_address);

    for (size_t i = 0; i + 1 < count; i++)
        mark = mixed(mark, (uintptr_t)chain[i]);
    if (chain[count - 1]->chain_mark == mark)
        return false;
    chain[count - 1]->chain_mark = mark;
    return true;
}

void inline_hearing_add(struct inline_hearing *hearing, const struct stack_case *stack)
{
    const struct truth_record *truth = &stack->truth;
    size_t first = 0;

    for (unsigned depth = 0; depth < stack->agreed; depth++) {
        struct true_frame at = truth->frames[depth];
        size_t count = 1;

        bool is_trampoline = at.is_return_address != frame_to_name(truth, depth).is_return_address;
        while (stack->given[first + count - 1]->is_inlined)
            count++;
        if (!is_trampoline && is_new_chain(stack, at, stack->given + first, count))
            hear_chain(hearing, stack, at, stack->given + first, count);
        first += count;
    }
}

static void add_fault(struct inline_tally *tally, const struct heard_point *point,
                      const char *blame, const char *problem, const char *title, const char *chain)
{
    bool is_profilers = strcmp(blame, "profiler") == 0;
    json_t *fault = source_fault("inlines", is_profilers ? "wrong" : "misdescribed",
                                 point->place.path, point->place.address, point->source);
    g_autofree char *declared = describe_source_chain(point->source);
    g_autofree char *whole = g_strdup_printf("%s; the %s is to blame", problem, blame);
    g_autoptr(GString) details = g_string_new(NULL);

    if (is_profilers)
        append_side_by_side(details, "debug info", declared, title, chain, NULL);
    else
        append_side_by_side(details, title, chain, "debug info", declared, NULL);
    json_object_update_new(fault, json_pack("{ss ss so}", "blame", blame, "problem", whole,
                                            "details", json_text(details->str)));
    g_ptr_array_add(tally->faults, fault);
}

/* A chain that was entered at the point and that the debug info contradicts, or NULL. */
static const struct entered *contradicted(const struct inline_hearing *hearing,
                                          const struct heard_point *point, bool *is_executed)
{
    struct chain_subject subject = subject_of(hearing, point);

    for (unsigned i = 0; point->entered && i < point->entered->len; i++) {
        const struct entered *entered = point->entered->pdata[i];

        if (!entered_is_usable(&subject, entered))
            continue;
        *is_executed = true;
        if (!source_agrees_with_entered(&subject, entered, hearing->instrumented))
            return entered;
    }
    return NULL;
}

static void count_point(const struct inline_hearing *hearing, const struct heard_point *point,
                        const struct mistake *mistake, struct inline_tally *tally)
{
    struct chain_subject subject = subject_of(hearing, point);
    bool is_executed = false;
    const struct entered *entered = contradicted(hearing, point, &is_executed);

    tally->executed += is_executed;
    if (mistake->problem &&
        !(entered && frames_agree_with_entered(&subject, mistake->frames, entered))) {
        g_autofree char *given = describe_given_chain(mistake->frames);
        tally->wrong++;
        add_fault(tally, point, "profiler", mistake->problem, "reported", given);
    } else if (entered && !mistake->problem) {
        g_autofree char *chain = describe_entered_chain(entered);
        tally->compiler++;
        add_fault(tally, point, "compiler", "the debug info differs from what was executed",
                  "executed", chain);
    } else {
        tally->exact++;
    }
}

static const struct mistake *mistake_at(const struct heard_point *point, bool is_flat)
{
    return is_flat ? &point->when_flat : &point->in_chain;
}

/* Go's runtime has a table of its own, which is fuller than the DWARF, and differs from it at well
 * under one address in a hundred. A profiler that differs no more often may have read that. */
static bool may_follow_go(const struct inline_hearing *hearing, bool is_flat)
{
    unsigned answered = 0, different = 0;
    GHashTableIter each;
    void *value;

    for (g_hash_table_iter_init(&each, hearing->points);
         g_hash_table_iter_next(&each, NULL, &value);) {
        const struct heard_point *point = value;

        answered += point->place.file->is_go && point->is_answered;
        different += point->place.file->is_go && mistake_at(point, is_flat)->problem;
    }
    return 100 * different <= answered;
}

json_t *inline_hearing_sum_up(struct inline_hearing *hearing, bool needs_inlines, json_t *faults)
{
    bool is_flat = !hearing->gives_inlines && hearing->has_inlines && !needs_inlines;
    bool follows_go = may_follow_go(hearing, is_flat);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)json_delete);
    struct inline_tally tally = {.faults = found};
    GHashTableIter each;
    void *value;

    for (g_hash_table_iter_init(&each, hearing->points);
         g_hash_table_iter_next(&each, NULL, &value);) {
        const struct heard_point *point = value;
        const struct mistake *mistake = mistake_at(point, is_flat);

        if (point->is_answered && !(mistake->problem && point->place.file->is_go && follows_go))
            count_point(hearing, point, mistake, &tally);
        else
            tally.unjudged += point->is_asked;
    }
    if (!tally.wrong && (is_flat || !(tally.exact + tally.compiler)))
        return json_null();
    g_ptr_array_set_free_func(found, NULL);
    source_faults_append(faults, found);
    return json_pack("{si si si si ss si}", "exact", tally.exact, "wrong", tally.wrong, "compiler",
                     tally.compiler, "unjudged", tally.unjudged, "against",
                     tally.executed ? "execution" : "debug-info", "executed", tally.executed);
}
