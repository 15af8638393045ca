#include "harness/check/baseline.h"

#include "harness/check/lock.h"
#include "harness/support/output_file.h"
#include "harness/support/typed_file.h"

#define HEADER "plumbline-baseline 1"

static GHashTable *titles_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static GHashTable *failures_of_run(const char *path, struct pl_error *error)
{
    g_autoptr(GPtrArray) results = read_results(path, error);

    if (!results)
        return NULL;
    GHashTable *known = titles_new();
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (result->status == STATUS_FAIL || result->status == STATUS_XFAIL)
            g_hash_table_add(known, result_title(result));
    }
    return known;
}

/* A title's second word is its architecture, unless the fixture's name has spaces. */
static char *with_usual_architecture(const char *title)
{
    g_auto(GStrv) words = g_strsplit(title, " ", -1);
    const struct pl_arch *arch = pl_arch_by_name(words[1]);

    for (GStrv word = words + 2; arch && *word; word++)
        if (pl_arch_by_name(*word) && word[1] && word[1][0] != '(')
            arch = NULL;
    if (arch) {
        g_free(words[1]);
        words[1] = g_strdup(arch->name);
    }
    return g_strjoinv(" ", words);
}

GHashTable *baseline_read(const char *path, struct pl_error *error)
{
    g_auto(GStrv) lines = read_typed_lines(path, error);
    g_autoptr(GHashTable) known = titles_new();

    if (!lines)
        return NULL;
    if (lines[0] && lines[0][0] == '{')
        return failures_of_run(path, error);
    for (GStrv line = lines; *line; line++) {
        if (**line == '#' || strcmp(*line, HEADER) == 0)
            continue;
        if (!g_str_has_suffix(*line, " (truth)") && !g_str_has_suffix(*line, " (golden)")) {
            pl_fail(error, "%s: `%.200s` is not the title of a result, in a file of `" HEADER "`",
                    path, *line);
            return NULL;
        }
        g_hash_table_add(known, with_usual_architecture(*line));
    }
    return g_steal_pointer(&known);
}

bool baseline_update(const char *path, const GPtrArray *results, struct pl_error *error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_auto(FolderLock) lock G_GNUC_UNUSED = lock_folder(folder);
    g_autoptr(GHashTable) known =
        g_file_test(path, G_FILE_TEST_EXISTS) ? baseline_read(path, error) : titles_new();

    if (!known)
        return false;
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        g_autofree char *title = result_title(result);
        if (result->status == STATUS_FAIL)
            g_hash_table_add(known, g_steal_pointer(&title));
        else if (result->status == STATUS_PASS)
            g_hash_table_remove(known, title);
    }

    g_autoptr(GList) titles = g_list_sort(g_hash_table_get_keys(known), (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(HEADER "\n");
    for (const GList *title = titles; title; title = title->next)
        g_string_append_printf(text, "%s\n", (const char *)title->data);
    return write_file(path, text->str, text->len, error);
}

unsigned baseline_apply(GHashTable *known, GPtrArray *results)
{
    unsigned fixed = 0;

    for (unsigned i = 0; i < results->len; i++) {
        struct result *result = results->pdata[i];
        g_autofree char *title = result_title(result);

        if (!g_hash_table_contains(known, title))
            continue;
        if (result->status == STATUS_FAIL) {
            g_autofree char *reason = result->reason;
            result->status = STATUS_XFAIL;
            result->reason = g_strconcat("in the baseline: ", reason, NULL);
        } else if (result->status == STATUS_PASS) {
            g_free(result->reason);
            result->reason = g_strconcat("fixed since the baseline: ", title, NULL);
            fixed++;
        }
    }
    return fixed;
}
