#include "harness/truth/true_maps.h"

/* How far back a function that covers an address is looked for, past labels and aliases. */
enum {
    MAX_NEIGHBOURS = 256
};

/* Each process has a chain of these, the latest first, which its children share. */
struct map {
    const struct map *earlier;
    uint64_t start, size, offset;
    char path[];
};

struct true_maps {
    GHashTable *latest; /* by pid */
    GPtrArray *all;
    GHashTable *files;
};

struct true_maps *true_maps_new(void)
{
    struct true_maps *maps = g_new(struct true_maps, 1);

    *maps = (struct true_maps){g_hash_table_new(NULL, NULL), g_ptr_array_new_with_free_func(g_free),
                               elf_cache_new()};
    return maps;
}

void true_maps_free(struct true_maps *maps)
{
    g_hash_table_unref(maps->latest);
    g_ptr_array_unref(maps->all);
    g_hash_table_unref(maps->files);
    g_free(maps);
}

void true_maps_clear(struct true_maps *maps)
{
    g_hash_table_remove_all(maps->latest);
    g_ptr_array_set_size(maps->all, 0);
}

static struct map *latest_of(const struct true_maps *maps, int32_t pid)
{
    return g_hash_table_lookup(maps->latest, GINT_TO_POINTER(pid));
}

void true_maps_follow(struct true_maps *maps, const struct truth_record *record)
{
    if (record->kind == TRUTH_EXEC)
        g_hash_table_remove(maps->latest, GINT_TO_POINTER(record->pid));
    if (record->kind == TRUTH_FORK)
        g_hash_table_insert(maps->latest, GINT_TO_POINTER(record->pid),
                            latest_of(maps, record->parent_pid));
    if (record->kind != TRUTH_MAP)
        return;

    struct map *map = g_malloc(sizeof(*map) + strlen(record->text) + 1);
    *map =
        (struct map){latest_of(maps, record->pid), record->address, record->size, record->offset};
    g_stpcpy(map->path, record->text);
    g_ptr_array_add(maps->all, map);
    g_hash_table_insert(maps->latest, GINT_TO_POINTER(record->pid), map);
}

static const struct elf_function *first_of(const GArray *functions)
{
    return (const struct elf_function *)functions->data;
}

/* Just past the last function that starts at or before address. */
static const struct elf_function *upper_bound(const GArray *functions, uint64_t address)
{
    const struct elf_function *low = first_of(functions);

    for (unsigned count = functions->len; count > 0;) {
        unsigned half = count / 2;
        bool beyond = low[half].address <= address;
        low += beyond ? half + 1 : 0;
        count = beyond ? count - half - 1 : half;
    }
    return low;
}

static bool covers(const struct elf_function *function, uint64_t address)
{
    return address - function->address < function->size;
}

static const struct elf_function *function_at(struct elf_file *file, uint64_t address)
{
    const GArray *functions = elf_file_functions(file);
    const struct elf_function *end = upper_bound(functions, address), *first = first_of(functions);

    for (const struct elf_function *function = end;
         function > first && end - function < MAX_NEIGHBOURS;)
        if (covers(--function, address))
            return function;
    return end > first && !end[-1].size && end[-1].name[0] != '$' ? end - 1 : NULL;
}

struct true_place true_place_in(struct elf_file *file, uint64_t address)
{
    return (struct true_place){file->path, file, address, function_at(file, address)};
}

struct true_place true_maps_find(struct true_maps *maps, int32_t pid, struct true_frame frame)
{
    uint64_t address = frame.address - frame.is_return_address;
    const struct map *map = latest_of(maps, pid);
    struct true_place place = {0};

    while (map && address - map->start >= map->size)
        map = map->earlier;
    /* A signal trampoline may be the first thing in its mapping. */
    if (!map)
        return frame.is_return_address
                   ? true_maps_find(maps, pid, (struct true_frame){.address = frame.address})
                   : place;
    place.path = map->path;
    struct elf_file *file = map->path[0] ? elf_cache_get(maps->files, map->path) : NULL;
    if (file && elf_file_address(file, address - map->start + map->offset, &address))
        return true_place_in(file, address);
    return place;
}

GPtrArray *true_place_symbols(const struct true_place *place)
{
    const GArray *functions = elf_file_functions(place->file);
    const struct elf_function *end = upper_bound(functions, place->address);
    GPtrArray *names = g_ptr_array_new();
    uint64_t last_start = 0;

    for (const struct elf_function *function = end;
         function > first_of(functions) && end - function < MAX_NEIGHBOURS;) {
        if ((--function)->size)
            last_start = MAX(last_start, function->address);
        if (function->size ? covers(function, place->address) : function->address >= last_start)
            g_ptr_array_add(names, function->name);
    }
    return names;
}
