#include "engine/recording/space.h"

#include "engine/base/sorted.h"
#include "engine/image/image.h"

#include <stdatomic.h>

static uint64_t new_version(void)
{
    static atomic_uint_fast64_t last;
    return ++last;
}

static int compare_mappings(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return compare_addresses(left, right);
}

static void insert(struct space *space, const struct mapping *mapping)
{
    struct mapping *copy = g_memdup2(mapping, sizeof(*mapping));
    g_tree_replace(space->mappings, copy, copy);
}

struct space *pl_space_new(const struct space *parent)
{
    struct space *space = g_new(struct space, 1);

    space->mappings = g_tree_new_full(compare_mappings, NULL, g_free, NULL);
    space->version = parent ? parent->version : new_version();
    for (GTreeNode *node = parent ? g_tree_node_first(parent->mappings) : NULL; node;
         node = g_tree_node_next(node))
        insert(space, g_tree_node_key(node));
    return space;
}

void pl_space_free(struct space *space)
{
    if (!space)
        return;
    g_tree_unref(space->mappings);
    g_free(space);
}

/* The last mapping that starts at or before address. */
static struct mapping *floor_of(const struct space *space, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(space->mappings, &address);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(space->mappings);

    return node ? g_tree_node_key(node) : NULL;
}

void pl_space_map(struct space *space, struct mapping mapping)
{
    bool code_changed = mapping.executable;
    struct mapping *old;

    if (mapping.start >= mapping.end)
        return;
    while ((old = floor_of(space, mapping.end - 1)) && old->end > mapping.start) {
        code_changed |= old->executable;
        if (old->end > mapping.end) {
            struct mapping rest = *old;
            rest.offset += mapping.end - old->start;
            rest.start = mapping.end;
            insert(space, &rest);
        }
        if (old->start < mapping.start)
            old->end = mapping.start;
        else
            g_tree_remove(space->mappings, old);
    }
    /* Data is never looked up, so it only has to take the place of what it covers. */
    if (mapping.executable)
        insert(space, &mapping);
    if (code_changed)
        space->version = new_version();
}

static const struct mapping *mapping_at(const struct space *space, uint64_t address)
{
    const struct mapping *mapping = floor_of(space, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

bool pl_space_locate(struct space *space, uint64_t address, bool is_return_address,
                     struct pl_frame *frame)
{
    /* A call can be the last instruction of its mapping, and a trampoline the first. */
    unsigned back = is_return_address && mapping_at(space, address - 1) &&
                    (!mapping_at(space, address) || mapping_at(space, address)->start != address);
    const struct mapping *mapping = mapping_at(space, address - back);

    *frame = (struct pl_frame){
        .address = address, .is_return_address = is_return_address, .file_offset = address};
    if (!mapping)
        return false;
    frame->dso = mapping->dso->name;
    frame->file_offset = address - mapping->start + mapping->offset;

    struct pl_image *image = pl_dso_image(mapping->dso);
    if (image &&
        pl_image_address_of_offset(image, frame->file_offset - back, &frame->image_address)) {
        frame->image = image;
        frame->image_address += back;
    }
    return true;
}
