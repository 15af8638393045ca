/* A profiler's scores on one program, and its faults with the truth beside them. */
#include "harness/verify/verify_page.h"

#include "harness/judge/comparison.h"
#include "harness/judge/stacks.h"
#include "harness/support/page.h"

#include <inttypes.h>

enum {
    BAR_WIDTH = 360,
    OPEN_FAULTS = 3,
};

static const char style[] =
    "rect{fill:#8c959f}rect.pass{fill:#2da44e}rect.fail{fill:#c62828}rect.partial{fill:#d4a72c}";

static const char *score_class(const char *score)
{
    static const char *const right[] = {"exact", "inner", "right", NULL};

    return g_strv_contains(right, score)                                  ? "pass"
           : strcmp(score, "wrong") == 0 || strcmp(score, "missing") == 0 ? "fail"
           : strcmp(score, "truncated") == 0                              ? "partial"
                                                                          : "skip";
}

/* Such as "executed", which overlaps the others, and "unjudged", which has no share. */
static bool is_score(const char *key, const json_t *count)
{
    return json_is_integer(count) && strcmp(key, "executed") != 0 && strcmp(key, "unjudged") != 0;
}

static void add_scores(GString *page, const char *subject, json_t *counts)
{
    double total = 0;
    const char *score;
    json_t *count;

    json_object_foreach(counts, score, count)
    {
        total += is_score(score, count) ? (double)field_count(counts, score) : 0;
    }
    page_add(page, "<h2>%s</h2>\n<table class=\"scores\">\n", subject);
    json_object_foreach(counts, score, count)
    {
        double percent = percent_of((double)field_count(counts, score), total);
        if (json_is_integer(count) && !is_score(score, count))
            page_add(page, "<tr><th>%s</th><td class=\"number\">%" PRIu64 "</td></tr>\n", score,
                     field_count(counts, score));
        if (is_score(score, count))
            page_add(page,
                     "<tr><th>%s</th><td class=\"number\">%" PRIu64 "</td>"
                     "<td class=\"number\">%.2f%%</td><td><svg width=\"%d\" height=\"12\">"
                     "<rect class=\"%s\" width=\"%.1f\" height=\"12\"/></svg></td></tr>\n",
                     score, field_count(counts, score), percent, BAR_WIDTH, score_class(score),
                     percent > 0 ? MAX(percent * BAR_WIDTH / 100, 1) : 0);
    }
    page_add(page, "</table>\n");
}

static void add_counts_apart(GString *page, const json_t *summary)
{
    page_add(page, "<table class=\"apart\">\n");
    for (int score = STACK_WRONG + 1; score < STACK_SCORE_COUNT; score++)
        page_add(page, "<tr><th>%s</th><td class=\"number\">%" PRIu64 "</td><td>%s</td></tr>\n",
                 stack_score_names[score], field_count(summary, stack_score_names[score]),
                 stack_score_meanings[score]);
    page_add(page, "</table>\n");
}

static void add_fault(GString *page, const json_t *fault, bool is_open)
{
    const char *score = field_text(fault, "score", "wrong");

    page_add(page,
             "<details%s><summary><span class=\"badge %s\">%" PRIu64 " %s</span> "
             "<code>%s</code>: %s</summary>\n",
             is_open ? " open" : "", score_class(score), field_count(fault, "count"), score,
             field_text(fault, "place", "?"), field_text(fault, "problem", ""));
    page_add_details(page, field_text(fault, "details", NULL));
    page_add(page, "</details>\n");
}

/* Faults in the source come with those of one function together, under its name. */
static void add_heading(GString *page, const json_t *fault, const json_t *previous)
{
    static const char *const keys[] = {"about", "score", "function", "dso"};

    for (size_t i = 0; json_object_get(fault, "about") && i < G_N_ELEMENTS(keys); i++)
        if (strcmp(field_text(fault, keys[i], ""), field_text(previous, keys[i], "")) != 0) {
            page_add(page, "<h3>%s %s in <code>%s</code></h3>\n", field_text(fault, "score", ""),
                     field_text(fault, "about", ""), field_text(fault, "function", "?"));
            return;
        }
}

bool write_verify_html(const char *path, const json_t *summary, struct pl_error *error)
{
    const json_t *faults = json_object_get(summary, "faults");
    GString *page = page_new("plumbline verify", style);
    const char *key;
    json_t *value;

    page_add(
        page,
        "<p><code>%s</code> on <code>%s</code>, %s. The program ended with <code>%s</code>.</p>\n",
        field_text(summary, "profiler", "?"), field_text(summary, "program", "?"),
        field_text(summary, "arch", "?"), field_text(summary, "ended", "?"));
    json_object_foreach((json_t *)summary, key, value)
    {
        if (json_is_object(value))
            add_scores(page, key, value);
        if (strcmp(key, "stacks") == 0)
            add_counts_apart(page, summary);
    }
    if (json_array_size(faults))
        page_add(page, "<h2>faults</h2>\n");
    for (size_t i = 0; i < json_array_size(faults); i++) {
        add_heading(page, json_array_get(faults, i), json_array_get(faults, i - 1));
        add_fault(page, json_array_get(faults, i), i < OPEN_FAULTS);
    }
    return page_finish(page, path, error);
}
