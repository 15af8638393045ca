#include "harness/truth/layout.h"

#include <inttypes.h>

bool is_aggregate(const struct declared_type *type)
{
    return type->kind == DECLARED_STRUCT || type->kind == DECLARED_UNION;
}

bool is_byte(const struct declared_type *type)
{
    return type->kind == DECLARED_INTEGER && type->size == 1;
}

const struct declared_type *without_arrays(const struct declared_type *type)
{
    while (type->element)
        type = type->element;
    return type;
}

bool same_type(const struct declared_type *a, const struct declared_type *b)
{
    if (a == b)
        return a->kind != DECLARED_OPAQUE;
    if (a->kind != b->kind || a->size != b->size)
        return false;
    if (a->element)
        return same_type(a->element, b->element);
    if (!is_aggregate(a))
        return true;
    if (g_strcmp0(a->name, b->name) != 0 || a->member_count != b->member_count)
        return false;
    return !a->member_count || g_strcmp0(a->members[0].name, b->members[0].name) == 0;
}

static void enter_part(const struct extent *whole, struct parts *parts,
                       const struct declared_type *type, uint64_t start, uint64_t end)
{
    uint64_t first = MAX(whole->offset, start);

    parts->start = start;
    parts->extent =
        (struct extent){type, first - start, MIN(whole->offset + whole->size, end) - first,
                        parts->member && parts->member->is_base};
}

bool next_part(const struct extent *whole, struct parts *parts)
{
    const struct declared_type *type = whole->type, *element = type->element;
    uint64_t end = whole->offset + whole->size;

    if (element) {
        uint64_t start = (whole->offset / element->size + parts->index) * element->size;

        if (start >= end)
            return false;
        parts->index++;
        enter_part(whole, parts, element, start, start + element->size);
        return true;
    }
    while (parts->index < type->member_count) {
        const struct declared_member *member = parts->member = &type->members[parts->index++];
        uint64_t member_end = member->is_open ? UINT64_MAX : member->offset + member->size;

        if (member->is_virtual && whole->is_base)
            continue;
        if (member->offset < end && whole->offset < member_end && member->offset < member_end) {
            enter_part(whole, parts, member->type, member->offset, member_end);
            return true;
        }
    }
    return false;
}

static bool starts_in(const struct extent *byte, const struct declared_type *part)
{
    if (byte->offset == 0 && same_type(byte->type, part))
        return true;
    for (struct parts parts = {0}; next_part(byte, &parts);)
        if (starts_in(&parts.extent, part))
            return true;
    return false;
}

bool holds_at(const struct declared_type *type, uint64_t offset, const struct declared_type *part)
{
    return starts_in(&(struct extent){type, offset, 1, false}, part);
}

bool starts_like(const struct declared_type *type, const struct declared_type *header)
{
    if (type->kind != DECLARED_STRUCT || header->kind != DECLARED_STRUCT || !header->member_count ||
        header->member_count >= type->member_count)
        return false;
    for (unsigned i = 0; i < header->member_count; i++) {
        const struct declared_member *a = &type->members[i], *b = &header->members[i];

        if (!a->name || g_strcmp0(a->name, b->name) != 0 || a->offset != b->offset ||
            !same_type(a->type, b->type))
            return false;
    }
    return true;
}

const struct declared_type *scalar_at(const struct extent *byte)
{
    const struct declared_type *type = byte->type, *found = NULL;

    if (!type->element && !is_aggregate(type))
        return byte->offset == 0 && type->kind != DECLARED_OPAQUE ? type : NULL;
    for (struct parts parts = {0}; next_part(byte, &parts);) {
        const struct declared_type *scalar = scalar_at(&parts.extent);

        /* An empty base class shares its byte with the first member. */
        if (!scalar && type->kind != DECLARED_UNION)
            continue;
        if (!scalar || (found && found != scalar))
            return NULL;
        found = scalar;
    }
    return found;
}

static bool has_member(const struct extent *extent)
{
    for (struct parts parts = {0}; next_part(extent, &parts);)
        if (has_member(&parts.extent))
            return true;
    return !is_aggregate(extent->type);
}

bool is_raw_storage(const struct extent *extent)
{
    const struct declared_type *type = extent->type;

    if (type->kind == DECLARED_OPAQUE || (type->element && is_byte(type->element)))
        return true;
    for (struct parts parts = {0}; next_part(extent, &parts);)
        if (is_raw_storage(&parts.extent))
            return true;
    return type->has_virtual_base && !extent->is_base && !has_member(extent);
}

/* Fails in a hole, and in an empty class. */
static bool append_path(GString *path, const struct extent *extent)
{
    size_t length = path->len;

    for (struct parts parts = {0}; next_part(extent, &parts); g_string_truncate(path, length)) {
        if (parts.member && parts.member->name)
            g_string_append(g_string_append(path, length ? "." : ""), parts.member->name);
        if (append_path(path, &parts.extent))
            return true;
    }
    return !is_aggregate(extent->type);
}

char *describe_extent(const struct extent *extent)
{
    const struct declared_type *type = extent->type;
    g_autoptr(GString) path = g_string_new(NULL);
    const char *absent = type->kind == DECLARED_POINTER ? "a pointer" : "(anonymous)";

    append_path(path, extent);
    return g_strdup_printf("%s%s%s +0x%" PRIx64 "%s%s%s", type->keyword ?: "",
                           type->keyword ? " " : "", type->name ?: absent, extent->offset,
                           path->len ? " (" : "", path->str, path->len ? ")" : "");
}
