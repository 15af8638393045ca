#include "harness/recorder/probes.h"

#include "harness/support/text.h"

struct probes {
    const char *const *names;
    unsigned count;
    bool found[];
};

struct probes *probes_new(const char *const *names)
{
    unsigned count = names ? g_strv_length((GStrv)names) : 0;
    struct probes *probes = g_malloc0(sizeof(*probes) + count * sizeof(bool));

    probes->names = names;
    probes->count = count;
    return probes;
}

void probes_free(struct probes *probes)
{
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

static bool offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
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

void probes_locate(struct probes *probes, struct elf_file *file, const struct map_event *map,
                   GArray *addresses)
{
    for (unsigned name = 0; name < probes->count; name++) {
        const GArray *functions = elf_file_functions(file);

        for (unsigned i = 0; i < functions->len; i++) {
            const struct elf_function *function = &g_array_index(functions, struct elf_function, i);
            uint64_t offset;

            if (!is_named(function->name, probes->names[name]) ||
                !offset_of(file, function->entry, &offset) || offset - map->offset >= map->size)
                continue;
            uint64_t address = map->start + offset - map->offset;
            g_array_append_val(addresses, address);
            probes->found[name] = true;
        }
    }
}

const char *probes_missing(const struct probes *probes)
{
    for (unsigned name = 0; name < probes->count; name++)
        if (!probes->found[name])
            return probes->names[name];
    return NULL;
}
