/* Follows a recording's records, and hands out its samples. */
#include "engine/recording/recording.h"

#include "engine/base/log.h"
#include "engine/plumbline.h"

#include <inttypes.h>

enum {
    MAX_STATE_SIZE = 384 << 20,
    COUNTER_SIZE = 64, /* roughly, in memory */
};

struct counter {
    uint64_t id;
    int32_t tid; /* for one that each thread has its own of */
    uint64_t value;
};

static guint counter_hash(const void *key)
{
    const struct counter *counter = key;
    return hash_wide_key(GSIZE_TO_POINTER(counter->id + ((uint64_t)counter->tid << 32)));
}

static gboolean counter_equal(const void *left, const void *right)
{
    const struct counter *a = left, *b = right;
    return a->id == b->id && a->tid == b->tid;
}

static bool use_options(struct pl_recording *recording, const struct pl_recording_options *options,
                        struct pl_error *error)
{
    if (options->sysroot && !g_file_test(options->sysroot, G_FILE_TEST_IS_DIR))
        return pl_fail(error, "%s: not a folder", options->sysroot);
    if (options->debuginfod && !(recording->finder.debuginfod = pl_debuginfod_open(error)))
        return false;
    return pl_kernel_use_files(recording->kernel, options->vmlinux, options->kallsyms, error);
}

struct pl_recording *pl_recording_open(const char *path, const struct pl_recording_options *options,
                                       struct pl_error *error)
{
    static const struct pl_recording_options defaults;
    struct perf_file *file = pl_perf_file_open(path, error);

    if (!file)
        return NULL;
    if (!options)
        options = &defaults;

    struct pl_recording *recording = g_new0(struct pl_recording, 1);
    recording->file = file;
    recording->order = pl_record_order_new(file);
    recording->finder = (struct finder){.file = file, .sysroot = g_strdup(options->sysroot)};
    recording->dsos = pl_dso_set_new(&recording->finder);
    recording->tasks = pl_tasks_new();
    recording->kernel = pl_kernel_new(&recording->finder, recording->dsos);
    recording->jit = pl_jit_new(recording->dsos);
    if (strcmp(path, "-") != 0)
        pl_jit_look_beside(recording->jit, path);
    recording->unwinder = pl_unwinder_new(options->tables_only);
    recording->counters = g_hash_table_new_full(counter_hash, counter_equal, g_free, NULL);
    recording->frames = g_array_new(FALSE, FALSE, sizeof(struct pl_frame));
    if (use_options(recording, options, error))
        return recording;
    pl_recording_close(recording);
    return NULL;
}

void pl_recording_close(struct pl_recording *recording)
{
    if (!recording)
        return;
    g_array_unref(recording->frames);
    g_hash_table_unref(recording->counters);
    pl_unwinder_free(recording->unwinder);
    pl_kernel_free(recording->kernel);
    pl_tasks_free(recording->tasks);
    pl_dso_set_free(recording->dsos);
    pl_jit_free(recording->jit);
    pl_debuginfod_close(recording->finder.debuginfod);
    g_free(recording->finder.sysroot);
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

double pl_recording_progress(const struct pl_recording *recording)
{
    const GPtrArray *parts = recording->file->parts;
    uint64_t read = 0, size = 0;

    for (unsigned i = 0; i < parts->len; i++) {
        const struct source *source = pl_record_stream_source(parts->pdata[i]);
        if (!source->mapping)
            return -1;
        read += source_offset(source);
        size += source->end_offset;
    }
    return size ? (double)read / (double)size : 1;
}

static void pass_on_build_ids(struct pl_recording *recording)
{
    const GArray *entries = recording->file->build_ids;

    while (recording->build_id_count < entries->len) {
        const struct perf_build_id *entry =
            &g_array_index(entries, struct perf_build_id, recording->build_id_count++);
        pl_dso_set_build_id(recording->dsos, entry->name, entry->build_id);
    }
}

/* A newer perf counts a full buffer's losses both ways, so the two are not added up. */
static char *describe_losses(uint64_t records, uint64_t samples)
{
    if (!records)
        return g_strdup_printf("%" PRIu64 " samples", samples);
    if (!samples || samples == records)
        return g_strdup_printf("%" PRIu64 " records", records);
    return g_strdup_printf("%" PRIu64 " records and %" PRIu64 " samples, which may overlap,",
                           records, samples);
}

static void give_last_warnings(struct pl_recording *recording)
{
    const char *name = recording->file->name;
    g_autofree char *losses = describe_losses(recording->lost_records, recording->lost_samples);

    if (recording->lost_records || recording->lost_samples)
        pl_warn("%s: %s were lost while it was recorded; a larger buffer (perf record -m) or a "
                "lower rate may keep them",
                name, losses);
    if (recording->stray_samples)
        pl_warn("%s: %" PRIu64 " samples are of no event that it declares, and were skipped", name,
                recording->stray_samples);
    if (recording->unknown_register_flags)
        pl_warn("%s: its registers come in a form that is not known (flags %#" PRIx64
                "), so its stack copies and weights were not read",
                name, recording->unknown_register_flags);
    pl_dso_set_warn_of_debug_info(recording->dsos);
}

static uint64_t increase_of(struct pl_recording *recording, struct counter now)
{
    struct counter *before = g_hash_table_lookup(recording->counters, &now);

    if (!before) {
        g_hash_table_add(recording->counters, g_memdup2(&now, sizeof(now)));
        return now.value;
    }
    uint64_t increase = now.value - before->value;
    before->value = now.value;
    return increase;
}

/* A sample that read a group's counters (perf's :S) stands for one of each event that has counted
 * since the last, with the increase as its period. */
static bool next_of_group(struct pl_recording *recording)
{
    struct perf_sample *sample = &recording->sample;
    struct counter counter;

    while (cursor_left(&sample->counters) &&
           pl_perf_sample_next_counter(sample, &counter.id, &counter.value)) {
        const struct perf_attributes *member = pl_perf_event_by_id(recording->file, counter.id);
        if (!member) {
            recording->stray_samples++;
            continue;
        }
        counter.tid = sample->attributes->inherit ? sample->public.tid : 0;
        sample->public.event = &member->event;
        sample->public.period = increase_of(recording, counter);
        if (sample->public.period)
            return true;
    }
    return false;
}

/* AMD's IBS and Arm's SPE follow one instruction, with no flag in the event to say so. */
static void note_precision(const struct pl_recording *recording, const struct perf_sample *sample)
{
    struct perf_attributes *own = recording->file->events->pdata[sample->public.event->index];

    if (sample->misc & PERF_RECORD_MISC_EXACT_IP || sample->public.level)
        own->event.precise = true;
}

/* Returns whether there is something to hand out. */
static bool begin_sample(struct pl_recording *recording)
{
    struct perf_sample *sample = &recording->sample;
    const struct recorded_thread *thread =
        pl_tasks_thread(recording->tasks, (struct task_id){sample->public.pid, sample->public.tid});

    sample->public.comm = thread->comm;
    note_precision(recording, sample);
    recording->unknown_register_flags |= sample->unknown_register_flags;
    recording->process = thread->process;
    recording->space = thread->process->space;
    pl_jit_advance(recording->jit, sample, recording->space);
    if (!(sample->attributes->read_format & PERF_FORMAT_ID))
        sample->counters.at = sample->counters.end;
    return !cursor_left(&sample->counters) || next_of_group(recording);
}

static bool is_within_limit(const struct pl_recording *recording, struct pl_error *error)
{
    size_t size = pl_tasks_size(recording->tasks) + pl_dso_set_size(recording->dsos) +
                  pl_kernel_size(recording->kernel) +
                  (size_t)g_hash_table_size(recording->counters) * COUNTER_SIZE;

    return size <= MAX_STATE_SIZE ||
           pl_fail(error, "%s: its processes and mappings take more than %d MiB",
                   recording->file->name, MAX_STATE_SIZE >> 20);
}

static bool take_in(struct pl_recording *recording, struct perf_record *record, bool *is_ready,
                    struct pl_error *error)
{
    const struct perf_file *file = recording->file;

    pass_on_build_ids(recording);
    if (record->type != PERF_RECORD_SAMPLE) {
        if (!pl_recording_follow(recording, record))
            return pl_fail(error, "%s: a record of type %u is damaged", file->name, record->type);
    } else if (pl_perf_sample_parse(file, record, &recording->sample)) {
        *is_ready = begin_sample(recording);
    } else if (pl_perf_record_event(file, record)) {
        recording->sample = (struct perf_sample){0};
        return pl_fail(error, "%s: a sample is damaged: its fields do not fit in it", file->name);
    } else {
        recording->stray_samples++;
    }
    return is_within_limit(recording, error);
}

bool pl_recording_next(struct pl_recording *recording, const struct pl_sample **sample,
                       struct pl_error *error)
{
    bool is_ready = next_of_group(recording);
    struct perf_record record;

    *sample = NULL;
    while (!is_ready && !recording->ended) {
        if (!pl_record_order_next(recording->order, &record, error))
            return false;
        recording->ended = !record.type;
        if (recording->ended)
            give_last_warnings(recording);
        else if (!take_in(recording, &record, &is_ready, error))
            return false;
    }
    if (is_ready)
        *sample = &recording->sample.public;
    return true;
}
