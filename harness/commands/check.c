/* plumbline check: builds the fixtures, records them, and judges a profiler's answers. */
#include "harness/check/matrix.h"
#include "harness/check/summary.h"
#include "harness/commands/command.h"
#include "harness/commands/options.h"
#include "harness/profilers/choice.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/typed_file.h"

/* What `git bisect run` makes of an exit status. */
enum {
    BISECT_SKIP = 125,
    BISECT_ABORT = 128,
};

enum {
    MAX_SHARDS = 65536
};

typedef struct {
    GStrv architectures, compilers, flags;
    GPtrArray *found_compilers;
    char *work, *shard;
    gboolean update, strict, keep, bisect;
    int jobs;
    ProfilerChoice profiler;
    Summary summary;
} Request;

static void request_clear(Request *request)
{
    g_strfreev(request->architectures);
    g_strfreev(request->compilers);
    g_clear_pointer(&request->found_compilers, g_ptr_array_unref);
    g_strfreev(request->flags);
    g_free(request->shard);
    summary_clear(&request->summary);
    g_free(request->work);
    profiler_choice_clear(&request->profiler);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool add_compiler(GPtrArray *compilers, const char *name, struct pl_error *error)
{
    const struct compiler *compiler = find_compiler(name, error);

    if (compiler && !g_ptr_array_find(compilers, compiler, NULL))
        g_ptr_array_add(compilers, (void *)compiler);
    return compiler;
}

/* Each value of --cc is a list, or one path that may have commas and spaces in it. */
static bool read_compilers(Request *request, struct pl_error *error)
{
    GPtrArray *compilers = request->found_compilers = g_ptr_array_new();

    for (GStrv value = request->compilers ?: (char *[]){"all", NULL}; *value; value++) {
        g_auto(GStrv) names =
            split_list(*value, g_file_test(*value, G_FILE_TEST_EXISTS) ? "" : ", ");
        for (GStrv name = names; *name; name++) {
            bool is_all = g_ascii_strcasecmp(*name, "all") == 0;
            for (const struct compiler *const *usual = usual_compilers; is_all && *usual; usual++)
                add_compiler(compilers, (*usual)->name, error);
            if (!is_all && !add_compiler(compilers, *name, error))
                return false;
        }
    }
    g_ptr_array_add(compilers, NULL);
    return true;
}

/* A commit at which the compiler under test was not built says nothing. */
static bool compilers_exist(const Request *request)
{
    for (GStrv path = request->compilers; path && *path; path++)
        if (strchr(*path, '/') && !strchr(*path, ',') && !g_file_test(*path, G_FILE_TEST_EXISTS)) {
            say("%s is not installed", *path);
            return false;
        }
    return true;
}

static bool read_shard(const char *text, struct selection *selection, struct pl_error *error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    guint64 shard, shards;

    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_SHARDS, &shards, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, shards, &shard, NULL))
        return pl_fail(error, "--shard takes I/N, with I from 1 to N and N at most %d, not %s",
                       MAX_SHARDS, text);
    selection->shard = shard - 1;
    selection->shards = shards;
    return true;
}

static bool read_selection(Request *request, struct selection *selection, struct pl_error *error)
{
    if (!read_architectures(&request->architectures, error) || !read_compilers(request, error))
        return false;
    *selection =
        (struct selection){.architectures = (const char *const *)request->architectures,
                           .compilers = (const struct compiler **)request->found_compilers->pdata,
                           .flags = (const char *const *)request->flags};
    return !request->shard || read_shard(request->shard, selection, error);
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

/* A cell's folder was kept for its failures; it goes if the baseline knows them all. */
static void remove_known_folders(GPtrArray *results, const char *work)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (needs_attention(result->status) && result->folder)
            g_hash_table_add(wanted, result->folder);
    }
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (result->folder && g_str_has_prefix(result->folder, work) &&
            !g_hash_table_contains(wanted, result->folder))
            remove_folder(result->folder);
    }
}

/* A fault of the machine says nothing of the commit, and may be gone at the next. */
static enum exit_status machine_fault(const Request *request, const struct pl_error *error)
{
    enum exit_status status = fail_with(error);
    return request->bisect ? (enum exit_status)BISECT_SKIP : status;
}

static enum exit_status check(Request *request, const char *const *operands)
{
    g_autofree char *work =
        request->work ? g_canonicalize_filename(request->work, NULL) : find_work_folder();
    g_auto(GStrv) repeat = repeat_prefix(request);
    struct selection selection;
    struct profiler profiler;
    struct pl_error error;

    if (request->bisect && !profiler_choice_is_installed(&request->profiler, &error)) {
        say("%s", error.message);
        return (enum exit_status)BISECT_SKIP;
    }
    if (request->bisect && !compilers_exist(request))
        return (enum exit_status)BISECT_SKIP;
    if (!summary_prepare(&request->summary, &error) ||
        !read_selection(request, &selection, &error) ||
        !choose_profiler(&request->profiler, &profiler, &error))
        return fail_with(&error);
    g_autoptr(GPtrArray) fixtures = find_all_fixtures(operands, &error);
    if (!fixtures)
        return fail_with(&error);
    if (!make_folder(work, &error))
        return machine_fault(request, &error);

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
    if (!summary_report(&request->summary, results, &error) || !ran)
        return machine_fault(request, &error);
    if (request->summary.baseline && !request->keep)
        remove_known_folders(results, work);
    if (request->bisect && (any_was_an_error(results) || !any_was_judged(results)))
        return (enum exit_status)BISECT_SKIP;
    /* One shard may well have nothing to judge; `merge` speaks for the whole. */
    if (request->shard && !any_was_judged(results) && count_cells(fixtures, &selection))
        return EXIT_FINE;
    return status_of_results(results);
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(Request) request = {.jobs = (int)g_get_num_processors()};
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.architectures,
         "Only these architectures", "LIST"},
        {"cc", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.compilers,
         "These compilers: gcc, clang, go, rustc, or any name or path such as clang-19", "LIST"},
        {"flags", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.flags,
         "Only cells with just these flags; may be repeated", "FLAGS"},
        {"update", 0, 0, G_OPTION_ARG_NONE, &request.update,
         "Store answers that agree with the truth as goldens", NULL},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &request.strict,
         "A missing compiler or emulator is an error, not a skip", NULL},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &request.jobs,
         "Cells to run at once (one for each core)", "N"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &request.shard,
         "Only the Ith of N equal parts of the matrix; see `merge`", "I/N"},
        {"bisect", 0, 0, G_OPTION_ARG_NONE, &request.bisect,
         "For git bisect run: exit with 125 if there is no verdict, and with 128 on bad usage",
         NULL},
        {"work", 0, 0, G_OPTION_ARG_FILENAME, &request.work, "The folder for builds and runs",
         "DIR"},
        {"keep", 0, 0, G_OPTION_ARG_NONE, &request.keep, "Keep the folders of cells that pass, too",
         NULL},
        SUMMARY_OPTIONS(request.summary),
        PROFILER_OPTIONS(request.profiler),
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    enum exit_status status = operands && option_within("-j", request.jobs, 1, 1024)
                                  ? check(&request, (const char *const *)operands)
                                  : EXIT_TROUBLE;

    return request.bisect && status == EXIT_TROUBLE ? (enum exit_status)BISECT_ABORT : status;
}

static const struct command check_command = {
    .name = "check",
    .summary = "Build and record fixtures, and judge a profiler against goldens and the truth",
    .operands = "[FIXTURE|DIR...]",
    .examples = "  plumbline check\n"
                "  plumbline check inet_pton --arch s390x,arm --cc gcc\n"
                "  plumbline check --cc clang-19,$HOME/llvm/build/bin/clang\n"
                "  plumbline check tests/fixtures --strict --format junit > results.xml\n"
                "  plumbline check --perf ./perf --arch x86_64 --baseline known.txt\n",
    .run = run,
};
REGISTER(command, check_command);
