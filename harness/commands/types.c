/* plumbline types: which types and members the samples fell on. */
#include "harness/commands/command.h"
#include "harness/views/input.h"
#include "harness/views/types/access.h"
#include "harness/views/types/coverage.h"
#include "harness/views/types/histogram.h"
#include "harness/views/types/page.h"
#include "harness/views/types/samples.h"

#include <inttypes.h>
#include <stdio.h>

struct types {
    gboolean json, stat;
    struct skid skid;
    char *binary, *explain, *html;
    uint64_t explained; /* the address in explain */
    GStrv names;
    struct pl_image *image; /* that of binary */
    struct histogram *histogram;
    struct coverage coverage;
};

/* A type may be asked for with or without its keyword. */
static bool is_named(const struct pl_type *type, const char *name)
{
    const char *whole = pl_type_name(type), *tag = strchr(whole, ' ');
    bool has_keyword = pl_type_kind(type) == PL_TYPE_STRUCT ||
                       pl_type_kind(type) == PL_TYPE_UNION || g_str_has_prefix(whole, "enum ");

    return strcmp(whole, name) == 0 || (has_keyword && tag && strcmp(tag + 1, name) == 0);
}

static bool is_asked_for(const struct types *types, const struct pl_type *type)
{
    for (char **name = types->names; *name; name++)
        if (is_named(type, *name))
            return true;
    return !*types->names;
}

static void mention_missing(const struct types *types, const char *name)
{
    const GPtrArray *found = types->histogram->types;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (unsigned i = 0; i < found->len; i++) {
        const struct pl_type *type = ((struct type_tally *)found->pdata[i])->type;
        if (is_named(type, name))
            return;
        g_ptr_array_add(names, (char *)pl_type_name(type));
    }
    g_ptr_array_add(names, NULL);

    const char *closest = closest_name(name, (const char *const *)names->pdata);
    if (closest)
        say("nothing touches a type named %s; did you mean %s?", name, closest);
    else
        say("nothing touches a type named %s", name);
}

static void print_results(struct types *types, const char *unit)
{
    const GPtrArray *found = types->histogram->types;

    if (types->stat) {
        print_coverage(&types->coverage, unit, types->json);
        return;
    }
    histogram_sort(types->histogram);
    for (unsigned i = 0; i < found->len; i++)
        if (is_asked_for(types, ((struct type_tally *)found->pdata[i])->type))
            (types->json ? print_type_json : print_type_tree)(types->histogram, found->pdata[i]);
    for (char **name = types->names; *name; name++)
        mention_missing(types, *name);
    if (!found->len && types->coverage.total)
        say("no type was found for any of the %s; --stat says why", unit);
}

static bool write_page(const struct types *types, struct pl_error *error)
{
    json_auto_t *objects = json_array();

    for (unsigned i = 0; types->html && i < types->histogram->types->len; i++) {
        const struct type_tally *type = types->histogram->types->pdata[i];
        for (unsigned event = 0; event < types->histogram->events->len; event++) {
            json_t *object =
                is_asked_for(types, type->type) ? type_json(types->histogram, type, event) : NULL;
            if (!object)
                continue;
            set_layout_json(object, type->type, type->image);
            json_array_append_new(objects, object);
        }
    }
    return !types->html || write_types_html(types->html, objects, error);
}

static void explain(const struct types *types, struct pl_image *image, uint64_t address)
{
    const struct pl_accesses *accesses = pl_image_accesses(image, address);
    g_autofree char *text = image ? pl_image_explain_accesses(image, address) : g_strdup("");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    g_autoptr(GString) out = g_string_new(NULL);

    if (types->json) {
        json_t *steps = json_array();
        json_t *object = json_pack("{so so}", "address", json_address(address), "steps", steps);
        for (char **line = lines; *line; line++)
            json_array_append_new(steps, json_text(*line));
        set_accesses_json(object, accesses);
        print_json(object);
        return;
    }
    g_string_append_printf(out, "0x%" PRIx64, address);
    if (image && pl_image_symbol_place(image, address)->symbol)
        append_printable(g_string_append(out, " in "),
                         pl_image_symbol_place(image, address)->locations[0].function);
    for (char **line = lines; *line; line++)
        append_printable(g_string_append_c(out, '\n'), *line);
    for (size_t i = 0; i < accesses->count; i++)
        append_access(g_string_append(out, "\nanswer: "), &accesses->items[i]);
    puts(out->str);
}

static void add_instruction(void *data, uint64_t address G_GNUC_UNUSED,
                            const struct pl_accesses *accesses)
{
    struct types *types = data;
    size_t members = share_count(accesses);

    coverage_add(&types->coverage, accesses->items, 1);
    histogram_add(types->histogram, types->image, types->binary, accesses, 0,
                  (struct tally){.samples = members, .period = members});
}

static enum exit_status run_on_binary(struct types *types, const Input *input)
{
    struct pl_error error;

    if (!(types->image = pl_image_open(types->binary, input->sysroot, &error)))
        return fail_with(&error);

    bool supported = pl_image_architecture(types->image);
    if (!supported) {
        pl_fail(&error, "%s: its architecture is not supported", types->binary);
    } else if (types->explain) {
        explain(types, types->image, types->explained);
    } else {
        histogram_name_event(types->histogram, 0, "instructions", false);
        pl_image_visit_accesses(types->image, add_instruction, types);
        print_results(types, "memory instructions");
    }
    bool done = supported && write_page(types, &error);
    pl_image_close(types->image);
    return done ? EXIT_FINE : fail_with(&error);
}

static bool explain_sample(const struct types *types, struct pl_recording *recording,
                           struct pl_error *error)
{
    const struct pl_sample *sample;

    while (pl_recording_next(recording, &sample, error)) {
        if (!sample)
            return pl_fail(error, "no sample is at %s; give -e BINARY to explain any instruction",
                           types->explain);

        const struct pl_frame *frame = pl_recording_backtrace(recording, 1)->frames;
        uint64_t address = frame->image_address;
        if (frame->address == types->explained || address == types->explained) {
            explain(types, frame->image,
                    types->skid.always ? pl_image_skid(frame->image, address) : address);
            return true;
        }
    }
    return false;
}

static bool read_samples(struct types *types, struct pl_recording *recording,
                         struct pl_error *error)
{
    if (types->explain)
        return explain_sample(types, recording, error);
    if (!tally_samples(recording, types->skid, types->histogram, &types->coverage, error))
        return false;
    print_results(types, "samples");
    return true;
}

static enum exit_status run_on_recording(struct types *types, const Input *input)
{
    struct pl_error error;
    struct pl_recording *recording = input_open(input, &error);

    if (!recording)
        return fail_with(&error);
    bool read = read_samples(types, recording, &error) && write_page(types, &error);
    input_abandon(recording);
    return read ? EXIT_FINE : fail_with(&error);
}

static const char *usage_problem(struct types *types, const Input *input)
{
    if (types->binary && input->path)
        return "give -i or -e, not both";
    if (types->skid.always && types->skid.never)
        return SKID_CONFLICT;
    if (types->binary && types->skid.always)
        return "--skid is for recordings, not -e";
    if (types->explain && !parse_address(types->explain, &types->explained))
        return "--explain takes a hexadecimal address";
    if (types->explain && types->stat)
        return "give --stat or --explain, not both";
    if (types->html && (types->explain || types->stat))
        return "--html does not go with --stat or --explain";
    if (*types->names && (types->explain || types->stat))
        return "--stat and --explain take no types";
    return NULL;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    struct types types = {0};
    g_auto(Input) input = {0};
    const GOptionEntry entries[] = {
        INPUT_OPTIONS(input),
        {"exe", 'e', 0, G_OPTION_ARG_FILENAME, &types.binary,
         "Count each memory instruction of a binary once, in place of samples", "BINARY"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &types.json, "One JSON object for each type and event",
         NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &types.html,
         "Also write a page of layouts as heat maps by cache line", "FILE"},
        {"stat", 0, 0, G_OPTION_ARG_NONE, &types.stat,
         "Count what got a type, and the reasons for the rest", NULL},
        {"explain", 0, 0, G_OPTION_ARG_FILENAME, &types.explain,
         "Show how the instruction at ADDRESS gets its type", "ADDRESS"},
        SKID_OPTIONS(types.skid),
        {0},
    };
    g_auto(GStrv) names = types.names = parse_options(command, arguments, entries);
    g_autofree char *binary = types.binary, *address G_GNUC_UNUSED = types.explain;
    g_autofree char *html G_GNUC_UNUSED = types.html;

    if (!names)
        return EXIT_TROUBLE;
    const char *problem = usage_problem(&types, &input);
    if (problem)
        return fail_usage(command, problem);

    types.histogram = histogram_new();
    enum exit_status status = (binary ? run_on_binary : run_on_recording)(&types, &input);
    histogram_free(types.histogram);
    return status;
}

static const struct command types_command = {
    .name = "types",
    .summary = "Sum the samples by the type and member that they touch",
    .operands = "[TYPE...]",
    .examples = "  plumbline types -i perf.data 'struct task'\n"
                "  plumbline types -e ./app --stat\n"
                "  plumbline types -e ./app --explain 0x1139\n",
    .run = run,
};
REGISTER(command, types_command);
