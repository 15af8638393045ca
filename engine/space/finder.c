#include "engine/space/finder.h"

#include "engine/image/debug_file.h"
#include "engine/image/image.h"

#include <sys/utsname.h>

/* perf.data has room for 20 bytes of a build id. */
enum {
    RECORDED_DIGITS = 40
};

/* Older recordings give no size, and pad a short id with zeros. */
bool pl_is_recorded_build(const char *recorded, const char *actual)
{
    size_t size = actual ? MIN(strlen(actual), RECORDED_DIGITS) : 0;

    return size && strncmp(recorded, actual, size) == 0 &&
           recorded[size + strspn(recorded + size, "0")] == '\0';
}

bool pl_finder_may_be_native(const struct finder *finder)
{
    const struct perf_file *file = finder->file;
    struct utsname host;

    return uname(&host) == 0 && file->big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN) &&
           (!file->machine || strcmp(file->machine, host.machine) == 0) &&
           (!file->os_release || strcmp(file->os_release, host.release) == 0);
}

/* A 64-bit machine may also run 32-bit programs. */
static bool can_have_run(const struct perf_file *file, const struct pl_image *image)
{
    const struct pl_arch *machine = file->machine ? pl_arch_by_machine(file->machine) : NULL;

    return !machine || machine == image->arch || pl_image_address_size(image) < machine->word_size;
}

struct pl_image *pl_finder_open(const struct finder *finder, const char *path, const char *build_id,
                                struct pl_error *error)
{
    struct pl_image *image = pl_image_open(path, finder->sysroot, error);

    if (!image)
        return NULL;
    if (build_id && !pl_is_recorded_build(build_id, image->build_id))
        pl_fail(error, "%s: its build id is %s, but %s was recorded", path,
                image->build_id ? image->build_id : "missing", build_id);
    else if (!build_id && !can_have_run(finder->file, image))
        pl_fail(error, "%s: not built for %s, where the recording was made", path,
                finder->file->machine);
    else
        return image;
    pl_image_close(image);
    return NULL;
}

struct pl_image *pl_finder_by_path(const struct finder *finder, const char *path,
                                   const char *build_id, struct pl_error *error)
{
    if (!finder->sysroot)
        return pl_finder_open(finder, path, build_id, error);

    g_autofree char *inside = g_build_filename(finder->sysroot, path, NULL);
    struct pl_image *image = pl_finder_open(finder, inside, build_id, error);
    struct pl_error less_telling;
    if (image)
        return image;
    return pl_finder_open(finder, path, build_id,
                          g_file_test(inside, G_FILE_TEST_EXISTS) ? &less_telling : error);
}

/* Takes over path, which may be NULL. */
static struct pl_image *open_found(const struct finder *finder, char *path, const char *build_id)
{
    struct pl_error ignored;
    struct pl_image *image = path ? pl_finder_open(finder, path, build_id, &ignored) : NULL;

    g_free(path);
    return image;
}

/* Distributions link to their programs and libraries by build id, as they do to debug files. */
static struct pl_image *by_link(const struct finder *finder, const char *build_id)
{
    static const char *const folders[] = {"/usr/lib", "/usr/lib/debug"};
    struct pl_image *image = NULL;
    struct pl_error ignored;

    for (size_t i = 0; !image && strlen(build_id) > 2 && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path =
            g_strdup_printf("%s/.build-id/%.2s/%s", folders[i], build_id, build_id + 2);
        image = pl_finder_by_path(finder, path, build_id, &ignored);
    }
    return image;
}

struct pl_image *pl_finder_by_build_id(const struct finder *finder, const char *build_id,
                                       const char *kind)
{
    if (!build_id)
        return NULL;

    struct pl_image *image =
        open_found(finder, pl_locate_cached_file(build_id, kind, finder->sysroot), build_id);
    if (!image)
        image = by_link(finder, build_id);
    if (image || !finder->debuginfod)
        return image;
    return open_found(finder, pl_debuginfod_executable(finder->debuginfod, build_id), build_id);
}

/* dwz's link is a name, and then a build id. */
static void fetch_shared_part(const struct finder *finder, const char *debug_path)
{
    struct pl_error ignored;
    g_autoptr(Elf) elf = pl_open_elf(debug_path, &ignored);
    struct cursor link = pl_section_bytes(elf, ".gnu_debugaltlink", NULL);
    const char *name = cursor_string(&link);

    if (!cursor_left(&link))
        return;
    g_autofree char *build_id = pl_hex(link.at, cursor_left(&link));
    g_autofree char *path =
        pl_locate_shared_debug_file(name, build_id, debug_path, finder->sysroot);
    if (!path && (path = pl_debuginfod_debug_file(finder->debuginfod, build_id)))
        pl_offer_debug_file(build_id, path);
}

void pl_finder_fetch_debug_file(const struct finder *finder, struct pl_image *image)
{
    GElf_Shdr header;

    if (!finder->debuginfod || !image->build_id)
        return;
    g_autofree char *path = pl_elf_section(image->elf, ".debug_info", &header)
                                ? g_strdup(image->path)
                                : pl_locate_debug_file(image->elf, image->path, finder->sysroot);
    if (!path && (path = pl_debuginfod_debug_file(finder->debuginfod, image->build_id)))
        pl_offer_debug_file(image->build_id, path);
    if (path)
        fetch_shared_part(finder, path);
}
