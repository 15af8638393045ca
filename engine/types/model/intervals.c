/* An interval tree that lies in a sorted array: the root of any part of it is the middle item. */
#include "engine/types/model/intervals.h"

#include "engine/base/sorted.h"

#include <stdlib.h>

enum {
    FEW_NUMBERS = 32
};

struct position {
    uint64_t at, group;
};

struct interval {
    struct position start;
    uint64_t end;
    struct position furthest; /* the greatest end under it */
    uint32_t number;
};

static bool precedes(struct position a, struct position b)
{
    return a.group != b.group ? a.group < b.group : a.at < b.at;
}

void pl_intervals_add(struct intervals *intervals, uint64_t group, uint64_t start, uint64_t end,
                      uint32_t number)
{
    struct interval interval = {.start = {start, group}, .end = end, .number = number};

    if (!intervals->items)
        intervals->items = g_array_new(FALSE, FALSE, sizeof(interval));
    g_array_append_val(intervals->items, interval);
    intervals->is_indexed = false;
}

void pl_intervals_clear(struct intervals *intervals)
{
    g_clear_pointer(&intervals->items, g_array_unref);
}

static int compare_starts(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return precedes(b->start, a->start) - precedes(a->start, b->start);
}

static struct position index_part(struct interval *items, unsigned count)
{
    if (!count)
        return (struct position){0, 0};

    struct interval *root = &items[count / 2];
    struct position ends[] = {index_part(items, count / 2), index_part(root + 1, (count - 1) / 2)};

    root->furthest = (struct position){root->end, root->start.group};
    for (int i = 0; i < 2; i++)
        if (precedes(root->furthest, ends[i]))
            root->furthest = ends[i];
    return root->furthest;
}

static void search_part(const struct interval *items, unsigned count, struct position point,
                        GArray *found)
{
    while (count && precedes(point, items[count / 2].furthest)) {
        const struct interval *root = &items[count / 2];

        if (precedes(point, root->start)) {
            count /= 2;
            continue;
        }
        search_part(items, count / 2, point, found);
        if (root->start.group == point.group && point.at < root->end)
            g_array_append_val(found, root->number);
        items = root + 1;
        count = (count - 1) / 2;
    }
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* There are mostly a handful, nearly in order. */
static void sort_numbers(uint32_t *numbers, unsigned count)
{
    if (count > FEW_NUMBERS)
        qsort(numbers, count, sizeof(*numbers), compare_numbers);
    for (unsigned i = 1; i < count; i++) {
        uint32_t number = numbers[i];
        unsigned j = i;

        for (; j && numbers[j - 1] > number; j--)
            numbers[j] = numbers[j - 1];
        numbers[j] = number;
    }
}

void pl_intervals_find(struct intervals *intervals, uint64_t group, uint64_t point, GArray *found)
{
    GArray *items = intervals->items;

    found->len = 0;
    if (!items)
        return;
    if (!intervals->is_indexed) {
        g_array_sort(items, compare_starts);
        index_part((struct interval *)items->data, items->len);
        intervals->is_indexed = true;
    }
    search_part((struct interval *)items->data, items->len, (struct position){point, group}, found);
    sort_numbers((uint32_t *)found->data, found->len);
}

void pl_intervals_find_started(const struct intervals *intervals, uint64_t after, uint64_t point,
                               GArray *found)
{
    const GArray *items = intervals->items;
    unsigned count = found->len;

    for (unsigned i = items ? sorted_count_up_to(items, after) : 0; items && i < items->len; i++) {
        const struct interval *interval = &g_array_index(items, struct interval, i);

        if (interval->start.at > point)
            break;
        if (point < interval->end)
            g_array_append_val(found, interval->number);
    }
    if (found->len > count)
        sort_numbers((uint32_t *)found->data, found->len);
}
