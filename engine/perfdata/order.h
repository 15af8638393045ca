/*
 * Puts records in order of time, holding back no more of them than it must.
 *
 * Each part of a recording has a horizon: a time that none of its unread records comes before. perf
 * empties one CPU's buffer after another, and writes FINISHED_ROUND after each pass, so the horizon
 * is the latest time of the round before. A part without rounds is looked through beforehand.
 */
#ifndef PLUMBLINE_ENGINE_PERFDATA_ORDER_H
#define PLUMBLINE_ENGINE_PERFDATA_ORDER_H

#include "engine/perfdata/perf_file.h"

struct record_order;

struct record_order *pl_record_order_new(struct perf_file *file);
void pl_record_order_free(struct record_order *order);

/* As pl_perf_file_next_of(), from all parts. A record without a time stays after the one that it
 * followed, and one that perf made up, with a time of 0, goes ahead of all that wait. If the file
 * is damaged, the records before the damage come first, and then the error. */
bool pl_record_order_next(struct record_order *order, struct perf_record *record,
                          struct pl_error *error);

/* The user part of the call chain of the samples that have this cookie. The kernel writes it when
 * their thread returns to user mode, which may be many rounds later, so this reads ahead for it.
 * Empty if it is not found. It lasts until the next record is taken. */
struct cursor pl_record_order_deferred_chain(struct record_order *order, uint64_t cookie);

#endif
