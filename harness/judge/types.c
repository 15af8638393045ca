/*
 * Each instruction of the fixture's own code that touches an announced object is given its type,
 * and the histograms of some types have each access at its true offset.
 */
#include "harness/judge/type_histogram.h"
#include "harness/support/text.h"
#include "harness/truth/truth.h"

#include <inttypes.h>

static const char *const outcome_names[OUTCOME_COUNT] = {[OUTCOME_WRONG] = "wrong",
                                                         [OUTCOME_UNKNOWN] = "unknown",
                                                         [OUTCOME_INNER] = "inner",
                                                         [OUTCOME_EXACT] = "exact"};

/* What the fixture asks of the instructions in a stretch of its run. */
struct expectation {
    unsigned outcomes; /* a bit for each that will do */
    char *text;
    bool is_met_by_any;
};

/* One of the profiler's answers for an instruction. Most profilers give only one. */
struct claimed_type {
    json_t *line;
    /* Those of its accesses, and of their alternatives, that were held against a touch: each to
     * whether it has fitted one. */
    GHashTable *accesses, *alternatives;
};

struct scored_instruction {
    uint64_t address;
    GPtrArray *claims;
    const struct expectation *expectation;

    /* The touch that decides its score so far. */
    bool is_scored;
    enum type_outcome outcome;
    struct touch touch;
    const json_t *line;
};

/* Adjacent touches by one instruction, with no other instruction's between them, count as one: the
 * emulator splits wide accesses and string instructions, and an answer need name only their start.
 */
struct member_stretch {
    uint64_t end;
    enum type_outcome outcome;
};

struct type_trial {
    const struct trial *trial;
    struct objects *objects;
    GTree *instructions; /* by address */
    GTree *claims;       /* by the time of their samples */
    uint64_t last_instruction;
    struct member_stretch stretches[2]; /* of its loads, and of its stores */
    GArray *own_code;                   /* struct truth_record: maps */
    GPtrArray *expectations;            /* the last is in force */
    struct true_histogram *histogram;
};

static int compare_numbers(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void claim_free(void *data)
{
    struct claimed_type *claim = data;

    json_decref(claim->line);
    g_hash_table_unref(claim->accesses);
    g_hash_table_unref(claim->alternatives);
    g_free(claim);
}

static void instruction_free(void *data)
{
    g_ptr_array_unref(((struct scored_instruction *)data)->claims);
    g_free(data);
}

static void expectation_free(void *data)
{
    g_free(((struct expectation *)data)->text);
    g_free(data);
}

static struct scored_instruction *instruction_at(struct type_trial *hearing, uint64_t address)
{
    struct scored_instruction *instruction = g_tree_lookup(hearing->instructions, &address);

    if (!instruction) {
        instruction = g_new(struct scored_instruction, 1);
        *instruction = (struct scored_instruction){
            .address = address, .claims = g_ptr_array_new_with_free_func(claim_free)};
        g_tree_insert(hearing->instructions, &instruction->address, instruction);
    }
    return instruction;
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key) ?: json_null(),
                      json_object_get(b, key) ?: json_null());
}

static struct claimed_type *add_claim(struct scored_instruction *instruction, json_t *line)
{
    for (unsigned i = 0; i < instruction->claims->len; i++) {
        struct claimed_type *claim = instruction->claims->pdata[i];
        if (same_member(claim->line, line, "access") && same_member(claim->line, line, "accesses"))
            return claim;
    }
    struct claimed_type *claim = g_new(struct claimed_type, 1);
    *claim = (struct claimed_type){json_incref(line), g_hash_table_new(NULL, NULL),
                                   g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(instruction->claims, claim);
    return claim;
}

static bool read_answers(struct type_trial *hearing, struct answer *answer, struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        uint64_t address, time = json_integer_value(json_object_get(line, "time"));

        if (!line)
            return true;
        if (!answer_has_access(answer, line, &address, error))
            return false;
        struct claimed_type *claim = add_claim(instruction_at(hearing, address), line);
        if (time)
            g_tree_insert(hearing->claims, g_memdup2(&time, sizeof(time)), claim);
    }
    return false;
}

/* An access fits a touch if it is to any of its bytes, as a wide one covers several members. */
static void note_fit(const struct type_trial *hearing, struct touch touch, const json_t *access,
                     GHashTable *tried, json_t *part)
{
    bool fits = g_hash_table_lookup(tried, part);

    for (; !fits && touch.size; touch.size--, touch.offset = (touch.offset + 1) % touch.object_size)
        fits = objects_judge(hearing->objects, &touch, access) != OUTCOME_WRONG;
    g_hash_table_insert(tried, part, GINT_TO_POINTER(fits));
}

/* An access may name alternative members of its type, one of which it touches each time. */
static enum type_outcome judge_access(const struct type_trial *hearing, const struct touch *touch,
                                      json_t *access, struct claimed_type *claim)
{
    const json_t *alternatives = json_object_get(access, "alternatives");
    enum type_outcome best = OUTCOME_WRONG;

    if (!json_array_size(alternatives))
        return objects_judge(hearing->objects, touch, access);
    for (size_t i = 0; i < json_array_size(alternatives); i++) {
        json_t *alternative = json_array_get(alternatives, i), *chosen = json_copy(access);
        json_object_update(chosen, alternative);
        enum type_outcome outcome = objects_judge(hearing->objects, touch, chosen);
        note_fit(hearing, *touch, chosen, claim->alternatives, alternative);
        json_decref(chosen);
        best = MAX(best, outcome);
    }
    return best;
}

/* A touch is held against each of the accesses that go its way, or else against `access`. */
static enum type_outcome judge_touch(const struct type_trial *hearing, const struct touch *touch,
                                     bool store, struct claimed_type *claim)
{
    const json_t *accesses = json_object_get(claim->line, "accesses");
    enum type_outcome best = OUTCOME_WRONG;
    bool is_tried = false;

    for (size_t i = 0; i < json_array_size(accesses); i++) {
        json_t *access = json_array_get(accesses, i);
        if (json_is_false(json_object_get(access, store ? "store" : "load")))
            continue;
        enum type_outcome outcome = judge_access(hearing, touch, access, claim);
        if (outcome != OUTCOME_WRONG)
            g_hash_table_insert(claim->accesses, access, GINT_TO_POINTER(true));
        else
            note_fit(hearing, *touch, access, claim->accesses, access);
        best = MAX(best, outcome);
        is_tried = true;
    }
    return is_tried ? best
                    : judge_access(hearing, touch, json_object_get(claim->line, "access"), claim);
}

/* The claim for this very sample, or else the first for its instruction, or else NULL. */
static struct claimed_type *claim_for(const struct type_trial *hearing,
                                      const struct scored_instruction *instruction, uint64_t time)
{
    struct claimed_type *claim = g_tree_lookup(hearing->claims, &time);

    if (!instruction->claims->len)
        return NULL;
    return g_ptr_array_find(instruction->claims, claim, NULL) ? claim
                                                              : instruction->claims->pdata[0];
}

static bool is_own_code(const struct type_trial *hearing, uint64_t address)
{
    for (unsigned i = 0; i < hearing->own_code->len; i++) {
        const struct truth_record *map = &g_array_index(hearing->own_code, struct truth_record, i);
        if (address - map->address < map->size)
            return true;
    }
    return false;
}

/* One touch that is wrong or unknown makes its instruction so. An answer that is right for all of
 * them and exact for one says as much as any could, as when a node is sometimes inside a struct. */
static bool outweighs(enum type_outcome next, enum type_outcome so_far)
{
    return MIN(next, so_far) > OUTCOME_UNKNOWN ? next > so_far : next < so_far;
}

static void hear_access(struct type_trial *hearing, const struct truth_record *record)
{
    struct expectation *expectation =
        hearing->expectations->len ? hearing->expectations->pdata[hearing->expectations->len - 1]
                                   : NULL;
    uint64_t address = record->frames[0].address;
    struct member_stretch *stretch = &hearing->stretches[record->store];
    struct touch touch;

    if (address != hearing->last_instruction)
        memset(hearing->stretches, 0, sizeof(hearing->stretches));
    hearing->last_instruction = address;
    if (!is_own_code(hearing, address) ||
        !objects_touch(hearing->objects, record->address, record->size, &touch))
        return;
    true_histogram_add(hearing->histogram, address, &touch, record->store);

    struct scored_instruction *instruction = instruction_at(hearing, address);
    struct claimed_type *claim = claim_for(hearing, instruction, record->time);
    enum type_outcome outcome =
        claim ? judge_touch(hearing, &touch, record->store, claim) : OUTCOME_UNKNOWN;
    if (stretch->end == record->address)
        outcome = MAX(outcome, stretch->outcome);
    *stretch = (struct member_stretch){record->address + record->size, outcome};
    if (!instruction->is_scored || outweighs(outcome, instruction->outcome)) {
        instruction->outcome = outcome;
        instruction->touch = touch;
        instruction->line = claim ? claim->line : NULL;
    }
    instruction->is_scored = true;
    if (expectation && expectation->outcomes) {
        instruction->expectation = expectation;
        expectation->is_met_by_any = true;
    }
}

static bool note_expectation(struct type_trial *hearing, const char *outcome, const char *statement)
{
    struct expectation expectation = {0};

    if (strcmp(outcome, "exact") == 0)
        expectation.outcomes = 1 << OUTCOME_EXACT;
    else if (strcmp(outcome, "right") == 0)
        expectation.outcomes = 1 << OUTCOME_EXACT | 1 << OUTCOME_INNER;
    else if (strcmp(outcome, "unknown") == 0)
        expectation.outcomes = 1 << OUTCOME_EXACT | 1 << OUTCOME_INNER | 1 << OUTCOME_UNKNOWN;
    else if (strcmp(outcome, "any") != 0)
        return false;
    expectation.text = g_strdup_printf("EXPECT(%s, %s)", outcome, statement);
    g_ptr_array_add(hearing->expectations, g_memdup2(&expectation, sizeof(expectation)));
    return true;
}

static bool hear_note(struct type_trial *hearing, const char *note, struct pl_error *error)
{
    bool is_expectation = g_str_has_prefix(note, "expect|");
    g_auto(GStrv) fields = g_strsplit(note, "|", is_expectation ? 3 : -1);

    if (is_expectation ? fields[2] && note_expectation(hearing, fields[1], fields[2])
                       : objects_note(hearing->objects, fields))
        return true;
    return pl_fail(error, "the fixture states something malformed: %s", note);
}

static bool read_truth(struct type_trial *hearing, struct pl_error *error)
{
    g_autoptr(TruthReader) truth = truth_open(hearing->trial->truth, error);
    g_autofree char *folder = g_path_get_dirname(hearing->trial->program);
    g_autofree char *real = realpath(folder, NULL);
    struct truth_record record;

    while (truth && truth_next(truth, &record, error)) {
        if (record.kind == TRUTH_END)
            return true;
        if (record.kind == TRUTH_MAP && g_str_has_prefix(record.text, real ?: folder)) {
            g_array_append_val(hearing->own_code, record);
            objects_learn_names(hearing->objects, record.text);
        }
        if (record.kind == TRUTH_ACCESS)
            hear_access(hearing, &record);
        if (record.kind == TRUTH_NOTE && !hear_note(hearing, record.text, error))
            return false;
    }
    return false;
}

static void append_detail(const struct type_trial *hearing,
                          const struct scored_instruction *instruction, GString *out)
{
    const json_t *frame = json_array_get(json_object_get(instruction->line, "frames"), 0);
    uint64_t folded;
    g_autofree char *member = objects_member(hearing->objects, &instruction->touch, &folded);
    g_autofree char *text = g_strdup_printf(
        "%s: 0x%" PRIx64 " in %s, line %d, touches %s +%" PRIu64 " (%s); the answer is ",
        outcome_names[instruction->outcome], instruction->address,
        member_text(frame, "function") ?: "?",
        (int)json_integer_value(json_object_get(frame, "line")), instruction->touch.type,
        instruction->touch.offset, member);

    append_printable(out, text);
    json_t *accesses = json_object_get(instruction->line, "accesses");
    append_json(out, json_incref(json_array_size(accesses) > 1
                                     ? accesses
                                     : json_object_get(instruction->line, "access") ?: json_null()));
    g_string_append_c(out, '\n');
}

static void judge_shares(const struct trial *trial, const size_t counts[OUTCOME_COUNT],
                         struct verdict *verdict)
{
    size_t right = counts[OUTCOME_EXACT] + counts[OUTCOME_INNER];
    size_t total = right + counts[OUTCOME_UNKNOWN] + counts[OUTCOME_WRONG];
    double all = (double)total;

    for (int i = OUTCOME_COUNT; i-- > 0;)
        if (outcome_names[i])
            json_object_set_new(verdict->figures, outcome_names[i],
                                json_integer((json_int_t)counts[i]));
    if (!total)
        verdict_fail(verdict, "no instruction touches an announced object");
    if (100.0 * (double)counts[OUTCOME_WRONG] > trial_number(trial, "max-wrong", 0.5) * all ||
        100.0 * (double)right < trial_number(trial, "min-right", 95) * all ||
        100.0 * (double)counts[OUTCOME_EXACT] < trial_number(trial, "min-exact", 85) * all)
        verdict_fail(verdict,
                     "of %zu instructions, %zu are exact, %zu inner, %zu unknown, %zu wrong", total,
                     counts[OUTCOME_EXACT], counts[OUTCOME_INNER], counts[OUTCOME_UNKNOWN],
                     counts[OUTCOME_WRONG]);
}

static gboolean never_fitted(void *part G_GNUC_UNUSED, void *has_fitted, void *data G_GNUC_UNUSED)
{
    return !has_fitted;
}

/* An answer that lists every member would fit any touch. So an access that fitted no touch is
 * wrong, and an alternative that was never taken keeps the answer from being exact.
 *
 * A run may well go only one way at a choice between two, so returns the outcome with one such
 * alternative forgiven. An EXPECT goes by that, and the shares do not. */
static enum type_outcome discount_extras(struct scored_instruction *instruction)
{
    unsigned untaken = 0;

    if (instruction->outcome == OUTCOME_OTHER_ELEMENT)
        instruction->outcome = OUTCOME_UNKNOWN;
    for (unsigned i = 0; i < instruction->claims->len; i++) {
        const struct claimed_type *claim = instruction->claims->pdata[i];
        if (g_hash_table_foreach_remove(claim->accesses, never_fitted, NULL))
            instruction->outcome = OUTCOME_WRONG;
        untaken += g_hash_table_foreach_remove(claim->alternatives, never_fitted, NULL);
    }

    enum type_outcome forgiven = instruction->outcome;
    if (untaken)
        instruction->outcome = MIN(instruction->outcome, OUTCOME_INNER);
    return untaken == 1 ? forgiven : instruction->outcome;
}

static void judge_instructions(const struct type_trial *hearing, struct verdict *verdict)
{
    size_t counts[OUTCOME_COUNT] = {0};
    g_autoptr(GString) shortfalls = g_string_new(NULL);

    for (GTreeNode *node = g_tree_node_first(hearing->instructions); node;
         node = g_tree_node_next(node)) {
        struct scored_instruction *instruction = g_tree_node_value(node);
        const struct expectation *expectation = instruction->expectation;

        enum type_outcome forgiven = discount_extras(instruction);
        bool is_unexpected = expectation && !(expectation->outcomes >> forgiven & 1);

        if (!instruction->is_scored)
            continue;
        if (is_unexpected)
            verdict_fail(verdict, "an instruction is %s in %s", outcome_names[instruction->outcome],
                         expectation->text);
        if (is_unexpected || (!expectation && instruction->outcome != OUTCOME_EXACT))
            append_detail(hearing, instruction, is_unexpected ? verdict->details : shortfalls);
        /* What no profiler can know is no part of the score. */
        if (is_unexpected || !expectation || instruction->outcome != OUTCOME_UNKNOWN)
            counts[instruction->outcome]++;
    }
    for (unsigned i = 0; i < hearing->expectations->len; i++) {
        const struct expectation *expectation = hearing->expectations->pdata[i];
        if (expectation->outcomes && !expectation->is_met_by_any)
            verdict_fail(verdict, "nothing touches an object in %s", expectation->text);
    }
    judge_shares(hearing->trial, counts, verdict);
    if (verdict->status == STATUS_FAIL)
        g_string_append(verdict->details, shortfalls->str);
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    static const char *const arguments[] = {"--types", NULL};
    g_autoptr(Answer) answer = trial_ask(trial,
                                         (struct question){.command = "script",
                                                           .recording = trial->recording,
                                                           .max_stack = 1,
                                                           .arguments = arguments},
                                         verdict);
    if (!answer)
        return;

    g_autoptr(GTree) instructions = g_tree_new_full(compare_numbers, NULL, NULL, instruction_free);
    g_autoptr(GArray) own_code = g_array_new(FALSE, FALSE, sizeof(struct truth_record));
    g_autoptr(GPtrArray) expectations = g_ptr_array_new_with_free_func(expectation_free);

    g_autoptr(GTree) claims = g_tree_new_full(compare_numbers, NULL, g_free, NULL);
    struct type_trial hearing = {.trial = trial,
                                 .objects = objects_new(trial->arch),
                                 .instructions = instructions,
                                 .claims = claims,
                                 .own_code = own_code,
                                 .expectations = expectations};
    struct pl_error error;

    hearing.histogram = true_histogram_new(trial, hearing.objects);

    if (read_answers(&hearing, answer, &error) && read_truth(&hearing, &error)) {
        judge_instructions(&hearing, verdict);
        if (trial_list(trial, "histogram"))
            true_histogram_judge(hearing.histogram, verdict);
    } else {
        verdict_fail(verdict, "%s", error.message);
    }
    true_histogram_free(hearing.histogram);
    objects_free(hearing.objects);
}

static const struct setting settings[] = {
    {"min-right", SETTING_PERCENT, false},
    {"min-exact", SETTING_PERCENT, false},
    {"max-wrong", SETTING_PERCENT, false},
    {"histogram", SETTING_LIST, false},
    {0},
};

static const struct judge types = {"types", FROM_MEMORY, settings, run, NULL};
REGISTER(judge, types);
