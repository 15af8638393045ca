#include "engine/recording/tasks.h"

enum {
    REMEMBERED_EXITS = 1024,
    /* Rough sizes in memory. */
    THREAD_SIZE = 320,
    MAPPING_SIZE = 112,
    NAME_OVERHEAD = 48,
};

struct tasks {
    GHashTable *processes; /* by pid; each belongs to its threads */
    GHashTable *threads;   /* by tid */
    GHashTable *names;
    int32_t exits[REMEMBERED_EXITS]; /* tids, in a ring */
    uint64_t exit_count;
    size_t mapping_count, names_size;
};

struct tasks *pl_tasks_new(void)
{
    struct tasks *tasks = g_new0(struct tasks, 1);

    tasks->processes = g_hash_table_new(NULL, NULL);
    tasks->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tasks->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pl_tasks_name(tasks, (struct task_id){0, 0}, "swapper");
    return tasks;
}

static void leave_process(struct tasks *tasks, struct recorded_thread *thread)
{
    struct recorded_process *process = g_steal_pointer(&thread->process);

    if (!process || --process->thread_count)
        return;
    if (g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(process->pid)) == process)
        g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
    tasks->mapping_count -= process->mapping_count;
    pl_space_free(process->space);
    g_free(process);
}

void pl_tasks_free(struct tasks *tasks)
{
    GHashTableIter threads;
    void *thread;

    for (g_hash_table_iter_init(&threads, tasks->threads);
         g_hash_table_iter_next(&threads, NULL, &thread);)
        leave_process(tasks, thread);
    g_hash_table_unref(tasks->threads);
    g_hash_table_unref(tasks->processes);
    g_hash_table_unref(tasks->names);
    g_free(tasks);
}

size_t pl_tasks_size(const struct tasks *tasks)
{
    return (size_t)g_hash_table_size(tasks->threads) * THREAD_SIZE +
           tasks->mapping_count * MAPPING_SIZE + tasks->names_size;
}

static const char *intern(struct tasks *tasks, const char *name)
{
    char *kept = g_hash_table_lookup(tasks->names, name);

    if (!kept) {
        kept = g_strdup(name);
        g_hash_table_add(tasks->names, kept);
        tasks->names_size += strlen(name) + NAME_OVERHEAD;
    }
    return kept;
}

static void count_mappings(struct tasks *tasks, struct recorded_process *process)
{
    tasks->mapping_count -= process->mapping_count;
    process->mapping_count = g_tree_nnodes(process->space->mappings);
    tasks->mapping_count += process->mapping_count;
}

/* Takes the pid from any process that had it. parent may be NULL. */
static struct recorded_process *start_process(struct tasks *tasks, int32_t pid,
                                              const struct recorded_process *parent)
{
    struct recorded_process *process = g_new(struct recorded_process, 1);

    *process = (struct recorded_process){.pid = pid,
                                         .space = pl_space_new(parent ? parent->space : NULL),
                                         .arch = parent ? parent->arch : NULL};
    count_mappings(tasks, process);
    g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static struct recorded_process *process_of(struct tasks *tasks, int32_t pid)
{
    struct recorded_process *process = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
    return process ? process : start_process(tasks, pid, NULL);
}

/* Takes the tid from any thread that had it. comm may be NULL. */
static struct recorded_thread *start_thread(struct tasks *tasks, int32_t tid,
                                            struct recorded_process *process, const char *comm)
{
    struct recorded_thread *thread = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
    g_autofree char *number = comm ? NULL : g_strdup_printf(":%d", tid);

    if (!thread) {
        thread = g_new0(struct recorded_thread, 1);
        g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
    }
    process->thread_count++;
    leave_process(tasks, thread);
    *thread = (struct recorded_thread){.tid = tid,
                                       .process = process,
                                       .comm = comm ? comm : intern(tasks, number),
                                       .is_named = comm != NULL};
    return thread;
}

struct recorded_thread *pl_tasks_thread(struct tasks *tasks, struct task_id id)
{
    struct recorded_thread *thread = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(id.tid));

    if (thread && thread->process->pid == id.pid)
        return thread;
    return start_thread(tasks, id.tid, process_of(tasks, id.pid),
                        thread && thread->is_named ? thread->comm : NULL);
}

struct space *pl_tasks_map(struct tasks *tasks, struct task_id id, struct mapping mapping)
{
    struct recorded_process *process = pl_tasks_thread(tasks, id)->process;

    pl_space_map(process->space, mapping);
    count_mappings(tasks, process);
    return process->space;
}

void pl_tasks_name(struct tasks *tasks, struct task_id id, const char *comm)
{
    struct recorded_thread *thread = pl_tasks_thread(tasks, id);

    thread->comm = intern(tasks, comm);
    thread->is_named = true;
}

/* Whichever thread calls exec, it goes on under the id of the first, which has just exited. */
void pl_tasks_exec(struct tasks *tasks, struct task_id id)
{
    start_thread(tasks, id.tid, start_process(tasks, id.pid, NULL), NULL);
}

void pl_tasks_fork(struct tasks *tasks, struct task_id child, struct task_id parent,
                   bool inherits_mappings)
{
    const struct recorded_thread *forker = pl_tasks_thread(tasks, parent);
    struct recorded_process *process =
        child.pid == child.tid && child.pid != parent.pid
            ? start_process(tasks, child.pid, inherits_mappings ? forker->process : NULL)
            : process_of(tasks, child.pid);

    start_thread(tasks, child.tid, process, forker->is_named ? forker->comm : NULL);
}

void pl_tasks_exit(struct tasks *tasks, struct task_id id)
{
    struct recorded_thread *thread = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(id.tid));

    if (!thread || thread->exit_number)
        return;
    thread->exit_number = ++tasks->exit_count;

    int32_t *slot = &tasks->exits[thread->exit_number % REMEMBERED_EXITS];
    struct recorded_thread *oldest = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(*slot));
    if (oldest && oldest->exit_number &&
        oldest->exit_number + REMEMBERED_EXITS == thread->exit_number) {
        leave_process(tasks, oldest);
        g_hash_table_remove(tasks->threads, GINT_TO_POINTER(*slot));
    }
    *slot = id.tid;
}
