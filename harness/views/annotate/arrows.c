#include "harness/views/annotate/arrows.h"

#include "harness/support/page.h"

enum {
    MAX_LANES = 40,
    LANE_WIDTH = 8,
    HEAD_ROOM = 14,
};

struct arrow {
    const struct jump *jumps;
    unsigned count;
    unsigned top, bottom;
    unsigned lane; /* from the listing outwards; MAX_LANES for none */
};

static int by_target(const void *first, const void *second)
{
    const struct jump *a = first, *b = second;
    return (a->to > b->to) - (a->to < b->to);
}

/* An arrow then comes after all that it encloses, and so takes a lane outside theirs. */
static int by_bottom(const void *first, const void *second)
{
    const struct arrow *a = first, *b = second;
    return a->bottom != b->bottom ? (a->bottom > b->bottom) - (a->bottom < b->bottom)
                                  : (a->top < b->top) - (a->top > b->top);
}

static GArray *gather_arrows(GArray *jumps)
{
    GArray *arrows = g_array_new(FALSE, FALSE, sizeof(struct arrow));

    g_array_sort(jumps, by_target);
    for (unsigned i = 0; i < jumps->len;) {
        const struct jump *first = &g_array_index(jumps, struct jump, i);
        struct arrow arrow = {.jumps = first, .top = first->to, .bottom = first->to};

        for (; i < jumps->len && first[arrow.count].to == first->to; i++, arrow.count++) {
            arrow.top = MIN(arrow.top, first[arrow.count].from);
            arrow.bottom = MAX(arrow.bottom, first[arrow.count].from);
        }
        g_array_append_val(arrows, arrow);
    }
    g_array_sort(arrows, by_bottom);
    return arrows;
}

/* Returns how many lanes are in use. */
static unsigned assign_lanes(GArray *arrows)
{
    unsigned free_from[MAX_LANES] = {0}, used = 0;

    for (unsigned i = 0; i < arrows->len; i++) {
        struct arrow *arrow = &g_array_index(arrows, struct arrow, i);
        while (arrow->lane < MAX_LANES && free_from[arrow->lane] > arrow->top)
            arrow->lane++;
        if (arrow->lane == MAX_LANES)
            continue;
        free_from[arrow->lane] = arrow->bottom + 1;
        used = MAX(used, arrow->lane + 1);
    }
    return used;
}

static unsigned middle_of(unsigned row)
{
    return (row + 1) * ROW_HEIGHT + ROW_HEIGHT / 2;
}

/* A row may be both a target and a source, so heads are a little above the middle, tails below. */
static void add_arrow(GString *page, const struct arrow *arrow, unsigned width)
{
    unsigned to = arrow->jumps->to, x = width - HEAD_ROOM - arrow->lane * LANE_WIDTH;
    unsigned head = middle_of(to) - 2, top = head, bottom = head;
    bool through_table = true, backward = false;
    g_autoptr(GString) tails = g_string_new(NULL);

    for (const struct jump *jump = arrow->jumps; jump < arrow->jumps + arrow->count; jump++) {
        unsigned y = middle_of(jump->from) + 2;
        g_string_append_printf(tails, "M%u %uH%u", width - 2, y, x);
        top = MIN(top, y);
        bottom = MAX(bottom, y);
        through_table &= jump->through_table;
        backward |= jump->from >= to;
    }
    page_add(page,
             "<g class=\"%s\"><path d=\"%sM%u %uV%uM%u %uH%u\"/>"
             "<path class=\"head\" d=\"M%u %ul-7 -4v8z\"/></g>\n",
             through_table ? "table"
             : backward    ? "backward"
                           : "forward",
             tails->str, x, top, bottom, x, head, width - 4, width - 1, head);
}

unsigned page_add_arrows(GString *page, GArray *jumps, unsigned row_count)
{
    g_autoptr(GArray) arrows = gather_arrows(jumps);
    unsigned width = HEAD_ROOM + assign_lanes(arrows) * LANE_WIDTH, left_out = 0;

    page_add(page, "<svg width=\"%u\" height=\"%u\" aria-hidden=\"true\">\n", width,
             (row_count + 1) * ROW_HEIGHT);
    for (unsigned i = 0; i < arrows->len; i++) {
        const struct arrow *arrow = &g_array_index(arrows, struct arrow, i);
        if (arrow->lane < MAX_LANES)
            add_arrow(page, arrow, width);
        else
            left_out++;
    }
    page_add(page, "</svg>\n");
    return left_out;
}
