/* The threads and processes of a recording, as its records have described them so far. */
#ifndef PLUMBLINE_ENGINE_TASKS_H
#define PLUMBLINE_ENGINE_TASKS_H

#include "engine/recording/space.h"

struct tasks;

struct tasks *pl_tasks_new(void);
void pl_tasks_free(struct tasks *tasks);

/* A process that was never described has an empty space. */
struct space *pl_tasks_space(struct tasks *tasks, int32_t pid);

/* Lives as long as the tasks do. A thread that was never named is called ":TID", as in perf. */
const char *pl_tasks_comm(struct tasks *tasks, int32_t tid);

void pl_tasks_name(struct tasks *tasks, int32_t tid, const char *comm);
void pl_tasks_exec(struct tasks *tasks, int32_t pid);
void pl_tasks_fork(struct tasks *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                   int32_t parent_tid);

#endif
