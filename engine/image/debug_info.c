/* Opens an image's separate debug file, and its DWARF. */
#include "engine/base/log.h"
#include "engine/image/compressed.h"
#include "engine/image/debug_file.h"
#include "engine/image/image.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

struct debug_file {
    char *path;
    Elf *elf;
};

/* libdw finds split units through the descriptor of their skeleton's file. */
struct debug_info {
    Dwarf *dwarf;
    int descriptor;
    Elf *reopened; /* on that descriptor */
    Elf *shared_elf;
    Dwarf *shared;
};

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return pl_elf_section(elf, ".debug_info", &header) ||
           pl_elf_section(elf, ".zdebug_info", &header);
}

static void *debug_file_open(struct pl_image *image)
{
    struct debug_file *file = g_new0(struct debug_file, 1);
    struct pl_error ignored;

    if (!has_dwarf(image->elf))
        file->path = pl_locate_debug_file(image->elf, image->path, image->sysroot);
    if (file->path)
        file->elf = pl_open_elf(file->path, &ignored);
    if (file->elf)
        pl_unpack_sections(file->elf, file->path, ".debug_frame", image->unpacked);
    return file;
}

static void debug_file_close(void *part)
{
    struct debug_file *file = part;

    elf_end(file->elf);
    g_free(file->path);
    g_free(file);
}

static const struct image_part debug_file_part = {debug_file_open, debug_file_close};

Elf *pl_image_debug_elf(struct pl_image *image)
{
    return ((struct debug_file *)pl_image_part(image, &debug_file_part))->elf;
}

static Dwarf *dwarf_of(struct pl_image *image, Elf *elf, const char *path)
{
    if (!pl_unpack_sections(elf, path, NULL, image->unpacked))
        return NULL;
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf)
        pl_warn("%s: cannot read its debug info: %s", path, dwarf_errmsg(-1));
    return dwarf;
}

static void open_shared(struct pl_image *image, struct debug_info *info, const char *path)
{
    const char *name;
    const void *bytes;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &bytes);
    struct pl_error ignored;

    if (size <= 0)
        return;
    g_autofree char *build_id = pl_hex(bytes, size);
    g_autofree char *found = pl_locate_shared_debug_file(name, build_id, path, image->sysroot);
    if (found)
        info->shared_elf = pl_open_elf(found, &ignored);
    if (info->shared_elf)
        info->shared = dwarf_of(image, info->shared_elf, found);
    if (info->shared) {
        dwarf_setalt(info->dwarf, info->shared);
        return;
    }
    /* Left to itself, libdw would take any file of that name. */
    pl_warn("%s: its debug info is not used, for want of the shared part %s", path, name);
    g_clear_pointer(&info->dwarf, dwarf_end);
}

static void *debug_info_open(struct pl_image *image)
{
    const struct debug_file *file = pl_image_part(image, &debug_file_part);
    const char *path = file->elf ? file->path : image->path;
    Elf *elf = file->elf ? file->elf : image->elf;
    struct debug_info *info = g_new0(struct debug_info, 1);
    struct pl_error ignored;
    GElf_Shdr header;

    info->descriptor = -1;
    if (!has_dwarf(elf))
        return info;
    if (image->header.e_type == ET_REL) {
        pl_warn("%s: its debug info is not used, as the file is not linked", path);
        return info;
    }
    if (!image->memory && pl_elf_section(elf, ".debug_addr", &header))
        info->descriptor = pl_open_regular(path, &ignored);
    if (info->descriptor >= 0)
        info->reopened = elf_begin(info->descriptor, ELF_C_READ_MMAP, NULL);
    info->dwarf = dwarf_of(image, info->reopened ? info->reopened : elf, path);
    if (info->dwarf)
        open_shared(image, info, path);
    return info;
}

static void debug_info_close(void *part)
{
    struct debug_info *info = part;

    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    elf_end(info->shared_elf);
    elf_end(info->reopened);
    if (info->descriptor >= 0)
        close(info->descriptor);
    g_free(info);
}

Dwarf *pl_image_dwarf(struct pl_image *image)
{
    static const struct image_part part = {debug_info_open, debug_info_close};
    return ((struct debug_info *)pl_image_part(image, &part))->dwarf;
}

struct cursor pl_image_dwarf_section(struct pl_image *image, const char *name)
{
    Elf *elf = dwarf_getelf(pl_image_dwarf(image));
    g_autofree char *usual = g_strconcat(".debug_", name, NULL);
    g_autofree char *old = g_strconcat(".zdebug_", name, NULL);
    GElf_Shdr header;

    return pl_section_bytes(elf, pl_elf_section(elf, usual, &header) ? usual : old, NULL);
}
