#include "harness/views/report/rows.h"

struct gathering {
    GHashTable *by_cells;
    GHashTable *by_label; /* under the present task */
    GPtrArray *rows;
    const struct label *task;
    bool children;
};

static guint row_hash(const void *row)
{
    return hash_cells(((const struct row *)row)->cells);
}

static gboolean row_equal(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return memcmp(a->cells, b->cells, sizeof(a->cells)) == 0;
}

static void row_free(void *data)
{
    struct row *row = data;

    g_ptr_array_unref(row->sampled);
    g_ptr_array_unref(row->entered);
    g_free(row);
}

static struct row *row_of(struct gathering *gathering, const struct label *label)
{
    struct row *row = g_hash_table_lookup(gathering->by_label, label);

    if (row)
        return row;
    struct row wanted = {0};
    for (size_t i = 0; i < MAX_KEYS; i++)
        wanted.cells[i] = label->cells[i] ? label->cells[i] : gathering->task->cells[i];
    row = g_hash_table_lookup(gathering->by_cells, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof(wanted));
        row->sampled = g_ptr_array_new();
        row->entered = g_ptr_array_new();
        g_hash_table_add(gathering->by_cells, row);
        g_ptr_array_add(gathering->rows, row);
    }
    g_hash_table_insert(gathering->by_label, (void *)label, row);
    return row;
}

static void gather(struct gathering *gathering, struct profile_node *node)
{
    bool sampled = node->label->kind == LABEL_INSTRUCTION;
    struct row *row = sampled || gathering->children ? row_of(gathering, node->label) : NULL;
    bool enters = row && !row->is_open;

    if (row && sampled) {
        add_weight(&row->self, node->total);
        g_ptr_array_add(row->sampled, node);
    }
    if (enters) {
        row->is_open = true;
        add_weight(&row->children, node->total);
        g_ptr_array_add(row->entered, node);
    }
    for (struct profile_node *child = node->child; child; child = child->sibling)
        gather(gathering, child);
    if (enters)
        row->is_open = false;
}

/* Of rows with the same children, the one with less of its own is the caller, and goes first. */
static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    int order = compare_weights(a->children, b->children);

    if (!order)
        order = compare_weights(b->self, a->self);
    for (size_t i = 0; !order && i < MAX_KEYS && a->cells[i]; i++)
        order = strcmp(a->cells[i]->text, b->cells[i]->text);
    return order;
}

GPtrArray *rows_of(const struct tree *tree, bool children)
{
    g_autoptr(GHashTable) by_cells = g_hash_table_new(row_hash, row_equal);
    g_autoptr(GHashTable) by_label = g_hash_table_new(NULL, NULL);
    struct gathering gathering = {by_cells, by_label, g_ptr_array_new_with_free_func(row_free),
                                  NULL, children};

    for (const struct profile_node *task = tree->root->child; task; task = task->sibling) {
        gathering.task = task->label;
        g_hash_table_remove_all(by_label);
        for (struct profile_node *node = task->child; node; node = node->sibling)
            gather(&gathering, node);
    }
    g_ptr_array_sort(gathering.rows, compare_rows);
    return gathering.rows;
}
