#include "harness/judge/objects.h"

#include "harness/judge/type_spelling.h"
#include "harness/profilers/profiler.h"

enum {
    MAX_NESTING = 16
};

struct stated_member {
    const char *name; /* empty for a base class */
    const char *type; /* or the kind of a scalar, or "bits" */
    uint64_t offset, size, element_size;
};

struct stated_object {
    const char *type;
    uint64_t address, count, size;
};

struct objects {
    GHashTable *types; /* an interned name, to a GArray of struct stated_member */
    GArray *live;      /* struct stated_object, oldest first */
    TypeSpellings *spellings;
};

struct objects *objects_new(const struct pl_arch *arch)
{
    struct objects *objects = g_new(struct objects, 1);

    objects->types = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    objects->live = g_array_new(FALSE, FALSE, sizeof(struct stated_object));
    objects->spellings = type_spellings_new(arch);
    return objects;
}

void objects_free(struct objects *objects)
{
    g_hash_table_unref(objects->types);
    g_array_unref(objects->live);
    type_spellings_free(objects->spellings);
    g_free(objects);
}

void objects_learn_names(struct objects *objects, const char *path)
{
    type_spellings_learn(objects->spellings, path);
}

static bool parse(const char *text, uint64_t lowest, uint64_t *number)
{
    return g_ascii_string_to_unsigned(text, 16, lowest, UINT64_MAX, number, NULL);
}

static bool note_member(struct objects *objects, char **fields)
{
    struct stated_member member = {g_intern_string(fields[2]), g_intern_string(fields[3]), 0, 0, 0};
    const char *type = g_intern_string(fields[1]);

    if (!parse(fields[4], 0, &member.offset) || !parse(fields[5], 0, &member.size) ||
        !parse(fields[6], 1, &member.element_size))
        return false;
    if (!g_hash_table_contains(objects->types, type))
        g_hash_table_insert(objects->types, (char *)type,
                            g_array_new(FALSE, FALSE, sizeof(struct stated_member)));
    g_array_append_val(g_hash_table_lookup(objects->types, type), member);
    return true;
}

static bool note_object(struct objects *objects, char **fields)
{
    struct stated_object object = {.type = g_intern_string(fields[1])};

    if (!parse(fields[2], 0, &object.address) || !parse(fields[3], 0, &object.count) ||
        !parse(fields[4], 1, &object.size))
        return false;
    g_array_append_val(objects->live, object);
    return true;
}

static bool note_forget(struct objects *objects, char **fields)
{
    uint64_t address;

    if (!parse(fields[1], 0, &address))
        return false;
    for (unsigned i = objects->live->len; i-- > 0;)
        if (g_array_index(objects->live, struct stated_object, i).address == address)
            g_array_remove_index(objects->live, i);
    return true;
}

bool objects_note(struct objects *objects, char **fields)
{
    unsigned count = g_strv_length(fields);

    if (g_strcmp0(fields[0], "member") == 0)
        return count == 7 && note_member(objects, fields);
    if (g_strcmp0(fields[0], "object") == 0)
        return count == 5 && note_object(objects, fields);
    if (g_strcmp0(fields[0], "forget") == 0)
        return count == 4 && note_forget(objects, fields);
    return true;
}

bool objects_touch(const struct objects *objects, uint64_t address, uint64_t size,
                   struct touch *touch)
{
    for (unsigned i = objects->live->len; i-- > 0;) {
        const struct stated_object *object = &g_array_index(objects->live, struct stated_object, i);

        if (address >= object->address &&
            (address - object->address) / object->size < object->count) {
            *touch = (struct touch){object->type, object->size,
                                    (address - object->address) % object->size, size, false};
            return true;
        }
    }
    return false;
}

/* The next member from *index on that the touch overlaps, with the touch as it falls in that. */
static const struct stated_member *next_touched(const struct objects *objects,
                                                const struct touch *touch, unsigned *index,
                                                struct touch *inner)
{
    const GArray *members = g_hash_table_lookup(objects->types, touch->type);

    while (members && *index < members->len) {
        const struct stated_member *member =
            &g_array_index(members, struct stated_member, (*index)++);
        uint64_t first = MAX(touch->offset, member->offset) - member->offset;

        if (touch->offset + touch->size <= member->offset ||
            (member->size && first >= member->size))
            continue;
        *inner = (struct touch){member->type, member->element_size, first % member->element_size,
                                touch->offset + touch->size - member->offset - first,
                                touch->allows_any_index};
        return member;
    }
    return NULL;
}

/* Whether an answer's offset is the touched one, but for indexes. A tool that cannot know an index
 * counts it as 0, or gives the instruction's displacement, which may fall in any element. */
static bool offset_agrees(const struct objects *objects, const struct touch *touch, uint64_t offset,
                          unsigned depth)
{
    const struct stated_member *member;
    struct touch inner;

    if (offset == touch->offset)
        return true;
    for (unsigned i = 0;
         depth < MAX_NESTING && (member = next_touched(objects, touch, &i, &inner));) {
        if (offset < member->offset || touch->offset < member->offset ||
            (member->size && offset - member->offset >= member->size))
            continue;
        uint64_t index = (offset - member->offset) / member->element_size;
        if ((touch->allows_any_index || index == 0 ||
             index == (touch->offset - member->offset) / member->element_size) &&
            offset_agrees(objects, &inner, (offset - member->offset) % member->element_size,
                          depth + 1))
            return true;
    }
    return false;
}

/* Past a member's name, its subscripts or width in bits, and the dot that follows them. */
static const char *past_member(const char *path, size_t length)
{
    for (path += length; length && *path == '[' && strchr(path, ']');)
        path = strchr(path, ']') + 1;
    if (length && *path == ':')
        path += 1 + strspn(path + 1, G_CSET_DIGITS);
    return !length || !*path ? path : *path == '.' ? path + 1 : NULL;
}

/* A path may stop early, and is true as far as the fixture has described the members on it. */
static bool path_agrees(const struct objects *objects, const struct touch *touch, const char *path,
                        unsigned depth)
{
    const struct stated_member *member;
    struct touch inner;
    bool is_described = false;

    for (unsigned i = 0;
         *path && depth < MAX_NESTING && (member = next_touched(objects, touch, &i, &inner));) {
        const char *rest =
            g_str_has_prefix(path, member->name) ? past_member(path, strlen(member->name)) : NULL;

        is_described = true;
        if (rest && path_agrees(objects, &inner, rest, depth + 1))
            return true;
    }
    return !is_described;
}

static bool describes(const struct objects *objects, const struct touch *touch,
                      const json_t *access)
{
    const char *type = member_text(access, "type");
    uint64_t offset = json_integer_value(json_object_get(access, "offset"));

    if (g_str_has_suffix(type, "]"))
        offset %= touch->object_size;
    return spells_type(objects->spellings, type, touch->type, touch->object_size) &&
           offset_agrees(objects, touch, offset, 0) &&
           path_agrees(objects, touch, member_text(access, "member") ?: "", 0);
}

static bool describes_part(const struct objects *objects, const struct touch *touch,
                           const json_t *access, unsigned depth)
{
    struct touch inner;

    for (unsigned i = 0; depth < MAX_NESTING && next_touched(objects, touch, &i, &inner);)
        if (describes(objects, &inner, access) ||
            describes_part(objects, &inner, access, depth + 1))
            return true;
    return false;
}

enum type_outcome objects_judge(const struct objects *objects, const struct touch *touch,
                                const json_t *access)
{
    if (!member_text(access, "type"))
        return OUTCOME_UNKNOWN;
    if (describes(objects, touch, access))
        return OUTCOME_EXACT;
    if (describes_part(objects, touch, access, 0))
        return OUTCOME_INNER;

    struct touch loose = *touch;
    loose.allows_any_index = true;
    return describes(objects, &loose, access) || describes_part(objects, &loose, access, 0)
               ? OUTCOME_OTHER_ELEMENT
               : OUTCOME_WRONG;
}

char *objects_member(const struct objects *objects, const struct touch *touch, uint64_t *offset)
{
    GString *path = g_string_new(NULL);
    struct touch outer = *touch, inner;

    *offset = 0;
    for (unsigned depth = 0; depth < MAX_NESTING; depth++, outer = inner) {
        unsigned index = 0;
        const struct stated_member *member = next_touched(objects, &outer, &index, &inner);

        if (!member)
            break;
        *offset += MIN(member->offset, outer.offset);
        g_string_append(g_string_append(path, path->len && *member->name ? "." : ""), member->name);
    }
    *offset += outer.offset;
    return g_string_free(path, FALSE);
}
