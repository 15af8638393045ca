#include "harness/recorder/hooks.h"

#include "harness/recorder/hook_roles.h"

struct hook {
    const char *pattern;
    enum hook_role role;
};

static const struct hook stack_hooks[] = {
    {"__cyg_profile_func_enter", HOOK_ENTER},
    {"__cyg_profile_func_exit", HOOK_EXIT},
    {"_Unwind_RaiseException", HOOK_UNWIND},
    {"_Unwind_ForcedUnwind", HOOK_UNWIND},
    {"longjmp", HOOK_UNWIND},
    {"_longjmp", HOOK_UNWIND},
    {"siglongjmp", HOOK_UNWIND},
    {"__longjmp_chk", HOOK_UNWIND},
    {"setcontext", HOOK_UNWIND},
    {0},
};

/* A size_t is mangled as m or j. The forms of new that take a place allocate nothing. */
static const struct hook object_hooks[] = {
    {"malloc", HOOK_MALLOC},
    {"valloc", HOOK_MALLOC},
    {"_Znw?", HOOK_MALLOC},
    {"_Znw?RKSt9nothrow_t", HOOK_MALLOC},
    {"_Znw?St11align_val_t*", HOOK_MALLOC},
    {"_Zna?", HOOK_NEW_ARRAY},
    {"_Zna?RKSt9nothrow_t", HOOK_NEW_ARRAY},
    {"_Zna?St11align_val_t*", HOOK_NEW_ARRAY},
    {"calloc", HOOK_CALLOC},
    {"realloc", HOOK_REALLOC},
    {"reallocarray", HOOK_REALLOCARRAY},
    {"memalign", HOOK_MEMALIGN},
    {"aligned_alloc", HOOK_MEMALIGN},
    {"posix_memalign", HOOK_POSIX_MEMALIGN},
    {"free", HOOK_FREE},
    {"_Zd?Pv", HOOK_FREE},
    {"_Zd?Pv?", HOOK_FREE},
    {"_Zd?Pv*St11align_val_t*", HOOK_FREE},
    {0},
};

static enum hook_role role_of(const struct hook *hooks, const char *name)
{
    /* Few names pass the first test, which spares the rest the cost of the second. */
    for (; name && hooks->pattern; hooks++)
        if (hooks->pattern[0] == name[0] && strncmp(hooks->pattern, name, 3) == 0 &&
            g_pattern_match_simple(hooks->pattern, name))
            return hooks->role;
    return HOOK_NONE;
}

static void add(GArray *probes, enum hook_role role, uint64_t value)
{
    value |= (uint64_t)role << HOOK_ROLE_SHIFT;
    g_array_append_val(probes, value);
}

static void add_thread_image(Elf *elf, uint64_t bias, GArray *probes)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_TLS) {
            add(probes, HOOK_THREAD_IMAGE, bias + segment.p_vaddr);
            add(probes, HOOK_THREAD_SIZE, (uint32_t)segment.p_filesz);
            add(probes, HOOK_THREAD_SIZE, (uint32_t)segment.p_memsz);
        }
}

void hooks_locate(bool for_stacks, bool for_objects, const struct elf_file *file,
                  const struct map_event *map, GArray *probes)
{
    const struct pl_arch *arch = file->arch;
    struct pl_error ignored;
    GElf_Shdr header;
    GElf_Sym symbol;
    uint64_t bias = 0;
    Elf *elf = (for_stacks || for_objects) &&
                       elf_file_bias(file, map->start, map->size, map->offset, &bias)
                   ? open_elf(file->path, &ignored)
                   : NULL;

    for (Elf_Scn *table = NULL; (table = elf_nextscn(elf, table));) {
        if (!gelf_getshdr(table, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(table, NULL);
        for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
            if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            enum hook_role role = role_of(stack_hooks, for_stacks ? name : NULL)
                                      ?: role_of(object_hooks, for_objects ? name : NULL);
            uint64_t entry =
                bias + pl_code_address(arch, symbol.st_value) +
                (arch->local_entry_offset ? arch->local_entry_offset(symbol.st_other) : 0);

            if (role && entry - map->start < map->size)
                add(probes, role, entry);
        }
    }
    if (elf && for_objects)
        add_thread_image(elf, bias, probes);
    elf_end(elf);
}
