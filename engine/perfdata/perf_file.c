#include "engine/perfdata/perf_file.h"

#include "engine/base/file.h"
#include "engine/base/log.h"

#include <errno.h>
#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <sys/stat.h>
#include <unistd.h>

/* The header's tables come last, so a file that arrives on a pipe is first copied whole. */
static int spool_standard_input(GError **problem)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("plumbline-XXXXXX", &path, problem);

    if (descriptor < 0)
        return -1;
    unlink(path);
    g_autoptr(GInputStream) from = g_unix_input_stream_new(STDIN_FILENO, FALSE);
    g_autoptr(GOutputStream) to = g_unix_output_stream_new(descriptor, FALSE);
    if (g_output_stream_splice(to, from, G_OUTPUT_STREAM_SPLICE_NONE, NULL, problem) >= 0)
        return descriptor;
    close(descriptor);
    return -1;
}

static bool map_file(struct perf_file *file, const char *path, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    int descriptor =
        strcmp(path, "-") ? pl_open_regular(path, error) : spool_standard_input(&problem);

    if (descriptor >= 0) {
        file->mapping = g_mapped_file_new_from_fd(descriptor, FALSE, &problem);
        close(descriptor);
    }
    if (problem)
        pl_fail(error, "%s: %s", file->name, problem->message);
    return file->mapping != NULL;
}

static void build_id_clear(void *data)
{
    g_free(((struct perf_build_id *)data)->name);
    g_free(((struct perf_build_id *)data)->build_id);
}

struct perf_file *pl_perf_file_open(const char *path, struct pl_error *error)
{
    struct perf_file *file = g_new0(struct perf_file, 1);

    file->name = g_strdup(strcmp(path, "-") ? path : "standard input");
    file->events = g_ptr_array_new_with_free_func(g_free);
    file->events_by_id = g_hash_table_new(NULL, NULL);
    file->strings = g_string_chunk_new(256);
    file->build_ids = g_array_new(FALSE, FALSE, sizeof(struct perf_build_id));
    g_array_set_clear_func(file->build_ids, build_id_clear);
    if (map_file(file, path, error) &&
        pl_perf_header_read(file,
                            cursor_over(g_mapped_file_get_contents(file->mapping),
                                        g_mapped_file_get_length(file->mapping), false),
                            error))
        return file;
    pl_perf_file_close(file);
    return NULL;
}

void pl_perf_file_close(struct perf_file *file)
{
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    g_ptr_array_unref(file->events);
    g_hash_table_unref(file->events_by_id);
    g_string_chunk_free(file->strings);
    g_array_unref(file->build_ids);
    g_free(file->machine);
    g_free(file->name);
    g_free(file);
}

bool pl_perf_file_next(struct perf_file *file, struct perf_record *record, struct pl_error *error)
{
    struct cursor *data = &file->data;

    *record = (struct perf_record){0};
    if (!cursor_left(data))
        return true;

    size_t offset = (const char *)data->at - g_mapped_file_get_contents(file->mapping);
    uint32_t type = cursor_u32(data);
    record->misc = cursor_u16(data);
    uint16_t size = cursor_u16(data);
    record->body = cursor_split(data, size - sizeof(struct perf_event_header));
    if (!data->failed && type) {
        record->type = type;
        return true;
    }
    cursor_fail(data);
    return file->unfinished ||
           pl_fail(error, "%s: the record at byte %zu is damaged", file->name, offset);
}
