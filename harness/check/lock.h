/* Keeps two runs from rewriting the files of one folder at once. It leaves no file behind, and ends
 * with its process. */
#ifndef PLUMBLINE_HARNESS_CHECK_LOCK_H
#define PLUMBLINE_HARNESS_CHECK_LOCK_H

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <unistd.h>

typedef int FolderLock;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(FolderLock, close, -1)

/* Waits for it. Where locks do not work, each file is still replaced whole. */
static inline FolderLock lock_folder(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (descriptor >= 0)
        flock(descriptor, LOCK_EX);
    return descriptor;
}

#endif
