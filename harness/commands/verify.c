/* plumbline verify: judges a profiler's backtrace at every instruction of any program. */
#include "harness/verify/verify.h"
#include "harness/commands/bisect.h"
#include "harness/commands/command.h"
#include "harness/judge/stacks.h"
#include "harness/profilers/choice.h"
#include "harness/verify/known.h"

#define UNSET G_MININT

/* In MiB. Without --keep, the recording is never on disk as a whole, and has no limit. */
enum {
    KEPT_SIZE = 4096
};

typedef struct {
    gboolean json, tables, inlines, types, update_baseline, bisect;
    char *sysroot, *keep, *html, *context, *seed, *ends, *baseline;
    GStrv start;
    double min_exact, min_right, max_wrong, min_judged;
    int max_samples, max_size, timeout, stack_size, show;
    ProfilerChoice profiler;
} Request;

static void request_clear(Request *request)
{
    g_free(request->sysroot);
    g_free(request->keep);
    g_free(request->html);
    g_free(request->context);
    g_free(request->seed);
    g_free(request->ends);
    g_free(request->baseline);
    g_strfreev(request->start);
    profiler_choice_clear(&request->profiler);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool is_percent(const char *name, double value)
{
    if (!(value >= 0 && value <= 100))
        say("%s is a percentage, from 0 to 100", name);
    return value >= 0 && value <= 100;
}

static bool is_limit(const char *name, int value, int lowest)
{
    return value == UNSET || option_within(name, value, lowest, G_MAXINT);
}

static bool is_sound(const Request *request)
{
    return is_percent("--min-exact", request->min_exact) &&
           is_percent("--min-right", request->min_right) &&
           is_percent("--max-wrong", request->max_wrong) &&
           is_percent("--min-judged", request->min_judged) &&
           is_limit("--max-samples", request->max_samples, 1) &&
           is_limit("--max-size", request->max_size, 1) &&
           is_limit("--timeout", request->timeout, 0) &&
           option_within("--stack-size", request->stack_size, 8, 65536) &&
           option_within("--show", request->show, 0, G_MAXINT);
}

static int given_or(int value, int usual)
{
    return value == UNSET ? usual : value;
}

/* With --update-baseline the file is only read to see that it is a baseline, if it is there. */
static bool read_baseline(const Request *request, GHashTable **known, struct pl_error *error)
{
    if (!request->baseline)
        return !request->update_baseline || pl_fail(error, "--update-baseline needs --baseline");
    if (!g_file_test(request->baseline, G_FILE_TEST_EXISTS))
        return request->update_baseline ||
               pl_fail(error, "%s: no such file; --update-baseline writes it", request->baseline);
    *known = read_known_faults(request->baseline, error);
    return *known;
}

static enum exit_status carry_out(const Request *request, GStrv program)
{
    struct pl_error error;
    g_autofree char *ends = request->ends ? parse_stated_ending(request->ends, &error) : NULL;
    struct verification verification = {
        .recording =
            {
                .argv = (const char *const *)program,
                .sysroot = request->sysroot,
                .mode = RECORD_DISTINCT,
                .context = DEFAULT_CONTEXT,
                .probes = (const char *const *)request->start,
                .stack_size = request->stack_size,
                .timeout = given_or(request->timeout, DEFAULT_TIMEOUT),
                .max_samples = given_or(request->max_samples, 0),
                .max_size = (uint64_t)given_or(request->max_size, request->keep ? KEPT_SIZE : 0)
                            << 20,
            },
        .tables = request->tables,
        .needs_inlines = request->inlines,
        .types = request->types,
        .min_right = request->min_right,
        .keep = request->keep,
        .ends = ends,
        .has_own_timeout = request->timeout != UNSET,
        .has_own_max_size = request->max_size != UNSET,
        .min_judged = request->min_judged,
        .min_exact = request->min_exact,
        .max_wrong = request->max_wrong,
        .json = request->json,
        .html = request->html,
        .show = request->show,
    };

    if (request->min_right > 0 && !request->types) {
        say("--min-right goes with --types");
        return EXIT_TROUBLE;
    }
    if (request->ends && !ends) {
        pl_fail(&error, "--ends: %s", error.message);
        return fail_with(&error);
    }
    if (request->bisect && !profiler_choice_is_installed(&request->profiler, &error)) {
        say("%s", error.message);
        return (enum exit_status)BISECT_SKIP;
    }
    g_autoptr(GHashTable) known = NULL;
    if (!read_baseline(request, &known, &error) ||
        !parse_context(request->context, &verification.recording.context, &error) ||
        !parse_seed(request->seed, &verification.recording.seed, &error) ||
        !choose_profiler(&request->profiler, &verification.profiler, &error))
        return fail_with(&error);
    verification.known = request->update_baseline ? NULL : known;
    verification.new_baseline = request->update_baseline ? request->baseline : NULL;
    enum exit_status status = verify(&verification);
    return request->bisect && status == EXIT_TROUBLE ? (enum exit_status)BISECT_SKIP : status;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(Request) request = {.min_exact = 99,
                               .min_judged = USUAL_MIN_JUDGED,
                               .max_samples = UNSET,
                               .max_size = UNSET,
                               .timeout = UNSET,
                               .stack_size = LARGEST_STACK_SIZE,
                               .show = 10};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "One JSON object, with every fault", NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &request.html,
         "Also write a page with the stacks side by side", "FILE"},
        {"tables", 0, 0, G_OPTION_ARG_NONE, &request.tables,
         "Judge the binaries' own unwind tables, with no fallback", NULL},
        {"inlines", 0, 0, G_OPTION_ARG_NONE, &request.inlines,
         "Fail a profiler that gives no inlined frames at all", NULL},
        {"types", 0, 0, G_OPTION_ARG_NONE, &request.types,
         "Also judge the type that each instruction is said to touch", NULL},
        {"min-right", 0, 0, G_OPTION_ARG_DOUBLE, &request.min_right,
         "With --types, fail if fewer instructions have the right type (0)", "PERCENT"},
        {"min-exact", 0, 0, G_OPTION_ARG_DOUBLE, &request.min_exact,
         "Fail if fewer stacks are exact (99)", "PERCENT"},
        {"max-wrong", 0, 0, G_OPTION_ARG_DOUBLE, &request.max_wrong,
         "Fail if more stacks, inlined frames or types are wrong (0)", "PERCENT"},
        {"min-judged", 0, 0, G_OPTION_ARG_DOUBLE, &request.min_judged,
         "Give no verdict if fewer samples have a truth (50)", "PERCENT"},
        {"ends", 0, 0, G_OPTION_ARG_FILENAME, &request.ends,
         "How the program must end: `exit N`, `signal N` or `timeout` (any exit)", "HOW"},
        {"context", 0, 0, G_OPTION_ARG_FILENAME, &request.context,
         "Sample an instruction again when one of its N nearest callers differs (1)", "N|all"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &request.seed,
         "Give the program fixed bytes in place of random ones", "N"},
        {"show", 0, 0, G_OPTION_ARG_INT, &request.show, "Show the faults of N functions (10)", "N"},
        {"start", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.start,
         "Take no sample until this function is entered", "SYMBOL"},
        {"max-samples", 0, 0, G_OPTION_ARG_INT, &request.max_samples,
         "Stop the program after N samples", "N"},
        {"max-size", 0, 0, G_OPTION_ARG_INT, &request.max_size,
         "Stop it when the recording is this large (4096 with --keep)", "MIB"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &request.timeout,
         "Stop it after this long (120); 0 for never", "SECONDS"},
        {"stack-size", 0, 0, G_OPTION_ARG_INT, &request.stack_size,
         "Bytes of stack in a sample (65000)", "BYTES"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &request.sysroot,
         "The root of the program's interpreter and libraries", "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &request.keep,
         "Keep the recording, the truth and the answer in DIR", "DIR"},
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &request.baseline,
         "Do not count the faults of the functions that FILE lists", "FILE"},
        {"update-baseline", 0, 0, G_OPTION_ARG_NONE, &request.update_baseline,
         "Make the --baseline file list this run's faults", NULL},
        BISECT_OPTION(request.bisect),
        PROFILER_OPTIONS(request.profiler),
        {0},
    };
    g_auto(GStrv) program = parse_options(command, arguments, entries);
    enum exit_status status = !program || !is_sound(&request) ? EXIT_TROUBLE
                              : program[0]                    ? carry_out(&request, program)
                                           : fail_usage(command, "name a program to run");

    return request.bisect && status == EXIT_TROUBLE ? (enum exit_status)BISECT_ABORT : status;
}

static const struct command verify_command = {
    .name = "verify",
    .summary = "Judge a profiler's backtrace at every instruction of any program",
    .operands = "-- PROGRAM [ARGS]",
    .examples = "  plumbline verify -- ./app input.txt\n"
                "  plumbline verify --types -- ./app\n"
                "  plumbline verify --tables --start main -- ./app\n",
    .runs_program = true,
    .run = run,
};
REGISTER(command, verify_command);
