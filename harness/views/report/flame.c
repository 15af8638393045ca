#include "harness/views/report/flame.h"

#include "harness/support/output_file.h"
#include "harness/views/report/flame_page.h"

#include <inttypes.h>

/* In pixels */
enum {
    ROW_HEIGHT = 16,
    TOP_MARGIN = 56,
    BOTTOM_MARGIN = 10,
    ASSUMED_WIDTH = 1200, /* until the script has measured the window */
    LETTER_WIDTH = 8,     /* at most */
};

/* More make a browser sluggish, so the narrowest are left out. */
enum {
    MAX_DRAWN_FRAMES = 12000
};

static uint64_t weight_of(const struct profile_node *node, bool by_period)
{
    return by_period ? node->total.period : node->total.samples;
}

static const char *name_of(const struct profile_node *node)
{
    return !node->label ? "all" : is_frame(node) ? node->label->name : node->label->cells[0]->shown;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(name_of(*(struct profile_node *const *)left),
                  name_of(*(struct profile_node *const *)right));
}

/* In alphabetical order, without the sampled instructions. */
static GPtrArray *callees_of(const struct profile_node *node)
{
    GPtrArray *callees = g_ptr_array_new();

    for (struct profile_node *child = node->child; child; child = child->sibling)
        if (child->label->kind != LABEL_INSTRUCTION)
            g_ptr_array_add(callees, child);
    g_ptr_array_sort(callees, compare_names);
    return callees;
}

static void fold(GString *line, const struct profile_node *node, bool by_period)
{
    g_autoptr(GPtrArray) callees = callees_of(node);
    size_t length = line->len;

    for (const struct profile_node *child = node->child; child; child = child->sibling)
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
    uint64_t whole, least; /* the weight of all, and of the narrowest frame that is drawn */
    unsigned rows, frames;
};

static bool is_drawn(const struct drawing *drawing, const struct profile_node *node)
{
    return weight_of(node, drawing->by_period) >= drawing->least;
}

static void count_frames(struct drawing *drawing, const struct profile_node *node, unsigned rows)
{
    drawing->frames++;
    drawing->rows = MAX(drawing->rows, rows);
    for (const struct profile_node *child = node->child; child; child = child->sibling)
        if (child->label->kind != LABEL_INSTRUCTION && is_drawn(drawing, child))
            count_frames(drawing, child, rows + 1);
}

static void choose_frames(struct drawing *drawing, const struct profile_node *root)
{
    for (drawing->least = 1;; drawing->least += MIN(drawing->least / 4 + 1, ~drawing->least)) {
        drawing->rows = drawing->frames = 0;
        count_frames(drawing, root, 1);
        if (drawing->frames <= MAX_DRAWN_FRAMES || drawing->least >= drawing->whole)
            return;
    }
}

/* The hue tells the kind of frame. The rest comes from the name, so it is the same in each graph.
 */
static void write_colour(FILE *stream, const struct profile_node *node)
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

/* As much of the name as fits. The script does the same whenever the widths change. */
static void write_caption(FILE *stream, const char *name, double percent)
{
    long room = (long)(percent / 100 * ASSUMED_WIDTH / LETTER_WIDTH),
         length = g_utf8_strlen(name, -1);

    if (room < 3)
        return;
    const char *end = g_utf8_offset_to_pointer(name, length <= room ? length : room - 1);
    g_autofree char *caption = g_markup_escape_text(name, end - name);
    fprintf(stream, "%s%s", caption, *end ? "&#x2026;" : "");
}

static void write_frame(const struct drawing *drawing, const struct profile_node *node,
                        uint64_t start, unsigned depth)
{
    g_autofree char *name = g_markup_escape_text(name_of(node), -1);
    uint64_t weight = weight_of(node, drawing->by_period), samples = node->total.samples;
    double scale = 100.0 / (double)MAX(drawing->whole, 1);
    double x = scale * (double)start, width = scale * (double)weight;
    unsigned y = TOP_MARGIN + (drawing->rows - 1 - depth) * ROW_HEIGHT;
    bool inlined = node->label && node->label->kind == LABEL_INLINED_FRAME;
    FILE *stream = drawing->stream;

    fprintf(stream, "<g data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\">", start, weight);
    fprintf(stream, "<title>%s (%s%" PRIu64 " sample%s, %.2f%%)</title>", name,
            inlined ? "inlined, " : "", samples, samples == 1 ? "" : "s", width);
    fprintf(stream, "<rect x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" fill=\"", x, y,
            width, ROW_HEIGHT - 1);
    write_colour(stream, node);
    fprintf(stream, "\"/><text x=\"%.4f%%\" dx=\"3\" y=\"%u\">", x, y + ROW_HEIGHT - 4);
    write_caption(stream, name_of(node), width);
    fputs("</text></g>\n", stream);
}

static void write_frames(const struct drawing *drawing, const struct profile_node *node,
                         uint64_t start, unsigned depth)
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
    struct drawing drawing = {
        .stream = file.stream, .by_period = by_period, .whole = weight_of(tree->root, by_period)};
    choose_frames(&drawing, tree->root);
    unsigned height = TOP_MARGIN + drawing.rows * ROW_HEIGHT + BOTTOM_MARGIN;

    fprintf(file.stream, FLAME_PAGE_START, height, tree->root->total.samples, event);
    write_frames(&drawing, tree->root, 0, 0);
    fputs(FLAME_PAGE_END, file.stream);
    return output_file_commit(&file, error);
}
