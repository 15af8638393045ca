/* script's text, laid out as perf script's is, since other tools parse that. */
#include "harness/views/digits.h"
#include "harness/views/script/fields.h"
#include "harness/views/script/printer.h"
#include "harness/views/types/access.h"

enum {
    COMM_WIDTH = 16,
    ID_WIDTH = 7,
    ADDRESS_WIDTH = 16,
};

/* perf shows a caller that it unwound at the last byte of the call, but one from a recorded call
 * chain at the return address. */
static unsigned adjustment(const struct pl_frame *frame)
{
    return frame->is_return_address && frame->via != PL_VIA_CALLCHAIN;
}

static void append_offset(GString *out, uint64_t offset)
{
    append_digits(append_string(out, "+0x"), offset, 16, 0, 0);
}

static void append_source_line(GString *out, const struct script_options *options,
                               const struct pl_location *location)
{
    const char *file = location->file ? location->file : "??";

    append_printable(append_string(out, "\n  "), options->full_paths ? file : base_name(file));
    append_decimal(g_string_append_c(out, ':'), location->line, 0);
}

/* The offset counts from the ELF symbol, so that is what names a frame that is not inlined. */
static void append_frame(GString *out, const struct script_options *options,
                         const struct pl_frame *frame, const struct pl_location *location)
{
    const char *symbol = symbol_name(frame);
    unsigned fields = options->fields;

    if (fields & FIELD_IP)
        append_digits(out, frame->address - adjustment(frame), 16, ADDRESS_WIDTH, ' ');
    if (fields & FIELD_SYM) {
        append_printable(g_string_append_c(out, ' '),
                         or_unknown(symbol && !location->inlined ? symbol : location->function));
        if (symbol && fields & FIELD_SYMOFF)
            append_offset(out, symbol_offset(frame) - adjustment(frame));
    }
    if (fields & (FIELD_DSO | FIELD_DSOFF) && !location->inlined) {
        append_printable(append_string(out, " ("), or_unknown(frame->dso));
        if (frame->dso && fields & FIELD_DSOFF)
            append_offset(out, frame->file_offset - adjustment(frame));
        g_string_append_c(out, ')');
    }
}

static void append_location(GString *out, const struct script_options *options,
                            const struct pl_frame *frame,
                            const struct pl_place *place G_GNUC_UNUSED,
                            const struct pl_location *location)
{
    append_frame(out, options, frame, location);
    if (options->fields & FIELD_SRCLINE)
        append_source_line(out, options, location);
    if (location->inlined)
        append_string(out, " (inlined)");
}

static void append_type(GString *out, const struct script_options *options,
                        const struct pl_frame *frame)
{
    if (options->types)
        append_access(g_string_append_c(out, ' '), pl_frame_accesses(frame, options->skid)->items);
}

/* The rest of the line of a sample without a call graph. */
static void append_alone(GString *out, const struct script_options *options,
                         const struct pl_frame *frame)
{
    if (options->fields & FIELD_IP)
        g_string_append_c(out, ' ');
    append_frame(out, options, frame, pl_frame_place(frame, false)->locations);
    append_type(out, options, frame);
    if (options->fields & FIELD_SRCLINE)
        append_source_line(out, options, pl_frame_place(frame, true)->locations);
}

static bool needs_source(const struct script_options *options)
{
    return !options->no_inline || options->fields & FIELD_SRCLINE;
}

static void append_spaces(GString *out, ptrdiff_t count)
{
    for (; count > 0; count--)
        g_string_append_c(out, ' ');
}

static void append_right(struct printer *printer, const char *name, size_t width)
{
    const GString *text = printer_name(printer, name);

    append_spaces(printer->out, (ptrdiff_t)(width - text->len));
    printer_append(printer, text);
}

static void append_ids(GString *out, unsigned fields, const struct pl_sample *sample)
{
    if (!(fields & (FIELD_PID | FIELD_TID)))
        return;
    append_decimal(out, fields & FIELD_PID ? sample->pid : sample->tid, ID_WIDTH);
    if (fields & FIELD_PID && fields & FIELD_TID) {
        size_t start = g_string_append_c(out, '/')->len;
        append_decimal(out, sample->tid, 0);
        append_spaces(out, (ptrdiff_t)(start + ID_WIDTH - out->len));
    }
    g_string_append_c(out, ' ');
}

static void append_time(GString *out, uint64_t time, bool nanoseconds)
{
    uint64_t fraction = time % 1000000000;

    append_digits(out, time / 1000000000, 10, 5, ' ');
    g_string_append_c(out, '.');
    append_digits(out, nanoseconds ? fraction : fraction / 1000, 10, nanoseconds ? 9 : 6, '0');
    append_string(out, ": ");
}

static size_t event_width(struct printer *printer, const struct pl_event *const *events)
{
    if (printer->measured_events == events)
        return printer->event_width;
    printer->measured_events = events;
    for (printer->event_width = 0; *events; events++)
        if (!g_str_has_prefix((*events)->name, "dummy"))
            printer->event_width = MAX(printer->event_width, strlen((*events)->name));
    return printer->event_width;
}

static void append_heading(struct printer *printer, const struct sampled_stack *stack, bool graph)
{
    const struct pl_sample *sample = stack->sample;
    unsigned fields = printer->options->fields;
    GString *out = printer->out;

    if (fields & FIELD_COMM) {
        append_right(printer, sample->comm, graph ? 0 : COMM_WIDTH);
        g_string_append_c(out, ' ');
    }
    append_ids(out, fields, sample);
    if (fields & FIELD_CPU && sample->cpu >= 0) {
        append_digits(g_string_append_c(out, '['), sample->cpu, 10, 3, '0');
        append_string(out, "] ");
    }
    if (fields & FIELD_TIME && sample->time)
        append_time(out, sample->time, printer->options->nanoseconds);
    if (fields & FIELD_PERIOD) {
        append_digits(out, sample->period, 10, 10, ' ');
        g_string_append_c(out, ' ');
    }
    if (fields & FIELD_EVENT) {
        append_right(printer, sample->event->name, event_width(printer, stack->events));
        append_string(out, ": ");
    }
    if (fields & FIELD_ADDR)
        append_digits(out, sample->data_address, 16, ADDRESS_WIDTH, ' ');
}

static bool shows_frames(const struct script_options *options, bool has_call_graph)
{
    return has_call_graph && !options->hide_call_graph && options->fields & FIELDS_OF_FRAMES;
}

static void append_sample(struct printer *printer, const struct sampled_stack *stack)
{
    const struct script_options *options = printer->options;
    bool graph = shows_frames(options, stack->sample->event->has_call_graph);

    append_heading(printer, stack, graph);
    if (graph) {
        append_type(printer->out, options, &stack->frames[stack->numbers[0]]);
        append_string(printer->out, "\n\t");
        printer_append_frames(printer, stack);
        g_string_append_c(printer->out, '\n');
    } else {
        printer_append(printer, frame_cache_get(&printer->alone, stack, 0));
    }
    g_string_append_c(printer->out, '\n');
}

const struct script_format script_text = {
    .append_name = append_printable,
    .append_location = append_location,
    .separator = "\n\t",
    .append_alone = append_alone,
    .needs_source = needs_source,
    .shows_frames = shows_frames,
    .append_sample = append_sample,
};
