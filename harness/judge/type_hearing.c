#include "harness/judge/type_hearing.h"

#include "harness/judge/source_faults.h"
#include "harness/support/text.h"

#include <inttypes.h>

static const char *const score_names[TYPE_SCORE_COUNT] = {[TYPE_WRONG] = "wrong",
                                                          [TYPE_UNJUDGED] = "unjudged",
                                                          [TYPE_UNKNOWN] = "unknown",
                                                          [TYPE_INNER] = "inner",
                                                          [TYPE_EXACT] = "exact"};
static const char *const storage_names[STORAGE_COUNT] = {"global", "heap", "thread-local", "stack"};

/* An instruction scores as its worst run that could be judged. */
struct heard_instruction {
    enum type_score score;
    bool was_right;                 /* in some run */
    const struct true_touch *touch; /* the first of that run */
    json_t *access;                 /* the one that gave the score, or NULL */
    uint64_t offered, taken;        /* a bit for each alternative in its answer */
};

struct type_hearing_state {
    TrueObjects *objects;
    TypeSpellings *spellings;
    GPtrArray *answers;          /* arrays of accesses; instructions share those that are alike */
    GHashTable *by_time, *by_pc; /* the same, for each sample and for each address */
    GHashTable *instructions;    /* by their files and linked addresses */
};

/* The touches of one run of an instruction. */
struct heard_run {
    const struct true_touch *touches;
    unsigned count;
    struct heard_instruction *instruction;
};

struct question type_question(const char *recording)
{
    static const char *const arguments[] = {"--types", NULL};

    return (struct question){
        .command = "script", .recording = recording, .max_stack = 1, .arguments = arguments};
}

TypeSpellings *spellings_for(const TrueObjects *objects)
{
    TypeSpellings *spellings = type_spellings_new(true_objects_arch(objects));
    const GPtrArray *modules = true_objects_modules(objects);

    for (unsigned i = 0; i < modules->len; i++)
        type_spellings_learn(spellings, ((const struct module *)modules->pdata[i])->path);
    return spellings;
}

/* `access` must be true as well, whether or not `accesses` repeats it. */
static json_t *accesses_of(const json_t *line)
{
    json_t *list = json_object_get(line, "accesses"), *first = json_object_get(line, "access");
    json_t *all = json_is_array(list) ? json_copy(list) : json_array();

    if (!json_equal(json_array_get(all, 0), first))
        json_array_insert(all, 0, first);
    return all;
}

static bool read_answers(struct type_hearing_state *hearing, struct answer *answer,
                         struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        uint64_t pc, time = json_integer_value(json_object_get(line, "time"));

        if (!line)
            return true;
        if (!answer_has_access(answer, line, &pc, error))
            return false;
        json_t *usual = g_hash_table_lookup(hearing->by_pc, GSIZE_TO_POINTER(pc));
        json_t *accesses = accesses_of(line);
        if (json_equal(usual, accesses)) {
            json_decref(accesses);
            continue;
        }
        g_ptr_array_add(hearing->answers, accesses);
        g_hash_table_insert(usual ? hearing->by_time : hearing->by_pc,
                            GSIZE_TO_POINTER(usual ? time : pc), accesses);
    }
    return false;
}

static struct type_claim claim_of(const json_t *access, const json_t *alternative)
{
    const json_t *chosen = alternative ?: access;

    return (struct type_claim){member_text(chosen, "type") ?: member_text(access, "type"),
                               json_integer_value(json_object_get(chosen, "offset")),
                               member_text(chosen, "member") ?: ""};
}

/* Such as "(stack operation)": it says that there is no type to tell. */
static bool is_typed(const json_t *access)
{
    const char *type = member_text(access, "type");

    return type && !g_pattern_match_simple("(*)", type);
}

static bool goes_along(const json_t *access, const struct true_touch *touch)
{
    return !json_is_false(json_object_get(access, touch->fact.store ? "store" : "load"));
}

static enum type_score judge_claim(const struct type_hearing_state *hearing,
                                   const struct heard_run *run, const json_t *access,
                                   const json_t *alternative)
{
    struct type_claim claim = claim_of(access, alternative);
    enum type_score best = TYPE_WRONG;
    bool is_tried = false;

    for (unsigned i = 0; i < run->count; i++)
        if (goes_along(access, &run->touches[i])) {
            enum type_score score =
                judge_type_claim(hearing->objects, hearing->spellings, &run->touches[i], &claim);
            best = MAX(best, score);
            is_tried = true;
        }
    return is_tried ? best : TYPE_UNJUDGED;
}

/* An access may name alternatives, one of which is touched each time. */
static enum type_score judge_access(const struct type_hearing_state *hearing,
                                    const struct heard_run *run, const json_t *access,
                                    unsigned *bit)
{
    const json_t *alternatives = json_object_get(access, "alternatives");
    enum type_score best = TYPE_WRONG;

    if (!json_array_size(alternatives))
        return judge_claim(hearing, run, access, NULL);
    for (size_t i = 0; i < json_array_size(alternatives); i++, (*bit)++) {
        enum type_score score = judge_claim(hearing, run, access, json_array_get(alternatives, i));

        run->instruction->offered |= UINT64_C(1) << *bit % 64;
        run->instruction->taken |= (uint64_t)(score != TYPE_WRONG) << *bit % 64;
        best = MAX(best, score);
    }
    return best;
}

static const struct true_touch *typed_touch(const struct type_hearing_state *hearing,
                                            const struct heard_run *run)
{
    struct true_object object;

    for (unsigned i = 0; i < run->count; i++)
        if (true_objects_find(hearing->objects, &run->touches[i], 0, &object) && object.type)
            return &run->touches[i];
    return NULL;
}

static void note_score(struct heard_instruction *instruction, enum type_score score,
                       const struct true_touch *touch, json_t *access)
{
    instruction->was_right |= score >= TYPE_INNER;
    if (score == TYPE_UNJUDGED ||
        (instruction->score != TYPE_UNJUDGED && instruction->score <= score))
        return;
    instruction->score = score;
    instruction->touch = touch;
    instruction->access = access;
}

static void hear_run(const struct type_hearing_state *hearing, const struct heard_run *run)
{
    const struct true_touch *first = run->touches;
    const json_t *accesses =
        g_hash_table_lookup(hearing->by_time, GSIZE_TO_POINTER(first->time))
            ?: g_hash_table_lookup(hearing->by_pc, GSIZE_TO_POINTER(first->fact.pc));
    bool says_any = false;
    unsigned bit = 0;

    for (size_t i = 0; i < json_array_size(accesses); i++) {
        json_t *access = json_array_get(accesses, i);
        const struct true_touch *touch = first;

        if (!is_typed(access))
            continue;
        says_any = true;
        while (touch + 1 < first + run->count && !goes_along(access, touch))
            touch++;
        note_score(run->instruction, judge_access(hearing, run, access, &bit), touch, access);
    }

    const struct true_touch *typed = says_any ? NULL : typed_touch(hearing, run);
    if (typed)
        note_score(run->instruction, TYPE_UNKNOWN, typed, json_array_get(accesses, 0));
}

static unsigned hash_place(const void *key)
{
    return (unsigned)((const struct true_touch *)key)->linked_pc;
}

static gboolean same_place(const void *left, const void *right)
{
    const struct true_touch *a = left, *b = right;
    return a->module == b->module && a->linked_pc == b->linked_pc;
}

static void hear_runs(const struct type_hearing_state *hearing)
{
    const GArray *touches = true_objects_touches(hearing->objects);

    for (unsigned i = 0; i < touches->len;) {
        const struct true_touch *first = &g_array_index(touches, struct true_touch, i);
        struct heard_run run = {first, 1, g_hash_table_lookup(hearing->instructions, first)};

        while (i + run.count < touches->len && first[run.count].fact.continues)
            run.count++;
        if (!run.instruction) {
            run.instruction = g_new(struct heard_instruction, 1);
            *run.instruction = (struct heard_instruction){.score = TYPE_UNJUDGED, .touch = first};
            g_hash_table_insert(hearing->instructions, (void *)first, run.instruction);
        }
        hear_run(hearing, &run);
        i += run.count;
    }
}

static char *describe_truth(const struct type_hearing_state *hearing,
                            const struct true_touch *touch)
{
    const struct memory_spot *spot = &touch->fact.spot;
    struct true_object object = {0};

    true_objects_find(hearing->objects, touch, 0, &object);
    if (!object.type)
        return g_strdup_printf("+0x%" PRIx64 " in a heap block of %" PRIu64 " bytes",
                               spot->address - object.block_start, object.block_size);

    struct extent extent = true_object_extent(&object, spot->address, touch->fact.size);
    g_autofree char *bytes = describe_extent(&extent);
    if (object.block_size)
        return g_strdup_printf("%s, in a heap block of %" PRIu64 " bytes", bytes,
                               object.block_size);
    return g_strdup_printf("%s, in the %s variable %s", bytes, storage_names[spot->storage],
                           object.name ?: "without a name");
}

static char *describe_access(const json_t *access)
{
    struct type_claim claim = claim_of(access, NULL);

    if (!is_typed(access))
        return g_strdup_printf("no type (%s)", member_text(access, "reason")
                                                   ?: claim.type ?: access ? "no reason" : "no sample");
    return g_strdup_printf("%s +0x%" PRIx64 "%s%s%s", claim.type, claim.offset,
                           *claim.member ? " (" : "", claim.member, *claim.member ? ")" : "");
}

static json_t *fault_of(const struct type_hearing_state *hearing, DebugInfo *info,
                        const struct heard_instruction *instruction)
{
    const struct true_touch *touch = instruction->touch;
    json_t *fault =
        source_fault("types", score_names[instruction->score], touch->module->path,
                     touch->linked_pc, debug_info_at(info, touch->module->path, touch->linked_pc));
    g_autofree char *truth = describe_truth(hearing, touch);
    g_autofree char *reported = describe_access(instruction->access);
    g_autofree char *path = g_shell_quote(touch->module->path);
    g_autofree char *explain =
        g_strdup_printf("plumbline types -e %s --explain 0x%" PRIx64, path, touch->linked_pc);
    g_autofree char *problem = g_strdup_printf(
        "%s %s; reported as %s", touch->fact.store ? "stores" : "loads", truth, reported);

    source_fault_explain(fault, problem, (const char *[]){explain, NULL});
    json_object_update_new(fault, json_pack("{so so so ss}", "true", json_text(truth), "reported",
                                            json_text(reported), "explain", json_text(explain),
                                            "storage", storage_names[touch->fact.spot.storage]));
    return fault;
}

static json_t *counts_to_json(const unsigned counts[TYPE_SCORE_COUNT])
{
    return json_pack("{si si si si si}", "exact", counts[TYPE_EXACT], "inner", counts[TYPE_INNER],
                     "unknown", counts[TYPE_UNKNOWN], "wrong", counts[TYPE_WRONG], "unjudged",
                     counts[TYPE_UNJUDGED]);
}

static json_t *sum_up(const struct type_hearing_state *hearing, json_t *faults)
{
    unsigned counts[TYPE_SCORE_COUNT] = {0}, by_storage[STORAGE_COUNT][TYPE_SCORE_COUNT] = {0};
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(DebugInfo) info = debug_info_new();
    json_t *storages = json_object();
    GHashTableIter each;
    void *value;

    g_hash_table_iter_init(&each, hearing->instructions);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        struct heard_instruction *instruction = value;

        /* A list of every member would fit any touch. The samples may miss one of two, though. */
        if (instruction->score == TYPE_EXACT &&
            __builtin_popcountll(instruction->offered & ~instruction->taken) > 1)
            instruction->score = TYPE_INNER;
        /* An element that it is never seen to touch may be a displacement, or may be made up. */
        if (instruction->score == TYPE_OTHER_ELEMENT)
            instruction->score = instruction->was_right ? TYPE_INNER : TYPE_UNKNOWN;
        counts[instruction->score]++;
        by_storage[instruction->touch->fact.spot.storage][instruction->score]++;
        if (instruction->score == TYPE_WRONG || instruction->score == TYPE_UNKNOWN)
            g_ptr_array_add(found, fault_of(hearing, info, instruction));
    }
    source_faults_append(faults, found);
    for (int storage = 0; storage < STORAGE_COUNT; storage++)
        json_object_set_new(storages, storage_names[storage], counts_to_json(by_storage[storage]));

    json_t *types = counts_to_json(counts);
    json_object_set_new(types, "by_storage", storages);
    return types;
}

json_t *hear_types(TrueObjects *objects, struct answer *answer, json_t *faults,
                   struct pl_error *error)
{
    g_autoptr(TypeSpellings) spellings = spellings_for(objects);
    g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func((GDestroyNotify)json_delete);
    g_autoptr(GHashTable) by_time = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_pc = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) instructions =
        g_hash_table_new_full(hash_place, same_place, NULL, g_free);
    struct type_hearing_state hearing = {objects, spellings, answers, by_time, by_pc, instructions};

    if (!read_answers(&hearing, answer, error))
        return NULL;
    hear_runs(&hearing);
    return sum_up(&hearing, faults);
}

double types_judged(const json_t *types)
{
    json_int_t judged = 0;

    for (int score = 0; score < TYPE_SCORE_COUNT; score++)
        if (score != TYPE_UNJUDGED && score_names[score])
            judged += json_integer_value(json_object_get(types, score_names[score]));
    return (double)judged;
}
