#include "harness/recorder/plugin/mappings.h"

#include "harness/recorder/plugin/functions.h"
#include "harness/recorder/plugin/hooks.h"
#include "harness/recorder/plugin/parking.h"

#include <sys/mman.h>

/* Both are guarded by the channel's lock. */
static GArray *probes;   /* uint64_t */
static GArray *supplied; /* struct range: what QEMU put there itself and is not yet saved */

static void announce(enum event_kind kind, const struct region *region)
{
    size_t size = sizeof(struct map_event) + strlen(region->path);
    struct map_event *event = event_begin(kind, size + 1);

    *event = (struct map_event){
        .start = region->range.start,
        .size = region->range.end - region->range.start,
        .offset = region->offset,
        .protection = region->protection,
        .shared = region->shared,
    };
    g_stpcpy(event->path, region->path);
    event_end(size);
    if (region->path[0] && region->protection & PROT_EXEC) {
        functions_forget(region->path);
        channel_drain();
        hooks_add(channel->answer, channel->answer_count, probes);
    }
}

static const char *announce_image(uint64_t address)
{
    const struct region *region = region_at(address);

    if (!region) {
        channel_unlock();
        plugin_fail("cannot find the program in /proc/self/maps");
    }
    struct region byte = region_within(region, (struct range){address, address + 1});
    byte.protection = PROT_EXEC;
    announce(EVENT_IMAGE, &byte);
    return region->path;
}

void mappings_start(uint64_t entry, uint64_t program, const char *path)
{
    probes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    supplied = g_array_new(FALSE, FALSE, sizeof(struct range));
    channel_lock();
    regions_start();
    for (const struct region *region = region_from(0); region;
         region = region_from(region->range.end)) {
        if (!program && strcmp(region->path, path) == 0)
            program = region->range.start;
        if (region->protection == PROT_READ && !region->path[0])
            g_array_append_val(supplied, region->range);
    }
    const char *announced = announce_image(program);
    if (!region_at(entry) || strcmp(region_at(entry)->path, announced) != 0)
        announce_image(entry);
    channel_unlock();
}

static void drop_probes(struct range range)
{
    hooks_remove(range);
    for (unsigned i = probes->len; i-- > 0;)
        if (range_holds(range, g_array_index(probes, uint64_t, i)))
            g_array_remove_index_fast(probes, i);
}

static void add(struct region region)
{
    drop_probes(region.range);
    announce(EVENT_MAP, &region);
    regions_add(region);
}

static void take_away(struct range range)
{
    drop_probes(range);
    regions_remove(range);
    parking_forget(range);
}

void mappings_added(struct region region)
{
    channel_lock();
    add(region);
    channel_unlock();
}

void mappings_removed(struct range range)
{
    channel_lock();
    take_away(range);
    channel_unlock();
}

void mappings_moved(struct range from, struct range to)
{
    channel_lock();
    const struct region *old = region_at(from.start);
    if (old) {
        struct region region = region_within(old, from);
        g_autofree char *path = g_strdup(region.path);
        region.range = to;
        region.path = path;
        take_away(from);
        add(region);
    }
    channel_unlock();
}

void mappings_protected(struct range range, unsigned protection)
{
    channel_lock();
    while (range.start < range.end) {
        const struct region *old = region_at(range.start);
        struct region heap = {.range = region_around(range.start), .path = ""};
        struct region part = region_within(old ? old : &heap, range);
        part.protection = protection;
        range.start = part.range.end;
        add(part);
    }
    channel_unlock();
}

void mappings_need_code(uint64_t address)
{
    channel_lock();
    for (unsigned i = 0; i < supplied->len; i++) {
        struct range range = g_array_index(supplied, struct range, i);
        if (!range_holds(range, address))
            continue;
        struct code_event *event = event_begin(EVENT_CODE, sizeof(*event) + MAX_CODE_SIZE);
        event->start = range.start;
        event->size =
            memory_read(range.start, event->bytes, MIN(range.end - range.start, MAX_CODE_SIZE));
        event_end(sizeof(*event) + event->size);
        g_array_remove_index_fast(supplied, i);
        break;
    }
    channel_unlock();
}

bool mappings_is_code(uint64_t address)
{
    channel_lock();
    const struct region *region = region_at(address);
    bool is_code = region && (region->protection & PROT_EXEC || region->protection == PROT_READ);
    channel_unlock();
    return is_code;
}

unsigned mappings_file_hash(uint64_t address)
{
    channel_lock();
    const struct region *region = region_at(address);
    unsigned hash = region ? g_str_hash(region->path) : 0;
    channel_unlock();
    return hash;
}

bool mappings_is_entry(uint64_t address)
{
    channel_lock();
    bool is_entry = function_around(address).start == address;
    channel_unlock();
    return is_entry;
}

bool mappings_is_probe(uint64_t address)
{
    bool found = false;

    channel_lock();
    for (unsigned i = 0; i < probes->len && !found; i++)
        found = g_array_index(probes, uint64_t, i) == address;
    channel_unlock();
    return found;
}
