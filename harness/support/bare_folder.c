#include "harness/support/bare_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DEPTH = 200
};

const char *bare_next_name(struct bare_listing *listing)
{
    for (;;) {
        if (listing->at >= listing->size) {
            listing->at = 0;
            listing->size = getdents64(listing->folder, listing->entries, sizeof(listing->entries));
        }
        if (listing->size <= 0)
            return NULL;
        const struct dirent64 *entry = (const void *)(listing->entries + listing->at);
        listing->at += entry->d_reclen;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    }
}

pid_t bare_next_number(struct bare_listing *listing)
{
    pid_t number = 0;

    for (const char *name; !number && (name = bare_next_name(listing));)
        for (; *name >= '0' && *name <= '9'; name++)
            number = 10 * number + (*name - '0');
    return number;
}

static bool remove_at(int parent, const char *name, unsigned depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;

    struct bare_listing listing = {
        .folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (listing.folder >= 0) {
        fchmod(listing.folder, 0700);
        for (const char *inner; depth < MAX_DEPTH && (inner = bare_next_name(&listing));)
            remove_at(listing.folder, inner, depth + 1);
        close(listing.folder);
    }
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool bare_remove(const char *path)
{
    return remove_at(AT_FDCWD, path, 0);
}
