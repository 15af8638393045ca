#include "harness/truth/elf_file.h"

#include "harness/support/changed_files.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/go_functions.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

Elf *open_elf(const char *path, struct pl_error *error)
{
    struct stat status;
    Elf *elf = NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0) {
        pl_fail(error, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    elf_version(EV_CURRENT);
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) {
        elf_end(g_steal_pointer(&elf));
        pl_fail(error, "%s: not an ELF file", path);
    } else {
        watch_path(path, descriptor);
    }
    close(descriptor);
    return elf;
}

static const struct pl_arch *arch_of(Elf *elf)
{
    GElf_Ehdr header;

    if (!gelf_getehdr(elf, &header))
        return NULL;
    return pl_arch_by_elf(header.e_machine, header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                          header.e_ident[EI_DATA] == ELFDATA2MSB);
}

static bool has_section(Elf *elf, const char *name)
{
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return true;
    return false;
}

struct elf_file *elf_file_open(const char *path, struct pl_error *error)
{
    Elf *elf = open_elf(path, error);
    const void *build_id;
    GElf_Phdr segment;

    if (!elf)
        return NULL;
    if (!arch_of(elf)) {
        pl_fail(error, "%s: built for an architecture that plumbline does not support", path);
        elf_end(elf);
        return NULL;
    }

    struct elf_file *file = g_new0(struct elf_file, 1);
    file->path = g_strdup(path);
    file->arch = arch_of(elf);
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    file->build_id = g_byte_array_new();
    file->entry = pl_code_address(file->arch, gelf_getehdr(elf, &(GElf_Ehdr){0})->e_entry);
    file->is_go = has_section(elf, ".go.buildinfo");
    file->has_packed_symbols = has_section(elf, ".gnu_debugdata");
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
    ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
    if (size > 0)
        g_byte_array_append(file->build_id, build_id, size);
    elf_end(elf);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    g_free(file->path);
    g_array_unref(file->segments);
    g_byte_array_unref(file->build_id);
    g_clear_pointer(&file->functions, g_array_unref);
    g_clear_pointer(&file->imports, g_ptr_array_unref);
    g_free(file);
}

static void add_functions(struct elf_file *file, Elf *elf, Elf_Scn *table, size_t strings)
{
    const struct pl_arch *arch = file->arch;
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym symbol;
    GElf_Shdr home;

    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        if (name && name[0] && symbol.st_shndx == SHN_UNDEF)
            g_ptr_array_add(file->imports, g_strndup(name, strcspn(name, "@")));
        /* Assembly often leaves its functions and labels without a type. Those that start with $
         * only mark where code or data begins, and those with .L are the compiler's own. */
        if (!name || !name[0] ||
            (type == STT_NOTYPE && (name[0] == '$' || g_str_has_prefix(name, ".L"))) ||
            (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        struct elf_function function = {
            .name = g_strndup(name, strcspn(name, "@")),
            .address = pl_code_address(arch, symbol.st_value),
            .size = symbol.st_size,
        };
        function.entry = function.address +
                         (arch->local_entry_offset ? arch->local_entry_offset(symbol.st_other) : 0);
        g_array_append_val(file->functions, function);
    }
}

static void add_symbol_tables(struct elf_file *file, const char *path)
{
    struct pl_error ignored;
    Elf *elf = path ? open_elf(path, &ignored) : NULL;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_functions(file, elf, section, header.sh_link);
    elf_end(elf);
}

static void function_clear(void *function)
{
    g_free(((struct elf_function *)function)->name);
}

static int by_address(const void *left, const void *right)
{
    const struct elf_function *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

const GArray *elf_file_functions(struct elf_file *file)
{
    if (file->functions)
        return file->functions;

    g_autofree char *debug_file = find_debug_file(file->path);
    file->functions = g_array_new(FALSE, FALSE, sizeof(struct elf_function));
    g_array_set_clear_func(file->functions, function_clear);
    file->imports = g_ptr_array_new_with_free_func(g_free);
    add_symbol_tables(file, file->path);
    add_symbol_tables(file, debug_file);
    if (file->is_go && !file->functions->len)
        add_go_functions(file, file->functions);
    g_array_sort(file->functions, by_address);
    g_ptr_array_add(file->imports, NULL);
    return file->functions;
}

const char *const *elf_file_imports(struct elf_file *file)
{
    elf_file_functions(file);
    return (const char *const *)file->imports->pdata;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

bool elf_file_bias(const struct elf_file *file, uint64_t start, uint64_t size, uint64_t offset,
                   uint64_t *bias)
{
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && segment->p_offset < offset + size &&
            offset < segment->p_offset + segment->p_filesz) {
            *bias = start - offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

GHashTable *elf_cache_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)elf_file_close);
}

struct elf_file *elf_cache_get(GHashTable *cache, const char *path)
{
    struct pl_error ignored;
    void *file;

    if (!g_hash_table_lookup_extended(cache, path, NULL, &file)) {
        file = elf_file_open(path, &ignored);
        g_hash_table_insert(cache, g_strdup(path), file);
    }
    return file;
}
