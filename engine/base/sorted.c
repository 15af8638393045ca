#include "engine/base/sorted.h"

#include <string.h>

struct sort_key {
    uint64_t address;
    size_t index;
};

static size_t end_of_run(const struct sort_key *keys, size_t start, size_t count)
{
    while (++start < count && keys[start - 1].address <= keys[start].address)
        continue;
    return MIN(start, count);
}

/* Merges each two runs that are in order already. Returns how many are left. */
static size_t merge_runs(const struct sort_key *from, struct sort_key *to, size_t count)
{
    size_t runs = 0;

    for (size_t start = 0, end; start < count; start = end, runs++) {
        size_t middle = end_of_run(from, start, count), left = start, right = middle;

        end = end_of_run(from, middle, count);
        while (left < middle && right < end) {
            size_t takes_right = from[right].address < from[left].address;
            *to++ = from[takes_right ? right : left];
            right += takes_right;
            left += !takes_right;
        }
        to = mempcpy(to, from + left, (middle - left) * sizeof(*to));
        to = mempcpy(to, from + right, (end - right) * sizeof(*to));
    }
    return runs;
}

static int call_comparison(const void *left, const void *right, void *compare)
{
    return (*(GCompareFunc *)compare)(left, right);
}

void pl_sort_by_address(GArray *array, GCompareFunc break_ties)
{
    size_t count = array->len, size = g_array_get_element_size(array);

    if (count < 2)
        return;
    g_autofree struct sort_key *room = g_new(struct sort_key, 2 * count);
    g_autofree char *items = g_memdup2(array->data, count * size);
    struct sort_key *keys = room + count, *spare = room;

    for (size_t i = 0; i < count; i++)
        keys[i] = (struct sort_key){*(const uint64_t *)(items + i * size), i};
    for (size_t runs = count; runs > 1;) {
        struct sort_key *merged = spare;
        runs = merge_runs(keys, merged, count);
        spare = keys;
        keys = merged;
    }
    for (size_t i = 0, first = 0; i < count; i++) {
        memcpy(array->data + i * size, items + keys[i].index * size, size);
        if (i + 1 < count && keys[i + 1].address == keys[i].address)
            continue;
        if (break_ties && i > first)
            g_qsort_with_data(array->data + first * size, (int)(i + 1 - first), size,
                              call_comparison, &break_ties);
        first = i + 1;
    }
}
