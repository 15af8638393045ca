#include "harness/views/symbolize/answer.h"

#include "harness/support/text.h"
#include "harness/views/digits.h"

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

void answerer_init(struct answerer *answerer, struct pl_image *image,
                   const struct answer_style *style)
{
    *answerer = (struct answerer){
        style, image, g_hash_table_new_full(NULL, NULL, NULL, string_free), g_string_new(NULL)};
}

void answerer_clear(struct answerer *answerer)
{
    g_clear_pointer(&answerer->out, string_free);
    g_clear_pointer(&answerer->worded, g_hash_table_unref);
    g_clear_pointer(&answerer->image, pl_image_close);
}

static void append_name(struct answerer *answerer, const char *name)
{
    GString *text = g_hash_table_lookup(answerer->worded, name);

    if (!text) {
        text = g_string_new(NULL);
        if (answerer->style->json)
            append_json(text, json_text(name));
        else
            append_printable(text, name ? name : "??");
        g_hash_table_insert(answerer->worded, (char *)name, text);
    }
    append_bytes(answerer->out, text->str, text->len);
}

static void append_file(struct answerer *answerer, const char *file)
{
    const char *slash = answerer->style->basenames && file ? strrchr(file, '/') : NULL;
    append_name(answerer, slash ? slash + 1 : file);
}

static void append_known(GString *out, unsigned number, const char *unknown)
{
    if (number)
        append_decimal(out, number, 0);
    else
        append_string(out, unknown);
}

static void append_place_json(struct answerer *answerer, uint64_t address,
                              const struct pl_place *place)
{
    GString *out = answerer->out;

    append_digits(append_string(out, "{\"address\": \"0x"), address, 16, 0, 0);
    append_string(out, "\", \"symbol\": ");
    append_name(answerer, place->symbol);
    for (size_t i = 0; i < place->count; i++) {
        const struct pl_location *location = &place->locations[i];
        append_string(out, i ? "}, {\"function\": " : ", \"frames\": [{\"function\": ");
        append_name(answerer, location->function);
        append_string(out, location->inlined ? ", \"inlined\": true, \"file\": "
                                             : ", \"inlined\": false, \"file\": ");
        append_file(answerer, location->file);
        append_known(append_string(out, ", \"line\": "), location->line, "null");
        append_known(append_string(out, ", \"column\": "), location->column, "null");
    }
    append_string(out, "}]}\n");
}

static void append_location(struct answerer *answerer, const struct pl_location *location)
{
    const struct answer_style *style = answerer->style;
    const char *function = style->demangle ? location->function : location->mangled;
    GString *out = answerer->out;

    if (style->functions) {
        append_name(answerer, function);
        append_string(out, !style->pretty ? "\n" : function || location->file ? " at " : " ");
    }
    append_file(answerer, location->file);
    append_known(g_string_append_c(out, ':'), location->line,
                 location->file || function ? "?" : "0");
    if (location->line && location->discriminator) {
        append_decimal(append_string(out, " (discriminator "), location->discriminator, 0);
        g_string_append_c(out, ')');
    }
    g_string_append_c(out, '\n');
}

void answerer_append(struct answerer *answerer, uint64_t address, bool valid)
{
    const struct answer_style *style = answerer->style;
    const struct pl_place *place = pl_frame_place(
        &(struct pl_frame){.image = valid ? answerer->image : NULL, .image_address = address},
        true);

    if (style->json) {
        append_place_json(answerer, address, place);
        return;
    }
    if (style->addresses) {
        append_digits(append_string(answerer->out, "0x"), address, 16,
                      2 * (int)pl_image_address_size(answerer->image), '0');
        append_string(answerer->out, style->pretty ? ": " : "\n");
    }
    for (size_t i = 0; i < (style->inlines ? place->count : 1); i++) {
        if (i && style->pretty)
            append_string(answerer->out, " (inlined by) ");
        append_location(answerer, &place->locations[i]);
    }
}
