/* What a recording has said so far of the processes that are still running, so that its next piece
 * can say it again. */
#ifndef PLUMBLINE_HARNESS_RECORDER_HISTORY_H
#define PLUMBLINE_HARNESS_RECORDER_HISTORY_H

#include "harness/recorder/channel.h"

struct history;

struct history *history_new(void);
void history_free(struct history *history);

/* Each takes its pid and tid from the event. */
void history_name(struct history *history, const struct event *event, const char *name);
void history_map(struct history *history, const struct event *event, const struct map_event *map,
                 const char *path);
void history_fork(struct history *history, const struct event *event,
                  const struct fork_event *parent);
void history_exec(struct history *history, const struct event *event);
void history_exit(struct history *history, const struct event *event);

struct history_listener {
    void (*name)(void *data, const struct event *event, const char *name);
    void (*map)(void *data, const struct event *event, const struct map_event *map,
                const char *path);
};

/* Tells of each process's threads, and then of its mappings in the order in which they were made.
 * The events have the time given. */
void history_replay(const struct history *history, uint64_t time,
                    const struct history_listener *listener, void *data);

#endif
