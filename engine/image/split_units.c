#include "engine/image/split_units.h"

#include "engine/base/log.h"
#include "engine/image/compressed.h"
#include "engine/image/elf_writer.h"
#include "engine/image/package_index.h"
#include "engine/image/unsplit.h"

#include <dwarf.h>

struct split_unit {
    Dwarf_Die root;
    bool is_joined, has_range_lists;
};

struct split_file {
    Elf *source;
    struct packed_sections *packed;
    struct unsplitting rewritten;
    bool has_range_lists; /* gcc 10 and earlier leave those of DWARF 5 in the binary */
    GBytes *shell_bytes;
    Elf *shell; /* shows libdw the sections under their ordinary names */
    Dwarf *dwarf;
    GHashTable *units; /* struct split_unit, by id */
};

struct split_files {
    GHashTable *by_path; /* NULL for one that cannot be used */
    struct split_file *package;
    struct cursor addresses, old_ranges, range_lists; /* the sections beside the skeletons */
};

/* The next section with a name such as .debug_info.dwo, for "info.dwo". */
static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, const char *name)
{
    size_t names;
    GElf_Shdr header;

    while (elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section))) {
        const char *own =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        const char *rest = own && own[0] == '.' ? own + 1 + (own[1] == 'z') : "";
        if (g_str_has_prefix(rest, "debug_") && strcmp(rest + strlen("debug_"), name) == 0)
            return section;
    }
    return NULL;
}

static bool is_big_endian(Elf *elf)
{
    return elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
}

static struct cursor contents_of(Elf *elf, Elf_Scn *section)
{
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    bool has_bytes = data && data->d_buf;

    return cursor_over(has_bytes ? data->d_buf : NULL, has_bytes ? data->d_size : 0,
                       is_big_endian(elf));
}

static struct cursor section_named(Elf *elf, const char *name)
{
    return contents_of(elf, next_section(elf, NULL, name));
}

/* Sections that overlap, as only those of a damaged file do, could take any memory. */
static Bytes join_sections(Elf *elf, const char *name)
{
    Bytes joined = bytes_new(is_big_endian(elf), 0);
    uint64_t end = 0;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = next_section(elf, section, name)) &&
                                  gelf_getshdr(section, &header) && header.sh_offset >= end;) {
        struct cursor contents = contents_of(elf, section);
        bytes_append(&joined, contents.at, cursor_left(&contents));
        end = header.sh_offset + header.sh_size;
    }
    return joined;
}

static struct cursor cursor_of(const Bytes *bytes)
{
    return cursor_over(bytes->data->str, bytes_size(bytes), bytes->big_endian);
}

/* The shell's sections have one byte each, and are then pointed at their real contents. */
static void open_shell(const struct split_files *files, struct split_file *file)
{
    const struct {
        const char *name;
        struct cursor contents;
    } sections[] = {
        {".debug_info", cursor_of(&file->rewritten.info)},
        {".debug_types", cursor_of(&file->rewritten.types)},
        {".debug_abbrev", cursor_of(&file->rewritten.abbreviations)},
        {".debug_str", section_named(file->source, "str.dwo")},
        {".debug_str_offsets", section_named(file->source, "str_offsets.dwo")},
        {".debug_loc", section_named(file->source, "loc.dwo")},
        {".debug_loclists", section_named(file->source, "loclists.dwo")},
        {".debug_rnglists",
         file->has_range_lists ? section_named(file->source, "rnglists.dwo") : files->range_lists},
        {".debug_ranges", files->old_ranges},
        {".debug_addr", files->addresses},
    };
    struct elf_writer writer;

    pl_elf_writer_init(&writer, NO_MACHINE, gelf_getclass(file->source) == ELFCLASS64 ? 8 : 4,
                       is_big_endian(file->source));
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        bytes_fill(&pl_elf_add_section(&writer, sections[i].name, SHT_PROGBITS, 0, 1)->contents, 1);
    pl_elf_lay_out(&writer);
    file->shell_bytes = pl_elf_finish(&writer);
    file->shell = elf_memory((char *)g_bytes_get_data(file->shell_bytes, NULL),
                             g_bytes_get_size(file->shell_bytes));
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        pl_set_section_contents(elf_getscn(file->shell, i + 1), (void *)sections[i].contents.at,
                                cursor_left(&sections[i].contents));
    file->dwarf = dwarf_begin_elf(file->shell, DWARF_C_READ, NULL);
}

static bool rewrite(struct split_file *file)
{
    struct cursor compile_index = section_named(file->source, "cu_index");
    struct cursor type_index = section_named(file->source, "tu_index");
    g_autoptr(GHashTable) index = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    file->rewritten = (struct unsplitting){
        .info = join_sections(file->source, "info.dwo"),
        .types = join_sections(file->source, "types.dwo"),
        .old_abbreviations = section_named(file->source, "abbrev.dwo"),
        .index = cursor_left(&compile_index) ? index : NULL,
        .abbreviations = bytes_new(false, 0),
    };
    return (!cursor_left(&compile_index) || pl_package_index_read(compile_index, index)) &&
           (!cursor_left(&type_index) || pl_package_index_read(type_index, index)) &&
           pl_unsplit(&file->rewritten);
}

static void list_units(struct split_file *file)
{
    struct split_unit unit = {.has_range_lists = file->has_range_lists};
    uint64_t id;

    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(file->dwarf, cu, &cu, NULL, NULL, &unit.root, NULL) == 0;)
        if (unit.root.addr && pl_unsplit_id(&unit.root, is_big_endian(file->source), &id))
            g_hash_table_insert(file->units, GSIZE_TO_POINTER(id), g_memdup2(&unit, sizeof(unit)));
}

static void split_file_free(void *data)
{
    struct split_file *file = data;

    if (!file)
        return;
    g_hash_table_unref(file->units);
    dwarf_end(file->dwarf);
    elf_end(file->shell);
    g_bytes_unref(file->shell_bytes);
    bytes_clear(&file->rewritten.info);
    bytes_clear(&file->rewritten.types);
    bytes_clear(&file->rewritten.abbreviations);
    elf_end(file->source);
    pl_packed_sections_free(file->packed);
    g_free(file);
}

/* NULL if there is no such ELF file. One that is damaged has no units. */
static struct split_file *open_file(const struct split_files *files, const char *path)
{
    struct pl_error ignored;
    Elf *source = pl_open_elf(path, &ignored);

    if (!source)
        return NULL;
    struct split_file *file = g_new(struct split_file, 1);
    *file = (struct split_file){.source = source,
                                .packed = pl_packed_sections_new(source, path),
                                .has_range_lists = next_section(source, NULL, "rnglists.dwo"),
                                .units = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (pl_unpack_dwarf(file->packed) && rewrite(file))
        open_shell(files, file);
    if (file->dwarf)
        list_units(file);
    else
        pl_warn("%s: not used, as it holds no split units or they are damaged", path);
    return file;
}

/* Takes over path. */
static struct split_file *file_at(struct split_files *files, char *path)
{
    void *file;

    if (g_hash_table_lookup_extended(files->by_path, path, NULL, &file))
        g_free(path);
    else
        g_hash_table_insert(files->by_path, path, file = open_file(files, path));
    return file;
}

/* The package of app is app.dwp, beside it or beside its debug file, app.debug. */
static struct split_file *find_package(struct pl_image *image, struct split_files *files)
{
    const char *const paths[] = {image->path, pl_image_debug_path(image)};
    struct split_file *package = NULL;

    for (size_t i = 0; !package && i < G_N_ELEMENTS(paths) && paths[i]; i++) {
        g_autofree char *real = realpath(paths[i], NULL);

        package = file_at(files, g_strconcat(paths[i], ".dwp", NULL));
        if (real && g_str_has_suffix(real, ".debug"))
            real[strlen(real) - strlen(".debug")] = '\0';
        if (!package && real)
            package = file_at(files, g_strconcat(real, ".dwp", NULL));
    }
    return package;
}

static void *split_files_new(struct pl_image *image)
{
    struct split_files *files = g_new(struct split_files, 1);

    *files = (struct split_files){
        .by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, split_file_free),
        .addresses = pl_image_dwarf_section(image, "addr"),
        .old_ranges = pl_image_dwarf_section(image, "ranges"),
        .range_lists = pl_image_dwarf_section(image, "rnglists"),
    };
    files->package = find_package(image, files);
    return files;
}

static void split_files_free(void *part)
{
    g_hash_table_unref(((struct split_files *)part)->by_path);
    g_free(part);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

const char *pl_split_file_name(Dwarf_Die *unit)
{
    return string_of(unit, DW_AT_dwo_name) ?: string_of(unit, DW_AT_GNU_dwo_name);
}

static struct split_unit *unit_in(const struct split_file *file, uint64_t id)
{
    return file ? g_hash_table_lookup(file->units, GSIZE_TO_POINTER(id)) : NULL;
}

/* A relative name starts from the folder of the compilation, which may have moved with the image.
 * A file of another build has no unit with the id. */
static struct split_unit *find_alone(struct pl_image *image, struct split_files *files,
                                     Dwarf_Die *skeleton, uint64_t id)
{
    const char *name = pl_split_file_name(skeleton);
    const char *built_in = name[0] == '/' ? "/" : string_of(skeleton, DW_AT_comp_dir) ?: "";
    const char *path = pl_image_debug_path(image) ?: image->path;
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *beside = g_path_get_dirname(real ? real : path);
    g_autofree char *last = g_path_get_basename(name);
    const char *const places[][3] = {{image->sysroot, built_in, name},
                                     {built_in[0] == '/' ? "/" : beside, built_in, name},
                                     {beside, name},
                                     {beside, last}};
    struct split_unit *unit = NULL;

    for (size_t i = 0; !unit && i < G_N_ELEMENTS(places); i++)
        if (places[i][0])
            unit = unit_in(
                file_at(files, g_build_filename(places[i][0], places[i][1], places[i][2], NULL)),
                id);
    return unit;
}

bool pl_split_unit(struct pl_image *image, Dwarf_Die *skeleton, Dwarf_Die *root)
{
    static const struct image_part part = {split_files_new, split_files_free};
    uint64_t id;

    if (!pl_split_file_name(skeleton) ||
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
        return false;

    struct split_files *files = pl_image_part(image, &part);
    struct split_unit *unit = unit_in(files->package, id) ?: find_alone(image, files, skeleton, id);
    if (!unit)
        return false;
    if (!unit->is_joined)
        pl_unsplit_join(&unit->root, skeleton, unit->has_range_lists, is_big_endian(image->elf));
    unit->is_joined = true;
    *root = unit->root;
    return true;
}

static void visit_type_units(Dwarf *dwarf, unit_visitor *visit, void *data)
{
    Dwarf_Die root;

    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL) == 0;)
        if (root.addr && dwarf_tag(&root) == DW_TAG_type_unit)
            visit(data, &root);
}

bool pl_has_split_units(struct pl_image *image)
{
    Dwarf *own = pl_image_dwarf(image), *files[] = {own, own ? dwarf_getalt(own) : NULL};
    Dwarf_Die root;

    for (size_t i = 0; i < G_N_ELEMENTS(files) && files[i]; i++)
        for (Dwarf_CU *cu = NULL; dwarf_get_units(files[i], cu, &cu, NULL, NULL, &root, NULL) == 0;)
            if (root.addr && pl_split_file_name(&root))
                return true;
    return false;
}

void pl_visit_units(struct pl_image *image, unit_visitor *visit, void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Dwarf *own = pl_image_dwarf(image), *files[] = {own, own ? dwarf_getalt(own) : NULL};
    Dwarf_Die root, split;

    for (size_t i = 0; i < G_N_ELEMENTS(files) && files[i]; i++)
        for (Dwarf_CU *cu = NULL;
             dwarf_get_units(files[i], cu, &cu, NULL, NULL, &root, NULL) == 0;) {
            bool is_split = root.addr && pl_split_unit(image, &root, &split);

            if (root.addr)
                visit(data, is_split ? &split : &root);
            if (is_split && g_hash_table_add(seen, dwarf_cu_getdwarf(split.cu)))
                visit_type_units(dwarf_cu_getdwarf(split.cu), visit, data);
        }
}
