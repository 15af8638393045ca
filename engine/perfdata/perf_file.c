#include "engine/perfdata/perf_file.h"

#include "engine/base/log.h"
#include "engine/perfdata/declarations.h"
#include "engine/perfdata/header.h"

enum {
    MAX_PARTS = 8192, /* one for each CPU that Linux can have */
    MAX_GAP = 64,
};

static void build_id_clear(void *data)
{
    g_free(((struct perf_build_id *)data)->name);
    g_free(((struct perf_build_id *)data)->build_id);
}

static void event_free(void *data)
{
    struct perf_attributes *event = data;

    g_bytes_unref(event->raw);
    g_bytes_unref(event->ids);
    g_free(event);
}

static bool declare(struct perf_file *file, const struct record_stream *stream,
                    const struct perf_record *record, struct pl_error *error)
{
    if (pl_perf_declare(file, record))
        return true;
    if (file->declared_size <= MAX_DECLARED_SIZE)
        return pl_record_stream_reject(stream, error);
    return pl_fail(error, "%s: its events and features take more than %d MiB", file->name,
                   MAX_DECLARED_SIZE >> 20);
}

static bool read_leading_declarations(struct perf_file *file, struct pl_error *error)
{
    struct record_stream *stream = file->parts->pdata[0];
    struct perf_record record = {.type = PERF_RECORD_HEADER_ATTR};

    while (record.type && is_declaration(pl_record_stream_peek(stream)))
        if (!pl_record_stream_next(stream, &record, error) ||
            (record.type && !declare(file, stream, &record, error)))
            return false;
    return true;
}

static bool open_first_part(struct perf_file *file, const char *path, struct perf_layout *layout,
                            struct pl_error *error)
{
    struct source source;

    if (!pl_source_open(&source, path, true, error) ||
        !pl_perf_header_read(file, &source, layout, error)) {
        pl_source_clear(&source);
        return false;
    }
    g_ptr_array_add(file->parts, pl_record_stream_new(source, layout->end));
    return read_leading_declarations(file, error);
}

static bool add_part(struct perf_file *file, const char *path, enum stream_end end,
                     struct pl_error *error)
{
    struct source source;

    if (!pl_source_open(&source, path, false, error)) {
        pl_source_clear(&source);
        return false;
    }
    source.unread.big_endian = file->big_endian;
    g_ptr_array_add(file->parts, pl_record_stream_new(source, end));
    return true;
}

/* `perf record --threads` puts each CPU's records in a file data.N, with no header. */
static bool open_other_parts(struct perf_file *file, const char *folder, enum stream_end end,
                             struct pl_error *error)
{
    unsigned expected = 0;

    for (unsigned number = 0; number < MIN(expected + MAX_GAP, MAX_PARTS); number++) {
        g_autofree char *path = g_strdup_printf("%s/data.%u", folder, number);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        if (number != expected)
            pl_warn("%s/data.%u is missing, and with it some samples", folder, expected);
        if (!add_part(file, path, end == STREAM_SIZED ? STREAM_OPEN_ENDED : end, error))
            return false;
        expected = number + 1;
    }
    if (!expected)
        pl_warn("%s: the files data.0 and on, which hold its samples, are missing", file->name);
    return true;
}

static bool open_parts(struct perf_file *file, const char *path, struct pl_error *error)
{
    bool is_folder = strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autofree char *first = is_folder ? g_build_filename(path, "data", NULL) : g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(first);
    struct perf_layout layout;

    if (is_folder && !g_file_test(first, G_FILE_TEST_IS_REGULAR))
        return pl_fail(error, "%s: a folder, but no recording: it has no file named data", path);
    if (!open_first_part(file, first, &layout, error))
        return false;
    if (layout.has_more_parts && strcmp(path, "-") == 0)
        return pl_fail(error, "%s: only one file of a recording that is a folder", file->name);
    return !layout.has_more_parts || open_other_parts(file, folder, layout.end, error);
}

struct perf_file *pl_perf_file_open(const char *path, struct pl_error *error)
{
    struct perf_file *file = g_new0(struct perf_file, 1);

    file->name = g_strdup(strcmp(path, "-") ? path : STANDARD_INPUT_NAME);
    file->events = g_ptr_array_new_with_free_func(event_free);
    file->events_by_id = g_hash_table_new(hash_wide_key, NULL);
    file->strings = g_string_chunk_new(256);
    file->build_ids = g_array_new(FALSE, FALSE, sizeof(struct perf_build_id));
    g_array_set_clear_func(file->build_ids, build_id_clear);
    file->parts = g_ptr_array_new_with_free_func((GDestroyNotify)pl_record_stream_free);
    if (open_parts(file, path, error))
        return file;
    pl_perf_file_close(file);
    return NULL;
}

void pl_perf_file_close(struct perf_file *file)
{
    g_ptr_array_unref(file->parts);
    g_ptr_array_unref(file->events);
    g_hash_table_unref(file->events_by_id);
    for (unsigned i = 0; i < PERF_FEATURE_COUNT; i++)
        g_bytes_unref(file->features[i]);
    g_string_chunk_free(file->strings);
    g_array_unref(file->build_ids);
    g_free(file->machine);
    g_free(file->host);
    g_free(file->os_release);
    g_free(file->name);
    g_free(file);
}

bool pl_perf_file_next_of(struct perf_file *file, unsigned part, struct perf_record *record,
                          struct pl_error *error)
{
    struct record_stream *stream = file->parts->pdata[part];

    while (pl_record_stream_next(stream, record, error)) {
        if (!record->type && !file->events->len)
            return pl_fail(error, "%s: it ends before it declares any event", file->name);
        if (!is_declaration(record->type))
            return true;
        if (!declare(file, stream, record, error))
            break;
    }
    return false;
}
