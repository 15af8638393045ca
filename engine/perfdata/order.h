/*
 * Puts records in order of time.
 *
 * perf empties one CPU's buffer after another, and writes FINISHED_ROUND after each pass. Whatever
 * is no later than the latest record of the round before can then have nothing still ahead of it.
 */
#ifndef PLUMBLINE_ENGINE_PERF_ORDER_H
#define PLUMBLINE_ENGINE_PERF_ORDER_H

#include "engine/perfdata/perf_file.h"

struct record_order;

struct record_order *pl_record_order_new(struct perf_file *file);
void pl_record_order_free(struct record_order *order);

/* As pl_perf_file_next(). A record without a time stays after the one that it followed. */
bool pl_record_order_next(struct record_order *order, struct perf_record *record,
                          struct pl_error *error);

#endif
