#include "engine/jit/perf_map.h"

#include "engine/base/log.h"

#include <sys/stat.h>
#include <unistd.h>

/* A map gives no code, so its images are of no machine. */
static const struct jit_target no_target = {.word_size = 8};

/* `sudo perf record` leaves a recording of root's about the processes of the one who ran it. */
static bool is_our_user(uid_t owner, const char *recording)
{
    const char *before_sudo = g_getenv("SUDO_UID");
    struct stat status;

    return owner == 0 || owner == geteuid() ||
           (before_sudo && owner == g_ascii_strtoull(before_sudo, NULL, 10)) ||
           (recording && stat(recording, &status) == 0 && owner == status.st_uid);
}

bool pl_perf_map_is_trusted(const char *path, const char *recording, int64_t started)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return true; /* opening it will say what is wrong */
    if (!is_our_user(status.st_uid, recording))
        pl_warn("%s: not used, as it belongs to another user (%u). If it is the right one, copy it "
                "beside the recording",
                path, status.st_uid);
    else if (status.st_mtime < started / 1000000000 - 1) /* some file systems keep only seconds */
        pl_warn("%s: not used, as it is older than its process, and so was left by another with "
                "that pid. If it is the right one, touch it",
                path);
    else
        return true;
    return false;
}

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
