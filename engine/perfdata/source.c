#include "engine/perfdata/source.h"

#include "engine/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WRITER_WAIT_MILLISECONDS = 3000,
    /* Records that wait to be put in order are read again, so pages are given back repeatedly. */
    RELEASE_SPAN = 32 * RELEASE_STEP,
};

static bool fail_on(const struct source *source, struct pl_error *error)
{
    return pl_fail(error, "%s: %s", source->name, g_strerror(errno));
}

static bool map_descriptor(struct source *source, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;

    pl_announce_mapping(source->name, source->descriptor, true);
    source->mapping = g_mapped_file_new_from_fd(source->descriptor, FALSE, &problem);
    close(source->descriptor);
    source->descriptor = -1;
    if (!source->mapping)
        return pl_fail(error, "%s: %s", source->name, problem->message);
    source->end_offset = g_mapped_file_get_length(source->mapping);
    source->unread = cursor_over(g_mapped_file_get_contents(source->mapping), source->end_offset,
                                 source->unread.big_endian);
    return true;
}

/* A plain open would wait for ever on a FIFO that nobody writes to. This one then reads as empty.
 */
static int open_fifo(const char *path)
{
    struct pollfd fifo = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), POLLIN, 0};

    if (fifo.fd >= 0) {
        poll(&fifo, 1, WRITER_WAIT_MILLISECONDS);
        fcntl(fifo.fd, F_SETFL, 0);
    }
    return fifo.fd;
}

bool pl_source_open(struct source *source, const char *path, bool allow_pipe,
                    struct pl_error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    struct stat status;

    *source =
        (struct source){.name = g_strdup(is_input ? STANDARD_INPUT_NAME : path), .descriptor = -1};
    if ((is_input ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return fail_on(source, error);
    if (is_input && isatty(STDIN_FILENO))
        return pl_fail(error, "standard input is a terminal, not a recording");

    if (is_input)
        source->descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    else if (S_ISREG(status.st_mode))
        source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    else if (S_ISFIFO(status.st_mode) && allow_pipe)
        source->descriptor = open_fifo(path);
    else
        return pl_fail(error, "%s: not a regular file", path);
    if (source->descriptor < 0)
        return fail_on(source, error);
    if (S_ISREG(status.st_mode))
        return map_descriptor(source, error);
    source->window = g_malloc(WINDOW_SIZE);
    return true;
}

void pl_source_clear(struct source *source)
{
    if (source->descriptor >= 0)
        close(source->descriptor);
    g_clear_pointer(&source->mapping, g_mapped_file_unref);
    g_free(source->window);
    g_free(source->name);
}

struct source pl_source_copy(const struct source *source)
{
    return (struct source){.name = g_strdup(source->name),
                           .unread = source->unread,
                           .end_offset = source->end_offset,
                           .mapping = g_mapped_file_ref(source->mapping),
                           .descriptor = -1};
}

bool pl_source_fill(struct source *source, size_t size, struct pl_error *error)
{
    while (!source->mapping && cursor_left(&source->unread) < size) {
        uint8_t *room = window_compact(source->window, &source->unread);
        ssize_t count = read(source->descriptor, room, source->window + WINDOW_SIZE - room);

        if (count == 0)
            break;
        if (count < 0 && errno == EAGAIN)
            poll(&(struct pollfd){source->descriptor, POLLIN, 0}, 1, -1);
        else if (count < 0 && errno != EINTR)
            return fail_on(source, error);
        source->unread.end += MAX(count, 0);
        source->end_offset += MAX(count, 0);
    }
    return true;
}

bool pl_source_skip(struct source *source, uint64_t size, bool *whole, struct pl_error *error)
{
    for (size_t step = 1; size && step; size -= step) {
        if (!pl_source_fill(source, 1, error))
            return false;
        step = MIN(size, cursor_left(&source->unread));
        cursor_take(&source->unread, step);
    }
    *whole = size == 0;
    return true;
}

static bool copy_pipe(const struct source *source, int descriptor, GError **problem)
{
    g_autoptr(GInputStream) from = g_unix_input_stream_new(source->descriptor, FALSE);
    g_autoptr(GOutputStream) to = g_unix_output_stream_new(descriptor, FALSE);

    return g_output_stream_write_all(to, source->unread.at, cursor_left(&source->unread), NULL,
                                     NULL, problem) &&
           g_output_stream_splice(to, from, G_OUTPUT_STREAM_SPLICE_NONE, NULL, problem) >= 0;
}

bool pl_source_spool(struct source *source, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("plumbline-XXXXXX", &path, &problem);

    if (descriptor >= 0) {
        unlink(path);
        copy_pipe(source, descriptor, &problem);
        close(source->descriptor);
        source->descriptor = descriptor;
    }
    if (problem)
        return pl_fail(error, "%s: cannot keep a copy in %s: %s", source->name, g_get_tmp_dir(),
                       problem->message);
    return map_descriptor(source, error);
}

void pl_source_release_again(const struct source *source)
{
    uint64_t end = source->released, start = end - MIN(end, RELEASE_SPAN);

    if (end)
        madvise(g_mapped_file_get_contents(source->mapping) + start, end - start, MADV_DONTNEED);
}

void pl_source_release_pages(struct source *source)
{
    uint64_t end = source_offset(source) / RELEASE_STEP * RELEASE_STEP;

    if (end <= source->released || !source->mapping)
        return;
    source->released = end;
    pl_source_release_again(source);
}
