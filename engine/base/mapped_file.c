#include "engine/base/mapped_file.h"

#include "engine/base/file.h"

#include <unistd.h>

GBytes *pl_map_file(const char *path, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    int descriptor = pl_open_regular(path, error);

    if (descriptor < 0)
        return NULL;
    pl_announce_mapping(path, descriptor, true);
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, FALSE, &problem);
    close(descriptor);
    if (file)
        return g_mapped_file_get_bytes(file);
    pl_fail(error, "%s: %s", path, problem->message);
    return NULL;
}
