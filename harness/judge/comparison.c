#include "harness/judge/comparison.h"

#include "harness/support/page.h"

enum {
    GAP = 2 /* spaces on each side of the mark between the columns */
};

/* Where the left column ends, which is at from or later; NULL if the line has no columns. */
static const char *find_divide(const char *line, size_t from)
{
    for (const char *at = line + strnlen(line, from); (at = strstr(at, "  ")); at++)
        if ((at[GAP] == '|' || at[GAP] == '!') &&
            (!at[GAP + 1] || g_str_has_prefix(at + GAP + 1, "  ")))
            return at;
    return NULL;
}

static void add_row(GString *page, const char *line, const char *divide, bool is_heading)
{
    g_autofree char *left = g_strchomp(g_strndup(line, divide - line));
    const char *mark = divide + GAP, *right = mark[1] ? mark + 1 + GAP : "";

    if (is_heading)
        page_add(page, "<thead><tr><th>%s</th><th>%s</th></tr></thead>\n", left, right);
    else
        page_add(page,
                 "<tr class=\"%s\"><td class=\"left\">%s</td><td class=\"right\">%s</td></tr>\n",
                 *mark == '!' ? "differs" : "agrees", left, right);
}

/* Each of these returns the first line that it leaves. */
static GStrv add_table(GString *page, GStrv first)
{
    size_t width = find_divide(*first, 0) - *first;
    const char *divide;
    GStrv line = first;

    page_add(page, "<table class=\"pair code\">\n");
    for (; *line && (divide = find_divide(*line, width)); line++)
        add_row(page, *line, divide, line == first);
    page_add(page, "</table>\n");
    return line;
}

static GStrv add_plain_lines(GString *page, GStrv line)
{
    page_add(page, "<pre>");
    for (; *line && !find_divide(*line, 0); line++)
        page_add(page, "%s\n", *line);
    page_add(page, "</pre>\n");
    return line;
}

void page_add_details(GString *page, const char *details)
{
    g_autofree char *text = g_strchomp(g_strdup(details ? details : ""));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (GStrv line = lines; *line;)
        line = find_divide(*line, 0) ? add_table(page, line) : add_plain_lines(page, line);
}
