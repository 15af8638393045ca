/* Every edge that was taken is in the graph, and each target counts the jumps that came to it. */
#include "harness/judge/executed.h"

#include <inttypes.h>

struct jumping_thread {
    const struct spot *last;
    GPtrArray *calls; /* the spots of the listed calls that have not returned */
};

struct jump_walk {
    const struct trial *trial;
    struct verdict *verdict;
    GHashTable *sources; /* a spot to the set of those that jumped to it */
    uint64_t edges, missing;
};

static uint64_t next_address(const struct spot *spot)
{
    return spot->address + member_count(spot->instruction, "size");
}

static bool is_call(const struct spot *spot)
{
    return json_object_get(spot->instruction, "callee");
}

static bool leaves(const struct spot *spot)
{
    return spot->ends_block && member_text(spot->block, "exit");
}

/* kind may be NULL for any but a fall-through. */
static bool has_edge(const struct spot *from, const struct spot *to, const char *kind)
{
    const json_t *edge;
    uint64_t address;
    size_t index;

    if (from->function != to->function)
        return false;
    if (!from->ends_block)
        return g_strcmp0(kind, "fall-through") == 0;
    json_array_foreach(json_object_get(from->block, "successors"), index,
                       edge) if (member_address(edge, "address", &address) &&
                                 address == to->address &&
                                 (kind ? g_strcmp0(member_text(edge, "kind"), kind) == 0
                                       : g_strcmp0(member_text(edge, "kind"), "fall-through") !=
                                             0)) return to->starts_block;
    return false;
}

static void report(struct jump_walk *walk, const struct spot *from, const struct spot *to)
{
    g_autofree char *source = from && from->function ? spot_name(from) : g_strdup("elsewhere");
    g_autofree char *target = to && to->function ? spot_name(to) : g_strdup("elsewhere");
    g_autofree char *line = g_strdup_printf("%s to %s\n", source, target);

    verdict_fail(walk->verdict, "control passed from %s to %s, which the graph lacks", source,
                 target);
    if (!strstr(walk->verdict->details->str, line) && ++walk->missing < 20)
        g_string_append(walk->verdict->details, line);
}

static void note_jump(struct jump_walk *walk, const struct spot *from, const struct spot *to)
{
    GHashTable *sources = g_hash_table_lookup(walk->sources, to);

    if (!sources) {
        sources = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(walk->sources, (void *)to, sources);
    }
    walk->edges += g_hash_table_add(sources, (void *)from);
}

/* Control comes to a function after a call of its own, at that call's landing pad, at its entry, by
 * a jump from another, or by a return from a call that was made before the first sample. */
static void arrive(struct jump_walk *walk, struct jumping_thread *thread, const struct spot *to)
{
    for (unsigned i = thread->calls->len; i-- > 0;) {
        const struct spot *call = thread->calls->pdata[i];
        bool returns = call->path == to->path && next_address(call) == to->address;
        bool lands = has_edge(call, to, "landing-pad");

        if (!returns && !lands)
            continue;
        if (!lands && call->function == to->function && !has_edge(call, to, "fall-through"))
            report(walk, call, to);
        g_ptr_array_set_size(thread->calls, (int)i);
        return;
    }

    enum {
        MAX_ENTRY_OFFSET = 16 /* Power has a second entry for local callers */
    };
    bool is_entry =
        to->address - to->part_start <= MAX_ENTRY_OFFSET && !member_text(to->instruction, "part");
    const struct spot *from = thread->last;
    bool is_explained =
        from && leaves(from) &&
        (!thread->calls->len || strcmp(member_text(from->block, "exit"), "return") != 0);
    if (from && !is_entry && !is_explained && !json_object_get(from->instruction, "target") &&
        !trial_number(walk->trial, "longjmp", false))
        report(walk, from, to);
}

static void take_step(struct jump_walk *walk, struct jumping_thread *thread, const struct spot *to)
{
    const struct spot *from = thread->last;
    bool from_listed = from && from->block, to_listed = to && to->block;

    if (from_listed && to_listed && from->function == to->function) {
        /* An instruction that repeats itself, as with x86's rep, has not jumped. */
        if (from == to || (next_address(from) == to->address && has_edge(from, to, "fall-through")))
            return;
        if (!is_call(from) && has_edge(from, to, NULL)) {
            note_jump(walk, from, to);
            return;
        }
        if (!is_call(from) && g_strcmp0(member_text(from->block, "exit"), "return") != 0 &&
            !(leaves(from) && to->address == to->part_start)) {
            report(walk, from, to);
            return;
        }
    }
    if (from_listed && !is_call(from) && !leaves(from) &&
        !trial_number(walk->trial, "longjmp", false))
        report(walk, from, to);
    if (to_listed && !(from_listed && is_call(from)))
        arrive(walk, thread, to);
    if (from_listed && is_call(from))
        g_ptr_array_add(thread->calls, (void *)from);
}

static void thread_free(void *pointer)
{
    struct jumping_thread *thread = pointer;

    g_ptr_array_unref(thread->calls);
    g_free(thread);
}

static void walk_steps(struct jump_walk *walk, const GArray *steps)
{
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);

    for (unsigned i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        struct jumping_thread *thread = g_hash_table_lookup(threads, GINT_TO_POINTER(step->tid));

        if (!thread) {
            thread = g_new0(struct jumping_thread, 1);
            thread->calls = g_ptr_array_new();
            g_hash_table_insert(threads, GINT_TO_POINTER(step->tid), thread);
        }
        take_step(walk, thread, step->spot);
        thread->last = step->spot;
    }
}

/* A jump to the next instruction cannot be told from a fall-through, so it is taken on trust. */
static void check_sources(struct jump_walk *walk, const struct spot *spot,
                          const struct spot *before)
{
    GHashTable *sources = g_hash_table_lookup(walk->sources, spot);
    uint64_t seen = sources ? g_hash_table_size(sources) : 0;
    uint64_t tables = member_count(spot->instruction, "table_sources");
    uint64_t given = member_count(spot->instruction, "jump_sources") + tables;
    uint64_t unseen = before && before->runs && !is_call(before) && has_edge(before, spot, NULL) &&
                      !(sources && g_hash_table_contains(sources, before));
    g_autofree char *name = spot_name(spot);

    if (given < seen || (trial_number(walk->trial, "all-jumps", false) && given != seen + unseen))
        verdict_fail(walk->verdict, "%s has %" PRIu64 " jump sources, but %" PRIu64 " jumps came",
                     name, given, seen);
    if (trial_number(walk->trial, "all-cases", false) && tables && !spot->runs)
        verdict_fail(walk->verdict, "a table is said to lead to %s, which never ran", name);
    if (given && trial_number(walk->trial, "offsets", false))
        g_string_append_printf(walk->verdict->wording,
                               "  %s: %" PRIu64 " direct, %" PRIu64 " by table\n", name,
                               given - tables, tables);
}

static void check_function(struct jump_walk *walk, const struct execution *execution,
                           const json_t *function)
{
    g_autofree char *title = function_title(function);
    GString *wording = walk->verdict->wording;
    const struct spot *before = NULL;
    const json_t *instruction;
    unsigned cases = 0, unresolved = 0;
    bool cold_ran = false;
    size_t index;

    if (!json_object_get(function, "blocks")) {
        verdict_skip(walk->verdict, "the profiler gives no basic blocks");
        return;
    }
    g_string_append_printf(wording, "%s\n", title);
    json_array_foreach(json_object_get(function, "instructions"), index, instruction)
    {
        const struct spot *spot = execution_spot(execution, function, instruction);
        if (!spot || spot->function != function)
            continue;
        check_sources(walk, spot, before);
        cases += member_count(instruction, "table_sources") > 0;
        unresolved += leaves(spot) && strcmp(member_text(spot->block, "exit"), "unresolved") == 0;
        cold_ran |= spot->runs && member_text(instruction, "part");
        before = spot;
    }
    if (cases)
        g_string_append_printf(wording, "  tables lead to %u places\n", cases);
    if (unresolved)
        g_string_append_printf(wording, "  unresolved jumps: %u\n", unresolved);
    if (cold_ran && trial_number(walk->trial, "parts", false))
        g_string_append(wording, "  its cold part ran\n");
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    g_auto(Execution) execution = {0};
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    struct jump_walk walk = {.trial = trial, .verdict = verdict, .sources = sources};
    const json_t *function;
    size_t index;

    if (trial_number(trial, "every", 1) != 1) {
        verdict_fail(verdict, "jumps can be seen only with `every = 1`");
        return;
    }
    if (!execution_load(&execution, trial, false, verdict))
        return;
    walk_steps(&walk, execution.steps);
    json_array_foreach(execution.functions, index, function)
        check_function(&walk, &execution, function);
    json_object_update_new(verdict->figures, json_pack("{sI sI}", "edges", (json_int_t)walk.edges,
                                                       "missing", (json_int_t)walk.missing));
}

static const struct setting settings[] = {
    {"functions", SETTING_LIST, false},
    {"offsets", SETTING_BOOLEAN, false},
    {"all-jumps", SETTING_BOOLEAN, false},
    {"all-cases", SETTING_BOOLEAN, false},
    {"parts", SETTING_BOOLEAN, false},
    {"longjmp", SETTING_BOOLEAN, false},
    {0},
};

static const struct judge jumps = {"jumps", FROM_EVERY, settings, run, NULL};
REGISTER(judge, jumps);
