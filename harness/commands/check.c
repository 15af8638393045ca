/* plumbline check: builds the fixtures, records them, and judges a profiler's answers. */
#include "harness/base/folder.h"
#include "harness/base/installation.h"
#include "harness/base/typed_file.h"
#include "harness/check/matrix.h"
#include "harness/commands/command.h"
#include "harness/profiler/choice.h"

typedef struct {
    GStrv architectures, compilers, flags;
    char *format, *work;
    gboolean update, strict, keep;
    int jobs;
    ProfilerChoice profiler;
} Request;

static void request_clear(Request *request)
{
    g_strfreev(request->architectures);
    g_strfreev(request->compilers);
    g_strfreev(request->flags);
    g_free(request->format);
    g_free(request->work);
    profiler_choice_clear(&request->profiler);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* Splits the values of a repeatable option at their commas, and checks each against the choices. */
static bool read_names(GStrv *values, const char *what, const char *const *choices,
                       struct pl_error *error)
{
    if (!*values)
        return true;
    g_autofree char *joined = g_strjoinv(",", *values);
    g_strfreev(*values);
    *values = split_list(joined, ", ");
    if (g_strv_contains((const char *const *)*values, "all"))
        g_clear_pointer(values, g_strfreev);

    g_autofree char *list = g_strjoinv(", ", (GStrv)choices);
    for (GStrv name = *values; name && *name; name++)
        if (!g_strv_contains(choices, *name))
            return pl_fail(error, "there is no %s %s; there are: %s", what, *name, list);
    return true;
}

static bool read_selection(Request *request, struct selection *selection, struct pl_error *error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        g_strv_builder_add(builder, (*arch)->name);
    g_auto(GStrv) architectures = g_strv_builder_end(builder);
    if (!read_names(&request->architectures, "architecture", (const char *const *)architectures,
                    error) ||
        !read_names(&request->compilers, "compiler", compiler_names, error))
        return false;
    *selection = (struct selection){(const char *const *)request->architectures,
                                    (const char *const *)request->compilers,
                                    (const char *const *)request->flags};
    return true;
}

static GStrv repeat_prefix(const Request *request)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *self = find_self();

    g_strv_builder_add_many(argv, self, "check", NULL);
    if (request->strict)
        g_strv_builder_add(argv, "--strict");
    profiler_choice_repeat(&request->profiler, argv);
    return g_strv_builder_end(argv);
}

static enum exit_status conclude(const GPtrArray *results)
{
    unsigned counts[STATUS_COUNT];

    count_results(results, counts);
    if (!counts[STATUS_PASS] && !counts[STATUS_FAIL] && !counts[STATUS_XFAIL]) {
        say("nothing was checked");
        return EXIT_CHECK_FAILED;
    }
    return counts[STATUS_FAIL] ? EXIT_CHECK_FAILED : EXIT_FINE;
}

static enum exit_status check(Request *request, const char *const *operands)
{
    const struct format *format =
        registry_find(REGISTERED(format), request->format ? request->format : "text");
    g_autofree char *work =
        request->work ? g_canonicalize_filename(request->work, NULL) : find_work_folder();
    g_auto(GStrv) repeat = repeat_prefix(request);
    struct selection selection;
    struct profiler profiler;
    struct pl_error error;

    if (!format) {
        say("there is no format %s; there are: text, tap, junit, json", request->format);
        return EXIT_TROUBLE;
    }
    if (!read_selection(request, &selection, &error) ||
        !choose_profiler(&request->profiler, &profiler, &error))
        return fail_with(&error);
    g_autoptr(GPtrArray) fixtures = find_all_fixtures(operands, &error);
    if (!fixtures || !make_folder(work, &error))
        return fail_with(&error);

    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free);
    struct check_options options = {
        .profiler = &profiler,
        .work = work,
        .strict = request->strict,
        .update = request->update,
        .keep = request->keep,
        .repeat = (const char *const *)repeat,
    };
    bool ran = run_matrix(fixtures, &selection, &options, request->jobs, results, &error);
    format->print(results);
    return ran ? conclude(results) : fail_with(&error);
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(Request) request = {.jobs = (int)g_get_num_processors()};
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.architectures,
         "Only these architectures", "LIST"},
        {"cc", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.compilers,
         "Only these compilers: gcc, clang", "LIST"},
        {"flags", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.flags,
         "Only cells with just these flags; may be repeated", "FLAGS"},
        {"update", 0, 0, G_OPTION_ARG_NONE, &request.update,
         "Store answers that agree with the truth as goldens", NULL},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &request.strict,
         "A missing compiler or emulator fails, not skips", NULL},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &request.jobs,
         "Cells to run at once (one for each core)", "N"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request.format, "text, tap, junit or json",
         "NAME"},
        {"work", 0, 0, G_OPTION_ARG_FILENAME, &request.work, "The folder for builds and runs",
         "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_NONE, &request.keep, "Keep the folders of cells that pass, too",
         NULL},
        PROFILER_OPTIONS(request.profiler),
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);

    if (!operands || !option_within("-j", request.jobs, 1, 1024))
        return EXIT_TROUBLE;
    return check(&request, (const char *const *)operands);
}

static const struct command check_command = {
    .name = "check",
    .summary = "Build and record fixtures, and judge a profiler against goldens and the truth",
    .operands = "[FIXTURE|DIR...]",
    .examples = "  plumbline check\n"
                "  plumbline check inet_pton --arch s390x,arm --cc gcc\n"
                "  plumbline check tests/fixtures --strict --format junit > results.xml\n",
    .run = run,
};
REGISTER(command, check_command);
