#include "harness/recorder/output.h"

#include "harness/recorder/history.h"
#include "harness/support/inputs.h"
#include "harness/support/output_file.h"
#include "harness/truth/elf_file.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    BUFFER_SIZE = 256 << 10,
    TRUTH_PER_FRAME = 13,          /* bytes, for an address of 48 bits */
    SAMPLES_BETWEEN_FLUSHES = 256, /* a full disk shows no later than this */
};

struct output {
    char *path;
    struct perf_description description;
    struct piece_consumer *consumer;
    GHashTable *files;
    struct history *history;
    uint64_t samples, earlier_size;

    /* The present piece. */
    unsigned number;
    uint64_t frames;
    struct output_file perf_file, truth_file;
    struct perf_writer *perf;
    char buffers[2][BUFFER_SIZE];
};

void output_truth(struct output *output, const struct event *event, struct truth_record record)
{
    record.time = event->time;
    record.pid = event->pid;
    record.tid = event->tid;
    truth_write(output->truth_file.stream, &record);
}

static void write_map(void *data, const struct event *event, const struct map_event *map,
                      const char *path)
{
    struct output *output = data;

    perf_write_mmap(output->perf, event, map, path);
    if (!(map->protection & PROT_EXEC))
        return;
    output_truth(output, event,
                 (struct truth_record){.kind = TRUTH_MAP,
                                       .address = map->start,
                                       .size = map->size,
                                       .offset = map->offset,
                                       .text = path});

    const struct elf_file *file = path[0] ? elf_cache_get(output->files, path) : NULL;
    if (file)
        perf_writer_add_build_id(output->perf, path, file->build_id);
}

static void repeat_name(void *output, const struct event *event, const char *name)
{
    perf_write_comm(((struct output *)output)->perf, event, name, false);
}

static char *piece_path(const struct output *output)
{
    const char *dot = strrchr(output->path, '.');

    if (!output->consumer)
        return g_strdup(output->path);
    if (!dot || strchr(dot, '/'))
        dot = "";
    return g_strdup_printf("%.*s-%u%s", (int)(strlen(output->path) - strlen(dot)), output->path,
                           output->number, dot);
}

static bool start_piece(struct output *output, struct pl_error *error)
{
    g_autofree char *path = piece_path(output);
    g_autofree char *truth = g_strconcat(path, ".truth", NULL);

    if (!may_replace(path, error) || !may_replace(truth, error) ||
        !output_file_open_private(&output->perf_file, path, error) ||
        !output_file_open_private(&output->truth_file, truth, error))
        return false;
    setvbuf(output->perf_file.stream, output->buffers[0], _IOFBF, BUFFER_SIZE);
    setvbuf(output->truth_file.stream, output->buffers[1], _IOFBF, BUFFER_SIZE);
    output->perf = perf_writer_new(output->perf_file.stream, &output->description);
    truth_write_header(output->truth_file.stream, output->description.arch);
    output->frames = 0;
    return true;
}

static void close_piece(struct output *output)
{
    g_clear_pointer(&output->perf, perf_writer_free);
    output_file_close(&output->perf_file);
    output_file_close(&output->truth_file);
}

struct output *output_open(const char *path, const struct perf_description *description,
                           struct piece_consumer *consumer, GHashTable *files,
                           struct pl_error *error)
{
    struct output *output = g_new0(struct output, 1);

    output->path = g_strdup(path);
    output->description = *description;
    output->consumer = consumer;
    output->files = files;
    output->history = history_new();
    if (start_piece(output, error))
        return output;
    output_close(output);
    return NULL;
}

void output_close(struct output *output)
{
    if (!output)
        return;
    close_piece(output);
    history_free(output->history);
    g_free(output->path);
    g_free(output);
}

void output_name(struct output *output, const struct event *event, const char *name, bool is_exec)
{
    if (is_exec) {
        history_exec(output->history, event);
        output_truth(output, event, (struct truth_record){.kind = TRUTH_EXEC, .text = name});
    }
    history_name(output->history, event, name);
    perf_write_comm(output->perf, event, name, is_exec);
}

void output_map(struct output *output, const struct event *event, const struct map_event *map,
                const char *path)
{
    history_map(output->history, event, map, path);
    write_map(output, event, map, path);
}

void output_fork(struct output *output, const struct event *event, const struct fork_event *parent)
{
    history_fork(output->history, event, parent);
    perf_write_fork(output->perf, event, parent);
    output_truth(output, event,
                 (struct truth_record){.kind = TRUTH_FORK, .parent_pid = parent->parent_pid});
}

void output_exit(struct output *output, const struct event *event)
{
    history_exit(output->history, event);
    perf_write_exit(output->perf, event);
}

void output_forget(struct output *output, const struct event *event)
{
    history_exec(output->history, event);
}

uint64_t output_size(const struct output *output)
{
    return output->earlier_size + perf_writer_size(output->perf);
}

/* An older truth must never come to stand beside a newer recording. */
static bool keep_old(const char *path, const char *truth, struct pl_error *error)
{
    g_autofree char *old = g_strconcat(path, ".old", NULL);
    g_autofree char *old_truth = g_strconcat(old, ".truth", NULL);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (!may_replace(old, error) || !may_replace(old_truth, error))
        return false;
    if (rename(path, old) != 0 ||
        (rename(truth, old_truth) != 0 &&
         (errno != ENOENT || (remove(old_truth) != 0 && errno != ENOENT))))
        return pl_fail(error, "%s: cannot keep it as %s: %s", path, old, g_strerror(errno));
    return true;
}

bool output_finish(struct output *output, const struct event *last, const char *ending,
                   struct pl_error *error)
{
    struct output_file *perf = &output->perf_file, *truth = &output->truth_file;

    output_truth(output, last, (struct truth_record){.kind = TRUTH_END, .text = ending});
    output->earlier_size = output_size(output);
    perf_writer_finish(output->perf);
    if (!output_file_flush(perf, error) || !output_file_flush(truth, error) ||
        !keep_old(perf->path, truth->path, error) || !output_file_commit(truth, error) ||
        !output_file_commit(perf, error))
        return false;
    return !output->consumer ||
           output->consumer->take(output->consumer, perf->path, output->description.arch,
                                  output->frames) ||
           pl_fail(error, "the rest of the recording is not wanted");
}

static bool next_piece(struct output *output, const struct event *last, struct pl_error *error)
{
    static const struct history_listener listener = {repeat_name, write_map};

    if (!output_finish(output, last, "limit", error))
        return false;
    close_piece(output);
    output->number++;
    if (!start_piece(output, error))
        return false;
    history_replay(output->history, last->time, &listener, output);
    return true;
}

bool output_sample(struct output *output, const struct event *event,
                   const struct sample_event *state, struct truth_record record,
                   struct pl_error *error)
{
    const struct piece_consumer *consumer = output->consumer;

    perf_write_sample(output->perf, event, record.frames[0].address, state);
    output_truth(output, event, record);
    output->frames += MAX(record.frame_count, 1);
    if (consumer &&
        (output->frames >= consumer->max_frames ||
         perf_writer_size(output->perf) + output->frames * TRUTH_PER_FRAME >= consumer->max_size))
        return next_piece(output, event, error);
    return ++output->samples % SAMPLES_BETWEEN_FLUSHES != 0 ||
           (output_file_flush(&output->perf_file, error) &&
            output_file_flush(&output->truth_file, error));
}
