#include "engine/space/space.h"

#include "engine/base/sorted.h"
#include "engine/image/image.h"

#include <stdatomic.h>

enum {
    HUGE_PAGE = 2 << 20 /* or a multiple of it */
};

static uint64_t new_version(void)
{
    static atomic_uint_fast64_t last;
    return ++last;
}

static int compare_mappings(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return compare_addresses(left, right);
}

static struct mapping *insert(GTree *tree, const struct mapping *mapping)
{
    struct mapping *copy = g_memdup2(mapping, sizeof(*mapping));
    g_tree_replace(tree, copy, copy);
    return copy;
}

/* original may be NULL. */
static GTree *copy_tree(GTree *original)
{
    GTree *tree = g_tree_new_full(compare_mappings, NULL, g_free, NULL);

    for (GTreeNode *node = original ? g_tree_node_first(original) : NULL; node;
         node = g_tree_node_next(node))
        insert(tree, g_tree_node_key(node));
    return tree;
}

struct space *pl_space_new(const struct space *parent)
{
    struct space *space = g_new(struct space, 1);

    *space = parent ? *parent : (struct space){.version = new_version()};
    space->mappings = copy_tree(space->mappings);
    space->jitted = copy_tree(space->jitted);
    space->dumps = parent ? g_array_copy(parent->dumps)
                          : g_array_new(FALSE, FALSE, sizeof(struct dump_progress));
    return space;
}

void pl_space_free(struct space *space)
{
    if (!space)
        return;
    g_tree_unref(space->mappings);
    g_tree_unref(space->jitted);
    g_array_unref(space->dumps);
    g_free(space);
}

/* The last mapping that starts at or before address. */
static struct mapping *floor_of(GTree *tree, uint64_t address)
{
    GTreeNode *after = g_tree_upper_bound(tree, &address);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(tree);

    return node ? g_tree_node_key(node) : NULL;
}

static struct mapping *find(GTree *tree, uint64_t address)
{
    struct mapping *mapping = floor_of(tree, address);
    return mapping && address < mapping->end ? mapping : NULL;
}

static struct mapping *last_within(GTree *tree, uint64_t start, uint64_t end)
{
    struct mapping *mapping = start < end ? floor_of(tree, end - 1) : NULL;
    return mapping && mapping->end > start ? mapping : NULL;
}

/* Returns whether anything was there. */
static bool clear_range(GTree *tree, uint64_t start, uint64_t end)
{
    struct mapping *old;
    bool found = false;

    while ((old = last_within(tree, start, end))) {
        found = true;
        if (old->end > end) {
            struct mapping rest = *old;
            rest.offset += end - old->start;
            rest.start = end;
            insert(tree, &rest);
        }
        if (old->start < start)
            old->end = start;
        else
            g_tree_remove(tree, old);
    }
    return found;
}

static bool is_anonymous(const struct mapping *mapping)
{
    return pl_dso_is_anonymous(mapping->dso);
}

static void cover_jitted(struct space *space, uint64_t start, uint64_t end)
{
    for (struct mapping *code; (code = last_within(space->jitted, start, end)); end = code->start)
        code->is_injected = false;
}

bool pl_space_has_file(const struct space *space, uint64_t start, uint64_t end)
{
    for (const struct mapping *old; (old = last_within(space->mappings, start, end));
         end = old->start)
        if (!is_anonymous(old))
            return true;
    return false;
}

/* A recording does not show that a library was unloaded. So memory that takes the place of its code
 * is taken for a copy only if it is whole huge pages, all inside that code. */
static bool is_huge_copy(const struct space *space, const struct mapping *mapping)
{
    if (!mapping->executable || (mapping->start | mapping->end) % HUGE_PAGE)
        return false;

    const struct mapping *old = find(space->mappings, mapping->start);
    return old && mapping->end <= old->end && !pl_dso_may_be_copy(old->dso) &&
           pl_dso_may_be_copy(mapping->dso);
}

void pl_space_map(struct space *space, struct mapping mapping)
{
    if (mapping.start >= mapping.end || is_huge_copy(space, &mapping))
        return;
    if (clear_range(space->mappings, mapping.start, mapping.end) || mapping.executable)
        space->version = new_version();
    if (space->is_being_injected)
        cover_jitted(space, mapping.start, mapping.end);

    /* Data is never looked up, so it only has to take the place of what it covers. */
    if (!mapping.executable)
        return;
    insert(space->mappings, &mapping);
    if (is_anonymous(&mapping))
        space->has_anonymous_code = true;
    else
        clear_range(space->jitted, mapping.start, mapping.end);
    if (!space->program.dso && !pl_dso_may_be_copy(mapping.dso))
        space->program = mapping;
}

struct mapping *pl_space_map_jitted(struct space *space, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return NULL;
    mapping.executable = mapping.is_jitted = true;
    clear_range(space->jitted, mapping.start, mapping.end);
    space->version = new_version();
    return insert(space->jitted, &mapping);
}

void pl_space_set_named(struct space *space, const struct space *named)
{
    space->named = named;
    space->version = new_version();
}

/* A program is never unloaded, so whatever runs at the addresses of its code is that code, or a
 * copy that a loader has put on huge pages. */
static bool is_program_code(const struct space *space, uint64_t address)
{
    const struct mapping *program = &space->program;
    struct pl_image *image = program->dso ? pl_dso_image(program->dso) : NULL;
    uint64_t linked;

    if (!image || !pl_image_is_program(image) ||
        !pl_image_address_of_offset(image, address - program->start + program->offset, &linked))
        return false;

    struct cursor code = pl_image_code(image, linked);
    return cursor_left(&code);
}

static const struct mapping *mapping_at(const struct space *space, uint64_t address)
{
    const struct mapping *mapping = find(space->jitted, address), *named = NULL;

    if (mapping)
        return mapping;
    mapping = find(space->mappings, address);
    if (space->named && (!mapping || is_anonymous(mapping)))
        named = find(space->named->jitted, address);
    if (named)
        return named;
    return mapping && pl_dso_may_be_copy(mapping->dso) && is_program_code(space, address)
               ? &space->program
               : mapping;
}

/* A call can be the last instruction of its mapping, and a signal trampoline the first. Jitted
 * functions lie end to end, so there it is always the call. */
static bool belongs_to_byte_before(const struct space *space, uint64_t return_address)
{
    const struct mapping *before = mapping_at(space, return_address - 1);

    if (!before || before->is_jitted || before->end != return_address)
        return before != NULL;
    return !mapping_at(space, return_address);
}

struct mapping *pl_space_jitted(const struct space *space, const struct pl_frame *frame)
{
    return find(space->jitted, frame->address - frame->is_return_address);
}

bool pl_space_locate(struct space *space, uint64_t address, bool is_return_address,
                     struct pl_frame *frame)
{
    unsigned back = is_return_address && belongs_to_byte_before(space, address);
    const struct mapping *mapping = mapping_at(space, address - back);

    *frame = (struct pl_frame){
        .address = address, .is_return_address = is_return_address, .file_offset = address};
    if (!mapping)
        return false;
    frame->dso = mapping->dso->name;
    frame->file_offset = address - mapping->start + mapping->offset;

    if (mapping->is_jitted) {
        frame->image = pl_dso_image(mapping->dso);
        frame->image_address = frame->file_offset;
    } else {
        frame->image =
            pl_dso_locate(mapping->dso, frame->file_offset - back, &frame->image_address);
        frame->image_address = frame->image ? frame->image_address + back : 0;
    }
    return true;
}
