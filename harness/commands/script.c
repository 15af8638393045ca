/* plumbline script: each sample with its backtrace. */
#include "harness/commands/command.h"
#include "harness/commands/input.h"

#include <inttypes.h>
#include <stdio.h>

struct script {
    gboolean json, no_inline;
    int max_stack;
    GHashTable *rendered; /* struct pl_frame to a GPtrArray with the text of each of its frames */
    GString *out;
};

static guint frame_hash(const void *key)
{
    return (guint)((const struct pl_frame *)key)->address;
}

static gboolean frame_equal(const void *left, const void *right)
{
    const struct pl_frame *a = left, *b = right;
    return a->address == b->address && a->via == b->via && a->dso == b->dso &&
           a->image == b->image && a->image_address == b->image_address &&
           a->is_return_address == b->is_return_address;
}

static void append_frame_json(GString *out, const struct pl_frame *frame,
                              const struct pl_place *place, const struct pl_location *location)
{
    append_json(out, json_pack("{so so so sb so so so ss}", "address", json_address(frame->address),
                               "function", json_text(location->function), "symbol",
                               json_text(place->symbol), "inlined", location->inlined, "file",
                               json_text(location->file), "line", json_known(location->line), "dso",
                               json_text(frame->dso), "via", pl_via_name(frame->via)));
}

static void append_frame_text(GString *out, const struct pl_frame *frame,
                              const struct pl_place *place, const struct pl_location *location)
{
    g_string_append_printf(out, "%16" PRIx64 " ", frame->address);
    append_printable(out, location->function ? location->function : "[unknown]");
    if (place->symbol)
        g_string_append_printf(out, "+0x%" PRIx64, place->symbol_offset + frame->is_return_address);
    g_string_append(out, " (");
    append_printable(out, location->inlined ? "inlined" : frame->dso ? frame->dso : "[unknown]");
    g_string_append_c(out, ')');
}

static const GPtrArray *render(struct script *script, const struct pl_frame *frame)
{
    GPtrArray *texts = g_hash_table_lookup(script->rendered, frame);

    if (texts)
        return texts;
    const struct pl_place *place = pl_frame_place(frame, script->json || !script->no_inline);
    texts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = script->no_inline ? place->count - 1 : 0; i < place->count; i++) {
        GString *text = g_string_new(NULL);
        (script->json ? append_frame_json : append_frame_text)(text, frame, place,
                                                               &place->locations[i]);
        g_ptr_array_add(texts, g_string_free(text, FALSE));
    }
    g_hash_table_insert(script->rendered, g_memdup2(frame, sizeof(*frame)), texts);
    return texts;
}

/* Inlined frames count towards --max-stack. Returns why the frames end. */
static enum pl_stack_end append_frames(struct script *script, const struct pl_backtrace *backtrace,
                                       const char *separator)
{
    int count = 0;

    for (size_t i = 0; i < backtrace->count; i++) {
        const GPtrArray *texts = render(script, &backtrace->frames[i]);
        for (unsigned j = 0; j < texts->len; j++, count++) {
            if (count == script->max_stack)
                return PL_END_MAX_STACK;
            g_string_append(g_string_append(script->out, count ? separator : ""), texts->pdata[j]);
        }
    }
    return backtrace->end;
}

static void append_sample_json(struct script *script, const struct pl_sample *sample,
                               const struct pl_backtrace *backtrace)
{
    GString *out = script->out;

    append_json(out, json_pack("{so si si so so sI}", "comm", json_text(sample->comm), "pid",
                               sample->pid, "tid", sample->tid, "time", json_known(sample->time),
                               "event", json_text(sample->event->name), "period",
                               (json_int_t)sample->period));
    g_string_append(g_string_truncate(out, out->len - 1), ", \"frames\": [");
    enum pl_stack_end end = append_frames(script, backtrace, ", ");
    g_string_append_printf(out, "], \"end\": \"%s\"}\n", pl_stack_end_name(end));
}

static void append_sample_text(struct script *script, const struct pl_sample *sample,
                               const struct pl_backtrace *backtrace)
{
    g_autofree char *comm = printable(sample->comm);
    bool graph = sample->event->has_call_graph;
    GString *out = script->out;

    g_string_append_printf(out, "%*s %7d ", graph ? 0 : 16, comm, sample->tid);
    if (sample->cpu >= 0)
        g_string_append_printf(out, "[%03d] ", sample->cpu);
    g_string_append_printf(out, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ",
                           sample->time / 1000000000, sample->time % 1000000000 / 1000,
                           sample->period);
    append_printable(out, sample->event->name);
    if (graph) {
        g_string_append(out, ": \n\t");
        append_frames(script, backtrace, "\n\t");
        g_string_append(out, "\n\n");
    } else {
        const GPtrArray *texts = render(script, &backtrace->frames[0]);
        g_string_append_printf(out, ":  %s\n", (const char *)texts->pdata[texts->len - 1]);
    }
}

static bool print_samples(struct script *script, struct pl_recording *recording,
                          struct pl_error *error)
{
    const struct pl_sample *sample;

    while (pl_recording_next(recording, &sample, error)) {
        if (!sample || ferror(stdout))
            return true;
        g_string_truncate(script->out, 0);
        (script->json ? append_sample_json : append_sample_text)(
            script, sample, pl_recording_backtrace(recording, script->max_stack));
        fwrite(script->out->str, 1, script->out->len, stdout);
    }
    return false;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    struct script script = {.max_stack = INT_MAX};
    g_auto(Input) input = {0};
    const GOptionEntry entries[] = {
        INPUT_OPTIONS(input),
        {"json", 0, 0, G_OPTION_ARG_NONE, &script.json, "One JSON object for each sample", NULL},
        {"no-inline", 0, 0, G_OPTION_ARG_NONE, &script.no_inline, "Leave out inlined frames", NULL},
        {"max-stack", 0, 0, G_OPTION_ARG_INT, &script.max_stack,
         "Show at most N frames, inlined ones included", "N"},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands || !option_within("--max-stack", script.max_stack, 1, INT_MAX))
        return EXIT_TROUBLE;
    struct pl_recording *recording = input_open(&input, &error);
    if (!recording)
        return fail_with(&error);

    script.rendered =
        g_hash_table_new_full(frame_hash, frame_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    script.out = g_string_new(NULL);
    bool printed = print_samples(&script, recording, &error);
    g_string_free(script.out, TRUE);
    g_hash_table_unref(script.rendered);
    pl_recording_close(recording);
    return printed ? EXIT_FINE : fail_with(&error);
}

static const struct command script_command = {
    .name = "script",
    .summary = "Print each sample with its backtrace",
    .examples = "  plumbline script -i perf.data\n"
                "  plumbline script --json --max-stack 4 | jq .frames\n",
    .run = run,
};
REGISTER(command, script_command);
