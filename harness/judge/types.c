/*
 * Each instruction of the fixture's own code that touches an announced object is given its type,
 * and the histograms of some types have each access at its true offset.
 */
#include "harness/judge/named_counts.h"
#include "harness/judge/objects.h"
#include "harness/support/text.h"
#include "harness/truth/truth.h"

#include <inttypes.h>

static const char *const outcome_names[OUTCOME_COUNT] = {"wrong", "unknown", "inner", "exact"};

/* What the fixture asks of the instructions in a stretch of its run. */
struct expectation {
    unsigned outcomes; /* a bit for each that will do */
    char *text;
    bool is_met_by_any;
};

struct instruction {
    uint64_t address;
    json_t *line; /* the profiler's first for it */
    bool is_scored;
    enum outcome outcome; /* the best of its touches' */
    struct touch touch;   /* the one that gave that */
    const struct expectation *expectation;
};

struct hearing {
    const struct trial *trial;
    struct objects *objects;
    GTree *instructions;     /* by address */
    GArray *own_code;        /* struct truth_record: maps */
    GPtrArray *expectations; /* the last is in force */
    GTree *true_offsets, *true_members;
};

static int compare_numbers(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void instruction_free(void *data)
{
    json_decref(((struct instruction *)data)->line);
    g_free(data);
}

static void expectation_free(void *data)
{
    g_free(((struct expectation *)data)->text);
    g_free(data);
}

static bool read_answers(struct hearing *hearing, struct answer *answer, struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        struct instruction key = {.line = line};

        if (!line)
            return true;
        if (!member_address(json_array_get(json_object_get(line, "frames"), 0), "address",
                            &key.address))
            return pl_fail(error, "a sample has no address");

        struct instruction *instruction = g_tree_lookup(hearing->instructions, &key.address);
        if (!instruction) {
            instruction = g_memdup2(&key, sizeof(key));
            json_incref(line);
            g_tree_insert(hearing->instructions, &instruction->address, instruction);
        }
    }
    return false;
}

/* Of an instruction's accesses, the first that goes the same way as the touch. */
static const json_t *access_for(const json_t *line, bool store)
{
    const json_t *accesses = json_object_get(line, "accesses");

    for (size_t i = 0; i < json_array_size(accesses); i++)
        if (!json_is_false(json_object_get(json_array_get(accesses, i), store ? "store" : "load")))
            return json_array_get(accesses, i);
    return json_object_get(line, "access");
}

static bool is_own_code(const struct hearing *hearing, uint64_t address)
{
    for (unsigned i = 0; i < hearing->own_code->len; i++) {
        const struct truth_record *map = &g_array_index(hearing->own_code, struct truth_record, i);
        if (address - map->address < map->size)
            return true;
    }
    return false;
}

static void count_offset(GTree *counts, const char *type, uint64_t offset, const char *member,
                         bool store, size_t count)
{
    g_autofree char *name = g_strdup_printf("%s +%04" PRIu64 " %s, %s", type, offset, member ?: "",
                                            store ? "stores" : "loads");
    named_counts_add(counts, name, count);
}

static bool has_histogram(const struct trial *trial, const char *type)
{
    return type && trial_list(trial, "histogram") &&
           g_strv_contains(trial_list(trial, "histogram"), type);
}

static void count_touch(struct hearing *hearing, const struct touch *touch, bool store)
{
    uint64_t offset;
    g_autofree char *member = objects_member(hearing->objects, touch, &offset);
    g_autofree char *name =
        g_strdup_printf("%s: %s, %s", touch->type, member, store ? "stores" : "loads");

    count_offset(hearing->true_offsets, touch->type, offset, member, store, 1);
    named_counts_add(hearing->true_members, name, 1);
}

static bool hear_access(struct hearing *hearing, const struct truth_record *record,
                        struct pl_error *error)
{
    struct expectation *expectation =
        hearing->expectations->len ? hearing->expectations->pdata[hearing->expectations->len - 1]
                                   : NULL;
    uint64_t address = record->frames[0].address;
    struct instruction *instruction = g_tree_lookup(hearing->instructions, &address);
    struct touch touch;

    if (!is_own_code(hearing, address) ||
        !objects_touch(hearing->objects, record->address, record->size, &touch))
        return true;
    if (!instruction)
        return pl_fail(error, "the answer has no sample at 0x%" PRIx64, address);
    if (has_histogram(hearing->trial, touch.type))
        count_touch(hearing, &touch, record->store);

    enum outcome outcome =
        objects_judge(hearing->objects, &touch, access_for(instruction->line, record->store));
    if (!instruction->is_scored || outcome > instruction->outcome) {
        instruction->outcome = outcome;
        instruction->touch = touch;
    }
    instruction->is_scored = true;
    if (expectation && expectation->outcomes) {
        instruction->expectation = expectation;
        expectation->is_met_by_any = true;
    }
    return true;
}

static bool note_expectation(struct hearing *hearing, const char *outcome, const char *statement)
{
    struct expectation expectation = {0};

    if (strcmp(outcome, "exact") == 0)
        expectation.outcomes = 1 << OUTCOME_EXACT;
    else if (strcmp(outcome, "right") == 0)
        expectation.outcomes = 1 << OUTCOME_EXACT | 1 << OUTCOME_INNER;
    else if (strcmp(outcome, "unknown") == 0)
        expectation.outcomes = 1 << OUTCOME_UNKNOWN;
    else if (strcmp(outcome, "any") != 0)
        return false;
    expectation.text = g_strdup_printf("EXPECT(%s, %s)", outcome, statement);
    g_ptr_array_add(hearing->expectations, g_memdup2(&expectation, sizeof(expectation)));
    return true;
}

static bool hear_note(struct hearing *hearing, const char *note, struct pl_error *error)
{
    bool is_expectation = g_str_has_prefix(note, "expect|");
    g_auto(GStrv) fields = g_strsplit(note, "|", is_expectation ? 3 : -1);

    if (is_expectation ? fields[2] && note_expectation(hearing, fields[1], fields[2])
                       : objects_note(hearing->objects, fields))
        return true;
    return pl_fail(error, "the fixture states something malformed: %s", note);
}

static bool read_truth(struct hearing *hearing, struct pl_error *error)
{
    g_autoptr(TruthReader) truth = truth_open(hearing->trial->truth, error);
    g_autofree char *folder = g_path_get_dirname(hearing->trial->program);
    g_autofree char *real = realpath(folder, NULL);
    struct truth_record record;

    while (truth && truth_next(truth, &record, error)) {
        if (record.kind == TRUTH_END)
            return true;
        if (record.kind == TRUTH_MAP && g_str_has_prefix(record.text, real ?: folder))
            g_array_append_val(hearing->own_code, record);
        if ((record.kind == TRUTH_NOTE && !hear_note(hearing, record.text, error)) ||
            (record.kind == TRUTH_ACCESS && !hear_access(hearing, &record, error)))
            return false;
    }
    return false;
}

static void append_detail(const struct hearing *hearing, const struct instruction *instruction,
                          GString *out)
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
    append_json(out, json_incref(json_object_get(instruction->line, "access") ?: json_null()));
    g_string_append_c(out, '\n');
}

static void judge_shares(const struct trial *trial, const size_t counts[OUTCOME_COUNT],
                         struct verdict *verdict)
{
    size_t right = counts[OUTCOME_EXACT] + counts[OUTCOME_INNER];
    size_t total = right + counts[OUTCOME_UNKNOWN] + counts[OUTCOME_WRONG];
    double all = (double)total;

    for (int i = OUTCOME_COUNT; i-- > 0;)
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

static void judge_instructions(const struct hearing *hearing, struct verdict *verdict)
{
    size_t counts[OUTCOME_COUNT] = {0};
    g_autoptr(GString) shortfalls = g_string_new(NULL);

    for (GTreeNode *node = g_tree_node_first(hearing->instructions); node;
         node = g_tree_node_next(node)) {
        const struct instruction *instruction = g_tree_node_value(node);
        const struct expectation *expectation = instruction->expectation;
        bool is_unexpected = expectation && !(expectation->outcomes >> instruction->outcome & 1);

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

static bool read_histograms(const struct trial *trial, struct answer *answer, GTree *counts,
                            struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        if (!line)
            return true;
        const char *type = member_text(line, "type");
        const json_t *offsets = json_object_get(line, "offsets");

        for (size_t i = 0; has_histogram(trial, type) && i < json_array_size(offsets); i++) {
            const json_t *entry = json_array_get(offsets, i);
            for (int store = 0; store < 2; store++)
                count_offset(
                    counts, type, json_integer_value(json_object_get(entry, "offset")),
                    member_text(entry, "member"), store,
                    json_integer_value(json_object_get(entry, store ? "stores" : "loads")));
        }
    }
    return false;
}

/* Offsets differ between architectures, so the golden has the members' names alone. */
static void judge_histograms(const struct hearing *hearing, struct verdict *verdict)
{
    const struct trial *trial = hearing->trial;
    g_autoptr(Answer) answer = trial_ask(
        trial, (struct question){.command = "types", .recording = trial->recording}, verdict);
    g_autoptr(GTree) reported = named_counts_new();
    struct pl_error error;

    if (!answer)
        return;
    if (!read_histograms(trial, answer, reported, &error)) {
        verdict_fail(verdict, "%s", error.message);
        return;
    }
    if (!g_tree_nnodes(hearing->true_offsets))
        verdict_fail(verdict, "nothing touches the types that `histogram` names");
    named_counts_judge(hearing->true_offsets, reported, "a histogram differs from the truth",
                       verdict);
    g_string_truncate(verdict->wording, 0);
    for (GTreeNode *node = g_tree_node_first(hearing->true_members); node;
         node = g_tree_node_next(node))
        g_string_append_printf(verdict->wording, "%s %zu\n", (const char *)g_tree_node_key(node),
                               GPOINTER_TO_SIZE(g_tree_node_value(node)));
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
    g_autoptr(GTree) true_offsets = named_counts_new();
    g_autoptr(GTree) true_members = named_counts_new();
    struct hearing hearing = {trial,        objects_new(), instructions, own_code,
                              expectations, true_offsets,  true_members};
    struct pl_error error;

    if (read_answers(&hearing, answer, &error) && read_truth(&hearing, &error)) {
        judge_instructions(&hearing, verdict);
        if (trial_list(trial, "histogram"))
            judge_histograms(&hearing, verdict);
    } else {
        verdict_fail(verdict, "%s", error.message);
    }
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
