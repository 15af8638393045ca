#include "harness/views/report/table.h"

#include "harness/views/threads.h"

#include <inttypes.h>
#include <stdio.h>

/* A longer value pushes the rest of its line along. */
enum {
    MAX_COLUMN_WIDTH = 60
};

/* So many rows are worded at once, on all cores. */
enum {
    PAGE_ROWS = 64
};

struct table {
    const struct table_options *options;
    const struct tree *tree;
    struct weight whole;
    bool children;
    int widths[MAX_KEYS];
    int levels_width;
};

#define LEVELS_TITLE "Served by"

/* Of the samples that fell in the row itself. */
static struct memory_cost memory_of(const struct tree *tree, const struct row *row)
{
    struct memory_cost sum = {0};

    for (unsigned i = 0; tree->memory && i < row->sampled->len; i++) {
        const struct memory_cost *cost = g_hash_table_lookup(tree->memory, row->sampled->pdata[i]);
        if (cost)
            memory_add(&sum, cost);
    }
    return sum;
}

static char *levels_text(const struct memory_cost *cost)
{
    GString *text = g_string_new(NULL);

    append_levels(text, cost);
    return g_string_free(text, FALSE);
}

static GPtrArray *rows_to_show(const struct tree *tree, bool children, double limit)
{
    GPtrArray *rows = rows_of(tree, children);
    unsigned count = 0;

    while (count < rows->len &&
           percent_of(((struct row *)rows->pdata[count])->children, tree->root->total) >= limit)
        count++;
    g_ptr_array_set_size(rows, (int)count);
    return rows;
}

static void measure(struct table *table, const GPtrArray *rows)
{
    for (size_t i = 0; i < table->options->keys->count; i++) {
        long width = (long)strlen(table->options->keys->items[i]->title);
        for (unsigned j = 0; j < rows->len; j++)
            width = MAX(width, g_utf8_strlen(((struct row *)rows->pdata[j])->cells[i]->shown, -1));
        table->widths[i] = (int)MIN(width, MAX_COLUMN_WIDTH);
    }
    table->levels_width = strlen(LEVELS_TITLE);
    for (unsigned i = 0; table->tree->memory && i < rows->len; i++) {
        struct memory_cost cost = memory_of(table->tree, rows->pdata[i]);
        g_autofree char *levels = levels_text(&cost);
        table->levels_width = MAX(table->levels_width, (int)strlen(levels));
    }
}

static void append_cell(GString *out, const struct table *table, size_t index, const char *text)
{
    g_string_append(g_string_append(out, "  "), text);
    if (index + 1 < table->options->keys->count)
        for (long i = g_utf8_strlen(text, -1); i < table->widths[index]; i++)
            g_string_append_c(out, ' ');
}

static void append_titles(GString *out, const struct table *table)
{
    const struct table_options *options = table->options;

    g_string_append(out, table->children ? "# Children      Self" : "# Overhead");
    g_string_append(out, options->show_samples ? "       Samples" : "");
    g_string_append(out, options->show_period ? "        Period" : "");
    if (table->tree->memory)
        g_string_append_printf(out, LATENCY_TITLES "  %-*s", table->levels_width, LEVELS_TITLE);
    for (size_t i = 0; i < options->keys->count; i++)
        append_cell(out, table, i, options->keys->items[i]->title);

    g_string_append(out, table->children ? "\n# ........  ........" : "\n# ........");
    for (int i = 0; i < options->show_samples + options->show_period; i++)
        g_string_append(out, "  ............");
    if (table->tree->memory) {
        g_autofree char *dots = g_strnfill(table->levels_width, '.');
        g_string_append_printf(out, "  ..........  ........  %s", dots);
    }
    for (size_t i = 0; i < options->keys->count; i++) {
        g_autofree char *dots = g_strnfill(table->widths[i], '.');
        append_cell(out, table, i, dots);
    }
    g_string_append(out, "\n#\n");
}

static void append_row(GString *out, const struct table *table, const struct row *row)
{
    if (table->children)
        g_string_append_printf(out, "%9.2f%%", percent_of(row->children, table->whole));
    g_string_append_printf(out, "%9.2f%%", percent_of(row->self, table->whole));
    if (table->options->show_samples)
        g_string_append_printf(out, "%14" PRIu64, row->self.samples);
    if (table->options->show_period)
        g_string_append_printf(out, "  %12" PRIu64, row->self.period);
    if (table->tree->memory) {
        struct memory_cost cost = memory_of(table->tree, row);
        g_autofree char *levels = levels_text(&cost);
        append_latency(out, &cost);
        g_string_append_printf(out, "  %-*s", table->levels_width, levels);
    }
    for (size_t i = 0; i < table->options->keys->count; i++)
        append_cell(out, table, i, row->cells[i]->shown);
    g_string_append_c(out, '\n');
}

/* One thread's rows: every so many of a page, since the first rows have the largest graphs. */
struct row_share {
    const struct table *table;
    struct row **rows;
    GString **texts;
    unsigned first, step, count;
};

static void *word_rows(void *data)
{
    const struct row_share *share = data;
    const struct table *table = share->table;

    for (unsigned i = share->first; i < share->count; i += share->step) {
        GString *text = share->texts[i];
        append_row(text, table, share->rows[i]);
        append_graph(text, &table->options->graph, table->tree, share->rows[i], table->children);
    }
    return NULL;
}

static void print_rows(const struct table *table, struct row **rows, unsigned count)
{
    /* Rows are in order of weight, so if the first has no graph, none has. */
    bool has_graphs =
        table->options->graph.direction != TO_NOWHERE && table->tree->event->has_call_graph &&
        percent_of(rows[0]->children, table->whole) >= table->options->graph.threshold;
    unsigned threads = has_graphs && count == PAGE_ROWS ? thread_count() : 1;
    struct row_share shares[MAX_THREADS];
    GString *texts[PAGE_ROWS];

    for (unsigned i = 0; i < count; i++)
        texts[i] = g_string_new(NULL);
    for (unsigned i = 0; i < threads; i++)
        shares[i] = (struct row_share){table, rows, texts, i, threads, count};
    run_together(word_rows, shares, sizeof(*shares), threads);
    for (unsigned i = 0; i < count; i++) {
        fwrite(texts[i]->str, 1, texts[i]->len, stdout);
        g_string_free(texts[i], TRUE);
    }
}

void print_table(const struct tree *tree, const struct table_options *options)
{
    struct table table = {.options = options,
                          .tree = tree,
                          .whole = tree->root->total,
                          .children = options->children && tree->event->has_call_graph};
    g_autoptr(GPtrArray) rows = rows_to_show(tree, table.children, options->limit);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *event = printable(tree->event->name);

    printf("# Samples: %" PRIu64 " of event '%s'%s\n# Event count (approx.): %" PRIu64 "\n#\n",
           table.whole.samples, event, tree->is_corrected ? SKID_NOTE : "", table.whole.period);
    measure(&table, rows);
    append_titles(out, &table);
    fputs(out->str, stdout);
    for (unsigned i = 0; i < rows->len && !ferror(stdout); i += PAGE_ROWS)
        print_rows(&table, (struct row **)rows->pdata + i, MIN(rows->len - i, PAGE_ROWS));
    putchar('\n');
}

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

void print_table_json(const struct tree *tree, const struct table_options *options)
{
    g_autoptr(GPtrArray) rows = rows_to_show(tree, options->children, options->limit);

    for (unsigned i = 0; i < rows->len && !ferror(stdout); i++) {
        const struct row *row = rows->pdata[i];
        json_t *object =
            json_pack("{so so so}", "samples", json_count(row->self.samples), "period",
                      json_count(row->self.period), "event", json_text(tree->event->name));

        if (options->children) {
            json_object_set_new(object, "children_samples", json_count(row->children.samples));
            json_object_set_new(object, "children_period", json_count(row->children.period));
        }
        for (size_t j = 0; j < options->keys->count; j++)
            json_object_update(object, row->cells[j]->fields);
        if (tree->is_corrected)
            json_object_set_new(object, "skid_corrected", json_true());

        struct memory_cost cost = memory_of(tree, row);
        print_json(with_memory_json(object, &cost));
    }
}
