#include "harness/recorder/probes.h"

#include "harness/support/text.h"

struct probes {
    const char *const *names;
    unsigned count;
    GHashTable *files; /* the struct elf_file that were searched */
    bool found[];
};

struct probes *probes_new(const char *const *names)
{
    unsigned count = names ? g_strv_length((GStrv)names) : 0;
    struct probes *probes = g_malloc0(sizeof(*probes) + count * sizeof(bool));

    probes->names = names;
    probes->count = count;
    probes->files = g_hash_table_new(NULL, NULL);
    return probes;
}

void probes_free(struct probes *probes)
{
    g_hash_table_unref(probes->files);
    g_free(probes);
}

static bool is_named(const char *symbol, const char *name)
{
    if (strcmp(symbol, name) == 0)
        return true;

    /* Demangling is slow, so first see whether the mangled name has the last word of this one. */
    g_autofree char *bare = g_strndup(name, strcspn(name, "(<"));
    const char *colon = strrchr(bare, ':');
    if (symbol[0] != '_' || !strstr(symbol, colon ? colon + 1 : bare))
        return false;
    g_autofree char *readable = demangled(symbol);
    return g_str_has_prefix(readable, name) && strchr("(", readable[strlen(name)]) &&
           !strstr(readable, "[clone .cold");
}

void probes_locate(struct probes *probes, struct elf_file *file, const struct map_event *map,
                   GArray *addresses)
{
    g_hash_table_add(probes->files, file);
    for (unsigned name = 0; name < probes->count; name++) {
        const GArray *functions = elf_file_functions(file);

        for (unsigned i = 0; i < functions->len; i++) {
            const struct elf_function *function = &g_array_index(functions, struct elf_function, i);
            uint64_t offset;

            if (!is_named(function->name, probes->names[name]) ||
                !elf_file_offset(file, function->entry, &offset) ||
                offset - map->offset >= map->size)
                continue;
            uint64_t address = map->start + offset - map->offset;
            g_array_append_val(addresses, address);
            probes->found[name] = true;
        }
    }
}

void probes_at_entry(struct probes *probes, GArray *addresses)
{
    for (unsigned name = 0; name < probes->count; name++) {
        uint64_t answer = strcmp(probes->names[name], "entry") == 0  ? PROBE_ENTRY
                          : strcmp(probes->names[name], "main") == 0 ? PROBE_MAIN
                                                                     : 0;
        if (answer && !probes->found[name]) {
            g_array_append_val(addresses, answer);
            probes->found[name] = true;
        }
    }
}

void probes_lack_main(struct probes *probes)
{
    for (unsigned name = 0; name < probes->count; name++)
        probes->found[name] &= strcmp(probes->names[name], "main") != 0;
}

bool probes_found_any(const struct probes *probes)
{
    return memchr(probes->found, true, probes->count) != NULL;
}

static bool brings_code(const char *function)
{
    return g_regex_match(REGEX("^(dlm?open|f?exec[lv][ep]?e?(at)?|posix_spawnp?|system|popen|"
                               "syscall\\.(forkExec|Exec))$"),
                         function, 0, NULL);
}

/* A library that only offers such a function, as libc does, is no reason to wait. */
static bool may_bring_code(const char *path)
{
    struct pl_error ignored;
    Elf *elf = open_elf(path, &ignored);
    bool is_dynamic = false, defines = false, imports = false;
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
            continue;
        for (int i = 1; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            is_dynamic |= header.sh_type == SHT_DYNSYM && name && name[0];
            if (name && brings_code(name))
                *(symbol.st_shndx == SHN_UNDEF ? &imports : &defines) = true;
        }
    }
    elf_end(elf);
    return imports || (defines && !is_dynamic);
}

bool probes_may_come_later(const struct probes *probes)
{
    g_autoptr(GList) files = g_hash_table_get_keys(probes->files);

    for (const GList *file = files; file; file = file->next)
        if (may_bring_code(((const struct elf_file *)file->data)->path))
            return true;
    return false;
}

const char *probes_missing(const struct probes *probes)
{
    for (unsigned name = 0; name < probes->count; name++)
        if (!probes->found[name])
            return probes->names[name];
    return NULL;
}
