#include "engine/space/inode.h"

#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/space/finder.h"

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

bool pl_inode_check(const struct finder *finder, const char *path, struct inode recorded,
                    struct pl_error *error)
{
    const char *name = finder->file->name, *host = finder->file->host;
    struct stat file, recording;

    if (!name || stat(path, &file) != 0)
        return true;

    bool has_time = (strcmp(name, STANDARD_INPUT_NAME) == 0 ? fstat(STDIN_FILENO, &recording)
                                                            : stat(name, &recording)) == 0 &&
                    S_ISREG(recording.st_mode);
    bool is_newer = has_time && (file.st_mtim.tv_sec != recording.st_mtim.tv_sec
                                     ? file.st_mtim.tv_sec > recording.st_mtim.tv_sec
                                     : file.st_mtim.tv_nsec > recording.st_mtim.tv_nsec);
    if (recorded.number && (!host || strcmp(host, g_get_host_name()) == 0) &&
        is_another_file(path, &file, recorded, is_newer))
        return pl_fail(error, "%s: its inode shows that it has replaced the recorded file", path);
    if (is_newer && file.st_mtime > recording.st_mtime + COPYING_SECONDS)
        pl_warn("%s: newer than the recording, which has no build id for it, so its names may be "
                "wrong; `perf record --buildid-mmap` records one",
                path);
    return true;
}
