/* The threads and processes of a recording, as its records have described them so far. */
#ifndef PLUMBLINE_ENGINE_RECORDING_TASKS_H
#define PLUMBLINE_ENGINE_RECORDING_TASKS_H

#include "arch/arch.h"
#include "engine/space/space.h"

struct tasks;

struct recorded_process {
    int32_t pid;
    struct space *space;
    const struct pl_arch *arch; /* of its code; NULL until a sample shows it */
    unsigned thread_count;
    size_t mapping_count; /* when it was last counted */
};

struct recorded_thread {
    int32_t tid;
    struct recorded_process *process;
    /* Lives as long as the tasks do. A thread that was never named is ":TID", as in perf. */
    const char *comm;
    bool is_named;
    uint64_t exit_number; /* 0 while it runs */
};

struct task_id {
    int32_t pid, tid;
};

struct tasks *pl_tasks_new(void);
void pl_tasks_free(struct tasks *tasks);

/* Roughly, the memory that they take. */
size_t pl_tasks_size(const struct tasks *tasks);

/* A process that was never described has an empty space. The result lasts until the next call. */
struct recorded_thread *pl_tasks_thread(struct tasks *tasks, struct task_id id);

/* Returns the space that the mapping is now in. */
struct space *pl_tasks_map(struct tasks *tasks, struct task_id id, struct mapping mapping);

void pl_tasks_name(struct tasks *tasks, struct task_id id, const char *comm);
void pl_tasks_exec(struct tasks *tasks, struct task_id id);
void pl_tasks_fork(struct tasks *tasks, struct task_id child, struct task_id parent,
                   bool inherits_mappings);

/* A thread can be sampled on its way out, so it is forgotten only after many more have gone. */
void pl_tasks_exit(struct tasks *tasks, struct task_id id);

#endif
