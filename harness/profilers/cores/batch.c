#include "harness/profilers/cores/batch.h"

#include "harness/profilers/normalize.h"
#include "harness/support/folder.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/truth/core.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/truth.h"

#include <inttypes.h>

enum {
    MAX_BATCH_COUNT = 500,
    MAX_BATCH_SIZE = 32 << 20,
    MAX_FAILURES_IN_A_ROW = 50,
    SPARE_FRAMES = 16,
};

struct batcher {
    struct core_batch batch;
    batch_reader *read;
    void *data;
    GPtrArray *paths;
    GArray *times;
    uint64_t size;
    GHashTable *searched; /* the mapped files whose debug files were looked for */
    GPtrArray *debug_folders;
};

void core_answer(const struct core_batch *batch, unsigned index, json_t *frames)
{
    *batch->failures = 0;
    write_json_line(batch->lines, json_pack("{sI so}", "time", (json_int_t)batch->times[index],
                                            "frames", frames));
}

bool core_failure(const struct core_batch *batch, unsigned index, const struct pl_error *error)
{
    write_json_line(batch->lines, json_pack("{sI s[] so}", "time", (json_int_t)batch->times[index],
                                            "frames", "failure", json_text(error->message)));
    return ++*batch->failures < MAX_FAILURES_IN_A_ROW;
}

/* A debugger would not look in a sysroot for them. */
static void add_debug_folders(struct batcher *batcher, const GArray *maps)
{
    for (unsigned i = 0; i < maps->len; i++) {
        const char *path = g_array_index(maps, struct raw_map, i).path;
        g_autofree char *file =
            g_hash_table_add(batcher->searched, (char *)path) ? find_debug_file(path) : NULL;
        char *end = file ? strstr(file, "/.build-id/") : NULL;
        if (!end)
            continue;
        *end = '\0';
        if (!g_ptr_array_find_with_equal_func(batcher->debug_folders, file, g_str_equal, NULL))
            g_ptr_array_add(batcher->debug_folders, g_steal_pointer(&file));
    }
}

static enum reply hand_over(struct batcher *batcher, struct pl_error *error)
{
    g_autoptr(GString) folders = g_string_new("/usr/lib/debug");
    struct core_batch batch = batcher->batch;

    for (unsigned i = 0; i < batcher->debug_folders->len; i++)
        g_string_append_printf(folders, ":%s", (char *)batcher->debug_folders->pdata[i]);
    batch.debug_folders = folders->str;
    batch.count = batcher->paths->len;
    batch.paths = (const char *const *)batcher->paths->pdata;
    batch.times = (const uint64_t *)batcher->times->data;
    enum reply reply = batcher->read(&batch, batcher->data, error);

    /* The cores on which a reader failed as a whole stay for its maintainer. */
    if (reply == REPLY_ANSWERED)
        remove_folder(batch.folder);
    g_ptr_array_set_size(batcher->paths, 0);
    g_array_set_size(batcher->times, 0);
    batcher->size = 0;
    return reply;
}

static bool is_complete(const struct batcher *batcher, const struct raw_sample *next)
{
    return batcher->paths->len &&
           (!next || batcher->paths->len == MAX_BATCH_COUNT || batcher->size >= MAX_BATCH_SIZE ||
            strcmp(batcher->batch.program, sample_program(next)) != 0);
}

static enum reply read_batches(struct batcher *batcher, SampleReader *reader, CoreWriter *writer,
                               struct pl_error *error)
{
    const char *folder = batcher->batch.folder;
    const struct raw_sample *sample;

    remove_folder(folder);
    while (sample_reader_next(reader, &sample, error)) {
        enum reply reply =
            is_complete(batcher, sample) ? hand_over(batcher, error) : REPLY_ANSWERED;
        if (reply != REPLY_ANSWERED || !sample)
            return reply;
        char *path = g_strdup_printf("%s/%020" PRIu64 ".core", folder, sample->time);
        g_ptr_array_add(batcher->paths, path);
        g_array_append_vals(batcher->times, &sample->time, 1);
        batcher->batch.program = sample_program(sample);
        add_debug_folders(batcher, sample->maps);
        if (!make_folder(folder, error) || !core_write(writer, sample, path, &batcher->size, error))
            break;
    }
    return REPLY_TROUBLE;
}

static bool find_frame_limit(const struct question *question, unsigned *limit,
                             struct pl_error *error)
{
    g_autofree char *path = question_truth(question);
    g_autoptr(TruthReader) truth = truth_open(path, error);
    struct truth_record record;
    bool read;

    *limit = SPARE_FRAMES;
    while ((read = truth && truth_next(truth, &record, error)) && record.kind != TRUTH_END)
        if (record.kind == TRUTH_SAMPLE)
            *limit = MAX(*limit, SPARE_FRAMES + record.frame_count);
    return read;
}

enum reply read_as_cores(const struct profiler *profiler, const struct question *question,
                         const char *raw, batch_reader *read, void *data, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autoptr(SampleReader) reader = sample_reader_open(question->recording, question->arch, error);
    unsigned frame_limit;

    if (!reader || !find_frame_limit(question, &frame_limit, error) ||
        !output_file_open(&file, raw, error))
        return REPLY_TROUBLE;
    g_autoptr(CoreWriter) writer = core_writer_new(question->arch);
    g_autofree char *folder = question_file(question, ".cores");
    g_autofree char *output = question_file(question, ".txt");
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) debug_folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) searched = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned failures = 0;
    struct batcher batcher = {
        .batch = {.profiler = profiler,
                  .folder = folder,
                  .too_deep = frame_limit,
                  .frame_limit = &frame_limit,
                  .output = output,
                  .lines = file.stream,
                  .failures = &failures},
        .read = read,
        .data = data,
        .paths = paths,
        .times = times,
        .searched = searched,
        .debug_folders = debug_folders,
    };
    enum reply reply = read_batches(&batcher, reader, writer, error);
    return reply != REPLY_ANSWERED || output_file_commit(&file, error) ? reply : REPLY_TROUBLE;
}

enum reply ask_core_reader(const struct profiler *profiler, const struct question *question,
                           const char *program, batch_reader *read, struct pl_error *error)
{
    g_autofree char *path = g_find_program_in_path(program);
    g_autofree char *raw = question_file(question, ".raw");

    if (!asks_for_stacks(question) || question->max_stack || question->has_jit_code)
        return unable(error, "%s gives only whole backtraces through ELF files",
                      profiler->adapter->name);
    if (!path)
        return unable(error, "%s is not installed", program);
    enum reply reply = read_as_cores(profiler, question, raw, read, (void *)program, error);
    return reply == REPLY_ANSWERED ? normalize_stacks(question, raw, error) : reply;
}
