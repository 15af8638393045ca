#include "engine/kernel/module.h"

#include "engine/base/file.h"
#include "engine/image/debug_file.h"
#include "engine/kernel/symbol_image.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#define NOT_LOADED UINT64_MAX

char *pl_module_name(const char *mapping_name)
{
    if (mapping_name[0] == '[')
        return g_strdup(mapping_name);

    g_autofree char *file = g_path_get_basename(mapping_name);
    char *suffix = g_strrstr(file, ".ko");
    if (!suffix)
        return NULL;
    *suffix = '\0';
    return g_strdelimit(g_strconcat("[", file, "]", NULL), "-", '_');
}

/* The loader puts the sections of code that stay one after another, in the order of the file. It
 * sizes those for stubs itself, so the place of any that follow them is unknown. */
static uint64_t *lay_out(Elf *elf, size_t count)
{
    uint64_t *places = g_new(uint64_t, count), next = 0;
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (size_t i = 0; i < count; i++) {
        const char *name = gelf_getshdr(elf_getscn(elf, i), &header)
                               ? elf_strptr(elf, names, header.sh_name)
                               : NULL;
        places[i] = NOT_LOADED;
        if (!name || !(header.sh_flags & SHF_ALLOC) || !(header.sh_flags & SHF_EXECINSTR) ||
            g_str_has_prefix(name, ".init"))
            continue;
        if (strcmp(name, ".plt") == 0 || strcmp(name, ".stubs") == 0)
            next = NOT_LOADED;
        if (next == NOT_LOADED)
            continue;
        uint64_t alignment = MAX(header.sh_addralign, 1);
        places[i] = (next + alignment - 1) / alignment * alignment;
        next = places[i] + header.sh_size;
    }
    return places;
}

static struct pl_image *image_of(Elf *elf, const char *image_name)
{
    GElf_Shdr header;
    Elf_Data *table = elf_getdata(pl_elf_section(elf, ".symtab", &header), NULL);
    size_t count;
    GElf_Sym symbol;

    if (!table || elf_getshdrnum(elf, &count) != 0)
        return NULL;
    g_autofree uint64_t *places = lay_out(elf, count);
    struct symbol_list *symbols = pl_symbol_list_new();
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
            symbol.st_shndx < count && places[symbol.st_shndx] != NOT_LOADED)
            pl_symbol_list_add(symbols, name, places[symbol.st_shndx] + symbol.st_value,
                               symbol.st_size);
    }
    return pl_symbol_list_finish(symbols, image_name);
}

/* Takes over path, which may be NULL. The file may be compressed. */
static struct pl_image *open_at(char *path, const char *build_id, const char *image_name)
{
    struct pl_error ignored;
    int descriptor = path ? pl_open_regular(path, &ignored) : -1;
    struct pl_image *image = NULL;

    g_free(path);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = dwelf_elf_begin(descriptor);
    g_autofree char *actual = elf_kind(elf) == ELF_K_ELF ? pl_elf_build_id(elf) : NULL;
    if (elf_kind(elf) == ELF_K_ELF && (!build_id || pl_is_recorded_build(build_id, actual)))
        image = image_of(elf, image_name);
    elf_end(elf);
    close(descriptor);
    return image;
}

struct pl_image *pl_module_open(const struct finder *finder, const char *path, const char *build_id,
                                const char *image_name)
{
    struct pl_image *image = NULL;

    if (finder->sysroot && path[0] == '/')
        image = open_at(g_build_filename(finder->sysroot, path, NULL), build_id, image_name);
    if (!image && path[0] == '/')
        image = open_at(g_strdup(path), build_id, image_name);
    if (!image && build_id)
        image =
            open_at(pl_locate_cached_file(build_id, "elf", finder->sysroot), build_id, image_name);
    if (!image && build_id && finder->debuginfod)
        image =
            open_at(pl_debuginfod_executable(finder->debuginfod, build_id), build_id, image_name);
    return image;
}
