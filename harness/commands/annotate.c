/* plumbline annotate: where in a function the samples fell. */
#include "harness/commands/command.h"
#include "harness/views/annotate/annotation.h"
#include "harness/views/annotate/page.h"
#include "harness/views/input.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    DEFAULT_TOP = 10,
    UNSET = INT_MIN,
};

struct annotate_job {
    struct annotate_options options;
    struct annotate_profile profile;
    const char *input_name;
    GPtrArray *chosen; /* struct subject */
    GHashTable *is_chosen;
    struct pl_image *image; /* being searched */
    unsigned matches;
    int top;
    const char *html;
};

static void choose(void *data, const struct pl_function *function)
{
    struct annotate_job *job = data;
    struct subject *subject = profile_subject(&job->profile, job->image, function);

    job->matches++;
    if (!g_hash_table_add(job->is_chosen, subject))
        return;
    subject->function = *function; /* under the alias that was asked for */
    g_ptr_array_add(job->chosen, subject);
}

/* Stubs that lie among ordinary code are known only where they were sampled. */
static void choose_sampled(struct annotate_job *job, const char *name)
{
    GHashTableIter iterator;
    void *key;

    g_hash_table_iter_init(&iterator, job->profile.subjects);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        struct subject *subject = key;
        job->image = subject->image;
        if (!name || g_strcmp0(name, subject->function.symbol) == 0)
            choose(job, &subject->function);
    }
}

static bool choose_by_name(struct annotate_job *job, const char *name)
{
    unsigned first = job->chosen->len;
    struct pl_function function;
    uint64_t address;

    job->matches = 0;
    for (unsigned i = 0; i < job->profile.images->len; i++) {
        job->image = job->profile.images->pdata[i];
        if (!g_str_has_prefix(name, "0x") || !parse_address(name, &address))
            pl_image_visit_functions(job->image, name, choose, job);
        else if (pl_image_function_at(job->image, address, &function))
            choose(job, &function);
    }
    choose_sampled(job, name);

    GPtrArray *added = g_ptr_array_new();
    while (job->chosen->len > first)
        g_ptr_array_add(added, g_ptr_array_steal_index(job->chosen, job->chosen->len - 1));
    sort_subjects(added);
    g_ptr_array_extend_and_steal(job->chosen, added);
    if (!job->matches)
        say("%s: no function%s is called %s", job->input_name,
            job->profile.events->len ? " of a sampled file" : "", name);
    return job->matches;
}

static void choose_hottest(struct annotate_job *job)
{
    int top = job->top != UNSET ? job->top : job->options.json ? 0 : DEFAULT_TOP;

    choose_sampled(job, NULL);
    sort_subjects(job->chosen);
    if (job->profile.strays)
        say("%s: %" PRIu64 " samples are in no known function", job->input_name,
            job->profile.strays);
    if (top && job->chosen->len > (unsigned)top) {
        if (job->top == UNSET)
            say("showing the %d hottest of %u functions; --top 0 shows all", top, job->chosen->len);
        g_ptr_array_set_size(job->chosen, top);
    }
}

/* Returns how many could not be annotated. */
static unsigned print_chosen(const struct annotate_job *job, json_t *for_page)
{
    unsigned failures = 0;

    for (unsigned i = 0; i < job->chosen->len && !ferror(stdout); i++) {
        struct annotation annotation;
        struct pl_error error;

        if (!annotation_init(&annotation, &job->options, &job->profile, job->chosen->pdata[i],
                             &error)) {
            say("%s", error.message);
            failures++;
            continue;
        }
        (job->options.json ? print_annotation_json : print_annotation_text)(&annotation);
        if (job->html)
            json_array_append_new(for_page, annotation_json(&annotation));
        annotation_clear(&annotation);
    }
    return failures;
}

static enum exit_status annotate(struct annotate_job *job, char **names, struct pl_image *binary)
{
    bool found = true;

    for (char **name = names; *name; name++)
        found &= choose_by_name(job, *name);
    if (!*names && binary) {
        job->image = binary;
        pl_image_visit_functions(binary, NULL, choose, job);
    } else if (!*names) {
        choose_hottest(job);
    }
    if (!*names && !job->chosen->len)
        say("%s: there is no function to annotate", job->input_name);

    json_auto_t *for_page = json_array();
    unsigned failures = print_chosen(job, for_page);
    struct pl_error error;
    if (!found || (failures && failures == job->chosen->len))
        return EXIT_TROUBLE;
    return !job->html || write_annotate_html(job->html, for_page, &error) ? EXIT_FINE
                                                                          : fail_with(&error);
}

static enum exit_status annotate_binary(struct annotate_job *job, const char *path,
                                        const char *sysroot, char **names)
{
    struct pl_error error;
    struct pl_image *image = pl_image_open(path, sysroot, &error);
    enum exit_status status = EXIT_TROUBLE;

    if (!image)
        return fail_with(&error);
    job->input_name = path;
    profile_add_image(&job->profile, image, path);
    if (pl_image_architecture(image))
        status = annotate(job, names, image);
    else
        say("%s: its architecture is not one that can be decoded", path);
    pl_image_close(image);
    return status;
}

static enum exit_status annotate_recording(struct annotate_job *job, const Input *input,
                                           const char *event, char **names)
{
    struct pl_error error;
    struct pl_recording *recording = input_open(input, &error);
    enum exit_status status = EXIT_TROUBLE;

    if (!recording)
        return fail_with(&error);
    job->input_name = input->path ? input->path : "perf.data";
    job->profile.early = early_listings_new(names);
    if (!profile_read(&job->profile, recording, event, job->options.skid, &error))
        fail_with(&error);
    else if (event && !job->profile.events->len)
        say("%s: it has no sample of an event called %s", job->input_name, event);
    else
        status = annotate(job, names, NULL);
    g_clear_pointer(&job->profile.early, early_listings_free);
    input_abandon(recording);
    return status;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    struct annotate_job job = {.top = UNSET};
    g_auto(Input) input = {0};
    g_autofree char *binary = NULL;
    g_autofree char *event = NULL;
    g_autofree char *html = NULL;
    const GOptionEntry entries[] = {
        INPUT_OPTIONS(input),
        {"exe", 'e', 0, G_OPTION_ARG_FILENAME, &binary, "Annotate this, with no recording",
         "BINARY"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &job.options.json, "One JSON object for each function",
         NULL},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &html, "Also write a page with heat and jump arrows",
         "FILE"},
        {"event", 0, 0, G_OPTION_ARG_FILENAME, &event, "Take only the samples of this event",
         "NAME"},
        {"top", 0, 0, G_OPTION_ARG_INT, &job.top,
         "With no symbol, the N hottest functions (10; all with --json); 0 for all", "N"},
        {"no-source", 0, 0, G_OPTION_ARG_NONE, &job.options.no_source,
         "Leave out source lines and inlined functions", NULL},
        {"types", 0, 0, G_OPTION_ARG_NONE, &job.options.types,
         "Show the type and member that each instruction touches", NULL},
        SKID_OPTIONS(job.options.skid),
        {0},
    };
    g_auto(GStrv) names = parse_options(command, arguments, entries);
    job.html = html;

    if (!names || (job.top != UNSET && !option_within("--top", job.top, 0, INT_MAX)))
        return EXIT_TROUBLE;
    if (binary && (input.path || event || job.top != UNSET))
        return fail_usage(command, "-e does not go with -i, --event or --top");
    if (job.options.skid.always && job.options.skid.never)
        return fail_usage(command, SKID_CONFLICT);
    job.options.skid.never |= !job.options.types && !job.options.skid.always;

    const char *no_colour = g_getenv("NO_COLOR");
    g_autoptr(GHashTable) sources G_GNUC_UNUSED = job.options.sources = sources_new();
    g_autoptr(GHashTable) is_chosen G_GNUC_UNUSED = job.is_chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) chosen G_GNUC_UNUSED = job.chosen = g_ptr_array_new();
    job.options.colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
                         g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    profile_init(&job.profile);
    enum exit_status status = binary ? annotate_binary(&job, binary, input.sysroot, names)
                                     : annotate_recording(&job, &input, event, names);
    profile_clear(&job.profile);
    return status;
}

static const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show where in a function the samples fell, and what jumps where",
    .operands = "[SYMBOL...]",
    .examples = "  plumbline annotate -i perf.data\n"
                "  plumbline annotate -i perf.data parse_line\n"
                "  plumbline annotate -e ./program main --json | jq .blocks\n",
    .run = run,
};
REGISTER(command, annotate_command);
