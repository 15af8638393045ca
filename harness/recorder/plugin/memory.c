#include "harness/recorder/plugin/memory.h"

#include "harness/recorder/plugin/send.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

static uintptr_t guest_base;

void memory_locate(uint64_t address, void *host)
{
    guest_base = (uintptr_t)host - address;
}

void *memory_at(uint64_t address)
{
    return (void *)(uintptr_t)(guest_base + address);
}

size_t memory_read(uint64_t address, void *buffer, size_t size)
{
    /* A short read is only promised between elements, so each page gets one. */
    struct iovec pages[MAX_NOTE_SIZE / PAGE + 1];
    struct iovec whole = {buffer, size};
    size_t count = 0;

    for (size_t done = 0; done < size && count < G_N_ELEMENTS(pages); count++) {
        size_t part = MIN(size - done, PAGE - (address + done) % PAGE);
        pages[count] = (struct iovec){memory_at(address + done), part};
        done += part;
    }
    ssize_t read = process_vm_readv(getpid(), &whole, 1, pages, count, 0);
    return MAX(read, 0);
}

uint64_t guest_number(const void *bytes, unsigned size)
{
    uint64_t raw = 0;

    if (size == 8)
        memcpy(&raw, bytes, 8);
    else if (size == 4)
        memcpy(&raw, bytes, 4);
    else
        memcpy(&raw, bytes, size);
    return guest.big_endian ? GUINT64_FROM_BE(raw) >> (64 - 8 * size) : GUINT64_FROM_LE(raw);
}

uint64_t memory_word(uint64_t address)
{
    uint8_t bytes[8] = {0};
    memory_read(address, bytes, guest.word_size);
    return guest_number(bytes, guest.word_size);
}

static void region_clear(void *region)
{
    g_free(((struct region *)region)->path);
}

GArray *memory_regions(void)
{
    GArray *regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    g_autofree char *text = NULL;
    char *rest = NULL;

    g_array_set_clear_func(regions, region_clear);
    if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
        return regions;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        struct region region;
        char access[5];
        int path = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &region.range.start,
                   &region.range.end, access, &region.offset, &path) != 4 ||
            region.range.end <= guest_base)
            continue;
        if (region.range.start < guest_base) {
            region.offset += guest_base - region.range.start;
            region.range.start = guest_base;
        }
        region.range.start -= guest_base;
        region.range.end -= guest_base;
        region.read_only = access[0] == 'r' && access[1] == '-';
        region.shared = access[3] == 's';
        /* A newline is all that the kernel escapes. */
        GString *name = g_string_new(line + path);
        g_string_replace(name, "\\012", "\n", 0);
        region.path = g_string_free(name, FALSE);
        g_array_append_val(regions, region);
    }
    return regions;
}

const struct region *region_at(const GArray *regions, uint64_t address)
{
    for (unsigned i = 0; i < regions->len; i++) {
        const struct region *region = &g_array_index(regions, struct region, i);
        if (range_holds(region->range, address))
            return region;
    }
    return NULL;
}
