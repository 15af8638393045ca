#include "engine/image/debug_file.h"

#include "engine/base/log.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <pthread.h>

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

/* Takes over path, which may be NULL, and gives it back if that is the file wanted. */
static char *if_wanted(const struct wanted *wanted, char *path)
{
    struct pl_error ignored;
    g_autoptr(Elf) elf = path ? pl_open_elf(path, &ignored) : NULL;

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

static char *in_cache(const char *cache, const char *build_id, const char *kind)
{
    g_autofree char *entry = g_strdup_printf("%s/.build-id/%.2s/%s", cache, build_id, build_id + 2);
    g_autofree char *path = g_build_filename(entry, kind, NULL);

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&path);
    /* An older perf made the entry the file itself. */
    bool is_file = strcmp(kind, "debug") != 0 && g_file_test(entry, G_FILE_TEST_IS_REGULAR);
    return is_file ? g_steal_pointer(&entry) : NULL;
}

char *pl_locate_cached_file(const char *build_id, const char *kind, const char *sysroot)
{
    const char *chosen = g_getenv("PERF_BUILDID_DIR");
    g_autofree char *inside = sysroot ? g_build_filename(sysroot, ".debug", NULL) : NULL;
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".debug", NULL);

    if (strlen(build_id) < 4)
        return NULL;
    char *found = inside ? in_cache(inside, build_id, kind) : NULL;
    return found ? found : in_cache(chosen ? chosen : usual, build_id, kind);
}

/* A build id means the same to every image, so one table serves them all. */
static GHashTable *offered;
static pthread_mutex_t offered_lock = PTHREAD_MUTEX_INITIALIZER;

void pl_offer_debug_file(const char *build_id, const char *path)
{
    pthread_mutex_lock(&offered_lock);
    if (!offered)
        offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(offered, g_strdup(build_id), g_strdup(path));
    pthread_mutex_unlock(&offered_lock);
}

static char *offered_for(const char *build_id)
{
    pthread_mutex_lock(&offered_lock);
    char *path = offered ? g_strdup(g_hash_table_lookup(offered, build_id)) : NULL;
    pthread_mutex_unlock(&offered_lock);
    return path;
}

static char *by_build_id(const struct wanted *wanted, GStrv roots, const char *sysroot)
{
    char *found = NULL;

    if (!wanted->build_id || strlen(wanted->build_id) < 4)
        return NULL;
    g_autofree char *name =
        g_strdup_printf(".build-id/%.2s/%s.debug", wanted->build_id, wanted->build_id + 2);
    for (; *roots && !found; roots++)
        found = if_wanted(wanted, g_build_filename(*roots, DEBUG_FOLDER, name, NULL));
    if (!found)
        found = if_wanted(wanted, pl_locate_cached_file(wanted->build_id, "debug", sysroot));
    return found ? found : if_wanted(wanted, offered_for(wanted->build_id));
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
    char *found = by_build_id(&wanted, roots, sysroot);

    return found || !link ? found : by_link(&wanted, link, path, folder, roots);
}

char *pl_locate_shared_debug_file(const char *name, const char *build_id, const char *path,
                                  const char *sysroot)
{
    g_autofree char *folder = real_folder(path);
    g_auto(GStrv) roots = roots_of(folder, sysroot);
    struct wanted wanted = {.build_id = build_id};
    char *found = by_build_id(&wanted, roots, sysroot);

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
