/* A type's members as one flat list, with those of nested structs by their dotted names. */
#include "harness/support/text.h"
#include "harness/views/types/access.h"
#include "harness/views/types/page.h"

/* Past either limit, a nested struct is drawn as one member. */
enum {
    MAX_DEPTH = 16,
    MAX_OPENED = 1024,
};

struct flattening {
    json_t *members;
    unsigned opened;
};

/* A union with a name stays whole, as its members would lie on top of each other. */
static bool is_worth_opening(const struct pl_member *member)
{
    enum pl_type_kind kind = pl_type_kind(member->type);
    return (kind == PL_TYPE_STRUCT || (kind == PL_TYPE_UNION && !member->name)) &&
           pl_type_member(member->type, 0);
}

static void add_members(struct flattening *flat, const struct pl_member *outer, uint64_t base,
                        const char *prefix, unsigned depth)
{
    const struct pl_member *member;

    for (size_t i = 0; (member = inner_member(outer, i)); i++) {
        g_autofree char *name =
            g_strconcat(prefix, prefix[0] && member->name ? "." : "", member->name, NULL);

        if (is_worth_opening(member) && depth < MAX_DEPTH && flat->opened++ < MAX_OPENED)
            add_members(flat, member, base + member->offset, name, depth + 1);
        else
            json_array_append_new(flat->members,
                                  json_pack("{so sI sI}", "member",
                                            json_text(name[0] ? name : pl_type_name(member->type)),
                                            "offset", (json_int_t)base + (json_int_t)member->offset,
                                            "size", (json_int_t)member->size));
    }
}

void set_layout_json(json_t *object, const struct pl_type *type, const struct pl_image *image)
{
    struct flattening flat = {.members = json_array()};

    add_members(&flat, &(struct pl_member){.type = type, .size = pl_type_size(type)}, 0, "", 0);
    json_object_set_new(object, "members", flat.members);
    json_object_set_new(object, "cache_line_size", json_integer(pl_image_cache_line_size(image)));
}
