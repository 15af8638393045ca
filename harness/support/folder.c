#include "harness/support/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>

bool make_folder(const char *path, struct pl_error *error)
{
    return g_mkdir_with_parents(path, 0777) == 0 ||
           pl_fail(error, "%s: cannot make the folder: %s", path, g_strerror(errno));
}

char *make_unique_folder(const char *parent, const char *prefix, struct pl_error *error)
{
    g_autofree char *path = g_strdup_printf("%s/%s-XXXXXX", parent, prefix);

    if (!make_folder(parent, error))
        return NULL;
    if (g_mkdtemp_full(path, 0777))
        return g_steal_pointer(&path);
    pl_fail(error, "%s: cannot make a folder there: %s", parent, g_strerror(errno));
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

void remove_folder(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

GStrv list_folder(const char *path)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            g_strv_builder_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return g_strv_builder_end(names);
}
