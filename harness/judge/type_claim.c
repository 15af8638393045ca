#include "harness/judge/type_claim.h"

/* Of a longer touch, only so many bytes are looked at. */
enum {
    MAX_TOUCH_SIZE = 512
};

struct dispute {
    TrueObjects *objects;
    TypeSpellings *spellings;
    const struct type_claim *claim;
    bool takes_any_index;
    const GPtrArray *candidates; /* the structs and unions that have the claim's short name */
};

static const char *const scalar_kinds[] = {
    [DECLARED_INTEGER] = "integer", [DECLARED_FLOAT] = "float", [DECLARED_POINTER] = "pointer"};

/* Each tool has words of its own for a type that has no name. */
static bool sounds_anonymous(const char *name)
{
    static const char *const marks[] = {"*anon*", "*unnamed*", "*{*",   "*lambda*",
                                        "struct", "union",     "class", "enum"};

    g_autofree char *bare = g_strstrip(g_strdup(name));

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_pattern_match_simple(marks[i], bare))
            return true;
    return false;
}

bool names_declared_type(TrueObjects *objects, TypeSpellings *spellings, const char *name,
                         const struct declared_type *type)
{
    if (type->kind == DECLARED_OPAQUE || type->kind == DECLARED_ARRAY)
        return false;
    if (!is_aggregate(type))
        return g_strcmp0(name, type->name) == 0 ||
               spells_type(spellings, name, scalar_kinds[type->kind], type->size) ||
               (type->kind == DECLARED_INTEGER && g_str_has_prefix(name, "enum") &&
                sounds_anonymous(name));
    if (type->name && spells_type(spellings, name, type->name, type->size))
        return true;
    if (type->name && type->keyword)
        return false;

    /* A struct without a tag may have several typedefs. */
    const GPtrArray *named = declared_types_named(true_objects_types(objects), name);
    for (unsigned i = 0; i < named->len; i++)
        if (same_type(named->pdata[i], type))
            return true;
    return !type->name && sounds_anonymous(name);
}

static bool names(const struct dispute *dispute, const struct declared_type *type)
{
    return names_declared_type(dispute->objects, dispute->spellings, dispute->claim->type, type);
}

/* The rest of a path after a name and its subscripts, or NULL if it does not start with those. */
static const char *past(const char *path, const char *name)
{
    if (!*path)
        return path;
    if (!name || !g_str_has_prefix(path, name))
        return NULL;
    for (path += strlen(name); *path == '[' && strchr(path, ']');)
        path = strchr(path, ']') + 1;
    if (*path == ':' && g_ascii_isdigit(path[1])) /* a bit field's width */
        path += 1 + strspn(path + 1, "0123456789");
    return *path == '.' ? path + 1 : *path ? NULL : path;
}

/* An index that is known only at run time is given as 0, or counted from the first element that the
 * access spans. */
static uint64_t claimed_start(const struct dispute *dispute, const struct declared_type *array,
                              const struct parts *parts, uint64_t offset)
{
    uint64_t index = offset / array->element->size;

    bool is_element = dispute->takes_any_index && offset < array->size;

    return is_element || index == 0 || index == parts->index - 1 ? index * array->element->size
                                                                 : parts->start;
}

/* Whether an offset and a path lead to the bytes. A path may stop early, or leave out a base class.
 */
static bool leads_to(const struct dispute *dispute, const struct extent *extent, uint64_t offset,
                     const char *path)
{
    const struct declared_type *type = extent->type;
    bool is_covered = false, is_touched = offset - extent->offset < extent->size;

    /* A scalar that is wider than a word may be named once for each word. */
    if (!type->element && !is_aggregate(type))
        return (offset == 0 || offset == extent->offset ||
                (is_touched && offset % true_objects_arch(dispute->objects)->word_size == 0)) &&
               (!*path || !type->size);
    for (struct parts parts = {0}; next_part(extent, &parts);) {
        const struct declared_member *member = parts.member;
        uint64_t start = member ? parts.start : claimed_start(dispute, type, &parts, offset);

        if (offset < start || (member && !member->is_open && offset - start >= member->size))
            continue;
        is_covered |= !member || member->type->member_count || !is_aggregate(member->type);
        if ((!member || !member->name) && leads_to(dispute, &parts.extent, offset - start, path))
            return true;

        const char *rest = member ? past(path, member->name ?: member->type->name) : NULL;
        if (rest && (member->is_bit_field ? !*rest
                                          : leads_to(dispute, &parts.extent, offset - start, rest)))
            return true;
    }
    /* In a hole, the path can be no more than that of the struct around it. */
    return !is_covered && !*path && is_touched;
}

static bool describes(const struct dispute *dispute, const struct extent *extent)
{
    const struct type_claim *claim = dispute->claim;

    return names(dispute, extent->type) &&
           leads_to(dispute, extent,
                    g_str_has_suffix(claim->type, "]") && extent->type->size
                        ? claim->offset % extent->type->size
                        : claim->offset,
                    claim->member);
}

/* A header that C's idiom repeats at the start of several structs counts as a part of each. */
static bool describes_part(const struct dispute *dispute, const struct extent *extent)
{
    for (unsigned i = 0; i < dispute->candidates->len; i++) {
        const struct declared_type *header = dispute->candidates->pdata[i];

        if (starts_like(extent->type, header) &&
            describes(dispute, &(struct extent){header, extent->offset, extent->size, false}))
            return true;
    }
    for (struct parts parts = {0}; next_part(extent, &parts);)
        if (describes(dispute, &parts.extent) || describes_part(dispute, &parts.extent))
            return true;
    return false;
}

static bool is_in_array(const struct extent *extent)
{
    for (struct parts parts = {0}; next_part(extent, &parts);)
        if (!parts.member || is_in_array(&parts.extent))
            return true;
    return false;
}

/* Whether the heap block has room for an object of the type, with the claim's offset among the
 * touched bytes. A block may have room for only one arm of a union. */
static bool fits(const struct dispute *dispute, const struct true_object *object,
                 const struct declared_type *type, uint64_t address, uint64_t size)
{
    uint64_t first = address - object->block_start, offset = dispute->claim->offset;
    uint64_t start =
        is_in_array(&(struct extent){type, offset, 1, false}) ? 0 : MAX(first, offset) - offset;

    return !object->block_size ||
           (offset < first + size &&
            (type->kind == DECLARED_UNION || start + type->least_size <= object->block_size));
}

/* The size of the scalar that the claim names, or 0. */
static unsigned scalar_size(const struct dispute *dispute)
{
    for (unsigned size = 1; size <= 16; size *= 2)
        for (int kind = DECLARED_INTEGER; kind <= DECLARED_POINTER; kind++)
            if (spells_type(dispute->spellings, dispute->claim->type, scalar_kinds[kind], size))
                return size;
    return 0;
}

static bool is_cast(const struct dispute *dispute, const struct true_object *object)
{
    const GArray *casts = true_objects_casts(dispute->objects, object);

    for (unsigned i = 0; casts && i < casts->len; i++)
        if (names(dispute, g_array_index(casts, struct pointed, i).type))
            return true;
    return false;
}

/* Rust makes a block as one instance of a generic type and then uses it as another, such as
 * ArcInner<MaybeUninit<T>> and ArcInner<T>, with no pointer that says so. */
static bool is_sibling(const struct declared_type *a, const struct declared_type *b)
{
    const char *wrapped = b->name ? strstr(b->name, "MaybeUninit<") : NULL;

    return wrapped && a->name && a->size == b->size &&
           strncmp(a->name, b->name, strcspn(b->name, "<")) == 0 && !same_type(a, b);
}

static bool may_hold(const struct declared_type *outer, uint64_t offset,
                     const struct extent *extent)
{
    for (uint64_t at = extent->offset; at < extent->offset + extent->size && at <= offset; at++)
        if (!same_type(outer, extent->type) && (holds_at(outer, offset - at, extent->type) ||
                                                (at == offset && starts_like(outer, extent->type))))
            return true;
    return false;
}

/* Whether a claim that differs from the truth may be right all the same. extent has no type if only
 * the block's size is known. */
static bool is_defensible(const struct dispute *dispute, const struct true_object *object,
                          const struct extent *extent, uint64_t address)
{
    bool is_raw = !extent->type || is_raw_storage(extent) || is_byte(extent->type);
    bool is_declared = false;

    if (is_cast(dispute, object))
        return true;
    for (unsigned i = 0; i < dispute->candidates->len; i++) {
        const struct declared_type *type = dispute->candidates->pdata[i];

        if (!names(dispute, type))
            continue;
        is_declared = true;
        if (!fits(dispute, object, type, address, extent->size))
            continue;
        if (!extent->type || is_sibling(type, extent->type) ||
            (object->may_be_part && may_hold(type, dispute->claim->offset, extent)))
            return true;
        if (is_raw && (object->may_be_part || type->size <= object->size) &&
            (!holds_at(extent->type, 0, type) || extent->type->has_virtual_base))
            return true;
    }
    if (is_declared || !is_raw)
        return false;
    unsigned size = scalar_size(dispute);
    return extent->type ? size && (extent->size > 1 || (size == 1 && is_aggregate(extent->type)))
                        : size <= object->size;
}

static enum type_score judge_extent(const struct dispute *dispute, const struct true_object *object,
                                    const struct extent *extent, uint64_t address)
{
    struct extent occupant;

    if (extent->type && describes(dispute, extent))
        return TYPE_EXACT;
    if (extent->type && describes_part(dispute, extent))
        return TYPE_INNER;

    /* The compiler folds the constant of a[i - 1] into the address, which then shows another
     * element. */
    struct dispute loose = *dispute;
    loose.takes_any_index = true;
    if (extent->type && (describes(&loose, extent) || describes_part(&loose, extent)))
        return TYPE_OTHER_ELEMENT;
    if (!extent->type || !true_objects_occupant(dispute->objects, object, extent, &occupant))
        return is_defensible(dispute, object, extent, address) ? TYPE_UNJUDGED : TYPE_WRONG;
    if (describes(dispute, &occupant) || describes_part(dispute, &occupant))
        return TYPE_INNER;
    return is_raw_storage(&occupant) && is_defensible(dispute, object, extent, address)
               ? TYPE_UNJUDGED
               : TYPE_WRONG;
}

enum type_score judge_type_claim(TrueObjects *objects, TypeSpellings *spellings,
                                 const struct true_touch *touch, const struct type_claim *claim)
{
    struct dispute dispute = {objects, spellings, claim, false,
                              declared_types_named(true_objects_types(objects), claim->type)};
    enum type_score best = touch->fact.size > MAX_TOUCH_SIZE ? TYPE_UNJUDGED : TYPE_WRONG;
    uint64_t size = MIN(touch->fact.size, MAX_TOUCH_SIZE);

    for (uint64_t skip = 0, step; skip < size && best != TYPE_EXACT; skip += step) {
        uint64_t address = touch->fact.spot.address + skip;
        struct true_object object;

        step = 1;
        if (!true_objects_find(objects, touch, skip, &object)) {
            best = MAX(best, TYPE_UNJUDGED);
            continue;
        }
        struct extent extent = object.type ? true_object_extent(&object, address, size - skip)
                                           : (struct extent){NULL, 0, size - skip, false};
        step = extent.size;
        enum type_score score = judge_extent(&dispute, &object, &extent, address);
        best = MAX(best, score);
    }
    return best;
}
