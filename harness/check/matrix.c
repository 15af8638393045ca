#include "harness/check/matrix.h"

#include "harness/check/golden.h"
#include "harness/check/lock.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/progress.h"
#include "harness/support/text.h"

enum {
    MAX_SEARCH_DEPTH = 8
};

static bool is_fixture(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, FIXTURE_FILE, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void search(const char *folder, unsigned depth, GPtrArray *found)
{
    if (is_fixture(folder)) {
        g_ptr_array_add(found, g_canonicalize_filename(folder, NULL));
        return;
    }
    g_auto(GStrv) names = list_folder(folder);
    for (GStrv name = names; *name && depth < MAX_SEARCH_DEPTH; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (is_fixture(path) || !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            search(path, depth + 1, found);
    }
}

static bool search_operand(const char *operand, const char *built_in, GPtrArray *found,
                           struct pl_error *error)
{
    g_autofree char *ours = g_build_filename(built_in, operand, NULL);
    g_autofree char *parent = g_path_get_dirname(operand);
    unsigned before = found->len;

    search(g_str_has_suffix(operand, FIXTURE_FILE) ? parent : operand, 0, found);
    if (found->len == before && !strchr(operand, '/') && operand[0] != '.')
        search(ours, 0, found);
    if (found->len > before)
        return true;
    if (g_file_test(operand, G_FILE_TEST_IS_DIR))
        return pl_fail(error, "%s: there is no " FIXTURE_FILE " in or below this folder", operand);

    g_auto(GStrv) names = list_folder(built_in);
    const char *meant = closest_name(operand, (const char *const *)names);
    return pl_fail(error, "%s: no such fixture or folder%s%s%s", operand,
                   meant ? "; did you mean " : "", meant ? meant : "", meant ? "?" : "");
}

GPtrArray *find_all_fixtures(const char *const *operands, const struct corpus *corpus,
                             struct pl_error *error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) fixtures = g_ptr_array_new_with_free_func((GDestroyNotify)fixture_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *built_in = corpus ? g_strdup(corpus_fixtures(corpus)) : find_fixtures();

    if (!operands[0])
        search(built_in, 0, folders);
    for (; *operands; operands++)
        if (!search_operand(*operands, built_in, folders, error))
            return NULL;
    for (unsigned i = 0; i < folders->len; i++) {
        if (!g_hash_table_add(seen, folders->pdata[i]))
            continue;
        struct fixture *fixture = fixture_read(folders->pdata[i], error);
        if (!fixture)
            return NULL;
        g_ptr_array_add(fixtures, fixture);
        if (!golden_check_names(fixture, error))
            return NULL;
    }
    return g_steal_pointer(&fixtures);
}

static bool selects(const char *const *list, const char *name)
{
    return !list || g_strv_contains(list, name);
}

static GArray *list_cells(const GPtrArray *fixtures, const struct selection *selection)
{
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(struct cell));

    for (unsigned i = 0; i < fixtures->len; i++) {
        g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct target));
        fixture_targets(fixtures->pdata[i], selection->compilers, targets);
        for (unsigned j = 0; j < targets->len; j++) {
            struct cell cell = {.fixture = fixtures->pdata[i],
                                .target = g_array_index(targets, struct target, j)};
            if (selects(selection->architectures, cell.target.arch->name) &&
                selects(selection->flags, cell.target.flags) &&
                (!selection->corpus || corpus_find(selection->corpus, cell.fixture, &cell.target)))
                g_array_append_val(cells, cell);
        }
    }
    return cells;
}

unsigned count_cells(const GPtrArray *fixtures, const struct selection *selection)
{
    g_autoptr(GArray) cells = list_cells(fixtures, selection);
    return cells->len;
}

/* It is the same wherever the fixtures are. */
static char *digest_of(const GArray *cells)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < cells->len; i++) {
        const struct cell *cell = &g_array_index(cells, struct cell, i);
        g_string_append_printf(names, "%s %s %s %s\n", cell->fixture->name, cell->target.arch->name,
                               cell->target.compiler->name, cell->target.flags);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, names->str, -1);
}

/* Cells are dealt out in turn, so that each shard has its part of every slow fixture. */
static void keep_shard(GArray *cells, const struct selection *selection)
{
    g_autofree char *digest = digest_of(cells);
    struct share share = {.cells = (int)cells->len};
    unsigned kept = 0;

    g_strlcpy(share.matrix, digest, sizeof(share.matrix));
    for (unsigned i = selection->shard; i < cells->len; i += selection->shards) {
        struct cell cell = g_array_index(cells, struct cell, i);
        share.cell = (int)i;
        cell.share = share;
        g_array_index(cells, struct cell, kept++) = cell;
    }
    g_array_set_size(cells, kept);
}

struct workshop {
    const struct check_options *options;
    GAsyncQueue *done;
};

static void work(void *cell, void *data)
{
    const struct workshop *workshop = data;

    cell_run(cell, workshop->options);
    if (!workshop->options->update)
        cell_conclude(cell, workshop->options);
    g_async_queue_push(workshop->done, cell);
}

static void run_cells(GArray *cells, const struct check_options *options, unsigned jobs)
{
    g_autoptr(GAsyncQueue) done = g_async_queue_new();
    struct workshop workshop = {options, done};
    GThreadPool *pool =
        g_thread_pool_new(work, &workshop, (int)CLAMP(cells->len, 1, jobs), TRUE, NULL);
    unsigned failures = 0;

    for (unsigned i = 0; i < cells->len; i++)
        g_thread_pool_push(pool, &g_array_index(cells, struct cell, i), NULL);
    for (unsigned i = 0; i < cells->len; i++) {
        const struct cell *cell = g_async_queue_pop(done);
        unsigned counts[STATUS_COUNT] = {0};
        if (cell->results)
            count_results(cell->results, counts);
        failures += counts[STATUS_FAIL] + counts[STATUS_ERROR];
        progress_show("[%u/%u] %u failed  %s %s", i + 1, cells->len, failures, cell->fixture->name,
                      cell->target.arch->name);
    }
    progress_clear();
    g_thread_pool_free(pool, FALSE, TRUE);
}

static bool update_check(const GArray *cells, const struct fixture *fixture, unsigned check,
                         struct pl_error *error)
{
    g_autoptr(GArray) wordings = g_array_new(FALSE, FALSE, sizeof(struct wording));
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func(g_free);

    for (unsigned i = 0; i < cells->len; i++) {
        const struct cell *cell = &g_array_index(cells, struct cell, i);
        if (cell->fixture != fixture || !cell_has_true_wording(cell, check))
            continue;
        struct wording wording = {.fixture = fixture,
                                  .check = fixture->checks->pdata[check],
                                  .target = &cell->target,
                                  .text = cell->outcomes[check].verdict.wording->str};
        g_array_append_val(wordings, wording);
    }
    bool updated =
        golden_update((const struct wording *)wordings->data, wordings->len, written, error);
    for (unsigned i = 0; i < written->len; i++)
        say("wrote %s", (const char *)written->pdata[i]);
    return updated;
}

bool run_matrix(const GPtrArray *fixtures, const struct selection *selection,
                const struct check_options *options, unsigned jobs, GPtrArray *results,
                struct pl_error *error)
{
    g_autoptr(GArray) cells = list_cells(fixtures, selection);
    bool updated = true;

    if (selection->shards)
        keep_shard(cells, selection);
    g_array_set_clear_func(cells, (GDestroyNotify)cell_clear);
    run_cells(cells, options, jobs);
    for (unsigned i = 0; options->update && i < fixtures->len; i++) {
        const struct fixture *fixture = fixtures->pdata[i];
        g_auto(FolderLock) lock G_GNUC_UNUSED = lock_folder(fixture->folder);
        for (unsigned check = 0; check < fixture->checks->len && updated; check++)
            updated = update_check(cells, fixture, check, error);
    }
    for (unsigned i = 0; i < cells->len; i++) {
        struct cell *cell = &g_array_index(cells, struct cell, i);
        if (!cell->results)
            cell_conclude(cell, options);
        g_ptr_array_extend_and_steal(results, g_steal_pointer(&cell->results));
    }
    return updated;
}
