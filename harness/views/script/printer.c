#include "harness/views/script/printer.h"

#include "harness/views/digits.h"

#include <stdio.h>

enum {
    BLOCK_SIZE = 64 << 10
};

/* A frame's inlined frames and then itself, each after a separator. */
struct frame_text {
    uint32_t count, size;
    char text[]; /* is followed by count numbers, where each of them ends */
};

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

static void *word_chain(void *data, const struct pl_frame *frame)
{
    struct printer *printer = data;
    const struct pl_place *place =
        pl_frame_place(frame, printer->format->needs_source(printer->options));
    GString *text = g_string_truncate(printer->scratch, 0);
    GArray *ends = g_array_set_size(printer->ends, 0);

    for (size_t i = printer->options->no_inline ? place->count - 1 : 0; i < place->count; i++) {
        g_string_append(text, printer->format->separator);
        printer->format->append_location(text, printer->options, frame, place,
                                         &place->locations[i]);
        uint32_t end = text->len;
        g_array_append_val(ends, end);
    }

    size_t ends_size = ends->len * sizeof(uint32_t);
    struct frame_text *wording = g_malloc(sizeof(*wording) + text->len + ends_size);
    *wording = (struct frame_text){ends->len, text->len};
    memcpy(mempcpy(wording->text, text->str, text->len), ends->data, ends_size);
    return wording;
}

static void *word_alone(void *data, const struct pl_frame *frame)
{
    const struct printer *printer = data;
    GString *text = g_string_new(NULL);

    printer->format->append_alone(text, printer->options, frame);
    return text;
}

struct printer *printer_new(const struct script_format *format,
                            const struct script_options *options)
{
    struct printer *printer = g_new(struct printer, 1);

    *printer = (struct printer){
        .options = options,
        .format = format,
        .out = g_string_new(NULL),
        .chains = {.work = word_chain, .data = printer, .free_result = g_free},
        .alone = {.work = word_alone, .data = printer, .free_result = string_free},
        .names = g_hash_table_new_full(NULL, NULL, NULL, string_free),
        .scratch = g_string_new(NULL),
        .ends = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .last_numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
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
    g_array_unref(printer->last_numbers);
    g_array_unref(printer->ends);
    g_string_free(printer->scratch, TRUE);
    g_hash_table_unref(printer->names);
    frame_cache_clear(&printer->alone);
    frame_cache_clear(&printer->chains);
    g_string_free(printer->out, TRUE);
    g_free(printer);
}

bool printer_print(void *data, const struct sampled_stack *stack)
{
    struct printer *printer = data;

    printer->format->append_sample(printer, stack);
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
        g_hash_table_insert(printer->names, (char *)name, text);
    }
    return text;
}

void printer_append(struct printer *printer, const GString *text)
{
    append_bytes(printer->out, text->str, text->len);
}

size_t printer_drop_repeated(struct printer *printer, struct sampled_stack *stack)
{
    GArray *last = printer->last_numbers;
    size_t whole = stack->count, dropped = 0;

    for (size_t left = printer->last_numbering == stack->numbering ? last->len : 0;
         left && stack->count > 1 &&
         g_array_index(last, uint32_t, left - 1) == stack->numbers[stack->count - 1];
         left--) {
        const struct frame_text *wording = frame_cache_get(&printer->chains, stack, --stack->count);
        dropped += wording->count;
    }
    g_array_append_vals(g_array_set_size(last, 0), stack->numbers, whole);
    printer->last_numbering = stack->numbering;
    return dropped;
}

enum pl_stack_end printer_append_frames(struct printer *printer, const struct sampled_stack *stack)
{
    size_t skipped = strlen(printer->format->separator), room = printer->options->max_stack;

    for (size_t i = 0; i < stack->count; i++, skipped = 0) {
        if (!room)
            return PL_END_MAX_STACK;

        const struct frame_text *wording = frame_cache_get(&printer->chains, stack, i);
        uint32_t size = wording->size;
        if (wording->count > room)
            memcpy(&size, wording->text + wording->size + (room - 1) * sizeof(size), sizeof(size));
        append_bytes(printer->out, wording->text + skipped, size - skipped);
        if (wording->count > room)
            return PL_END_MAX_STACK;
        room -= wording->count;
    }
    return stack->end;
}
