/* plumbline corpus: builds and records fixtures into a folder for `check --corpus`. */
#include "harness/commands/cells.h"
#include "harness/commands/command.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"

#include <errno.h>

/* Returns whether there was no error. */
static bool report(const GPtrArray *results)
{
    g_autoptr(GHashTable) reasons = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_sound = true;

    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        g_autofree char *title = result_title(result);
        if (needs_attention(result->status)) {
            g_autofree char *failure = describe_failure(result, "    ");
            say("%s could not be stored:", title);
            fputs(failure, stderr);
            is_sound = false;
        } else if (result->status == STATUS_SKIP && g_hash_table_add(reasons, result->reason)) {
            say("left out %s, and any others alike: %s", title, result->reason);
        }
    }
    return is_sound;
}

static bool fill(CellChoice *choice, const char *const *names, struct corpus *corpus,
                 struct pl_error *error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free);
    g_autofree char *work = chosen_work_folder(choice);
    g_autofree char *self = find_self();
    struct selection selection;

    if (!choose_cells(choice, &selection, error))
        return false;
    g_autoptr(GPtrArray) fixtures = find_all_fixtures(names, NULL, error);
    struct check_options options = {.work = work,
                                    .strict = choice->strict,
                                    .repeat = (const char *[]){self, "check", NULL},
                                    .new_corpus = corpus};
    if (!fixtures || !make_folder(work, error) ||
        !run_matrix(fixtures, &selection, &options, choice->jobs, results, error))
        return false;
    if (!report(results))
        return pl_fail(error, "no corpus was written");
    return corpus_size(corpus) ? corpus_write_index(corpus, error)
                               : pl_fail(error, "there is no cell to store");
}

/* The folder appears whole or not at all. */
static bool write_corpus(CellChoice *choice, const char *const *operands, unsigned cores,
                         struct pl_error *error)
{
    g_autofree char *folder = g_canonicalize_filename(operands[0], NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

    if (entries ? g_dir_read_name(entries) != NULL : g_file_test(folder, G_FILE_TEST_EXISTS))
        return pl_fail(error, "%s: it is there already; name a new or an empty folder",
                       operands[0]);
    g_autofree char *partial = make_unique_folder(parent, "corpus.partial", error);
    if (!partial)
        return false;
    g_autoptr(Corpus) corpus = corpus_new(partial, cores);
    if (!fill(choice, operands + 1, corpus, error))
        return false;
    keep_folder(partial);
    if (rename(partial, folder) != 0)
        return pl_fail(error, "%s: %s; the corpus is in %s", folder, g_strerror(errno), partial);
    say("wrote %u cell%s to %s", corpus_size(corpus), corpus_size(corpus) == 1 ? "" : "s",
        operands[0]);
    return true;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(CellChoice) choice = {.jobs = (int)g_get_num_processors()};
    int cores = 16;
    const GOptionEntry entries[] = {
        CELL_OPTIONS(choice),
        {"cores", 0, 0, G_OPTION_ARG_INT, &cores,
         "Also store up to N of each recording's samples as cores (16)", "N"},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands || !option_within("-j", choice.jobs, 1, 1024) ||
        !option_within("--cores", cores, 0, G_MAXINT))
        return EXIT_TROUBLE;
    if (!operands[0] || !operands[0][0])
        return fail_usage(command, "name the folder to write");
    return write_corpus(&choice, (const char *const *)operands, cores, &error) ? EXIT_FINE
                                                                               : fail_with(&error);
}

static const struct command corpus_command = {
    .name = "corpus",
    .summary = "Store built and recorded fixtures in a folder, to judge a profiler without QEMU",
    .operands = "DIR [FIXTURE|DIR...]",
    .examples = "  plumbline corpus corpus --cc gcc --flags=-O2\n"
                "  plumbline check --corpus corpus --profiler gdb\n",
    .run = run,
};
REGISTER(command, corpus_command);
