/* script --json. */
#include "harness/views/digits.h"
#include "harness/views/memory.h"
#include "harness/views/script/printer.h"
#include "harness/views/types/access.h"

/* jansson takes a microsecond for a string, and most need no escape. */
static void append_name(GString *out, const char *name)
{
    const char *end = name;

    while (end && *end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (!name)
        append_string(out, "null");
    else if (*end)
        append_json(out, json_text(name));
    else
        append_string(append_bytes(append_string(out, "\""), name, end - name), "\"");
}

static void append_location(GString *out, const struct script_options *options G_GNUC_UNUSED,
                            const struct pl_frame *frame, const struct pl_place *place,
                            const struct pl_location *location)
{
    append_digits(append_string(out, "{\"address\": \"0x"), frame->address, 16, 0, 0);
    append_name(append_string(out, "\", \"function\": "), location->function);
    append_name(append_string(out, ", \"symbol\": "), place->symbol);
    append_string(append_string(out, ", \"inlined\": "), location->inlined ? "true" : "false");
    append_name(append_string(out, ", \"file\": "), location->file);
    if (location->line)
        append_decimal(append_string(out, ", \"line\": "), location->line, 0);
    else
        append_string(out, ", \"line\": null");
    append_name(append_string(out, ", \"dso\": "), frame->dso);
    append_name(append_string(out, ", \"via\": "), pl_via_name(frame->via));
    append_string(out, "}");
}

/* The members of an object, without its braces. */
static void append_accesses(GString *out, const struct script_options *options,
                            const struct pl_frame *frame)
{
    json_t *object = json_object();

    set_accesses_json(object, pl_frame_accesses(frame, options->skid));
    append_json(out, object);
    g_string_erase(g_string_truncate(out, out->len - 1), 0, 1);
}

static bool needs_source(const struct script_options *options G_GNUC_UNUSED)
{
    return true;
}

static bool shows_frames(const struct script_options *options G_GNUC_UNUSED,
                         bool has_call_graph G_GNUC_UNUSED)
{
    return true;
}

static void append_sample(struct printer *printer, const struct sampled_stack *stack)
{
    const struct pl_sample *sample = stack->sample;
    GString *out = printer->out;

    append_string(out, "{\"comm\": ");
    printer_append(printer, printer_name(printer, sample->comm));
    append_decimal(append_string(out, ", \"pid\": "), sample->pid, 0);
    append_decimal(append_string(out, ", \"tid\": "), sample->tid, 0);
    if (sample->cpu >= 0)
        append_decimal(append_string(out, ", \"cpu\": "), sample->cpu, 0);
    append_string(out, ", \"time\": ");
    if (sample->time)
        append_digits(out, sample->time, 10, 0, 0);
    else
        append_string(out, "null");
    append_string(out, ", \"event\": ");
    printer_append(printer, printer_name(printer, sample->event->name));
    append_digits(append_string(out, ", \"period\": "), sample->period, 10, 0, 0);

    if (is_memory_sample(sample)) {
        append_digits(append_string(out, ", \"latency\": "), sample->latency, 10, 0, 0);
        g_string_append_printf(out, ", \"level\": \"%s\"", pl_memory_level_name(sample->level));
    }

    append_string(out, ", \"frames\": [");
    struct sampled_stack shown = *stack;
    size_t repeated = printer->options->abbreviate ? printer_drop_repeated(printer, &shown) : 0;
    enum pl_stack_end end = printer_append_frames(printer, &shown);
    if (repeated)
        append_digits(append_string(out, ", "), repeated, 10, 0, 0);
    append_string(append_string(out, "], \"end\": \""), pl_stack_end_name(end));
    g_string_append_c(out, '"');
    if (printer->options->types) {
        append_string(out, ", ");
        printer_append(printer, frame_cache_get(&printer->alone, stack, 0));
    }
    append_string(out, "}\n");
}

const struct script_format script_json = {
    .append_name = append_name,
    .append_location = append_location,
    .separator = ", ",
    .append_alone = append_accesses,
    .needs_source = needs_source,
    .shows_frames = shows_frames,
    .append_sample = append_sample,
};
