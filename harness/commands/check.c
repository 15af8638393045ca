/* plumbline check: builds the fixtures, records them, and judges a profiler's answers. */
#include "harness/check/summary.h"
#include "harness/commands/bisect.h"
#include "harness/commands/cells.h"
#include "harness/commands/command.h"
#include "harness/profilers/choice.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"

enum {
    MAX_SHARDS = 65536
};

typedef struct {
    CellChoice cells;
    char *corpus, *shard;
    gboolean update, keep, bisect;
    ProfilerChoice profiler;
    Summary summary;
} Request;

static void request_clear(Request *request)
{
    cell_choice_clear(&request->cells);
    g_free(request->shard);
    summary_clear(&request->summary);
    g_free(request->corpus);
    profiler_choice_clear(&request->profiler);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* A commit at which the compiler under test was not built says nothing. */
static bool compilers_exist(const Request *request)
{
    for (GStrv path = request->cells.compilers; path && *path; path++)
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

static GStrv repeat_prefix(const Request *request)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *self = find_self();

    g_strv_builder_add_many(argv, self, "check", NULL);
    if (request->cells.strict)
        g_strv_builder_add(argv, "--strict");
    if (request->corpus)
        g_strv_builder_add_many(argv, "--corpus", request->corpus, NULL);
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

static struct corpus *open_corpus(const Request *request, const struct profiler *profiler,
                                  struct pl_error *error)
{
    if (request->update)
        pl_fail(error, "--update does not go with --corpus, whose goldens are only copies");
    else if (profiler->adapter->unwinder)
        pl_fail(error, "an unwinder in the process needs the emulator, so it cannot use --corpus");
    else
        return corpus_open(request->corpus, error);
    return NULL;
}

static enum exit_status check(Request *request, const char *const *operands)
{
    g_autofree char *work = chosen_work_folder(&request->cells);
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
        !choose_cells(&request->cells, &selection, &error) ||
        (request->shard && !read_shard(request->shard, &selection, &error)) ||
        !choose_profiler(&request->profiler, &profiler, &error))
        return fail_with(&error);
    g_autoptr(Corpus) corpus = request->corpus ? open_corpus(request, &profiler, &error) : NULL;
    if (request->corpus && !corpus)
        return fail_with(&error);
    selection.corpus = corpus;
    g_autoptr(GPtrArray) fixtures = find_all_fixtures(operands, corpus, &error);
    if (!fixtures)
        return fail_with(&error);
    if (!make_folder(work, &error))
        return machine_fault(request, &error);

    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free);
    struct check_options options = {
        .profiler = &profiler,
        .work = work,
        .strict = request->cells.strict,
        .update = request->update,
        .keep = request->keep,
        .repeat = (const char *const *)repeat,
        .corpus = corpus,
    };
    bool ran = run_matrix(fixtures, &selection, &options, request->cells.jobs, results, &error);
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
    g_auto(Request) request = {.cells.jobs = (int)g_get_num_processors()};
    const GOptionEntry entries[] = {
        CELL_OPTIONS(request.cells),
        {"corpus", 0, 0, G_OPTION_ARG_FILENAME, &request.corpus,
         "Judge what `plumbline corpus` stored here, with no compiler or emulator", "DIR"},
        {"update", 0, 0, G_OPTION_ARG_NONE, &request.update,
         "Store answers that agree with the truth as goldens", NULL},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &request.shard,
         "Only the Ith of N equal parts of the matrix; see `merge`", "I/N"},
        BISECT_OPTION(request.bisect),
        {"keep", 0, 0, G_OPTION_ARG_NONE, &request.keep, "Keep the folders of cells that pass, too",
         NULL},
        SUMMARY_OPTIONS(request.summary),
        PROFILER_OPTIONS(request.profiler),
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    enum exit_status status = operands && option_within("-j", request.cells.jobs, 1, 1024)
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
