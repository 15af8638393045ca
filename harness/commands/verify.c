/* plumbline verify: judges a profiler's backtrace at every instruction of any program. */
#include "harness/commands/command.h"
#include "harness/profilers/choice.h"
#include "harness/recorder/recorder.h"
#include "harness/support/folder.h"
#include "harness/support/progress.h"
#include "harness/verify/faults.h"
#include "harness/verify/summary.h"
#include "harness/verify/verify_page.h"

typedef struct {
    gboolean json, tables;
    char *sysroot, *keep, *html;
    GStrv start;
    double min_exact, max_wrong;
    int max_samples, max_size, timeout, stack_size, show;
    ProfilerChoice profiler;
} Request;

static void request_clear(Request *request)
{
    g_free(request->sysroot);
    g_free(request->keep);
    g_free(request->html);
    g_strfreev(request->start);
    profiler_choice_clear(&request->profiler);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool count_stacks(const char *truth, struct answer *answer,
                         unsigned counts[STACK_SCORE_COUNT], struct faults *faults,
                         struct pl_error *error)
{
    g_autoptr(StackReader) reader = stack_reader_open(truth, answer, 0, error);
    const struct stack_case *stack;

    for (unsigned done = 0; reader && stack_reader_next(reader, &stack, error); done++) {
        if (!stack)
            return true;
        counts[stack->score]++;
        if (stack->score == STACK_TRUNCATED || stack->score == STACK_WRONG)
            faults_add(faults, stack);
        progress_show("judged %u stacks, %u wrong", done, counts[STACK_WRONG]);
    }
    return false;
}

static enum exit_status weigh(const Request *request, const unsigned counts[STACK_SCORE_COUNT])
{
    double judged = counts[STACK_EXACT] + counts[STACK_TRUNCATED] + counts[STACK_WRONG];

    if (judged == 0)
        say("there was no stack to judge");
    else if (100.0 * counts[STACK_WRONG] > request->max_wrong * judged)
        say("%u stacks are wrong; --max-wrong allows %g%%", counts[STACK_WRONG],
            request->max_wrong);
    else if (100.0 * counts[STACK_EXACT] < request->min_exact * judged)
        say("too few stacks are exact; --min-exact asks for %g%%", request->min_exact);
    else
        return EXIT_FINE;
    return EXIT_CHECK_FAILED;
}

static enum exit_status judge(const Request *request, const struct profiler *profiler,
                              const struct record_options *options,
                              const struct record_summary *recorded)
{
    g_autofree char *truth = g_strconcat(options->output, ".truth", NULL);
    g_autofree char *output = g_strconcat(options->output, ".answer", NULL);
    const char *const arguments[] = {"--no-inline", request->tables ? "--tables" : NULL, NULL};
    struct question question = {.command = "script",
                                .arch = recorded->arch,
                                .recording = options->output,
                                .arguments = arguments,
                                .output = output};
    g_autoptr(Answer) answer = NULL;
    unsigned counts[STACK_SCORE_COUNT] = {0};
    struct pl_error error;

    enum reply reply = profiler_ask(profiler, &question, &answer, &error);
    if (reply != REPLY_ANSWERED) {
        say("%s: %s", reply == REPLY_UNABLE ? "nothing was checked" : "the profiler failed",
            error.message);
        return reply == REPLY_UNABLE ? EXIT_TROUBLE : EXIT_CHECK_FAILED;
    }

    struct faults *faults = faults_new();
    bool counted = count_stacks(truth, answer, counts, faults, &error);
    json_t *summary =
        json_pack("{s{sisisi} si so ss ss sb sb so}", "stacks", "exact", counts[STACK_EXACT],
                  "truncated", counts[STACK_TRUNCATED], "wrong", counts[STACK_WRONG], "beyond_copy",
                  counts[STACK_BEYOND_COPY], "program", json_text(options->argv[0]), "arch",
                  recorded->arch->name, "profiler", profiler->adapter->name, "tables",
                  request->tables, "stopped_early", recorded->ending.kind >= ENDED_BY_TIMEOUT,
                  "faults", faults_to_json(faults));
    faults_free(faults);
    progress_clear();
    if (counted && request->json)
        print_json(json_incref(summary));
    else if (counted)
        print_verify_summary(summary, request->show);
    bool written = !counted || !request->html || write_verify_html(request->html, summary, &error);
    json_decref(summary);
    if (!written)
        return fail_with(&error);
    if (counted)
        return weigh(request, counts);
    say("%s", error.message);
    return EXIT_CHECK_FAILED;
}

static enum exit_status verify(const Request *request, const struct profiler *profiler,
                               const char *const *argv, const char *folder)
{
    g_autofree char *recording = g_build_filename(folder, "perf.data", NULL);
    struct record_options options = {
        .output = recording,
        .argv = argv,
        .sysroot = request->sysroot,
        .mode = RECORD_DISTINCT,
        .context = CONTEXT_ALL,
        .probes = (const char *const *)request->start,
        .stack_size = request->stack_size,
        .timeout = request->timeout,
        .max_samples = request->max_samples,
        .max_size = (uint64_t)request->max_size << 20,
    };
    struct record_summary summary;
    struct pl_error error;

    if (!record(&options, &summary, &error))
        return fail_with(&error);
    say_how_it_ended(argv[0], &summary);
    return judge(request, profiler, &options, &summary);
}

static bool is_percent(const char *name, double value)
{
    if (!(value >= 0 && value <= 100))
        say("%s is a percentage, from 0 to 100", name);
    return value >= 0 && value <= 100;
}

static bool is_sound(const Request *request)
{
    return is_percent("--min-exact", request->min_exact) &&
           is_percent("--max-wrong", request->max_wrong) &&
           option_within("--max-samples", request->max_samples, 1, G_MAXINT) &&
           option_within("--max-size", request->max_size, 1, G_MAXINT) &&
           option_within("--timeout", request->timeout, 0, G_MAXINT) &&
           option_within("--stack-size", request->stack_size, 8, 65536) &&
           option_within("--show", request->show, 0, G_MAXINT);
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(Request) request = {.max_samples = 250000,
                               .max_size = 1024,
                               .timeout = DEFAULT_TIMEOUT,
                               .stack_size = LARGEST_STACK_SIZE,
                               .show = 10};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &request.json, "One JSON object, with every fault", NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &request.html,
         "Also write a page with the stacks side by side", "FILE"},
        {"tables", 0, 0, G_OPTION_ARG_NONE, &request.tables,
         "Judge the binaries' own unwind tables, with no fallback", NULL},
        {"min-exact", 0, 0, G_OPTION_ARG_DOUBLE, &request.min_exact,
         "Fail if fewer stacks are exact (0)", "PERCENT"},
        {"max-wrong", 0, 0, G_OPTION_ARG_DOUBLE, &request.max_wrong,
         "Fail if more stacks are wrong (0)", "PERCENT"},
        {"show", 0, 0, G_OPTION_ARG_INT, &request.show, "Show the faults of N functions (10)", "N"},
        {"start", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.start,
         "Take no sample until this function is entered", "SYMBOL"},
        {"max-samples", 0, 0, G_OPTION_ARG_INT, &request.max_samples,
         "Stop the program after N samples (250000)", "N"},
        {"max-size", 0, 0, G_OPTION_ARG_INT, &request.max_size,
         "Stop it when the recording is this large (1024)", "MIB"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &request.timeout,
         "Stop it after this long (120); 0 for never", "SECONDS"},
        {"stack-size", 0, 0, G_OPTION_ARG_INT, &request.stack_size,
         "Bytes of stack in a sample (65000)", "BYTES"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &request.sysroot,
         "The root of the program's interpreter and libraries", "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &request.keep,
         "Keep the recording, the truth and the answer in DIR", "DIR"},
        PROFILER_OPTIONS(request.profiler),
        {0},
    };
    g_auto(GStrv) program = parse_options(command, arguments, entries);
    struct profiler profiler;
    struct pl_error error;

    if (!program || !is_sound(&request))
        return EXIT_TROUBLE;
    if (!program[0])
        return fail_usage(command, "name a program to run");
    if (!choose_profiler(&request.profiler, &profiler, &error) ||
        (request.keep && !make_folder(request.keep, &error)))
        return fail_with(&error);
    g_autofree char *folder = request.keep
                                  ? g_canonicalize_filename(request.keep, NULL)
                                  : make_unique_folder(g_get_tmp_dir(), "plumbline", &error);
    if (!folder)
        return fail_with(&error);

    enum exit_status status = verify(&request, &profiler, (const char *const *)program, folder);
    if (!request.keep)
        remove_folder(folder);
    return status;
}

static const struct command verify_command = {
    .name = "verify",
    .summary = "Judge a profiler's backtrace at every instruction of any program",
    .operands = "-- PROGRAM [ARGS]",
    .examples = "  plumbline verify -- ./app input.txt\n"
                "  plumbline verify --tables --start main -- ./app\n",
    .runs_program = true,
    .run = run,
};
REGISTER(command, verify_command);
