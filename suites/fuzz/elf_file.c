/* A whole ELF file, through what `types`, `annotate` and `symbolize` ask of it. */
#include "engine/plumbline.h"

#include "suites/fuzz/fuzz.h"

enum {
    MAX_ADDRESSES = 64,
    MAX_MEMBERS_SEEN = 256,
};

struct addresses {
    unsigned count;
    uint64_t items[MAX_ADDRESSES];
};

static void walk_type(const struct pl_type *type, unsigned *seen)
{
    const struct pl_member *member;

    pl_type_name(type);
    for (size_t i = 0; (member = pl_type_member(type, i)) && ++*seen < MAX_MEMBERS_SEEN; i++)
        walk_type(member->type, seen);
}

static void note_accesses(void *data, uint64_t address, const struct pl_accesses *accesses)
{
    struct addresses *addresses = data;
    unsigned seen = 0;

    if (accesses->items->type)
        walk_type(accesses->items->type, &seen);
    if (addresses->count < MAX_ADDRESSES && !accesses->items->on_stack)
        addresses->items[addresses->count++] = address;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pl_error error;
    struct pl_image *image = pl_image_open(fuzz_file(data, size), NULL, &error);
    struct addresses addresses = {0};

    if (!image)
        return 0;
    pl_image_visit_accesses(image, note_accesses, &addresses);
    for (unsigned i = 0; i < addresses.count; i++)
        pl_image_symbolize(image, addresses.items[i]);
    for (unsigned i = 0; i < addresses.count; i += 16) {
        free(pl_image_explain_accesses(image, addresses.items[i]));
        struct pl_listing *listing = pl_listing_new(image, addresses.items[i], &error);
        g_clear_pointer(&listing, pl_listing_free);
    }
    pl_image_close(image);
    return 0;
}
