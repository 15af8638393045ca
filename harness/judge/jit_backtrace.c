/* Each stack that has jitted code in it is exact, with the names and lines that the JIT stated. */
#include "harness/judge/stacks.h"
#include "harness/judge/stated_code.h"
#include "harness/support/text.h"

static bool has_jitted_frame(const GPtrArray *codes, const struct truth_record *sample)
{
    for (unsigned depth = 0; depth < sample->frame_count; depth++)
        if (stated_code_at(codes, sample, depth))
            return true;
    return false;
}

static char *word_frame(const char *function, const char *file, json_int_t line)
{
    g_autofree char *text =
        g_strdup_printf("%s at %s:%lld", function ? function : "?", file ? file : "?", line);
    return printable(text);
}

/* Checks the jitted frames of an exact stack, and words it as far as main. */
static char *word_stack(const struct stack_case *stack, const GPtrArray *codes,
                        struct verdict *verdict)
{
    GString *text = g_string_new("stack\n");
    unsigned depth = 0;
    const json_t *frame;
    size_t index;

    json_array_foreach(stack->frames, index, frame)
    {
        if (frame_is_inlined(frame))
            continue;
        const char *function = member_text(frame, "function");
        const struct stated_code *code = stated_code_at(codes, &stack->truth, depth++);
        g_autofree char *given =
            code ? word_frame(function, member_text(frame, "file"),
                              json_integer_value(json_object_get(frame, "line")))
                 : printable(function ? function : "?");
        g_autofree char *stated =
            code ? word_frame(code->name, code->file,
                              stated_line(code, stack->truth.frames[depth - 1]))
                 : NULL;

        if (code && strcmp(given, stated) != 0)
            verdict_fail(verdict, "a frame of %s is given as %s", stated, given);
        g_string_append_printf(text, "  %s\n", given);
        if (strcmp(given, "main") == 0)
            break;
    }
    return g_string_free(text, FALSE);
}

static void hear(const struct trial *trial, const GPtrArray *codes, struct verdict *verdict)
{
    g_autoptr(Answer) answer = trial_ask(trial,
                                         (struct question){.command = "script",
                                                           .recording = trial->recording,
                                                           .has_jit_code = true,
                                                           .needs = DETAIL_NAMES | DETAIL_LINES},
                                         verdict);
    struct pl_error error;

    if (!answer)
        return;
    g_autoptr(StackReader) reader = stack_reader_open(trial->truth, answer, 0, &error);
    g_autoptr(GHashTable) wordings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct stack_case *stack;
    unsigned exact = 0;
    bool read = reader != NULL;

    while (read && verdict->status == STATUS_PASS &&
           (read = stack_reader_next(reader, &stack, &error)) && stack) {
        if (stack->score == STACK_UNJUDGED || !has_jitted_frame(codes, &stack->truth))
            continue;
        if (stack->score == STACK_EXACT)
            g_hash_table_add(wordings, word_stack(stack, codes, verdict));
        else
            verdict_fail(verdict, "a stack is %s: %s", stack_score_names[stack->score],
                         stack->problem);
        if (verdict->status == STATUS_FAIL)
            append_stack_case(verdict->details, stack);
        else
            exact++;
    }
    if (!read || !exact)
        verdict_fail(verdict, "%s",
                     read ? "no sample has jitted code in its stack" : error.message);

    g_autoptr(GList) stacks = g_list_sort(g_hash_table_get_keys(wordings), (GCompareFunc)strcmp);
    for (GList *each = stacks; each; each = each->next)
        g_string_append_printf(verdict->wording, "%s%s", each == stacks ? "" : "\n",
                               (const char *)each->data);
    json_object_set_new(verdict->figures, "exact", json_integer(exact));
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    run_jit_trial(trial, verdict, hear);
}

static const struct judge jit_backtrace = {"jit-backtrace", FROM_STACKS, jit_settings, run, NULL};
REGISTER(judge, jit_backtrace);
