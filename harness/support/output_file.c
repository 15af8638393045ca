#include "harness/support/output_file.h"

#include "harness/support/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_on(const char *path, struct pl_error *error)
{
    return pl_fail(error, "%s: cannot write: %s", path, g_strerror(errno));
}

static void do_nothing(int signal G_GNUC_UNUSED)
{
}

static bool open_with_mode(struct output_file *file, const char *path, mode_t mode,
                           struct pl_error *error)
{
    struct stat status;

    /* A write past RLIMIT_FSIZE then fails like any other. Children would inherit SIG_IGN. */
    signal(SIGXFSZ, do_nothing);
    *file = (struct output_file){0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return pl_fail(error, "%s: cannot write: not a regular file", path);

    g_autofree char *stem = g_strconcat(path, ".partial-", NULL);
    g_autofree char *temporary = cleanup_new_path(stem);
    int descriptor = open(temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) {
        fail_on(path, error);
        cleanup_drop_path(temporary);
        return false;
    }
    file->stream = fdopen(descriptor, "w+");
    file->path = g_strdup(path);
    file->temporary = g_steal_pointer(&temporary);
    return true;
}

bool output_file_open(struct output_file *file, const char *path, struct pl_error *error)
{
    return open_with_mode(file, path, 0666, error);
}

bool output_file_open_private(struct output_file *file, const char *path, struct pl_error *error)
{
    return open_with_mode(file, path, 0600, error);
}

bool output_file_flush(struct output_file *file, struct pl_error *error)
{
    return (fflush(file->stream) == 0 && !ferror(file->stream)) || fail_on(file->path, error);
}

bool output_file_commit(struct output_file *file, struct pl_error *error)
{
    if (!output_file_flush(file, error))
        return false;
    if (fclose(g_steal_pointer(&file->stream)) != 0 || rename(file->temporary, file->path) != 0)
        return fail_on(file->path, error);
    cleanup_drop_path(file->temporary);
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

void output_file_close(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary) {
        unlink(file->temporary);
        cleanup_drop_path(file->temporary);
    }
    g_free(file->temporary);
    g_free(file->path);
    *file = (struct output_file){0};
}

bool write_file(const char *path, const void *bytes, size_t size, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file;

    if (!output_file_open(&file, path, error))
        return false;
    fwrite(bytes, 1, size, file.stream);
    return output_file_commit(&file, error);
}
