/* The matrix of fixtures by architecture. Each square leads to its results. */
#include "harness/check/check_page.h"

#include "harness/check/result.h"
#include "harness/judge/comparison.h"
#include "harness/support/page.h"

/* A square without a failure shows its results only while the address points at it. */
static const char style[] =
    ".matrix{border-collapse:separate;border-spacing:3px}"
    ".matrix td{padding:0;min-width:84px;text-align:center;border-radius:4px}"
    ".matrix thead th{text-align:center;border:0}.matrix tbody th{color:inherit;padding-left:0}"
    ".matrix a{display:block;padding:2px 8px;color:inherit;text-decoration:none}"
    ".matrix a:hover,.matrix a:focus{text-decoration:underline}"
    ".quiet:not(:target){display:none}h2 a{font-size:13px;font-weight:400;margin-left:8px}";

struct matrix {
    GPtrArray *fixtures, *architectures; /* names */
    GHashTable *squares;                 /* from "ARCH/FIXTURE" to an array of results */
};

static void add_name(GPtrArray *names, const char *name)
{
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (char *)name);
}

static char *square_key(const char *fixture, const char *arch)
{
    return g_strconcat(arch, "/", fixture, NULL);
}

static void fill_matrix(struct matrix *matrix, const GPtrArray *results)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        for (unsigned i = 0; i < results->len; i++)
            if (strcmp(((const struct result *)results->pdata[i])->arch, (*arch)->name) == 0)
                add_name(matrix->architectures, (*arch)->name);

    for (unsigned i = 0; i < results->len; i++) {
        struct result *result = results->pdata[i];
        g_autofree char *key = square_key(result->fixture, result->arch);
        GPtrArray *square = g_hash_table_lookup(matrix->squares, key);

        if (!square) {
            square = g_ptr_array_new();
            g_hash_table_insert(matrix->squares, g_steal_pointer(&key), square);
            add_name(matrix->fixtures, result->fixture);
            add_name(matrix->architectures, result->arch);
        }
        g_ptr_array_add(square, result);
    }
}

static const GPtrArray *square_at(const struct matrix *matrix, unsigned row, unsigned column)
{
    g_autofree char *key =
        square_key(matrix->fixtures->pdata[row], matrix->architectures->pdata[column]);
    return g_hash_table_lookup(matrix->squares, key);
}

static void add_square(GString *page, const GPtrArray *square, unsigned row, unsigned column)
{
    unsigned counts[STATUS_COUNT];

    if (!square) {
        page_add(page, "<td class=\"note\">&ndash;</td>");
        return;
    }
    count_results(square, counts);
    enum status status = counts[STATUS_FAIL]    ? STATUS_FAIL
                         : counts[STATUS_ERROR] ? STATUS_ERROR
                         : counts[STATUS_XFAIL] ? STATUS_XFAIL
                         : counts[STATUS_PASS]  ? STATUS_PASS
                                                : STATUS_SKIP;
    const char *word =
        status == STATUS_PASS && counts[STATUS_SKIP] ? "partial" : status_name(status);
    page_add(page, "<td class=\"%s\"><a href=\"#square-%u-%u\">%s %u/%u</a></td>", word, row,
             column, word, counts[status], square->len);
}

static void add_matrix(GString *page, const struct matrix *matrix)
{
    page_add(page, "<table class=\"matrix\" id=\"matrix\">\n<thead><tr><th></th>");
    for (unsigned column = 0; column < matrix->architectures->len; column++)
        page_add(page, "<th scope=\"col\">%s</th>", (char *)matrix->architectures->pdata[column]);
    page_add(page, "</tr></thead>\n");
    for (unsigned row = 0; row < matrix->fixtures->len; row++) {
        page_add(page, "<tr><th scope=\"row\">%s</th>", (char *)matrix->fixtures->pdata[row]);
        for (unsigned column = 0; column < matrix->architectures->len; column++)
            add_square(page, square_at(matrix, row, column), row, column);
        page_add(page, "</tr>\n");
    }
    page_add(page, "</table>\n");
}

static void add_failure(GString *page, const struct result *result, bool is_open)
{
    page_add(page,
             "<details%s><summary><span class=\"badge %s\">%s</span> <code>%s %s</code> "
             "<b>%s</b> against the %s: %s</summary>\n",
             is_open ? " open" : "", status_name(result->status), status_name(result->status),
             result->compiler, result->flags, result->check, result->against,
             result->reason ? result->reason : "");
    page_add_details(page, result->details);
    if (result->folder)
        page_add(page, "<p class=\"note\">kept: <code>%s</code></p>\n", result->folder);
    if (result->repeat)
        page_add(page, "<p class=\"note\">repeat: <code>%s</code></p>\n", result->repeat);
    page_add(page, "</details>\n");
}

static void add_row(GString *page, const struct result *result)
{
    const char *name;
    json_t *figure;

    page_add(page,
             "<tr><td><span class=\"badge %s\">%s</span></td><td><code>%s %s</code></td>"
             "<td>%s</td><td>%s</td><td>%s <span class=\"note\">",
             status_name(result->status), status_name(result->status), result->compiler,
             result->flags, result->check, result->against, result->reason ? result->reason : "");
    json_object_foreach(result->figures, name, figure)
    {
        if (json_number_value(figure) != 0)
            page_add(page, " %s&nbsp;%.10g", name, json_number_value(figure));
    }
    page_add(page, "</span></td></tr>\n");
}

static bool has_evidence(const struct result *result)
{
    return needs_attention(result->status) || (result->status == STATUS_XFAIL && result->details);
}

static void add_results(GString *page, const GPtrArray *square, unsigned row, unsigned column)
{
    const struct result *first = square->pdata[0];
    unsigned counts[STATUS_COUNT], shown = 0;

    count_results(square, counts);
    page_add(page,
             "<section id=\"square-%u-%u\" class=\"%s\">\n"
             "<h2><bdi>%s</bdi> on %s <a href=\"#matrix\">matrix</a></h2>\n",
             row, column, counts[STATUS_FAIL] || counts[STATUS_ERROR] ? "failing" : "quiet",
             first->fixture, first->arch);
    for (unsigned i = 0; i < square->len; i++)
        if (has_evidence(square->pdata[i]))
            add_failure(page, square->pdata[i], shown++ == 0);
    if (shown < square->len) {
        page_add(page, "<details%s><summary>%u %s</summary>\n<table>\n", shown ? "" : " open",
                 square->len - shown, shown ? "more" : "in all");
        for (unsigned i = 0; i < square->len; i++)
            if (!has_evidence(square->pdata[i]))
                add_row(page, square->pdata[i]);
        page_add(page, "</table>\n</details>\n");
    }
    page_add(page, "</section>\n");
}

bool write_check_html(const char *path, const GPtrArray *results, struct pl_error *error)
{
    g_autoptr(GPtrArray) fixtures = g_ptr_array_new();
    g_autoptr(GPtrArray) architectures = g_ptr_array_new();
    g_autoptr(GHashTable) squares =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    struct matrix matrix = {fixtures, architectures, squares};
    GString *page = page_new("plumbline check", style);
    g_autofree char *totals = describe_totals(results);
    g_auto(GStrv) lines = g_strsplit(totals, "\n", -1);

    fill_matrix(&matrix, results);
    page_add(page, "<p id=\"totals\">");
    for (unsigned left = g_strv_length(lines); left-- > 0;)
        page_add(page, "%s%s", lines[left], left ? ", " : "");
    page_add(page, "</p>\n");
    add_matrix(page, &matrix);
    for (unsigned row = 0; row < fixtures->len; row++)
        for (unsigned column = 0; column < architectures->len; column++)
            if (square_at(&matrix, row, column))
                add_results(page, square_at(&matrix, row, column), row, column);
    return page_finish(page, path, error);
}
