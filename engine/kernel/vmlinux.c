#include "engine/kernel/vmlinux.h"

#include "engine/image/image.h"

enum {
    MAX_NOTES_SIZE = 1 << 20
};

static uint64_t address_in(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Data *table = elf_getdata(pl_elf_section(elf, ".symtab", &header), NULL);
    GElf_Sym symbol;

    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++)
        if (g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
            return symbol.st_value;
    return 0;
}

uint64_t pl_vmlinux_address(struct pl_image *image, const char *name)
{
    uint64_t address = address_in(image->elf, name);
    return address ? address : address_in(pl_image_debug_elf(image), name);
}

/* Some systems boot from a stripped ELF file, which is of no use without its debug file. */
static struct pl_image *if_it_has_symbols(const struct finder *finder, struct pl_image *image)
{
    GElf_Shdr header;

    if (!image)
        return NULL;
    pl_finder_fetch_debug_file(finder, image);
    if (pl_elf_section(image->elf, ".symtab", &header) || pl_image_debug_elf(image))
        return image;
    pl_image_close(image);
    return NULL;
}

struct pl_image *pl_vmlinux_find(const struct finder *finder, const char *build_id)
{
    static const char *const around_release[][2] = {
        {"/boot/vmlinux-", ""},
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/boot/vmlinux-", ".debug"},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
    };
    const char *release = finder->file->os_release;
    struct pl_image *image = NULL;
    struct pl_error ignored;

    for (size_t i = 0; release && !image && i < G_N_ELEMENTS(around_release); i++) {
        g_autofree char *path =
            g_strconcat(around_release[i][0], release, around_release[i][1], NULL);
        image = if_it_has_symbols(finder, pl_finder_by_path(finder, path, build_id, &ignored));
    }
    if (!image && build_id)
        image = if_it_has_symbols(finder,
                                  pl_finder_by_path(finder, "/boot/vmlinux", build_id, &ignored));
    return image ? image
                 : if_it_has_symbols(finder, pl_finder_by_build_id(finder, build_id, "elf"));
}

char *pl_running_kernel_build_id(void)
{
    struct pl_error ignored;
    size_t size = 0;
    g_autofree char *bytes = pl_read_file("/sys/kernel/notes", MAX_NOTES_SIZE, &size, &ignored);
    struct cursor notes = cursor_over(bytes, size, G_BYTE_ORDER == G_BIG_ENDIAN);

    while (cursor_left(&notes)) {
        uint64_t name_size = cursor_u32(&notes), id_size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct cursor name = cursor_split(&notes, (name_size + 3) & ~UINT64_C(3));
        const uint8_t *id = cursor_take(&notes, (id_size + 3) & ~UINT64_C(3));
        if (id && type == NT_GNU_BUILD_ID && strcmp(cursor_string(&name), ELF_NOTE_GNU) == 0)
            return pl_hex(id, id_size);
    }
    return NULL;
}
