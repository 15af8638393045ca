#include "engine/kernel/module.h"

#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/base/mapped_file.h"
#include "engine/base/packed.h"
#include "engine/image/debug_file.h"
#include "engine/image/elf_writer.h"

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
    struct elf_writer symbols;
    pl_symbol_image_init(&symbols);
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size &&
            symbol.st_shndx < count && places[symbol.st_shndx] != NOT_LOADED)
            pl_elf_add_symbol(&symbols, name, places[symbol.st_shndx] + symbol.st_value,
                              symbol.st_size);
    }
    return pl_symbol_image_finish(&symbols, image_name);
}

/* The contents of a file, unpacked if they are not ELF as they stand; or NULL. */
static GBytes *read_module(const char *path)
{
    struct pl_error ignored;
    g_autoptr(GBytes) file = pl_map_file(path, &ignored);
    size_t size = 0;
    const void *bytes = file ? g_bytes_get_data(file, &size) : NULL;

    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) == 0)
        return g_steal_pointer(&file);

    GBytes *unpacked = pl_unpack_file(bytes, size);
    if (!unpacked)
        pl_warn("%s: not used, as it is damaged or unpacks to more than %d MiB", path,
                MAX_UNPACKED_SIZE >> 20);
    return unpacked;
}

/* Takes over path, which may be NULL. */
static struct pl_image *open_at(char *path, const char *build_id, const char *image_name)
{
    g_autoptr(GBytes) contents = path ? read_module(path) : NULL;
    struct pl_image *image = NULL;

    g_free(path);
    if (!contents)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
    g_autofree char *actual = elf_kind(elf) == ELF_K_ELF ? pl_elf_build_id(elf) : NULL;
    if (elf_kind(elf) == ELF_K_ELF && (!build_id || pl_is_recorded_build(build_id, actual)))
        image = image_of(elf, image_name);
    elf_end(elf);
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
