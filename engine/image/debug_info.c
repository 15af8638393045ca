/* Opens an image's separate debug file, and its DWARF. */
#include "engine/base/log.h"
#include "engine/image/compressed.h"
#include "engine/image/debug_file.h"
#include "engine/image/image.h"

struct opened_file {
    char *path;
    Elf *elf; /* NULL if there is no such file */
    struct packed_sections *packed;
};

/* The files that hold an image's DWARF, unpacked. All its handles share them. */
struct dwarf_files {
    const char *path;
    Elf *elf;                  /* NULL if there is no DWARF that can be used */
    struct opened_file common; /* what dwz moved out */
};

/* libdw's state, which each handle has its own of. */
struct dwarf_readers {
    Dwarf *dwarf, *common;
};

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return pl_elf_section(elf, ".debug_info", &header) ||
           pl_elf_section(elf, ".zdebug_info", &header);
}

/* Takes over path, which may be NULL. */
static struct opened_file open_file(char *path)
{
    struct pl_error ignored;
    Elf *elf = path ? pl_open_elf(path, &ignored) : NULL;

    return (struct opened_file){path, elf, elf ? pl_packed_sections_new(elf, path) : NULL};
}

static void close_file(struct opened_file *file)
{
    elf_end(file->elf);
    pl_packed_sections_free(file->packed);
    g_free(file->path);
}

static void *debug_file_open(struct pl_image *image)
{
    struct opened_file file = open_file(
        has_dwarf(image->elf) ? NULL
                              : pl_locate_debug_file(image->elf, image->path, image->sysroot));

    return g_memdup2(&file, sizeof(file));
}

static void debug_file_close(void *file)
{
    close_file(file);
    g_free(file);
}

static const struct opened_file *debug_file_of(struct pl_image *image)
{
    static const struct image_part part = {debug_file_open, debug_file_close};
    return pl_image_shared_part(image, &part);
}

Elf *pl_image_debug_elf(struct pl_image *image)
{
    return debug_file_of(image)->elf;
}

const char *pl_image_debug_path(struct pl_image *image)
{
    return debug_file_of(image)->path;
}

/* dwz's link is a name, and then a build id. Left to itself, libdw would take any file of that
 * name. */
static bool open_common(const struct pl_image *image, struct dwarf_files *files, Elf *elf)
{
    struct cursor link = pl_section_bytes(elf, ".gnu_debugaltlink", NULL);
    const char *name = cursor_string(&link);

    if (!cursor_left(&link))
        return true;
    g_autofree char *build_id = pl_hex(link.at, cursor_left(&link));
    files->common =
        open_file(pl_locate_shared_debug_file(name, build_id, files->path, image->sysroot));
    if (files->common.elf && pl_unpack_dwarf(files->common.packed))
        return true;
    pl_warn("%s: its debug info is not used, for want of the shared part %s", files->path, name);
    return false;
}

static void *dwarf_files_open(struct pl_image *image)
{
    struct opened_file file = *debug_file_of(image);
    struct dwarf_files *files = g_new0(struct dwarf_files, 1);

    if (!file.elf)
        file = (struct opened_file){image->path, image->elf, image->packed};
    files->path = file.path;
    if (!has_dwarf(file.elf))
        return files;
    if (image->header.e_type == ET_REL) {
        pl_warn("%s: its debug info is not used, as the file is not linked", file.path);
        return files;
    }
    if (pl_unpack_dwarf(file.packed) && open_common(image, files, file.elf))
        files->elf = file.elf;
    return files;
}

static void dwarf_files_close(void *part)
{
    struct dwarf_files *files = part;

    close_file(&files->common);
    g_free(files);
}

static void *readers_new(struct pl_image *image)
{
    static const struct image_part part = {dwarf_files_open, dwarf_files_close};
    const struct dwarf_files *files = pl_image_shared_part(image, &part);
    struct dwarf_readers *readers = g_new0(struct dwarf_readers, 1);

    if (!files->elf)
        return readers;
    if (!files->common.elf ||
        (readers->common = dwarf_begin_elf(files->common.elf, DWARF_C_READ, NULL)))
        readers->dwarf = dwarf_begin_elf(files->elf, DWARF_C_READ, NULL);
    if (readers->dwarf && readers->common)
        dwarf_setalt(readers->dwarf, readers->common);
    if (!readers->dwarf && pl_image_once(image, &part))
        pl_warn("%s: cannot read its debug info: %s",
                files->common.elf && !readers->common ? files->common.path : files->path,
                dwarf_errmsg(-1));
    return readers;
}

static void readers_free(void *part)
{
    struct dwarf_readers *readers = part;

    dwarf_end(readers->dwarf);
    dwarf_end(readers->common);
    g_free(readers);
}

Dwarf *pl_image_dwarf(struct pl_image *image)
{
    static const struct image_part part = {readers_new, readers_free};
    return ((struct dwarf_readers *)pl_image_part(image, &part))->dwarf;
}

struct cursor pl_image_dwarf_section(struct pl_image *image, const char *name)
{
    Elf *elf = dwarf_getelf(pl_image_dwarf(image));
    g_autofree char *usual = g_strconcat(".debug_", name, NULL);
    g_autofree char *old = g_strconcat(".zdebug_", name, NULL);
    GElf_Shdr header;

    return pl_section_bytes(elf, pl_elf_section(elf, usual, &header) ? usual : old, NULL);
}
