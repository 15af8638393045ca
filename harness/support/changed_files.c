#include "harness/support/changed_files.h"

#include <glib.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

enum {
    MAX_WATCHED = 8192,
};

struct watched_file {
    atomic_bool is_ready;
    bool by_path, may_grow;
    dev_t device;
    ino_t inode;
    off_t size;
    int64_t modified;
};

/* Threads and forked children add to it without a lock. Only the pages in use take memory. */
static struct watch_list {
    atomic_uint count;
    struct watched_file files[MAX_WATCHED];
    char paths[MAX_WATCHED][PATH_MAX];
} * list;

static int64_t started;
static bool watches_paths;

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)(time.tv_sec * UINT64_C(1000000000) + time.tv_nsec);
}

void start_watching_files(void)
{
    struct timespec now;
    void *memory = mmap(NULL, sizeof(*list), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    clock_gettime(CLOCK_REALTIME, &now);
    started = nanoseconds(now);
    list = memory == MAP_FAILED ? NULL : memory;
}

void start_watching_paths(void)
{
    watches_paths = true;
}

static unsigned watched_count(void)
{
    return list ? MIN(atomic_load(&list->count), MAX_WATCHED) : 0;
}

static bool is_same_file(const struct watched_file *file, const struct stat *status)
{
    return file->device == status->st_dev && file->inode == status->st_ino;
}

static void watch(const char *path, int descriptor, bool by_path, bool may_grow)
{
    struct stat status;

    if (!list || fstat(descriptor, &status) != 0 || nanoseconds(status.st_ctim) > started)
        return;
    for (unsigned i = 0; i < watched_count(); i++)
        if (list->files[i].is_ready && is_same_file(&list->files[i], &status))
            return;

    unsigned index = list->count++;
    if (index >= MAX_WATCHED)
        return;
    g_strlcpy(list->paths[index], path, PATH_MAX);
    list->files[index] = (struct watched_file){false,
                                               by_path,
                                               may_grow,
                                               status.st_dev,
                                               status.st_ino,
                                               status.st_size,
                                               nanoseconds(status.st_mtim)};
    list->files[index].is_ready = true;
}

void watch_mapping(void *unused G_GNUC_UNUSED, const char *path, int descriptor, bool may_grow)
{
    watch(path, descriptor, false, may_grow);
}

void watch_path(const char *path, int descriptor)
{
    if (watches_paths)
        watch(path, descriptor, true, false);
}

static bool has_changed(const struct watched_file *file, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !is_same_file(file, &status))
        return file->by_path;
    if (status.st_size > file->size)
        return !file->may_grow;
    return status.st_size < file->size || nanoseconds(status.st_mtim) != file->modified;
}

const char *find_changed_file(void)
{
    for (unsigned i = 0; i < watched_count(); i++)
        if (list->files[i].is_ready && has_changed(&list->files[i], list->paths[i]))
            return list->paths[i];
    return NULL;
}
