#include "engine/jit/dump.h"

#include "arch/arch.h"
#include "engine/base/log.h"
#include "engine/base/sorted.h"

#include <inttypes.h>

enum {
    MAGIC = 0x4a695444,
    LAST_VERSION = 2,
    FILE_HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    FLAG_CYCLE_TIMES = 1,
    /* V8, LLVM and Dart add this to each line's address, since perf once put code at that offset in
     * its images and left the lines as they were. */
    LEGACY_LINE_BIAS = 0x40,
};

enum record_type {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_DEBUG,
    RECORD_CLOSE,
    RECORD_UNWINDING,
};

struct dump_reader {
    struct jit_dump *dump;
    uint64_t address_mask, mode_mask;
    GHashTable *lines; /* the address of code that is yet to be loaded, to a struct cursor */
    GHashTable *by_index;
    struct cursor frames; /* for the next load */
    bool frames_mapped;
};

static void place(struct dump_reader *reader, uint64_t time, uint32_t pid, uint64_t address,
                  struct jit_code *code)
{
    struct placement placement = {time, address & reader->address_mask, pid, code};

    if (code->size <= reader->address_mask - placement.address)
        g_array_append_val(reader->dump->placements, placement);
}

/* The bytes may be left out. perf takes them from the record's end, and so allows padding before
 * them; zeros that only follow them are padding too. */
static const uint8_t *find_bytes(struct cursor rest, uint64_t size)
{
    bool zeros_before = true, zeros_after = true;

    if (size > cursor_left(&rest))
        return NULL;
    for (size_t i = 0; i < cursor_left(&rest) - size; i++) {
        zeros_before &= !rest.at[i];
        zeros_after &= !rest.at[size + i];
    }
    return zeros_after && !zeros_before ? rest.at : rest.end - size;
}

static void read_load(struct dump_reader *reader, uint64_t time, struct cursor *body)
{
    struct jit_dump *dump = reader->dump;
    struct jit_code code = {.target = &dump->target,
                            .dump = dump,
                            .frames = reader->frames,
                            .frames_mapped = reader->frames_mapped};
    uint32_t pid = cursor_u32(body);

    cursor_take(body, 4 + 8); /* the thread, and a second address that is the same in practice */
    uint64_t pointer = cursor_u64(body);
    code.address = pointer & reader->address_mask;
    code.mode = pointer & reader->mode_mask;
    code.size = cursor_u64(body);
    code.index = cursor_u64(body);
    code.name = cursor_string(body);
    code.bytes = find_bytes(*body, code.size);
    code.frames_mapped &= code.bytes != NULL;
    if (code.size > MAX_CODE_SIZE)
        cursor_fail(body);

    const struct cursor *lines = g_hash_table_lookup(reader->lines, GSIZE_TO_POINTER(code.address));
    if (lines)
        code.lines = *lines;
    g_hash_table_remove(reader->lines, GSIZE_TO_POINTER(code.address));
    reader->frames = cursor_over(NULL, 0, false);
    if (body->failed || !code.size)
        return;

    struct jit_code *kept = pl_jit_code_new(&code, dump->path);
    g_ptr_array_add(dump->codes, kept);
    g_hash_table_insert(reader->by_index, GSIZE_TO_POINTER(code.index), kept);
    place(reader, time, pid, code.address, kept);
}

static void read_move(struct dump_reader *reader, uint64_t time, struct cursor *body)
{
    uint32_t pid = cursor_u32(body);

    cursor_take(body, 4 + 8 + 8); /* the thread, the second address, and the old one */
    uint64_t address = cursor_u64(body);
    cursor_u64(body); /* the size, which cannot change */
    struct jit_code *code =
        g_hash_table_lookup(reader->by_index, GSIZE_TO_POINTER(cursor_u64(body)));
    if (code && !body->failed)
        place(reader, time, pid, address, code);
}

static void read_debug(struct dump_reader *reader, struct cursor *body)
{
    uint64_t address = cursor_u64(body) & reader->address_mask;

    g_hash_table_insert(reader->lines, GSIZE_TO_POINTER(address), g_memdup2(body, sizeof(*body)));
}

/* The specification puts the index before the frames; perf, and so every runtime, after them. */
static void read_unwinding(struct dump_reader *reader, struct cursor *body)
{
    uint64_t size = cursor_u64(body), index_size = cursor_u64(body);

    reader->frames_mapped = cursor_u64(body) != 0;
    struct cursor data = cursor_split(body, size);
    if (body->failed || index_size > size) {
        cursor_fail(body);
        return;
    }
    /* An index starts with its version, 1. Frames start with a length, which is never odd. */
    if (size && data.at[0] == 1)
        cursor_take(&data, index_size);
    reader->frames = cursor_split(&data, size - index_size);
}

static void read_record(struct dump_reader *reader, uint32_t type, uint64_t time,
                        struct cursor *body)
{
    if (type == RECORD_LOAD)
        read_load(reader, time, body);
    else if (type == RECORD_MOVE)
        read_move(reader, time, body);
    else if (type == RECORD_DEBUG)
        read_debug(reader, body);
    else if (type == RECORD_UNWINDING)
        read_unwinding(reader, body);
}

/* A forked child may close a dump that its parent goes on writing. */
static void read_records(struct dump_reader *reader, struct cursor file)
{
    const uint8_t *start = g_bytes_get_data(reader->dump->contents, NULL);
    size_t damaged = 0, first_damaged = 0;

    for (bool is_closed = false; cursor_left(&file);) {
        size_t offset = file.at - start;
        uint32_t type = cursor_u32(&file), size = cursor_u32(&file);
        uint64_t time = cursor_u64(&file);
        bool too_small = !file.failed && size < RECORD_HEADER_SIZE;
        struct cursor body = cursor_split(&file, (uint64_t)size - RECORD_HEADER_SIZE);

        if (file.failed && !is_closed)
            pl_warn(too_small ? "%s: the record at byte %zu is damaged; using what comes before"
                              : "%s: the dump is cut short at byte %zu; using what comes before",
                    reader->dump->path, offset);
        if (file.failed)
            break;
        is_closed = type == RECORD_CLOSE;
        read_record(reader, type, time, &body);
        if (body.failed && damaged++ == 0)
            first_damaged = offset;
    }
    if (damaged)
        pl_warn("%s: left out %zu damaged record%s, the first at byte %zu", reader->dump->path,
                damaged, damaged == 1 ? "" : "s", first_damaged);
}

/* A dump has the bias if no line lies in the bytes that it skips, and some line shows it: one at
 * just that offset, or one past the end of its code. */
static unsigned find_line_bias(const struct dump_reader *reader)
{
    const GPtrArray *codes = reader->dump->codes;
    bool shown = false;

    for (unsigned i = 0; i < codes->len; i++) {
        const struct jit_code *code = codes->pdata[i];
        struct cursor entries = code->lines;
        struct jit_line line = {0};

        for (uint64_t left = cursor_u64(&entries); left && pl_jit_line_next(&entries, &line);
             left--) {
            uint64_t offset = (line.address & reader->address_mask) - code->address;
            if (offset < LEGACY_LINE_BIAS)
                return 0;
            shown |= offset == LEGACY_LINE_BIAS || offset - code->size - 1 < LEGACY_LINE_BIAS;
        }
    }
    return shown ? LEGACY_LINE_BIAS : 0;
}

static void set_target(struct dump_reader *reader, uint16_t machine, bool big_endian)
{
    const struct pl_arch *arch = pl_arch_by_elf(machine, 8, big_endian);

    if (!arch)
        arch = pl_arch_by_elf(machine, 4, big_endian);
    reader->dump->target = (struct jit_target){machine, arch ? arch->word_size : 8, big_endian, 0};
    reader->mode_mask = arch ? arch->mode_mask : 0;
    reader->address_mask = (arch ? pl_word_mask(arch) : UINT64_MAX) & ~reader->mode_mask;
}

static bool read_header(struct dump_reader *reader, struct cursor *file, struct pl_error *error)
{
    struct jit_dump *dump = reader->dump;
    uint32_t magic = cursor_u32(file);

    file->big_endian = magic == GUINT32_SWAP_LE_BE((uint32_t)MAGIC);
    if (!file->failed && magic != MAGIC && !file->big_endian)
        return pl_fail(error, "%s: not a jitdump file", dump->path);

    uint32_t version = cursor_u32(file), size = cursor_u32(file);
    set_target(reader, cursor_u32(file), file->big_endian);
    cursor_u32(file);
    dump->pid = cursor_u32(file);
    cursor_u64(file); /* a time, which runtimes take from any clock, in any unit */
    uint64_t flags = cursor_u64(file);
    if (file->failed)
        return pl_fail(error, "%s: the jitdump header is cut short", dump->path);
    if (version > LAST_VERSION)
        return pl_fail(error, "%s: jitdump version %u is not supported", dump->path, version);
    if (flags & ~(uint64_t)FLAG_CYCLE_TIMES)
        return pl_fail(error, "%s: the jitdump header is damaged: it has unknown flags %#" PRIx64,
                       dump->path, flags);
    dump->has_cycle_times = flags & FLAG_CYCLE_TIMES;
    /* Mono states the size of a pointer. */
    cursor_take(file, size - MIN(size, FILE_HEADER_SIZE));
    return !file->failed ||
           pl_fail(error, "%s: the jitdump header is damaged: its size is %u", dump->path, size);
}

/* Not every runtime fills in the header's pid, or gives its records the same one. */
static void settle_pid(struct jit_dump *dump)
{
    for (unsigned i = 0; i < dump->placements->len; i++)
        if (g_array_index(dump->placements, struct placement, i).pid == dump->pid)
            return;
    if (dump->placements->len)
        dump->pid = g_array_index(dump->placements, struct placement, 0).pid;
}

struct jit_dump *pl_jit_dump_read(const char *path, GBytes *contents, struct pl_error *error)
{
    struct jit_dump *dump = g_new(struct jit_dump, 1);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) by_index = g_hash_table_new(NULL, NULL);
    struct dump_reader reader = {.dump = dump, .lines = lines, .by_index = by_index};
    struct cursor file =
        cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents), false);

    *dump = (struct jit_dump){
        .path = g_strdup(path),
        .contents = g_bytes_ref(contents),
        .codes = g_ptr_array_new_with_free_func(pl_jit_code_free),
        .placements = g_array_new(FALSE, FALSE, sizeof(struct placement)),
    };
    if (!read_header(&reader, &file, error)) {
        pl_jit_dump_free(dump);
        return NULL;
    }
    read_records(&reader, file);
    dump->target.line_bias = find_line_bias(&reader);
    g_array_sort(dump->placements, compare_addresses);
    settle_pid(dump);
    return dump;
}

void pl_jit_dump_free(struct jit_dump *dump)
{
    if (!dump)
        return;
    g_array_unref(dump->placements);
    g_ptr_array_unref(dump->codes);
    g_bytes_unref(dump->contents);
    g_free(dump->path);
    g_free(dump);
}

struct mapping pl_placement_mapping(const struct placement *placement)
{
    return (struct mapping){.start = placement->address,
                            .end = placement->address + placement->code->size,
                            .offset = pl_jit_text_offset(placement->code->target),
                            .dso = &placement->code->dso};
}

static int compare_placements(const void *left, const void *right)
{
    return compare_addresses(&((const struct placement *)left)->address,
                             &((const struct placement *)right)->address);
}

static bool is_same_placement(const struct placement *a, const struct placement *b)
{
    const struct jit_code *one = a->code, *other = b->code;

    return a->address == b->address && one->size == other->size &&
           (one == other ||
            (strcmp(one->name, other->name) == 0 &&
             (!one->bytes || !other->bytes || memcmp(one->bytes, other->bytes, one->size) == 0)));
}

void pl_jit_dump_convert_times(struct jit_dump *dump, const struct cycle_clock *clock)
{
    for (unsigned i = 0; i < dump->placements->len; i++) {
        uint64_t *time = &g_array_index(dump->placements, struct placement, i).time;
        *time = pl_time_of_cycles(clock, *time);
    }
    g_array_sort(dump->placements, compare_addresses);
}

void pl_jit_dump_drop_reused(struct jit_dump *dump)
{
    struct placement *all = (struct placement *)dump->placements->data;
    unsigned count = dump->placements->len, kept = 0;

    g_array_sort(dump->placements, compare_placements);
    for (unsigned first = 0, next; first < count; first = next) {
        uint64_t end = all[first].address + all[first].code->size;
        bool reused = false;

        for (next = first + 1; next < count && all[next].address < end; next++) {
            reused |= !is_same_placement(&all[first], &all[next]);
            end = MAX(end, all[next].address + all[next].code->size);
        }
        all[first].time = 0;
        if (!reused)
            all[kept++] = all[first];
    }
    g_array_set_size(dump->placements, kept);
}
