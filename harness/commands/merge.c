/* plumbline merge: one report from the results of several runs of `check`. */
#include "harness/check/summary.h"
#include "harness/commands/command.h"

static const struct result *result_at(const GPtrArray *results, unsigned index)
{
    return results->pdata[index];
}

/* files holds, for each title, the operand that gave it. */
static bool add_file(GPtrArray *all, GHashTable *files, const char *path, struct pl_error *error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return pl_fail(error, "%s: is a folder; name the files in it", path);
    g_autoptr(GPtrArray) results = read_results(path, error);

    if (!results)
        return false;
    for (unsigned i = 0; i < results->len; i++) {
        g_autofree char *title = result_title(result_at(results, i));
        const char *earlier = g_hash_table_lookup(files, title);
        if (earlier && earlier != path)
            return pl_fail(error, "%s: %s is also in %s", path, title, earlier);
        g_hash_table_insert(files, g_steal_pointer(&title), (char *)path);
    }
    g_ptr_array_extend_and_steal(all, g_steal_pointer(&results));
    return true;
}

static int by_cell(const void *left, const void *right)
{
    const struct share *a = &(*(const struct result *const *)left)->share;
    const struct share *b = &(*(const struct result *const *)right)->share;
    int order = strcmp(a->matrix, b->matrix);

    return order ? order : a->cell - b->cell;
}

static int by_fixture(const void *left, const void *right)
{
    return strcmp((*(const struct result *const *)left)->fixture,
                  (*(const struct result *const *)right)->fixture);
}

/* A shard that was lost must not look like one that passed. The results are in order of cell. */
static bool check_complete(const GPtrArray *results, struct pl_error *error)
{
    for (unsigned first = 0, end = 0; first < results->len; first = end) {
        const struct share *share = &result_at(results, first)->share;
        int present = 0;

        for (; end < results->len &&
               strcmp(result_at(results, end)->share.matrix, share->matrix) == 0;
             end++)
            present += end == first || result_at(results, end)->share.cell !=
                                           result_at(results, end - 1)->share.cell;
        if (share->matrix[0] && present < share->cells)
            return pl_fail(
                error,
                "a shard is missing, cut short or of other fixtures: the files hold %d of "
                "%d cells",
                present, share->cells);
    }
    return true;
}

static bool merge(GPtrArray *results, GStrv paths, struct pl_error *error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (; *paths; paths++)
        if (!add_file(results, files, *paths, error))
            return false;
    g_ptr_array_sort(results, by_cell);
    if (!check_complete(results, error))
        return false;

    /* The shards of one matrix are now in its order. Other runs each have a part of a fixture. */
    const char *last = results->len ? result_at(results, results->len - 1)->share.matrix : "";
    if (!last[0] || strcmp(result_at(results, 0)->share.matrix, last) != 0)
        g_ptr_array_sort(results, by_fixture);
    for (unsigned i = 0; i < results->len; i++)
        ((struct result *)results->pdata[i])->share = (struct share){0};
    return true;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free);
    g_auto(Summary) summary = {0};
    const GOptionEntry entries[] = {SUMMARY_OPTIONS(summary), {0}};
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands)
        return EXIT_TROUBLE;
    if (!operands[0])
        return fail_usage(command, "name the files to merge");
    if (!summary_prepare(&summary, &error) || !merge(results, operands, &error) ||
        !summary_report(&summary, results, &error))
        return fail_with(&error);
    return status_of_results(results);
}

static const struct command merge_command = {
    .name = "merge",
    .summary = "Report the results of several runs of `check --format json` as one",
    .operands = "FILE...",
    .examples = "  plumbline check --shard 1/2 --format json > 1.json\n"
                "  plumbline check --shard 2/2 --format json > 2.json\n"
                "  plumbline merge 1.json 2.json --html results.html\n",
    .run = run,
};
REGISTER(command, merge_command);
