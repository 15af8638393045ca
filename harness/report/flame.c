#include "harness/report/flame.h"

#include "harness/base/output_file.h"
#include "harness/report/flame_page.h"

#include <inttypes.h>

/* In pixels */
enum {
    ROW_HEIGHT = 16,
    TOP_MARGIN = 56,
    BOTTOM_MARGIN = 28,
};

/* Narrower frames are not drawn, which bounds the file at this many frames a row. */
enum {
    NARROWEST_PART = 10000
};

static uint64_t weight_of(const struct node *node, bool by_period)
{
    return by_period ? node->total.period : node->total.samples;
}

static const char *name_of(const struct node *node)
{
    return !node->label ? "all" : is_frame(node) ? node->label->name : node->label->cells[0]->shown;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(name_of(*(struct node *const *)left), name_of(*(struct node *const *)right));
}

/* In alphabetical order, without the sampled instructions. */
static GPtrArray *callees_of(const struct node *node)
{
    GPtrArray *callees = g_ptr_array_new();

    for (struct node *child = node->child; child; child = child->sibling)
        if (child->label->kind != LABEL_INSTRUCTION)
            g_ptr_array_add(callees, child);
    g_ptr_array_sort(callees, compare_names);
    return callees;
}

static void fold(GString *line, const struct node *node, bool by_period)
{
    g_autoptr(GPtrArray) callees = callees_of(node);
    size_t length = line->len;

    for (const struct node *child = node->child; child; child = child->sibling)
        if (child->label->kind == LABEL_INSTRUCTION)
            printf("%s %" PRIu64 "\n", line->str + 1, weight_of(child, by_period));
    for (unsigned i = 0; i < callees->len && !ferror(stdout); i++) {
        g_string_append(g_string_append_c(line, ';'), name_of(callees->pdata[i]));
        g_strdelimit(line->str + length + 1, ";", ':');
        if (!node->label)
            g_strdelimit(line->str, " ", '_');
        fold(line, callees->pdata[i], by_period);
        g_string_truncate(line, length);
    }
}

void print_folded(const struct tree *tree, bool by_period)
{
    g_autoptr(GString) line = g_string_new(NULL);

    fold(line, tree->root, by_period);
}

struct drawing {
    FILE *stream;
    bool by_period;
    uint64_t whole;
    unsigned rows;
};

static bool is_drawn(const struct drawing *drawing, const struct node *node)
{
    uint64_t weight = weight_of(node, drawing->by_period);
    return weight && weight >= drawing->whole / NARROWEST_PART;
}

static unsigned count_rows(const struct drawing *drawing, const struct node *node)
{
    unsigned above = 0;

    for (const struct node *child = node->child; child; child = child->sibling)
        if (child->label->kind != LABEL_INSTRUCTION && is_drawn(drawing, child)) {
            unsigned rows = count_rows(drawing, child);
            above = MAX(above, rows);
        }
    return above + 1;
}

/* The hue tells the kind of frame. The rest comes from the name, so it is the same in each graph.
 */
static void write_colour(FILE *stream, const struct node *node)
{
    static const struct {
        unsigned hue, spread, saturation;
    } palettes[] = {
        [LABEL_TASK] = {220, 1, 12},
        [LABEL_FRAME] = {4, 44, 88},
        [LABEL_INLINED_FRAME] = {165, 30, 50},
        [LABEL_KERNEL_FRAME] = {255, 35, 65},
    };
    enum label_kind kind = node->label ? node->label->kind : LABEL_TASK;
    unsigned hash = g_str_hash(name_of(node)) * 2654435761U >> 8;

    fprintf(stream, "hsl(%u,%u%%,%u%%)", palettes[kind].hue + hash % palettes[kind].spread,
            palettes[kind].saturation, 66 + (hash >> 12) % 12);
}

/* Each frame is an svg of its own, which clips its text at any width. */
static void write_frame(const struct drawing *drawing, const struct node *node, uint64_t start,
                        unsigned depth)
{
    g_autofree char *name = g_markup_escape_text(name_of(node), -1);
    uint64_t weight = weight_of(node, drawing->by_period);
    double scale = 100.0 / (double)MAX(drawing->whole, 1);
    bool inlined = node->label && node->label->kind == LABEL_INLINED_FRAME;

    fprintf(drawing->stream,
            "<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" data-start=\"%" PRIu64
            "\" data-weight=\"%" PRIu64 "\"><title>%s%s (%" PRIu64 " sample%s, %.2f%%)</title>"
            "<rect width=\"100%%\" height=\"%d\" fill=\"",
            scale * (double)start, TOP_MARGIN + (drawing->rows - 1 - depth) * ROW_HEIGHT,
            scale * (double)weight, ROW_HEIGHT, start, weight, name, inlined ? " (inlined)" : "",
            node->total.samples, node->total.samples == 1 ? "" : "s", scale * (double)weight,
            ROW_HEIGHT);
    write_colour(drawing->stream, node);
    fprintf(drawing->stream, "\"/><text x=\"4\" y=\"12\">%s</text></svg>\n", name);
}

static void write_frames(const struct drawing *drawing, const struct node *node, uint64_t start,
                         unsigned depth)
{
    g_autoptr(GPtrArray) callees = callees_of(node);

    write_frame(drawing, node, start, depth);
    for (unsigned i = 0; i < callees->len; i++) {
        if (is_drawn(drawing, callees->pdata[i]))
            write_frames(drawing, callees->pdata[i], start, depth + 1);
        start += weight_of(callees->pdata[i], drawing->by_period);
    }
}

bool write_flame_graph(const struct tree *tree, bool by_period, const char *path,
                       struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file;
    g_autofree char *shown = printable(tree->event->name);
    g_autofree char *event = g_markup_escape_text(shown, -1);

    if (!output_file_open(&file, path, error))
        return false;
    struct drawing drawing = {file.stream, by_period, weight_of(tree->root, by_period), 0};
    drawing.rows = count_rows(&drawing, tree->root);
    unsigned height = TOP_MARGIN + drawing.rows * ROW_HEIGHT + BOTTOM_MARGIN;

    fprintf(file.stream, FLAME_PAGE_START, height, tree->root->total.samples, event);
    write_frames(&drawing, tree->root, 0, 0);
    fputs(FLAME_PAGE_END, file.stream);
    return output_file_commit(&file, error);
}
