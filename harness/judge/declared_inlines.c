/* Each address of any program has the functions, files and lines that its debug info declares, and
 * that an instrumented program entered. It needs no chain.h. */
#include "harness/judge/inline_hearing.h"
#include "harness/judge/judge.h"
#include "harness/judge/source_faults.h"

#include <inttypes.h>

/* A stack that strays is a matter for the `backtrace` check, unless it is only the name that does.
 */
static bool is_misnamed(const struct stack_case *stack)
{
    unsigned depth = 0;

    if (stack->score != STACK_WRONG || stack->agreed == stack->truth.frame_count)
        return false;
    for (size_t i = 0; i < json_array_size(stack->frames); i++)
        if (!stack->given[i]->is_inlined && depth++ == stack->agreed)
            return stack->given[i]->address == stack->truth.frames[stack->agreed].address;
    return false;
}

static bool hear_stacks(StackReader *reader, InlineHearing *hearing, struct pl_error *error)
{
    const struct stack_case *stack;

    while (stack_reader_next(reader, &stack, error)) {
        if (!stack)
            return true;
        if (stack->score == STACK_MISSING)
            return pl_fail(error, "%s", stack->problem);
        if (is_misnamed(stack))
            return pl_fail(error, "%s, at 0x%" PRIx64, stack->problem,
                           stack->truth.frames[stack->agreed].address);
        inline_hearing_add(hearing, stack);
    }
    return false;
}

static double figure(const json_t *inlines, const char *key)
{
    return (double)json_integer_value(json_object_get(inlines, key));
}

static void weigh(const struct trial *trial, const json_t *inlines, struct verdict *verdict)
{
    double wrong = figure(inlines, "wrong"), compiler = figure(inlines, "compiler");
    double judged = figure(inlines, "exact") + wrong + compiler;
    double all = judged + figure(inlines, "unjudged");

    if (100 * wrong > trial_number(trial, "max-wrong", 0) * judged)
        verdict_fail(verdict, "%g of %g addresses have wrong frames; the profiler is to blame",
                     wrong, judged);
    else if (100 * compiler > trial_number(trial, "max-compiler", 100) * judged)
        verdict_fail(verdict,
                     "at %g of %g addresses the debug info differs from what was executed; the "
                     "compiler is to blame",
                     compiler, judged);
    else if (judged == 0 ||
             100 * judged < trial_number(trial, "min-judged", USUAL_MIN_JUDGED) * all)
        verdict_fail(verdict, "only %g of %g addresses have both a sure truth and an answer",
                     judged, all);
    else if (trial_number(trial, "executed", false) != 0 && figure(inlines, "executed") == 0)
        verdict_fail(verdict, "no call was judged against execution: build with "
                              "-finstrument-functions, and use `distinct = true`");
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    g_autoptr(Answer) answer = trial_ask(
        trial,
        (struct question){.command = "script", .recording = trial->recording, .needs = DETAIL_ALL},
        verdict);
    struct pl_error error;

    if (!answer)
        return;
    g_autoptr(StackReader) reader = stack_reader_open(trial->truth, answer, 0, &error);
    g_autoptr(InlineHearing) hearing = reader ? inline_hearing_new(reader) : NULL;
    if (!reader || !hear_stacks(reader, hearing, &error)) {
        verdict_fail(verdict, "%s", error.message);
        return;
    }

    json_auto_t *faults = json_array();
    json_auto_t *inlines = inline_hearing_sum_up(hearing, true, faults);
    weigh(trial, inlines, verdict);
    json_object_del(inlines, "against");
    json_object_update(verdict->figures, inlines);
    if (verdict->status == STATUS_FAIL)
        append_source_faults(verdict->details, faults);
}

static const struct setting settings[] = {
    {"max-wrong", SETTING_PERCENT, false},
    {"max-compiler", SETTING_PERCENT, false},
    {"min-judged", SETTING_PERCENT, false},
    {"executed", SETTING_BOOLEAN, false},
    {0},
};

static const struct judge declared_inlines = {
    .name = "declared-inlines", .evidence = FROM_STACKS, .settings = settings, .run = run};
REGISTER(judge, declared_inlines);
