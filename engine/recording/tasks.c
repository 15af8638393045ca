#include "engine/recording/tasks.h"

struct tasks {
    GHashTable *spaces; /* by pid */
    GHashTable *comms;  /* by tid */
    GStringChunk *strings;
};

struct tasks *pl_tasks_new(void)
{
    struct tasks *tasks = g_new(struct tasks, 1);

    tasks->spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_space_free);
    tasks->comms = g_hash_table_new(NULL, NULL);
    tasks->strings = g_string_chunk_new(1024);
    pl_tasks_name(tasks, 0, "swapper");
    return tasks;
}

void pl_tasks_free(struct tasks *tasks)
{
    g_hash_table_unref(tasks->spaces);
    g_hash_table_unref(tasks->comms);
    g_string_chunk_free(tasks->strings);
    g_free(tasks);
}

struct space *pl_tasks_space(struct tasks *tasks, int32_t pid)
{
    struct space *space = g_hash_table_lookup(tasks->spaces, GINT_TO_POINTER(pid));

    if (!space) {
        space = pl_space_new(NULL);
        g_hash_table_insert(tasks->spaces, GINT_TO_POINTER(pid), space);
    }
    return space;
}

const char *pl_tasks_comm(struct tasks *tasks, int32_t tid)
{
    const char *comm = g_hash_table_lookup(tasks->comms, GINT_TO_POINTER(tid));

    if (comm)
        return comm;
    g_autofree char *number = g_strdup_printf(":%d", tid);
    return g_string_chunk_insert_const(tasks->strings, number);
}

void pl_tasks_name(struct tasks *tasks, int32_t tid, const char *comm)
{
    g_hash_table_insert(tasks->comms, GINT_TO_POINTER(tid),
                        g_string_chunk_insert_const(tasks->strings, comm));
}

void pl_tasks_exec(struct tasks *tasks, int32_t pid)
{
    g_hash_table_remove(tasks->spaces, GINT_TO_POINTER(pid));
}

void pl_tasks_fork(struct tasks *tasks, int32_t pid, int32_t tid, int32_t parent_pid,
                   int32_t parent_tid)
{
    g_hash_table_insert(tasks->comms, GINT_TO_POINTER(tid),
                        g_hash_table_lookup(tasks->comms, GINT_TO_POINTER(parent_tid)));
    if (pid != parent_pid && pid == tid)
        g_hash_table_insert(tasks->spaces, GINT_TO_POINTER(pid),
                            pl_space_new(pl_tasks_space(tasks, parent_pid)));
}
