#include "harness/views/script/printer.h"

#include <stdio.h>

enum {
    BLOCK_SIZE = 64 << 10
};

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

static void *word_chain(void *data, const struct pl_frame *frame)
{
    const struct printer *printer = data;
    const struct pl_place *place =
        pl_frame_place(frame, printer->format->needs_source(printer->options));
    GPtrArray *texts = g_ptr_array_new_full(place->count, string_free);

    for (size_t i = printer->options->no_inline ? place->count - 1 : 0; i < place->count; i++) {
        GString *text = g_string_new(printer->format->separator);
        printer->format->append_location(text, printer->options, frame, place,
                                         &place->locations[i]);
        g_ptr_array_add(texts, text);
    }
    return texts;
}

static void *word_alone(void *data, const struct pl_frame *frame)
{
    const struct printer *printer = data;
    GString *text = g_string_new(NULL);

    printer->format->append_alone(text, printer->options, frame);
    return text;
}

struct printer *printer_new(struct pl_recording *recording, const struct script_format *format,
                            const struct script_options *options)
{
    struct printer *printer = g_new(struct printer, 1);

    *printer = (struct printer){
        .options = options,
        .format = format,
        .recording = recording,
        .out = g_string_new(NULL),
        .chains = frame_cache_new(word_chain, printer, (GDestroyNotify)g_ptr_array_unref),
        .alone = frame_cache_new(word_alone, printer, string_free),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, string_free),
    };
    return printer;
}

static void flush(struct printer *printer)
{
    fwrite(printer->out->str, 1, printer->out->len, stdout);
    g_string_truncate(printer->out, 0);
}

void printer_free(struct printer *printer)
{
    flush(printer);
    g_hash_table_unref(printer->names);
    frame_cache_free(printer->alone);
    frame_cache_free(printer->chains);
    g_string_free(printer->out, TRUE);
    g_free(printer);
}

bool printer_print(void *data, struct pl_recording *recording G_GNUC_UNUSED,
                   const struct pl_sample *sample)
{
    struct printer *printer = data;

    printer->format->append_sample(printer, sample);
    if (printer->out->len < BLOCK_SIZE && !printer->options->promptly)
        return true;
    flush(printer);
    return !ferror(stdout);
}

const GString *printer_name(struct printer *printer, const char *name)
{
    GString *text = g_hash_table_lookup(printer->names, name);

    if (!text) {
        text = g_string_new(NULL);
        printer->format->append_name(text, name);
        g_hash_table_insert(printer->names, g_strdup(name), text);
    }
    return text;
}

void printer_append(struct printer *printer, const GString *text)
{
    g_string_append_len(printer->out, text->str, (gssize)text->len);
}

enum pl_stack_end printer_append_frames(struct printer *printer,
                                        const struct pl_backtrace *backtrace)
{
    size_t skipped = strlen(printer->format->separator);
    int count = 0;

    for (size_t i = 0; i < backtrace->count; i++) {
        const GPtrArray *texts = frame_cache_get(printer->chains, &backtrace->frames[i]);
        for (unsigned j = 0; j < texts->len; j++, count++, skipped = 0) {
            const GString *text = texts->pdata[j];
            if (count == printer->options->max_stack)
                return PL_END_MAX_STACK;
            g_string_append_len(printer->out, text->str + skipped, (gssize)(text->len - skipped));
        }
    }
    return backtrace->end;
}
