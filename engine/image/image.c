#include "engine/image/image.h"

#include "engine/base/log.h"
#include "engine/image/compressed.h"
#include "engine/image/parts.h"

static bool is_big_endian(const GElf_Ehdr *header)
{
    return header->e_ident[EI_DATA] == ELFDATA2MSB;
}

static struct pl_image *image_new(Elf *elf, const char *path, const char *sysroot)
{
    struct pl_image *image = g_new0(struct pl_image, 1);
    GElf_Phdr segment;

    image->path = g_strdup(path);
    image->sysroot = g_strdup(sysroot);
    image->elf = elf;
    gelf_getehdr(elf, &image->header);
    image->arch = pl_arch_by_elf(image->header.e_machine, pl_image_address_size(image),
                                 is_big_endian(&image->header));
    image->build_id = pl_elf_build_id(elf);
    image->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    image->packed = pl_packed_sections_new(elf, path);
    pl_image_parts_init(image);
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(image->segments, segment);
    return image;
}

struct pl_image *pl_image_open(const char *path, const char *sysroot, struct pl_error *error)
{
    Elf *elf = pl_open_elf(path, error);
    size_t size;

    if (!elf)
        return NULL;
    struct pl_image *image = image_new(elf, path, sysroot);
    elf_rawfile(elf, &size);
    if (image->header.e_shoff > size ||
        size - image->header.e_shoff < (size_t)image->header.e_shnum * image->header.e_shentsize)
        pl_warn("%s: the file is cut short, and its symbols and debug info are lost", path);
    return image;
}

struct pl_image *pl_image_open_memory(const char *name, GBytes *contents, const char *sysroot,
                                      struct pl_error *error)
{
    size_t size;
    char *bytes = (char *)g_bytes_get_data(contents, &size);
    GElf_Ehdr header;

    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes, size);
    if (!gelf_getehdr(elf, &header)) {
        elf_end(elf);
        pl_fail(error, "%s: not an ELF file", name);
        return NULL;
    }
    struct pl_image *image = image_new(elf, name, sysroot);
    image->memory = g_bytes_ref(contents);
    return image;
}

struct pl_image *pl_image_share(const struct pl_image *image)
{
    struct pl_image *handle = g_memdup2(image, sizeof(*image));

    pl_image_parts_init(handle);
    return handle;
}

void pl_image_close(struct pl_image *image)
{
    if (!image || !pl_image_parts_clear(image)) {
        g_free(image);
        return;
    }
    g_array_unref(image->segments);
    elf_end(image->elf);
    pl_packed_sections_free(image->packed);
    g_clear_pointer(&image->memory, g_bytes_unref);
    g_free(image->build_id);
    g_free(image->sysroot);
    g_free(image->path);
    g_free(image);
}

const char *pl_image_path(const struct pl_image *image)
{
    return image->path;
}

const char *pl_image_architecture(const struct pl_image *image)
{
    return image->arch ? image->arch->name : NULL;
}

unsigned pl_image_address_size(const struct pl_image *image)
{
    return image->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/* Older linkers do not flag a PIE, but give it the entry for debuggers that libraries lack. */
bool pl_image_is_program(const struct pl_image *image)
{
    unsigned word = pl_image_address_size(image);
    GElf_Phdr segment;

    if (image->header.e_type != ET_DYN)
        return image->header.e_type == ET_EXEC;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type != PT_DYNAMIC)
            continue;
        struct cursor entries = pl_image_bytes(image, segment.p_vaddr);
        for (uint64_t tag; (tag = cursor_number(&entries, word));) {
            uint64_t value = cursor_number(&entries, word);
            if (tag == DT_DEBUG || (tag == DT_FLAGS_1 && value & DF_1_PIE))
                return true;
        }
    }
    return false;
}

static struct cursor segment_bytes(const struct pl_image *image, uint64_t address, unsigned flags)
{
    size_t size;
    const char *bytes = elf_rawfile(image->elf, &size);
    struct cursor file = cursor_over(bytes, size, is_big_endian(&image->header));

    for (unsigned i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if ((segment->p_flags & flags) != flags || address - segment->p_vaddr >= segment->p_filesz)
            continue;
        cursor_take(&file, segment->p_offset);
        return cursor_from(cursor_split(&file, MIN(segment->p_filesz, cursor_left(&file))),
                           address - segment->p_vaddr);
    }
    return cursor_over(NULL, 0, file.big_endian);
}

struct cursor pl_image_bytes(const struct pl_image *image, uint64_t address)
{
    return segment_bytes(image, address, 0);
}

struct cursor pl_image_code(const struct pl_image *image, uint64_t address)
{
    return segment_bytes(image, address, PF_X);
}

bool pl_image_address_of_offset(const struct pl_image *image, uint64_t offset, uint64_t *address)
{
    bool found = false;

    for (unsigned i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if (offset - segment->p_offset < segment->p_filesz && (!found || segment->p_flags & PF_X)) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            found = true;
        }
    }
    return found;
}

struct cursor pl_section_bytes(Elf *elf, const char *name, uint64_t *address)
{
    GElf_Shdr header;
    GElf_Ehdr file;
    Elf_Scn *section = pl_elf_section(elf, name, &header);

    if (!section)
        return cursor_over(NULL, 0, false);
    if (address)
        *address = header.sh_addr;
    Elf_Data *data = elf_getdata(section, NULL);
    return cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0,
                       is_big_endian(gelf_getehdr(elf, &file)));
}
