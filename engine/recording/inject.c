/*
 * Decides which images and mappings a copy of a recording needs. Code is mapped just before the
 * first sample that has it in its stack, and again whenever a record has covered it since.
 */
#include "engine/base/sorted.h"
#include "engine/jit/dump.h"
#include "engine/perfdata/perf_copy.h"
#include "engine/plumbline.h"
#include "engine/recording/recording.h"

#include <inttypes.h>

/* perf reads unwind tables through a mapping. Where the bytes after the code are other code's,
 * its tables go to one of the next few windows of this size, which 32-bit pointers still reach. */
enum {
    TABLE_WINDOW = 1 << 28,
    TABLE_WINDOWS = 6,
};

/* One piece of code at one address. perf cannot unwind an image that is mapped twice. */
struct saved_image {
    const struct jit_code *code;
    uint64_t address;
    const char *path;
    uint64_t text_offset, tables_offset, tables_size;
    uint64_t tables_address; /* 0 if they are not to be mapped */
};

struct code_extent {
    uint64_t start, furthest_end; /* of this placement and those that start before it */
};

struct injector {
    const struct pl_injection *injection;
    struct pl_recording *recording;
    GHashTable *images;  /* struct saved_image */
    GHashTable *paths;   /* owns theirs */
    GHashTable *extents; /* for each dump, a sorted GArray of struct code_extent */
    GArray *mappings;
    struct pl_error *error;
    bool failed;
};

static guint image_hash(const void *key)
{
    return g_direct_hash(((const struct saved_image *)key)->code);
}

static gboolean image_equal(const void *left, const void *right)
{
    const struct saved_image *a = left, *b = right;
    return a->code == b->code && a->address == b->address;
}

static GArray *find_extents(const struct jit_dump *dump)
{
    GArray *extents = g_array_new(FALSE, FALSE, sizeof(struct code_extent));

    for (unsigned i = 0; i < dump->placements->len; i++) {
        struct mapping mapping =
            pl_placement_mapping(&g_array_index(dump->placements, struct placement, i));
        struct code_extent extent = {mapping.start, mapping.end};
        g_array_append_val(extents, extent);
    }
    g_array_sort(extents, compare_addresses);

    struct code_extent *all = (struct code_extent *)extents->data;
    for (unsigned i = 1; i < extents->len; i++)
        all[i].furthest_end = MAX(all[i].furthest_end, all[i - 1].furthest_end);
    return extents;
}

/* Whether the dump never puts code in a range, and no file's code is there now. */
static bool is_vacant(struct injector *injector, const struct space *space,
                      const struct jit_dump *dump, uint64_t start, uint64_t size)
{
    GArray *extents = g_hash_table_lookup(injector->extents, dump);
    uint64_t limit = dump->target.word_size == 8 ? UINT64_MAX : UINT32_MAX;

    if (!extents) {
        extents = find_extents(dump);
        g_hash_table_insert(injector->extents, (void *)dump, extents);
    }
    const struct code_extent *last = sorted_floor(extents, start + size - 1);
    return start <= limit - size && (!last || last->furthest_end <= start) &&
           !pl_space_has_file(space, start, start + size);
}

/* The address for tables of that size, or 0 if there is no room. */
static uint64_t place_tables(struct injector *injector, const struct space *space,
                             const struct saved_image *saved, uint64_t size)
{
    const struct jit_code *code = saved->code;
    uint64_t end = saved->address + code->size, after = saved->address + round_up(code->size, 8);

    if (code->frames_mapped && is_vacant(injector, space, code->dump, end, after - end + size))
        return after;

    /* Tables take less than twice the room that they have in the dump, so these never meet. */
    uint64_t position =
        code->frames.at - (const uint8_t *)g_bytes_get_data(code->dump->contents, NULL);
    uint64_t slot = round_up(2 * position, 8) % TABLE_WINDOW + saved->address % 8;
    for (unsigned i = 1; i <= TABLE_WINDOWS && code->size < TABLE_WINDOW; i++) {
        uint64_t address = end - end % TABLE_WINDOW + (uint64_t)i * TABLE_WINDOW + slot;
        if (address > end && is_vacant(injector, space, code->dump, address, size))
            return address;
    }
    return 0;
}

/* perf's name for it, with the address added for code that has moved. */
static const char *choose_path(struct injector *injector, const struct saved_image *saved,
                               int32_t pid)
{
    g_autoptr(GString) stem = g_string_new(injector->injection->folder);

    g_string_append_printf(stem, "/jitted-%d-%" PRIu64, pid, saved->code->index);
    if (saved->address != saved->code->address)
        g_string_append_printf(stem, "-%" PRIx64, saved->address);

    char *path = g_strconcat(stem->str, ".so", NULL);
    if (g_hash_table_contains(injector->paths, path)) {
        g_free(path);
        path = g_strdup_printf("%s.%u.so", stem->str, g_hash_table_size(injector->paths));
    }
    g_hash_table_add(injector->paths, path);
    return path;
}

static const struct saved_image *save_image(struct injector *injector, const struct space *space,
                                            int32_t pid, struct saved_image saved)
{
    const struct saved_image *known = g_hash_table_lookup(injector->images, &saved);

    if (known)
        return known;
    struct jit_image image = pl_jit_image(saved.code, 0);
    if (image.tables_size)
        saved.tables_address = place_tables(injector, space, &saved, image.tables_size);
    if (saved.tables_address) {
        g_bytes_unref(image.contents);
        image = pl_jit_image(saved.code, saved.tables_address - saved.address);
    }
    saved.path = choose_path(injector, &saved, pid);
    saved.text_offset = image.text_offset;
    saved.tables_offset = image.tables_offset;
    saved.tables_size = image.tables_size;
    if (!injector->failed)
        injector->failed =
            !injector->injection->save(saved.path, g_bytes_get_data(image.contents, NULL),
                                       g_bytes_get_size(image.contents), injector->error);
    g_bytes_unref(image.contents);

    struct saved_image *kept = g_memdup2(&saved, sizeof(saved));
    g_hash_table_add(injector->images, kept);
    return kept;
}

/* mapping may be what later code has left of a function. */
static void inject(void *data, int32_t pid, struct space *space, struct mapping *mapping,
                   uint64_t time)
{
    struct injector *injector = data;
    const struct jit_code *code = mapping->dso->source;
    uint64_t skipped = mapping->offset - pl_jit_text_offset(code->target);
    const struct saved_image *saved =
        save_image(injector, space, pid,
                   (struct saved_image){.code = code, .address = mapping->start - skipped});
    struct added_mapping added = {.time = time,
                                  .pid = pid,
                                  .start = mapping->start,
                                  .size = mapping->end - mapping->start,
                                  .offset = saved->text_offset + skipped,
                                  .path = saved->path,
                                  .executable = true};
    uint64_t tables_end = saved->tables_address + saved->tables_size;
    bool adjoin = saved->tables_address == saved->address + round_up(code->size, 8);

    if (adjoin && mapping->end == saved->address + code->size)
        added.size = tables_end - added.start;
    g_array_append_val(injector->mappings, added);
    if (saved->tables_address && !adjoin) {
        /* libunwind reads whole aligned words. */
        added.start = saved->tables_address - saved->tables_address % 8;
        added.size = tables_end - added.start;
        added.offset = saved->tables_offset - saved->tables_address % 8;
        added.executable = false;
        g_array_append_val(injector->mappings, added);
    }
    mapping->is_injected = space->is_being_injected = true;
}

static void touch(struct injector *injector, const struct pl_frame *frame)
{
    struct pl_recording *recording = injector->recording;
    struct mapping *mapping = pl_space_jitted(recording->space, frame);

    if (mapping && !mapping->is_injected)
        inject(injector, recording->sample.public.pid, recording->space, mapping,
               recording->sample.public.time);
}

/* Another unwinder may get further than ours, to any code that the copy of the stack points into.
 */
static void touch_possible_callers(struct injector *injector)
{
    const struct pl_arch *arch = injector->recording->process->arch;
    struct cursor stack = injector->recording->sample.stack;

    while (arch && cursor_left(&stack) >= arch->word_size) {
        uint64_t address = pl_code_address(arch, cursor_number(&stack, arch->word_size));
        if (address)
            touch(injector, &(struct pl_frame){.address = address, .is_return_address = true});
    }
}

static void inject_touched(struct injector *injector)
{
    if (!injector->recording->space->dumps->len)
        return;
    const struct pl_backtrace *backtrace = pl_recording_backtrace(injector->recording, 0);
    for (size_t i = 0; i < backtrace->count; i++)
        touch(injector, &backtrace->frames[i]);
    if (backtrace->end != PL_END_COMPLETE && backtrace->end != PL_END_STACK_COPY)
        touch_possible_callers(injector);
}

/* Code that came after a process's last sample needs no mapping. */
static void save_the_rest(struct injector *injector, const struct announcement *announcement)
{
    struct task_id task = {announcement->pid, announcement->pid};
    const struct space *space = pl_tasks_thread(injector->recording->tasks, task)->process->space;
    const GPtrArray *codes = announcement->dump->codes;

    for (unsigned i = 0; i < codes->len && !injector->failed; i++) {
        const struct jit_code *code = codes->pdata[i];
        save_image(injector, space, announcement->pid,
                   (struct saved_image){.code = code, .address = code->address});
    }
}

static bool plan(struct injector *injector, struct pl_injection_summary *summary)
{
    struct jit *jit = injector->recording->jit;
    const struct pl_sample *sample;

    pl_jit_require_dumps(jit);
    if (injector->injection->all)
        pl_jit_observe(jit, inject, injector);
    do {
        if (!pl_recording_next(injector->recording, &sample, injector->error))
            return false;
        if (sample)
            inject_touched(injector);
    } while (sample && !injector->failed);

    const GArray *announcements = pl_jit_announcements(jit, injector->error);
    for (unsigned i = 0; announcements && i < announcements->len; i++) {
        const struct announcement *announcement =
            &g_array_index(announcements, struct announcement, i);
        summary->dumps++;
        summary->functions += announcement->dump->codes->len;
        if (injector->injection->all)
            save_the_rest(injector, announcement);
    }
    g_array_sort(injector->mappings, compare_addresses);
    return announcements && !injector->failed;
}

bool pl_inject_jit(const struct pl_injection *injection, struct pl_injection_summary *summary,
                   struct pl_error *error)
{
    struct pl_recording *recording =
        pl_recording_open(injection->input, &injection->options, error);

    if (!recording)
        return false;
    g_autoptr(GHashTable) images = g_hash_table_new_full(image_hash, image_equal, g_free, NULL);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) extents =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(struct added_mapping));
    struct injector injector = {injection, recording, images, paths,
                                extents,   mappings,  error,  false};

    *summary = (struct pl_injection_summary){0};
    bool done = plan(&injector, summary) &&
                pl_perf_copy(injection->input, recording->file, mappings, injection->output, error);
    summary->images = g_hash_table_size(images);
    pl_recording_close(recording);
    return done;
}
