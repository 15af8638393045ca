#include "engine/go/table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define NONE UINT32_MAX

enum {
    INDEX_ENTRY_SIZE = 8, /* a function's entry, and the offset of its description */
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    FLAG_ASSEMBLY = 4,
    MAP_OF_INLINING = 2,  /* among a function's numbered maps */
    DATA_OF_INLINING = 3, /* among its numbered data */
    TREES_CHECKED = 32,
};

bool pl_go_table_read(struct cursor bytes, struct go_table *table)
{
    struct cursor header = bytes;
    uint32_t magic = cursor_u32(&header), padding = cursor_u16(&header);

    *table = (struct go_table){.is_since_1_20 = magic == MAGIC_1_20};
    table->quantum = cursor_u8(&header);
    table->word_size = cursor_u8(&header);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !table->quantum ||
        (table->word_size != 4 && table->word_size != 8))
        return false;

    uint64_t count = cursor_number(&header, table->word_size);
    cursor_take_array(&header, 2, table->word_size); /* the number of files, and an old address */

    struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->maps,
                              &table->functions};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        *parts[i] = cursor_from(bytes, cursor_number(&header, table->word_size));
    table->function_count = count;
    return !header.failed && count && count < NONE &&
           count * INDEX_ENTRY_SIZE + sizeof(uint32_t) <= cursor_left(&table->functions);
}

static uint32_t u32_at(struct cursor bytes, uint64_t offset)
{
    cursor_take(&bytes, offset);
    uint32_t value = cursor_u32(&bytes);
    return bytes.failed ? NONE : value;
}

/* NULL unless a string starts there. */
static const char *string_at(struct cursor strings, uint32_t offset)
{
    const uint8_t *before = cursor_take(&strings, offset);
    const char *string = cursor_string(&strings);

    return strings.failed || !string[0] || (offset && before[offset - 1]) ? NULL : string;
}

static uint64_t entry_of(const struct go_table *table, uint32_t index)
{
    return table->text + u32_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE);
}

uint64_t pl_go_table_end(const struct go_table *table)
{
    return entry_of(table, table->function_count);
}

bool pl_go_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
    if (index >= table->function_count)
        return false;

    struct cursor fields =
        cursor_from(table->functions, u32_at(table->functions, (uint64_t)index * INDEX_ENTRY_SIZE +
                                                                   sizeof(uint32_t)));
    function->entry = table->text + cursor_u32(&fields);
    function->end = entry_of(table, index + 1);
    function->name = string_at(table->names, cursor_u32(&fields));
    cursor_take_array(&fields, 2, sizeof(uint32_t)); /* about its arguments and deferred calls */
    function->frame_map = cursor_u32(&fields);
    function->file_map = cursor_u32(&fields);
    function->line_map = cursor_u32(&fields);
    uint64_t map_count = cursor_u32(&fields);
    function->unit = cursor_u32(&fields);
    cursor_take(&fields, table->is_since_1_20 ? 5 : 1); /* its first line, and its kind */

    uint8_t flags = cursor_u8(&fields);
    function->is_outermost = flags & FLAG_TOP_FRAME;
    function->writes_sp = flags & FLAG_WRITES_SP;
    function->is_assembly = flags & FLAG_ASSEMBLY;
    cursor_u8(&fields);

    uint64_t data_count = cursor_u8(&fields);
    struct cursor maps = cursor_split(&fields, map_count * sizeof(uint32_t));
    struct cursor data = cursor_split(&fields, data_count * sizeof(uint32_t));
    function->inline_tree = u32_at(data, DATA_OF_INLINING * sizeof(uint32_t));
    function->inline_map = map_count > MAP_OF_INLINING && function->inline_tree != NONE
                               ? u32_at(maps, MAP_OF_INLINING * sizeof(uint32_t))
                               : 0;
    return !fields.failed && function->name && function->entry == entry_of(table, index) &&
           function->entry < function->end;
}

bool pl_go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint32_t low = 0, high = table->function_count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (entry_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && pl_go_function(table, low - 1, function) && address >= function->entry &&
           address < function->end;
}

/* A map is a list of runs: a change to the value, with its sign in the lowest bit, and a length. */
struct runs {
    struct cursor bytes;
    uint64_t end; /* of the present run */
    uint32_t value;
    bool has_begun;
};

static struct runs runs_of(const struct go_table *table, const struct go_function *function,
                           uint32_t map)
{
    return (struct runs){cursor_from(table->maps, map ? map : UINT64_MAX), function->entry, NONE,
                         false};
}

static bool next_run(const struct go_table *table, struct runs *runs)
{
    uint32_t change = cursor_uleb(&runs->bytes);

    if (!change && runs->has_begun)
        return false;
    runs->has_begun = true;
    runs->value += change >> 1 ^ -(change & 1);
    runs->end += (uint64_t)(uint32_t)cursor_uleb(&runs->bytes) * table->quantum;
    return !runs->bytes.failed;
}

/* NONE where the map says nothing. */
static uint32_t value_at(const struct go_table *table, const struct go_function *function,
                         uint32_t map, uint64_t address)
{
    for (struct runs runs = runs_of(table, function, map); next_run(table, &runs);)
        if (address < runs.end)
            return runs.value;
    return NONE;
}

bool pl_go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address, int32_t *size)
{
    *size = (int32_t)value_at(table, function, function->frame_map, address);
    return *size >= 0;
}

struct go_inlined_call {
    const char *name;
    uint64_t site; /* the address of an instruction that has the call's own file and line */
};

static bool read_call(const struct go_table *table, const struct go_function *function,
                      uint32_t index, struct go_inlined_call *call)
{
    unsigned size = table->is_since_1_20 ? 16 : 20, name_field = table->is_since_1_20 ? 4 : 12;
    uint64_t name = function->inline_tree + (uint64_t)index * size + name_field;

    call->name = string_at(table->names, u32_at(table->inline_trees, name));
    call->site = function->entry + u32_at(table->inline_trees, name + sizeof(uint32_t));
    return call->name && call->site < function->end;
}

static struct pl_location source_at(const struct go_table *table,
                                    const struct go_function *function, uint64_t address)
{
    uint64_t file = value_at(table, function, function->file_map, address);
    uint32_t line = value_at(table, function, function->line_map, address);

    if (file == NONE || line == NONE)
        return (struct pl_location){0};
    return (struct pl_location){
        .file = string_at(table->files,
                          u32_at(table->units, (function->unit + file) * sizeof(uint32_t))),
        .line = line};
}

size_t pl_go_locations(const struct go_table *table, const struct go_function *function,
                       uint64_t address, struct pl_location locations[MAX_GO_INLINING])
{
    size_t count = 0;
    struct go_inlined_call call;

    /* A call comes later in the tree than the one that it was inlined into. */
    for (uint32_t index, limit = NONE;
         (index = value_at(table, function, function->inline_map, address)) < limit &&
         count + 1 < MAX_GO_INLINING && read_call(table, function, index, &call);
         limit = index, address = call.site) {
        locations[count] = source_at(table, function, address);
        locations[count].function = locations[count].mangled = call.name;
        locations[count++].inlined = true;
    }
    locations[count] = source_at(table, function, address);
    locations[count].function = locations[count].mangled = function->name;
    return count + 1;
}

bool pl_go_inline_trees_fit(const struct go_table *table)
{
    struct go_function function;
    struct go_inlined_call call;

    for (uint32_t i = 0, checked = 0; i < table->function_count && checked < TREES_CHECKED; i++) {
        if (!pl_go_function(table, i, &function) || !function.inline_map)
            continue;
        checked++;
        for (struct runs runs = runs_of(table, &function, function.inline_map);
             next_run(table, &runs);)
            if (runs.value != NONE && !read_call(table, &function, runs.value, &call))
                return false;
    }
    return true;
}
