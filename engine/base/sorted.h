/* Arrays of structs whose first member is a uint64_t address. */
#ifndef PLUMBLINE_ENGINE_BASE_SORTED_H
#define PLUMBLINE_ENGINE_BASE_SORTED_H

#include <glib.h>
#include <stdint.h>

/* For g_array_sort(), which is stable. */
static inline int compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A stable sort, which is several times as quick as g_array_sort(), and more so if the array is a
 * few sorted runs. break_ties, which may be NULL, orders the items that have the same address. */
void pl_sort_by_address(GArray *array, GCompareFunc break_ties);

/* How many items of a sorted array have an address no higher than this. */
static inline size_t count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    const char *bytes = items;
    size_t low = 0;

    if (!count)
        return 0;
    /* This form needs no branch on the comparison, which could not be predicted. */
    for (size_t left = count; left > 1; left -= left / 2) {
        size_t middle = low + left / 2;
        low = *(const uint64_t *)(bytes + middle * size) <= address ? middle : low;
    }
    return low + (*(const uint64_t *)(bytes + low * size) <= address);
}

static inline unsigned sorted_count_up_to(const GArray *array, uint64_t address)
{
    return count_up_to(array->data, array->len, g_array_get_element_size((GArray *)array), address);
}

/* The last of those items, or NULL. */
static inline void *sorted_floor(const GArray *array, uint64_t address)
{
    size_t count = sorted_count_up_to(array, address);
    return count ? array->data + (count - 1) * g_array_get_element_size((GArray *)array) : NULL;
}

#endif
