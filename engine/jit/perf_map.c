#include "engine/jit/perf_map.h"

#include "engine/base/log.h"

/* A map gives no code, so its images are of no machine. */
static const struct jit_target no_target = {.word_size = 8};

static bool is_blank(const struct cursor *line)
{
    return cursor_left(line) && (*line->at == ' ' || *line->at == '\t');
}

static void skip_blanks(struct cursor *line)
{
    while (is_blank(line))
        line->at++;
}

/* A number, and the blanks that must follow it. */
static uint64_t read_hex(struct cursor *line)
{
    uint64_t value = 0;

    if (cursor_left(line) > 2 && g_ascii_strncasecmp((const char *)line->at, "0x", 2) == 0)
        line->at += 2;
    const uint8_t *first = line->at;
    while (cursor_left(line) && g_ascii_isxdigit(*line->at) && value >> 60 == 0)
        value = value << 4 | g_ascii_xdigit_value((char)*line->at++);
    if (line->at == first || !is_blank(line))
        cursor_fail(line);
    skip_blanks(line);
    return value;
}

static bool add_line(struct perf_map *map, struct cursor line)
{
    struct jit_code code = {.target = &no_target};

    while (cursor_left(&line) && g_ascii_isspace(line.end[-1]))
        line.end--;
    skip_blanks(&line);
    if (!cursor_left(&line))
        return true;
    code.address = read_hex(&line);
    code.size = read_hex(&line);
    if (line.failed || code.size > MAX_CODE_SIZE || code.address + code.size < code.address)
        return false;
    code.name = g_string_chunk_insert_len(map->names, (const char *)line.at, cursor_left(&line));

    struct jit_code *kept = pl_jit_code_new(&code, map->path);
    g_ptr_array_add(map->codes, kept);
    pl_space_map_jitted(map->space, (struct mapping){.start = code.address,
                                                     .end = code.address + code.size,
                                                     .offset = pl_jit_text_offset(&no_target),
                                                     .dso = &kept->dso});
    return true;
}

struct perf_map *pl_perf_map_read(const char *path, GBytes *contents)
{
    struct perf_map *map = g_new(struct perf_map, 1);
    struct cursor file =
        cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents), false);
    size_t bad = 0, first_bad = 0;

    *map = (struct perf_map){g_strdup(path), g_string_chunk_new(4096),
                             g_ptr_array_new_with_free_func(pl_jit_code_free), pl_space_new(NULL)};
    for (size_t number = 1; cursor_left(&file); number++) {
        const uint8_t *end = memchr(file.at, '\n', cursor_left(&file));
        size_t size = end ? (size_t)(end - file.at) + 1 : cursor_left(&file);
        if (!add_line(map, cursor_split(&file, size)) && bad++ == 0)
            first_bad = number;
    }
    if (bad)
        pl_warn("%s: left out %zu bad line%s, the first at line %zu", path, bad,
                bad == 1 ? "" : "s", first_bad);
    return map;
}

void pl_perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    pl_space_free(map->space);
    g_ptr_array_unref(map->codes);
    g_string_chunk_free(map->names);
    g_free(map->path);
    g_free(map);
}
