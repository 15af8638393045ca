#include "harness/support/folder.h"

#include "harness/support/bare_folder.h"
#include "harness/support/cleanup.h"
#include "harness/support/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

bool make_folder(const char *path, struct pl_error *error)
{
    return g_mkdir_with_parents(path, 0777) == 0 ||
           pl_fail(error, "%s: cannot make the folder: %s", path, g_strerror(errno));
}

char *make_unique_folder(const char *parent, const char *prefix, struct pl_error *error)
{
    g_autofree char *stem = g_strdup_printf("%s/%s-", parent, prefix);

    if (!make_folder(parent, error))
        return NULL;
    g_autofree char *path = cleanup_new_path(stem);
    if (mkdir(path, 0700) == 0)
        return g_steal_pointer(&path);
    pl_fail(error, "%s: cannot make a folder there: %s", parent, g_strerror(errno));
    cleanup_drop_path(path);
    return NULL;
}

void keep_folder(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;

    cleanup_drop_path(path);
    if (stat(parent, &status) == 0)
        chmod(path, status.st_mode & 0775);
}

void remove_folder(const char *path)
{
    if (bare_remove(path))
        cleanup_drop_path(path);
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

bool copy_tree(const char *from, const char *to, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;

    if (!g_file_test(from, G_FILE_TEST_IS_DIR)) {
        g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, &problem);
        return file ? write_file(to, g_mapped_file_get_contents(file) ?: "",
                                 g_mapped_file_get_length(file), error)
                    : pl_fail(error, "%s", problem->message);
    }
    g_auto(GStrv) names = list_folder(from);
    bool copied = make_folder(to, error);
    for (GStrv name = names; copied && *name; name++) {
        g_autofree char *source = g_build_filename(from, *name, NULL);
        g_autofree char *target = g_build_filename(to, *name, NULL);
        copied = copy_tree(source, target, error);
    }
    return copied;
}
