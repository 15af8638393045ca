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

/* How many items of a sorted array have an address no higher than this. */
static inline unsigned sorted_count_up_to(const GArray *array, uint64_t address)
{
    size_t size = g_array_get_element_size((GArray *)array);
    unsigned low = 0, high = array->len;

    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (*(const uint64_t *)(array->data + middle * size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last of those items, or NULL. */
static inline void *sorted_floor(const GArray *array, uint64_t address)
{
    size_t count = sorted_count_up_to(array, address);
    return count ? array->data + (count - 1) * g_array_get_element_size((GArray *)array) : NULL;
}

#endif
