#include "harness/recorder/plugin/regions.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

static GTree *regions; /* by their last address; each holds a reference to its path */

static int by_address(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static void region_free(void *region)
{
    g_ref_string_release((char *)((struct region *)region)->path);
    g_free(region);
}

static void insert(struct region region)
{
    if (region.range.start >= region.range.end)
        return;
    region.path = g_ref_string_new_intern(region.path);
    g_tree_insert(regions, GSIZE_TO_POINTER(region.range.end - 1),
                  g_memdup2(&region, sizeof(region)));
}

const struct region *region_from(uint64_t address)
{
    GTreeNode *node = g_tree_lower_bound(regions, GSIZE_TO_POINTER(address));

    return node ? g_tree_node_value(node) : NULL;
}

const struct region *region_at(uint64_t address)
{
    const struct region *region = region_from(address);

    return region && region->range.start <= address ? region : NULL;
}

struct range region_around(uint64_t address)
{
    GTreeNode *node = g_tree_lower_bound(regions, GSIZE_TO_POINTER(address));
    const struct region *above = node ? g_tree_node_value(node) : NULL;

    if (above && above->range.start <= address)
        return above->range;
    node = node ? g_tree_node_previous(node) : g_tree_node_last(regions);
    return (struct range){node ? (uintptr_t)g_tree_node_key(node) + 1 : 0,
                          above ? above->range.start : UINT64_MAX};
}

struct region region_within(const struct region *region, struct range range)
{
    struct region part = *region;

    part.range.start = MAX(range.start, region->range.start);
    part.range.end = MIN(range.end, region->range.end);
    if (region->path[0])
        part.offset += part.range.start - region->range.start;
    return part;
}

void regions_remove(struct range range)
{
    const struct region *old;

    while (range.start < range.end && (old = region_from(range.start)) &&
           old->range.start < range.end) {
        g_tree_steal(regions, GSIZE_TO_POINTER(old->range.end - 1));
        insert(region_within(old, (struct range){0, range.start}));
        insert(region_within(old, (struct range){range.end, UINT64_MAX}));
        region_free((void *)old);
    }
}

void regions_add(struct region region)
{
    g_autofree char *path = g_strdup(region.path); /* it may belong to a region that goes */

    region.path = path;
    regions_remove(region.range);
    insert(region);
}

void regions_start(void)
{
    g_autofree char *text = NULL;
    char *rest = NULL;

    regions = g_tree_new_full(by_address, NULL, NULL, region_free);
    if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        struct region region;
        char access[5];
        int path = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &region.range.start,
                   &region.range.end, access, &region.offset, &path) != 4 ||
            region.range.end <= memory_base)
            continue;
        /* A newline is all that the kernel escapes. */
        g_autoptr(GString) name = g_string_new(line + path);
        g_string_replace(name, "\\012", "\n", 0);
        region.path = name->str;
        region.protection =
            (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0);
        region.shared = access[3] == 's';
        region = region_within(&region, (struct range){memory_base, UINT64_MAX});
        region.range.start -= memory_base;
        region.range.end -= memory_base;
        insert(region);
    }
}
