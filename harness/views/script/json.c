/* script --json. */
#include "harness/views/digits.h"
#include "harness/views/memory.h"
#include "harness/views/script/printer.h"
#include "harness/views/types/access.h"

static void append_name(GString *out, const char *name)
{
    append_json(out, json_text(name));
}

static void append_location(GString *out, const struct script_options *options G_GNUC_UNUSED,
                            const struct pl_frame *frame, const struct pl_place *place,
                            const struct pl_location *location)
{
    append_json(out, json_pack("{so so so sb so so so ss}", "address", json_address(frame->address),
                               "function", json_text(location->function), "symbol",
                               json_text(place->symbol), "inlined", location->inlined, "file",
                               json_text(location->file), "line", json_known(location->line), "dso",
                               json_text(frame->dso), "via", pl_via_name(frame->via)));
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

static void append_sample(struct printer *printer, const struct pl_sample *sample)
{
    const struct pl_backtrace *backtrace =
        pl_recording_backtrace(printer->recording, printer->options->max_stack);
    GString *out = printer->out;

    g_string_append(out, "{\"comm\": ");
    printer_append(printer, printer_name(printer, sample->comm));
    append_decimal(g_string_append(out, ", \"pid\": "), sample->pid, 0);
    append_decimal(g_string_append(out, ", \"tid\": "), sample->tid, 0);
    if (sample->cpu >= 0)
        append_decimal(g_string_append(out, ", \"cpu\": "), sample->cpu, 0);
    g_string_append(out, ", \"time\": ");
    if (sample->time)
        append_digits(out, sample->time, 10, 0, 0);
    else
        g_string_append(out, "null");
    g_string_append(out, ", \"event\": ");
    printer_append(printer, printer_name(printer, sample->event->name));
    append_digits(g_string_append(out, ", \"period\": "), sample->period, 10, 0, 0);

    if (is_memory_sample(sample)) {
        append_digits(g_string_append(out, ", \"latency\": "), sample->latency, 10, 0, 0);
        g_string_append_printf(out, ", \"level\": \"%s\"", pl_memory_level_name(sample->level));
    }

    g_string_append(out, ", \"frames\": [");
    enum pl_stack_end end = printer_append_frames(printer, backtrace);
    g_string_append(g_string_append(out, "], \"end\": \""), pl_stack_end_name(end));
    g_string_append_c(out, '"');
    if (printer->options->types) {
        g_string_append(out, ", ");
        printer_append(printer, frame_cache_get(printer->alone, backtrace->frames));
    }
    g_string_append(out, "}\n");
}

const struct script_format script_json = {
    .append_name = append_name,
    .append_location = append_location,
    .separator = ", ",
    .append_alone = append_accesses,
    .needs_source = needs_source,
    .append_sample = append_sample,
};
