#include "harness/views/types/access.h"

#include <inttypes.h>

static json_t *unknown_json(const struct pl_access *access)
{
    json_t *object = json_pack("{sn ss}", "type", "reason", pl_type_reason_name(access->reason));

    if (access->loads || access->stores)
        json_object_update_new(
            object, json_pack("{sb sb}", "load", access->loads, "store", access->stores));

    if (access->candidate_count) {
        json_t *candidates = json_array();
        for (size_t i = 0; i < access->candidate_count; i++)
            json_array_append_new(candidates, access_json(&access->candidates[i]));
        json_object_set_new(object, "candidates", candidates);
    }
    return object;
}

json_t *with_alternatives_json(json_t *object, const struct pl_alternative *alternatives,
                               size_t count)
{
    if (!count)
        return object;

    json_t *all = json_array();
    for (const struct pl_alternative *each = alternatives; each < alternatives + count; each++)
        json_array_append_new(
            all,
            json_pack("{so sI so sI ss}", "type", json_text(pl_type_name(each->type)), "offset",
                      (json_int_t)each->offset, "member", json_text(each->member), "size",
                      (json_int_t)each->size, "kind", pl_type_kind_name(pl_type_kind(each->type))));
    json_object_set_new(object, "alternatives", all);
    return object;
}

const struct pl_type *innermost_element(const struct pl_type *type)
{
    while (pl_type_element(type))
        type = pl_type_element(type);
    return type;
}

const struct pl_member *inner_member(const struct pl_member *outer, size_t index)
{
    const struct pl_member *inner = pl_type_member(innermost_element(outer->type), index);
    return inner && inner->is_virtual_base && !outer->name && inner->offset >= outer->size ? NULL
                                                                                           : inner;
}

static bool is_pseudo(const struct pl_access *access)
{
    return access->type && pl_type_kind(access->type) == PL_TYPE_PSEUDO;
}

bool takes_share(const struct pl_accesses *accesses, const struct pl_access *access)
{
    if (!is_pseudo(access))
        return true;
    for (size_t i = 0; i < accesses->count; i++)
        if (!is_pseudo(&accesses->items[i]))
            return false;
    return access == accesses->items;
}

size_t share_count(const struct pl_accesses *accesses)
{
    size_t count = 0;

    for (size_t i = 0; i < accesses->count; i++)
        count += takes_share(accesses, &accesses->items[i]);
    return count;
}

json_t *access_json(const struct pl_access *access)
{
    if (!access->type)
        return unknown_json(access);

    json_t *object = json_pack(
        "{so sI so sI ss sb sb ss}", "type", json_text(pl_type_name(access->type)), "offset",
        (json_int_t)access->offset, "member", json_text(access->member), "size",
        (json_int_t)access->size, "kind", pl_type_kind_name(pl_type_kind(access->type)), "load",
        access->loads, "store", access->stores, "via", pl_type_source_name(access->source));
    return with_alternatives_json(object, access->alternatives, access->alternative_count);
}

void set_accesses_json(json_t *object, const struct pl_accesses *accesses)
{
    json_t *all = json_array();

    for (size_t i = 0; i < accesses->count; i++)
        if (accesses->items[i].reason != PL_REASON_NO_MEMORY_OPERAND)
            json_array_append_new(all, access_json(&accesses->items[i]));
    json_object_set_new(object, "access", access_json(&accesses->items[0]));
    json_object_set_new(object, "accesses", all);
}

static void append_holders(GString *out, const struct pl_access *access)
{
    for (size_t i = 0;
         pl_type_kind(access->type) == PL_TYPE_POINTER && i < access->alternative_count; i++) {
        const struct pl_alternative *holder = &access->alternatives[i];

        append_printable(g_string_append(out, i ? " or " : ", in "), pl_type_name(holder->type));
        if (holder->member)
            append_printable(g_string_append_c(out, '.'), holder->member);
    }
}

void append_access(GString *out, const struct pl_access *access)
{
    if (!access->type) {
        g_string_append_printf(out, "(unknown: %s", pl_type_reason_name(access->reason));
        for (size_t i = 0; i < access->candidate_count; i++)
            append_access(g_string_append(out, i ? ", " : ": "), &access->candidates[i]);
        g_string_append_c(out, ')');
        return;
    }
    append_printable(out, pl_type_name(access->type));
    if (pl_type_kind(access->type) != PL_TYPE_PSEUDO)
        g_string_append_printf(out, " +0x%" PRIx64, access->offset);
    if (access->member) {
        append_printable(g_string_append(out, " ("), access->member);
        g_string_append_c(out, ')');
    }
    append_holders(out, access);
}
