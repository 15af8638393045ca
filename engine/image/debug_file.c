#include "engine/image/debug_file.h"

#include "engine/base/log.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>

#define DEBUG_FOLDER "usr/lib/debug"

struct wanted {
    const char *build_id; /* NULL: go by the checksum */
    uint32_t checksum;
};

static bool has_checksum(Elf *elf, uint32_t checksum)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);

    return bytes && lzma_crc32((const uint8_t *)bytes, size, 0) == checksum;
}

/* Takes over path, and gives it back if that is the file wanted. */
static char *if_wanted(const struct wanted *wanted, char *path)
{
    struct pl_error ignored;
    g_autoptr(Elf) elf = pl_open_elf(path, &ignored);

    if (elf) {
        g_autofree char *build_id = pl_elf_build_id(elf);
        if (wanted->build_id && build_id ? strcmp(build_id, wanted->build_id) == 0
                                         : has_checksum(elf, wanted->checksum))
            return path;
        pl_warn("%s: not used, as it belongs to another build", path);
    }
    g_free(path);
    return NULL;
}

static GStrv roots_of(const char *folder, const char *sysroot)
{
    g_autoptr(GStrvBuilder) roots = g_strv_builder_new();
    g_autofree char *root = g_strdup(folder);

    if (sysroot)
        g_strv_builder_add(roots, sysroot);
    for (char *slash = root + strlen(root); slash && slash > root; slash = strrchr(root, '/')) {
        *slash = '\0';
        g_strv_builder_add(roots, root);
    }
    g_strv_builder_add(roots, "/");
    return g_strv_builder_end(roots);
}

static char *real_folder(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    return g_path_get_dirname(real ? real : path);
}

static char *by_build_id(const struct wanted *wanted, GStrv roots)
{
    char *found = NULL;

    if (!wanted->build_id || strlen(wanted->build_id) < 4)
        return NULL;
    g_autofree char *name =
        g_strdup_printf(".build-id/%.2s/%s.debug", wanted->build_id, wanted->build_id + 2);
    for (; *roots && !found; roots++)
        found = if_wanted(wanted, g_build_filename(*roots, DEBUG_FOLDER, name, NULL));
    return found;
}

static char *by_link(const struct wanted *wanted, const char *link, const char *path,
                     const char *folder, GStrv roots)
{
    g_autofree char *own_name = g_path_get_basename(path);
    char *found = NULL;

    if (strcmp(link, own_name) != 0)
        found = if_wanted(wanted, g_build_filename(folder, link, NULL));
    if (!found)
        found = if_wanted(wanted, g_build_filename(folder, ".debug", link, NULL));
    for (; *roots && !found; roots++) {
        const char *inside = g_str_has_prefix(folder, *roots) ? folder + strlen(*roots) : folder;
        found = if_wanted(wanted, g_build_filename(*roots, DEBUG_FOLDER, inside, link, NULL));
    }
    return found;
}

char *pl_locate_debug_file(Elf *elf, const char *path, const char *sysroot)
{
    g_autofree char *build_id = pl_elf_build_id(elf);
    g_autofree char *folder = real_folder(path);
    g_auto(GStrv) roots = roots_of(folder, sysroot);
    struct wanted wanted = {.build_id = build_id};
    const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    char *found = by_build_id(&wanted, roots);

    return found || !link ? found : by_link(&wanted, link, path, folder, roots);
}

char *pl_locate_shared_debug_file(const char *name, const char *build_id, const char *path,
                                  const char *sysroot)
{
    g_autofree char *folder = real_folder(path);
    g_auto(GStrv) roots = roots_of(folder, sysroot);
    struct wanted wanted = {.build_id = build_id};
    char *found = by_build_id(&wanted, roots);

    if (!found && !g_path_is_absolute(name))
        return if_wanted(&wanted, g_build_filename(folder, name, NULL));
    for (GStrv root = roots; *root && !found; root++)
        found = if_wanted(&wanted, g_build_filename(*root, name, NULL));
    return found;
}

char *pl_find_debug_file(const char *path)
{
    struct pl_error ignored;
    g_autoptr(Elf) elf = pl_open_elf(path, &ignored);

    return elf ? pl_locate_debug_file(elf, path, NULL) : NULL;
}
