/* What is said beside an instruction, in text and in JSON alike. */
#include "engine/plumbline.h"
#include "harness/views/annotate/annotation.h"

#include <inttypes.h>

static json_t *make_reference(const struct annotation *annotation G_GNUC_UNUSED,
                              const struct pl_listed_instruction *instruction)
{
    const struct pl_reference *reference = &instruction->reference;

    if (!reference->symbol)
        return NULL;

    g_autofree char *name = readable_symbol(reference->symbol);
    g_autoptr(GString) text = g_string_new(name);
    if (reference->offset)
        g_string_append_printf(text, "+0x%" PRIx64, reference->offset);
    if (reference->through_got)
        g_string_append(text, "@got");
    return json_text(text->str);
}

static void word_reference(GString *out, const json_t *value)
{
    g_string_append_printf(out, "<%s>", json_string_value(value));
}

static json_t *make_exit(const struct annotation *annotation,
                         const struct pl_listed_instruction *instruction)
{
    const struct pl_listing *listing = annotation->listing;
    const struct pl_listed_block *block = &listing->blocks[instruction->block];
    bool is_last = instruction == &listing->instructions[block->first + block->count - 1];

    return is_last && block->exit ? json_string(block->exit) : NULL;
}

static void word_exit(GString *out, const json_t *value)
{
    static const char *const words[][2] = {{"tail-call", "tail call"},
                                           {"noreturn-call", "never returns"},
                                           {"unresolved", "unresolved jump"}};

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strcmp(json_string_value(value), words[i][0]) == 0)
            g_string_append(out, words[i][1]);
}

static json_t *make_sled(const struct annotation *annotation,
                         const struct pl_listed_instruction *instruction)
{
    const struct pl_sled *sled = pl_image_sled_at(annotation->subject->image, instruction->address);
    return sled ? json_string(pl_sled_kind_name(sled->kind)) : NULL;
}

static void word_sled(GString *out, const json_t *value)
{
    g_string_append_printf(out, "xray %s sled", json_string_value(value));
}

static json_t *make_access(const struct annotation *annotation,
                           const struct pl_listed_instruction *instruction)
{
    if (!annotation->options->types)
        return NULL;

    const struct pl_access *access =
        pl_image_accesses(annotation->subject->image, instruction->address)->items;
    if (access->type)
        return json_pack("{so sI so}", "type", json_text(pl_type_name(access->type)), "offset",
                         (json_int_t)access->offset, "member", json_text(access->member));
    if (access->reason == PL_REASON_NO_MEMORY_OPERAND)
        return NULL;
    return json_pack("{sn ss}", "type", "reason", pl_type_reason_name(access->reason));
}

static void word_access(GString *out, const json_t *value)
{
    const char *type = json_string_value(json_object_get(value, "type"));
    const char *member = json_string_value(json_object_get(value, "member"));

    if (type)
        g_string_append(out, type);
    if (member)
        g_string_append_printf(out, " +%lld (%s)",
                               json_integer_value(json_object_get(value, "offset")), member);
}

const struct remark remarks[] = {
    {"reference", make_reference, word_reference},
    {"exit", make_exit, word_exit},
    {"sled", make_sled, word_sled},
    {"access", make_access, word_access},
    {0},
};
