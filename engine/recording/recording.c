/* Follows a recording's records, and hands out its samples. */
#include "engine/recording/recording.h"

#include "engine/base/file.h"

#include <sys/mman.h>

struct pl_recording *pl_recording_open(const char *path, const struct pl_recording_options *options,
                                       struct pl_error *error)
{
    static const struct pl_recording_options defaults;
    struct perf_file *file = pl_perf_file_open(path, error);

    if (!file)
        return NULL;
    if (!options)
        options = &defaults;

    struct pl_recording *recording = g_new(struct pl_recording, 1);
    *recording = (struct pl_recording){
        .file = file,
        .order = pl_record_order_new(file),
        .dsos = pl_dso_set_new(options->sysroot),
        .tasks = pl_tasks_new(),
        .unwinder = pl_unwinder_new(options->tables_only),
        .frames = g_array_new(FALSE, FALSE, sizeof(struct pl_frame)),
    };
    recording->jit = pl_jit_new(recording->dsos, options->sysroot);
    for (unsigned i = 0; i < file->build_ids->len; i++) {
        const struct perf_build_id *entry =
            &g_array_index(file->build_ids, struct perf_build_id, i);
        pl_dso_set_build_id(recording->dsos, entry->name, entry->build_id);
    }
    return recording;
}

void pl_recording_close(struct pl_recording *recording)
{
    if (!recording)
        return;
    g_array_unref(recording->frames);
    pl_unwinder_free(recording->unwinder);
    pl_tasks_free(recording->tasks);
    pl_dso_set_free(recording->dsos);
    pl_jit_free(recording->jit);
    pl_record_order_free(recording->order);
    pl_perf_file_close(recording->file);
    g_free(recording);
}

const struct pl_event *pl_recording_event(const struct pl_recording *recording, size_t index)
{
    const GPtrArray *events = recording->file->events;
    return index < events->len ? &((const struct perf_attributes *)events->pdata[index])->event
                               : NULL;
}

static void follow_mmap(struct pl_recording *recording, struct perf_record *record)
{
    enum {
        IDENTITY_SIZE = 24,
        BUILD_ID_OFFSET = 4
    };
    struct cursor *body = &record->body;
    struct mapping mapping = {.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    g_autofree char *build_id = NULL;
    int32_t pid = (int32_t)cursor_u32(body);

    cursor_u32(body);
    mapping.start = cursor_u64(body);
    mapping.end = mapping.start + cursor_u64(body);
    mapping.offset = cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP2) {
        const uint8_t *identity = cursor_take(body, IDENTITY_SIZE);
        if (identity && identity[0] && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            build_id = pl_hex(identity + BUILD_ID_OFFSET,
                              MIN(identity[0], IDENTITY_SIZE - BUILD_ID_OFFSET));
        cursor_take(body, 2 * sizeof(uint32_t)); /* protection and flags */
    }

    const char *name = cursor_string(body);
    if (body->failed)
        return;
    if (mapping.executable)
        mapping.dso = pl_dso_get(recording->dsos, name, build_id);

    struct space *space = pl_tasks_space(recording->tasks, pid);
    pl_space_map(space, mapping);
    if (mapping.executable)
        pl_jit_mapped(recording->jit, pid, space, &mapping);
}

static void follow_comm(struct pl_recording *recording, struct perf_record *record)
{
    int32_t pid = (int32_t)cursor_u32(&record->body), tid = (int32_t)cursor_u32(&record->body);

    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        pl_tasks_exec(recording->tasks, pid);
    pl_tasks_name(recording->tasks, tid, cursor_string(&record->body));
}

static void follow_fork(struct pl_recording *recording, struct cursor *body)
{
    int32_t pid = (int32_t)cursor_u32(body), parent_pid = (int32_t)cursor_u32(body);
    int32_t tid = (int32_t)cursor_u32(body), parent_tid = (int32_t)cursor_u32(body);

    pl_tasks_fork(recording->tasks, pid, tid, parent_pid, parent_tid);
}

bool pl_recording_next(struct pl_recording *recording, const struct pl_sample **sample,
                       struct pl_error *error)
{
    struct pl_sample *next = &recording->sample.public;
    struct perf_record record;

    *sample = NULL;
    while (pl_record_order_next(recording->order, &record, error)) {
        switch (record.type) {
        case 0:
            return true;
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2:
            follow_mmap(recording, &record);
            break;
        case PERF_RECORD_COMM:
            follow_comm(recording, &record);
            break;
        case PERF_RECORD_FORK:
            follow_fork(recording, &record.body);
            break;
        case PERF_RECORD_SAMPLE:
            if (!pl_perf_sample_parse(recording->file, &record, &recording->sample))
                return pl_fail(error, "%s: a sample is damaged", recording->file->name);
            next->comm = pl_tasks_comm(recording->tasks, next->tid);
            recording->space = pl_tasks_space(recording->tasks, next->pid);
            pl_jit_advance(recording->jit, &recording->sample, recording->space);
            *sample = next;
            return true;
        default:
            break;
        }
        if (record.body.failed)
            return pl_fail(error, "%s: a record of type %u is damaged", recording->file->name,
                           record.type);
    }
    return false;
}
