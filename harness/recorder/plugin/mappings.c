#include "harness/recorder/plugin/mappings.h"

#include "harness/recorder/plugin/send.h"

#include <sys/mman.h>

/* Both are guarded by the channel's lock. */
static GArray *probes;   /* uint64_t */
static GArray *supplied; /* struct range: what QEMU put there itself and is not yet saved */

static void announce(enum event_kind kind, const struct region *region, struct range range,
                     unsigned protection)
{
    size_t size = sizeof(struct map_event) + strlen(region->path);
    bool has_file = region->path[0] != '\0';

    channel_lock();
    struct map_event *event = event_begin(kind, size + 1);
    *event = (struct map_event){
        .start = range.start,
        .size = range.end - range.start,
        .offset = has_file ? region->offset + (range.start - region->range.start) : 0,
        .protection = protection,
        .shared = region->shared,
    };
    g_stpcpy(event->path, region->path);
    event_end(size);
    if (has_file && protection & PROT_EXEC) {
        channel_drain();
        g_array_append_vals(probes, channel->probes, channel->probe_count);
    }
    channel_unlock();
}

static void announce_image(const GArray *regions, uint64_t address)
{
    const struct region *region = region_at(regions, address);

    if (!region)
        plugin_fail("cannot find the program in /proc/self/maps");
    announce(EVENT_IMAGE, region, (struct range){address, address + 1}, PROT_EXEC);
}

static uint64_t find_program(const GArray *regions)
{
    for (unsigned i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        if (strcmp(region->path, channel->program) == 0)
            return region->range.start;
    }
    return 0;
}

void mappings_start(uint64_t entry, uint64_t program)
{
    g_autoptr(GArray) regions = memory_regions();

    probes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    supplied = g_array_new(FALSE, FALSE, sizeof(struct range));
    if (!program)
        program = find_program(regions);
    announce_image(regions, program);
    const struct region *first = region_at(regions, entry);
    if (!first || strcmp(first->path, region_at(regions, program)->path) != 0)
        announce_image(regions, entry);

    for (unsigned i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        if (region->read_only && !region->path[0])
            g_array_append_val(supplied, region->range);
    }
}

void mappings_removed(struct range range)
{
    channel_lock();
    for (unsigned i = probes->len; i-- > 0;)
        if (range_holds(range, g_array_index(probes, uint64_t, i)))
            g_array_remove_index_fast(probes, i);
    channel_unlock();
}

void mappings_changed(struct range range, unsigned protection, bool anonymous)
{
    mappings_removed(range);
    if (anonymous) {
        announce(EVENT_MAP, &(struct region){.path = ""}, range, protection);
        return;
    }

    g_autoptr(GArray) regions = memory_regions();
    for (unsigned i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        struct range part = {MAX(range.start, region->range.start),
                             MIN(range.end, region->range.end)};
        if (part.start < part.end)
            announce(EVENT_MAP, region, part, protection);
    }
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

bool mappings_is_probe(uint64_t address)
{
    bool found = false;

    channel_lock();
    for (unsigned i = 0; i < probes->len && !found; i++)
        found = g_array_index(probes, uint64_t, i) == address;
    channel_unlock();
    return found;
}
