#include "harness/recorder/history.h"

#include <glib.h>

/* Shared by the processes that inherit it, as a GRcBox. */
struct remembered_map {
    uint64_t number;
    const char *path; /* interned */
    struct map_event event;
};

struct live_process {
    GHashTable *threads; /* a tid, to its name */
    GHashTable *maps;    /* a set, in which a mapping replaces an earlier one of the same range */
};

struct history {
    GHashTable *processes; /* by pid */
    uint64_t map_count;
};

static unsigned hash_range(const void *map)
{
    return g_int64_hash(&((const struct remembered_map *)map)->event.start);
}

static gboolean is_same_range(const void *left, const void *right)
{
    const struct remembered_map *a = left, *b = right;
    return a->event.start == b->event.start && a->event.size == b->event.size;
}

static void process_free(void *data)
{
    struct live_process *process = data;

    g_hash_table_unref(process->threads);
    g_hash_table_unref(process->maps);
    g_free(process);
}

struct history *history_new(void)
{
    struct history *history = g_new0(struct history, 1);

    history->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    return history;
}

void history_free(struct history *history)
{
    g_hash_table_unref(history->processes);
    g_free(history);
}

static struct live_process *process_of(struct history *history, int32_t pid)
{
    struct live_process *process = g_hash_table_lookup(history->processes, GINT_TO_POINTER(pid));

    if (!process) {
        process = g_new(struct live_process, 1);
        process->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        process->maps = g_hash_table_new_full(hash_range, is_same_range, g_rc_box_release, NULL);
        g_hash_table_insert(history->processes, GINT_TO_POINTER(pid), process);
    }
    return process;
}

void history_name(struct history *history, const struct event *event, const char *name)
{
    g_hash_table_insert(process_of(history, event->pid)->threads, GINT_TO_POINTER(event->tid),
                        g_strdup(name));
}

void history_map(struct history *history, const struct event *event, const struct map_event *map,
                 const char *path)
{
    struct remembered_map remembered = {history->map_count++, g_intern_string(path), *map};

    g_hash_table_add(process_of(history, event->pid)->maps,
                     g_rc_box_dup(sizeof(remembered), &remembered));
}

static void inherit_map(void *map, void *same G_GNUC_UNUSED, void *maps)
{
    g_hash_table_add(maps, g_rc_box_acquire(map));
}

void history_fork(struct history *history, const struct event *event,
                  const struct fork_event *parent)
{
    const struct live_process *source = process_of(history, parent->parent_pid);

    if (event->pid != parent->parent_pid) {
        history_exec(history, event);
        g_hash_table_foreach(source->maps, inherit_map, process_of(history, event->pid)->maps);
    }
    history_name(history, event,
                 g_hash_table_lookup(source->threads, GINT_TO_POINTER(parent->parent_tid)) ?: "");
}

void history_exec(struct history *history, const struct event *event)
{
    g_hash_table_remove(history->processes, GINT_TO_POINTER(event->pid));
}

void history_exit(struct history *history, const struct event *event)
{
    GHashTable *threads = process_of(history, event->pid)->threads;

    g_hash_table_remove(threads, GINT_TO_POINTER(event->tid));
    if (!g_hash_table_size(threads))
        history_exec(history, event);
}

static int by_number(const void *left, const void *right)
{
    const struct remembered_map *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static void replay_process(const struct live_process *process, struct event event,
                           const struct history_listener *listener, void *data)
{
    g_autoptr(GList) maps = g_list_sort(g_hash_table_get_keys(process->maps), by_number);
    GHashTableIter threads;
    void *tid, *name;

    for (g_hash_table_iter_init(&threads, process->threads);
         g_hash_table_iter_next(&threads, &tid, &name);) {
        event.tid = GPOINTER_TO_INT(tid);
        listener->name(data, &event, name);
    }
    event.tid = event.pid;
    for (const GList *each = maps; each; each = each->next) {
        const struct remembered_map *map = each->data;
        listener->map(data, &event, &map->event, map->path);
    }
}

void history_replay(const struct history *history, uint64_t time,
                    const struct history_listener *listener, void *data)
{
    GHashTableIter processes;
    void *pid, *process;

    for (g_hash_table_iter_init(&processes, history->processes);
         g_hash_table_iter_next(&processes, &pid, &process);)
        replay_process(process, (struct event){.pid = GPOINTER_TO_INT(pid), .time = time}, listener,
                       data);
}
