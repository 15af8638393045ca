#include "engine/space/inode.h"

#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/space/finder.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPYING_SECONDS = 2 /* between the times of files that were copied together */
};

/* 0 where the file system does not say. */
static uint32_t generation_of(const char *path)
{
    struct pl_error ignored;
    int descriptor = pl_open_regular(path, &ignored);
    uint32_t generation[2] = {0}; /* the request is for a long, but file systems write an int */

    if (descriptor < 0)
        return 0;
    ioctl(descriptor, FS_IOC_GETVERSION, generation);
    close(descriptor);
    return generation[0];
}

/* On btrfs and overlayfs, stat() gives another device than the kernel recorded, and perhaps another
 * number. There a number that differs counts only if the file is also newer than the recording. */
static bool is_another_file(const char *path, const struct stat *file, struct inode recorded,
                            bool is_newer)
{
    if (file->st_ino != recorded.number)
        return file->st_dev == recorded.device || is_newer;

    uint32_t generation = recorded.generation ? generation_of(path) : 0;
    return generation && generation != (uint32_t)recorded.generation;
}

static bool is_this_host(const struct finder *finder)
{
    return !finder->file->host || strcmp(finder->file->host, g_get_host_name()) == 0;
}

static bool is_before(struct statx_timestamp a, struct statx_timestamp b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* A copy of a recording is written as soon as it is created, so nothing falls between the two. */
bool pl_inode_was_replaced_meanwhile(const struct finder *finder, const char *path,
                                     struct inode recorded)
{
    struct statx born, recording;
    struct stat file;

    return finder->file->name && is_this_host(finder) &&
           statx(AT_FDCWD, path, 0, STATX_BTIME, &born) == 0 &&
           statx(AT_FDCWD, finder->file->name, 0, STATX_BTIME | STATX_MTIME, &recording) == 0 &&
           born.stx_mask & recording.stx_mask & STATX_BTIME &&
           is_before(recording.stx_btime, born.stx_btime) &&
           !is_before(recording.stx_mtime, born.stx_btime) && stat(path, &file) == 0 &&
           is_another_file(path, &file, recorded, false);
}

bool pl_inode_check(const struct finder *finder, const char *path, struct inode recorded,
                    struct pl_error *error)
{
    const char *name = finder->file->name;
    struct stat file, recording;

    if (!name || stat(path, &file) != 0)
        return true;

    bool has_time = (strcmp(name, STANDARD_INPUT_NAME) == 0 ? fstat(STDIN_FILENO, &recording)
                                                            : stat(name, &recording)) == 0 &&
                    S_ISREG(recording.st_mode);
    bool is_newer = has_time && (file.st_mtim.tv_sec != recording.st_mtim.tv_sec
                                     ? file.st_mtim.tv_sec > recording.st_mtim.tv_sec
                                     : file.st_mtim.tv_nsec > recording.st_mtim.tv_nsec);
    if (recorded.number && is_this_host(finder) && is_another_file(path, &file, recorded, is_newer))
        return pl_fail(error, "%s: its inode shows that it has replaced the recorded file", path);
    if (is_newer && file.st_mtime > recording.st_mtime + COPYING_SECONDS)
        pl_warn("%s: newer than the recording, which has no build id for it, so its names may be "
                "wrong; `perf record --buildid-mmap` records one",
                path);
    return true;
}
