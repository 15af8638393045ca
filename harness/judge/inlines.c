/* As a backtrace; and the functions, files and lines equal the chain that the source states. */
#include "harness/judge/stack_trial.h"
#include "harness/profilers/spelling.h"

#define NOTE "chain\n"

/* "ns::Class::method<int>(char) const" is "method" to __func__. */
static char *bare_name(const char *function)
{
    g_autofree char *plain = without_rust_hash(function);
    GString *name = g_string_new(NULL);
    int depth = 0;

    for (const char *at = plain; *at; at++) {
        depth += *at == '<' || *at == '(';
        if (depth == 0 && g_str_has_prefix(at, " const"))
            break;
        if (depth == 0 && (*at == ':' || *at == ' '))
            g_string_truncate(name, 0);
        else if (depth == 0)
            g_string_append_c(name, *at);
        depth -= depth > 0 && (*at == '>' || *at == ')');
    }
    return g_string_free(name, FALSE);
}

static void append_call(GString *out, const json_t *frame, const char *function)
{
    const char *file = member_text(frame, "file");
    g_autofree char *name = bare_name(function ? function : "?");
    g_autofree char *base = g_path_get_basename(file ? file : "?");

    g_string_append_printf(
        out, "%s at %s:%lld%s\n", name, base, json_integer_value(json_object_get(frame, "line")),
        json_is_true(json_object_get(frame, "mislabelled")) ? " (labelled inlined)" : "");
}

/* The sample is in mark(), so the chain starts at the second frame. */
static char *word_chain(const struct stack_case *stack, const char *stated, bool by_source)
{
    GString *chain = g_string_new(NULL);
    unsigned depth = !frame_is_inlined(json_array_get(stack->frames, 0));
    size_t index = 1;

    for (const char *end = stated;
         (end = strchr(end, '\n')) && index < json_array_size(stack->frames); end++) {
        const json_t *frame = json_array_get(stack->frames, index++);
        append_call(chain, frame,
                    by_source ? source_name_of_frame(stack, frame, depth)
                              : member_text(frame, "function"));
        depth += !frame_is_inlined(frame);
    }
    return g_string_free(chain, FALSE);
}

static void check_chain(const struct stack_case *stack, struct verdict *verdict)
{
    if (!stack->note || !g_str_has_prefix(stack->note, NOTE)) {
        verdict_fail(verdict, "a sample has no stated chain: use chain.h, and `probe = mark`");
        return;
    }

    const char *stated = stack->note + strlen(NOTE);
    g_autofree char *given = word_chain(stack, stated, false);
    g_autofree char *reworded = word_chain(stack, stated, true);
    if (strcmp(stated, given) == 0 || strcmp(stated, reworded) == 0 ||
        verdict->status == STATUS_FAIL)
        return;
    verdict_fail(verdict, "the frames differ from the chain that the source states");
    append_side_by_side(verdict->details, "stated", stated, "reported", given, NULL);
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    run_stack_trial(trial, verdict, check_chain, true);
}

static const struct judge inlines = {"inlines", FROM_PROBE, stack_settings, run,
                                     golden_frame_accepts};
REGISTER(judge, inlines);
