#include "harness/judge/stack_trial.h"

#include "harness/support/text.h"
#include "harness/support/typed_file.h"
#include "harness/truth/core.h"

#define INLINED " (inlined)"
#define MAYBE_INLINED " (maybe inlined)"
#define ELSEWHERE "  ...\n"

enum {
    SHOWN_FAULTS = 3
};

const struct setting stack_settings[] = {
    {"root", SETTING_LIST, false},           {"max-stack", SETTING_NUMBER, false},
    {"own-frames", SETTING_BOOLEAN, false},  {"lines", SETTING_BOOLEAN, false},
    {"counts", SETTING_BOOLEAN, false},      {"min-exact", SETTING_PERCENT, false},
    {"max-wrong", SETTING_PERCENT, false},   {"min-judged", SETTING_PERCENT, false},
    {"beyond-copy", SETTING_BOOLEAN, false}, {0},
};

struct style {
    const char *const *roots;
    char *own_folder; /* NULL: frames from any file are named */
    bool lines, counts;
    bool by_source; /* a real frame that is rightly named gets the source's name for it */
    bool at_entry;  /* the sampled frame's line then depends on its prologue, and is left out */
};

static void append_frame(GString *text, const json_t *frame, const char *function, bool with_line)
{
    const char *file = member_text(frame, "file");

    g_string_append(text, "  ");
    append_printable(text, function && function[0] ? function : "?");
    /* An adapter may have made a frame real again that its profiler labelled as inlined. */
    if (frame_is_inlined(frame) || json_is_true(json_object_get(frame, "mislabelled")))
        g_string_append(text, INLINED);
    if (with_line && file) {
        g_autofree char *name = g_path_get_basename(file);
        append_printable(g_string_append(text, " at "), name);
        g_string_append_printf(text, ":%lld", json_integer_value(json_object_get(frame, "line")));
    }
    g_string_append_c(text, '\n');
}

/* Which file a frame is in, and where the stack ends, go by the truth. */
static char *word_stack(const struct stack_case *stack, const struct style *style)
{
    GString *text = g_string_new(NULL);
    const json_t *frame;
    unsigned depth = 0;
    size_t index;

    json_array_foreach(stack->frames, index, frame)
    {
        struct true_place place = {0};
        if (depth < stack->truth.frame_count)
            place = true_maps_find(stack->maps, stack->truth.pid, stack->truth.frames[depth]);
        if (!style->own_folder || (place.path && g_str_has_prefix(place.path, style->own_folder)))
            append_frame(text, frame,
                         style->by_source ? source_name_of_frame(stack, frame, depth)
                                          : given_name(frame),
                         style->lines && (depth || !style->at_entry));
        else if (!g_str_has_suffix(text->str, ELSEWHERE))
            g_string_append(text, ELSEWHERE);
        if (frame_is_inlined(frame))
            continue;
        depth++;
        g_autofree char *name =
            place.function ? g_strndup(place.function->name, strcspn(place.function->name, "."))
                           : NULL;
        if (name && g_strv_contains(style->roots, name))
            break;
    }
    return g_string_free(text, FALSE);
}

static void count_wording(GHashTable *wordings, const struct stack_case *stack,
                          const struct style *style)
{
    char *wording =
        stack->score == STACK_UNJUDGED ? g_strdup("  (no truth)\n") : word_stack(stack, style);
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(wordings, wording));

    g_hash_table_insert(wordings, wording, GUINT_TO_POINTER(count + 1));
}

static void append_wordings(GString *out, GHashTable *wordings, bool with_counts)
{
    g_autoptr(GList) stacks = g_list_sort(g_hash_table_get_keys(wordings), (GCompareFunc)strcmp);

    for (GList *stack = stacks; stack; stack = stack->next) {
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(wordings, stack->data));
        g_string_append(out, stack == stacks ? "" : "\n");
        if (with_counts)
            g_string_append_printf(out, "%u sample%s\n", count, count == 1 ? "" : "s");
        else
            g_string_append(out, "stack\n");
        g_string_append(out, stack->data);
    }
}

struct stack_tally {
    unsigned counts[STACK_SCORE_COUNT];
    GString *examples[STACK_SCORE_COUNT];
    const char *problems[STACK_SCORE_COUNT];
    uint64_t times[STACK_SCORE_COUNT]; /* of the first example */
};

static void count_stack(struct stack_tally *tally, const struct stack_case *stack)
{
    GString *examples = tally->examples[stack->score];

    if (++tally->counts[stack->score] > SHOWN_FAULTS || !stack->problem)
        return;
    if (!examples->len) {
        tally->problems[stack->score] = stack->problem;
        tally->times[stack->score] = stack->truth.time;
    }
    g_string_append_printf(examples, "%s:\n", stack->problem);
    append_stack_case(examples, stack);
}

static void keep_core(const struct trial *trial, uint64_t time, GString *details)
{
    g_autofree char *path = g_strconcat(trial->answer, ".core", NULL);
    struct pl_error error;
    g_autofree char *command = save_core(trial->recording, trial->arch, time, path, &error);

    g_string_append_printf(details, command ? "the first as a core: %s\n" : "no core: %s\n",
                           command ?: error.message);
}

static void weigh(const struct trial *trial, const struct stack_tally *tally,
                  struct verdict *verdict)
{
    const unsigned *counts = tally->counts;
    unsigned total = counts[STACK_EXACT] + counts[STACK_TRUNCATED] + counts[STACK_WRONG];
    unsigned judged = total + counts[STACK_BEYOND_COPY], sampled = judged + counts[STACK_UNJUDGED];
    bool beyond_expected = trial_number(trial, "beyond-copy", false);
    enum stack_score fault = STACK_EXACT;

    if (counts[STACK_MISSING])
        fault = STACK_MISSING;
    else if (100.0 * counts[STACK_WRONG] > trial_number(trial, "max-wrong", 0) * total)
        fault = STACK_WRONG;
    else if (100.0 * counts[STACK_EXACT] < trial_number(trial, "min-exact", 100) * total)
        fault = counts[STACK_TRUNCATED] ? STACK_TRUNCATED : STACK_WRONG;
    else if (counts[STACK_BEYOND_COPY] && !beyond_expected)
        fault = STACK_BEYOND_COPY;

    if (fault != STACK_EXACT) {
        verdict_fail(
            verdict, "%u of %u stacks are %s: %s", counts[fault], judged + counts[STACK_MISSING],
            fault == STACK_BEYOND_COPY ? "deeper than stack-size" : stack_score_names[fault],
            tally->problems[fault]);
        g_string_append(verdict->details, tally->examples[fault]->str);
        keep_core(trial, tally->times[fault], verdict->details);
    } else if (!sampled && trial->profiler->adapter->unwinder) {
        verdict_skip(verdict, "no signal could be delivered where the samples were due");
    } else if (!judged) {
        verdict_fail(verdict, "the recording has no sample to judge");
    } else if (100.0 * judged < trial_number(trial, "min-judged", USUAL_MIN_JUDGED) * sampled) {
        verdict_fail(verdict,
                     "only %u of %u samples have a truth to be judged by; see `min-judged`", judged,
                     sampled);
    }
    for (int score = 0; score < STACK_SCORE_COUNT; score++)
        json_object_set_new(verdict->figures, stack_score_names[score],
                            json_integer(counts[score]));
}

static bool judge_stacks(const struct trial *trial, struct stack_reader *reader,
                         const struct style *style, stack_hook *hook, struct verdict *verdict,
                         struct pl_error *error)
{
    g_autoptr(GHashTable) wordings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) rewordings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct style by_source = *style;
    bool has_golden = trial_number(trial, "golden", true), read;
    const struct stack_case *stack;
    struct stack_tally tally = {0};

    by_source.by_source = true;
    for (int score = 0; score < STACK_SCORE_COUNT; score++)
        tally.examples[score] = g_string_new(NULL);
    while ((read = stack_reader_next(reader, &stack, error)) && stack) {
        count_stack(&tally, stack);
        if (hook && stack->line && stack->score != STACK_WRONG && stack->score != STACK_UNJUDGED)
            hook(stack, verdict);
        if (has_golden)
            count_wording(wordings, stack, style);
        if (has_golden && !profiler_is_ours(trial->profiler))
            count_wording(rewordings, stack, &by_source);
    }
    if (read) {
        weigh(trial, &tally, verdict);
        append_wordings(verdict->wording, wordings, style->counts);
        append_wordings(verdict->rewording, rewordings, style->counts);
    }
    for (int score = 0; score < STACK_SCORE_COUNT; score++)
        g_string_free(tally.examples[score], TRUE);
    return read;
}

void run_stack_trial(const struct trial *trial, struct verdict *verdict, stack_hook *hook,
                     bool with_lines)
{
    static const char *const usual_roots[] = {"main", NULL};
    unsigned max_stack = (unsigned)trial_number(trial, "max-stack", 0);
    g_autoptr(Answer) answer = trial_ask(trial,
                                         (struct question){.command = "script",
                                                           .recording = trial->recording,
                                                           .max_stack = max_stack,
                                                           .needs = hook ? DETAIL_ALL : 0},
                                         verdict);
    g_autofree char *build = g_path_get_dirname(trial->program);
    g_autofree char *own_folder =
        trial_number(trial, "own-frames", false) ? realpath(build, NULL) : NULL;
    struct style style = {
        .roots = trial_list(trial, "root") ? trial_list(trial, "root") : usual_roots,
        .own_folder = own_folder,
        .lines = trial_number(trial, "lines", with_lines) != 0,
        .at_entry = trial_list(trial, "probe") != NULL,
        .counts = trial_number(trial, "counts", true),
    };
    struct pl_error error;

    if (!answer)
        return;
    g_autoptr(StackReader) reader = stack_reader_open(trial->truth, answer, max_stack, &error);
    if (!reader || !judge_stacks(trial, reader, &style, hook, verdict, &error))
        verdict_fail(verdict, "%s", error.message);
}

/* Cuts a frame's line after its names. Returns the rest: a mark, a place, both or nothing. */
static char *split_frame(char *line)
{
    char *end = g_strrstr(line, " at ");

    if (!end)
        end = line + strlen(line);
    g_autofree char *names = g_strndup(line, end - line);
    end -= g_str_has_suffix(names, MAYBE_INLINED) ? strlen(MAYBE_INLINED)
           : g_str_has_suffix(names, INLINED)     ? strlen(INLINED)
                                                  : 0;
    char *rest = g_strdup(end);
    *end = '\0';
    return rest;
}

static const char *past(const char *text, const char *prefix)
{
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : text;
}

bool golden_frame_accepts(const char *golden, const char *wording)
{
    g_autofree char *names = g_strdup(golden);
    g_autofree char *name = g_strdup(wording);
    g_autofree char *expected = split_frame(names);
    g_autofree char *actual = split_frame(name);
    g_auto(GStrv) aliases = split_list(names, "|");
    bool either = g_str_has_prefix(expected, MAYBE_INLINED);

    return (strcmp(names, name) == 0 || g_strv_contains((const char *const *)aliases, name)) &&
           strcmp(past(expected, MAYBE_INLINED), either ? past(actual, INLINED) : actual) == 0;
}
