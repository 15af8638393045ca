#include "harness/judge/named_counts.h"

#include "harness/support/text.h"

static int compare_names(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

GTree *named_counts_new(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, NULL);
}

void named_counts_add(GTree *counts, const char *name, size_t count)
{
    char *key = printable(name ? name : "?");

    count += GPOINTER_TO_SIZE(g_tree_lookup(counts, key));
    g_tree_insert(counts, key, GSIZE_TO_POINTER(count));
}

static gboolean append_row(void *name, void *count, void *out)
{
    if (count)
        g_string_append_printf(out, "%s %zu\n", (const char *)name, GPOINTER_TO_SIZE(count));
    return FALSE;
}

void named_counts_judge(GTree *true_counts, GTree *reported, const char *reason,
                        struct verdict *verdict)
{
    g_autoptr(GString) expected = g_string_new(NULL);

    g_tree_foreach(true_counts, append_row, expected);
    g_tree_foreach(reported, append_row, verdict->wording);
    json_object_set_new(verdict->figures, "rows", json_integer(g_tree_nnodes(true_counts)));
    if (g_string_equal(expected, verdict->wording))
        return;
    verdict_fail(verdict, "%s", reason);
    append_side_by_side(verdict->details, "true", expected->str, "reported", verdict->wording->str,
                        NULL);
}
