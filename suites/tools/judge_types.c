/*
 * judge_types RECORDING [PERF]: judges the types in a recording that `record --objects` has made,
 * as `verify --types` does, so that the scorecards need record each program only once. It asks that
 * perf, or else reads the answer to `script --json --types` from standard input.
 */
#include "harness/judge/two_truths.h"
#include "harness/judge/type_hearing.h"
#include "harness/profilers/choice.h"
#include "harness/support/text.h"

static struct answer *ask_perf(const char *recording, const struct pl_arch *arch, char *perf,
                               struct pl_error *error)
{
    g_autofree char *output = g_strconcat(recording, ".answer", NULL);
    struct question question = type_question(recording);
    struct answer *answer = NULL;
    struct profiler profiler;

    question.arch = arch;
    question.output = output;
    if (choose_profiler(&(ProfilerChoice){.perf = perf}, &profiler, error))
        profiler_ask(&profiler, &question, &answer, error);
    return answer;
}

static bool judge(const char *recording, char *perf, struct pl_error *error)
{
    g_autofree char *truth = g_strconcat(recording, ".truth", NULL);
    g_autoptr(TrueObjects) objects = true_objects_read(truth, error);
    g_autoptr(GString) differences = g_string_new(NULL);
    struct agreement agreement;

    if (!objects || !compare_truths(objects, truth, &agreement, differences, error))
        return false;
    g_autoptr(Answer) answer = perf ? ask_perf(recording, true_objects_arch(objects), perf, error)
                                    : answer_open("/dev/stdin", error);
    json_auto_t *faults = json_array();
    json_t *types = answer ? hear_types(objects, answer, faults, error) : NULL;
    if (types)
        print_json(json_pack("{so sO si si si ss}", "types", types, "faults", faults, "announced",
                             agreement.announced, "derived", agreement.derived, "agreed",
                             agreement.agreed, "differences", differences->str));
    return types != NULL;
}

int main(int argc, char **argv)
{
    struct pl_error error = {"usage: judge_types RECORDING [PERF]"};

    if ((argc == 2 || argc == 3) && judge(argv[1], argv[2], &error))
        return EXIT_FINE;
    say("%s", error.message);
    return EXIT_TROUBLE;
}
