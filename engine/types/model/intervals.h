/* Finds the ranges that hold a point, in time that grows with their number and not with all. */
#ifndef PLUMBLINE_ENGINE_TYPES_MODEL_INTERVALS_H
#define PLUMBLINE_ENGINE_TYPES_MODEL_INTERVALS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is an empty set. Ranges in different groups have nothing to do with each other. */
struct intervals {
    GArray *items;
    bool is_indexed;
};

void pl_intervals_add(struct intervals *intervals, uint64_t group, uint64_t start, uint64_t end,
                      uint32_t number);
void pl_intervals_clear(struct intervals *intervals);

/* Replaces found, an array of uint32_t, by the numbers of the ranges that hold point, in order. */
void pl_intervals_find(struct intervals *intervals, uint64_t group, uint64_t point, GArray *found);

/* Adds to found, and keeps in order, the ranges that start after one point and hold a later one.
 * All ranges must be in group 0, and none may have been added since pl_intervals_find(). */
void pl_intervals_find_started(const struct intervals *intervals, uint64_t after, uint64_t point,
                               GArray *found);

#endif
