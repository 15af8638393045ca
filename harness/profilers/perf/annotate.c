/*
 * Histograms from `perf annotate --stdio`, which prints each function as
 *
 *      Samples |<tab>Source code & Disassembly of /bin/app for cpu-clock (20 samples, ...)
 *              : 5    0000000000001160 <f>:
 *            1 :   1160:   cmpq   $0x0,0x2ed8(%rip)
 *
 * It shows jump sources only on its interactive screen, so the answer has no blocks.
 */
#include "harness/profilers/lines.h"
#include "harness/profilers/perf/perf.h"
#include "harness/profilers/spelling.h"
#include "harness/support/folder.h"
#include "harness/support/text.h"

struct perf_listing {
    json_t *functions;
    json_t *function; /* the present one */
    char *dso;
    char *part; /* the name of a cold part, which joins the function before it */
    uint64_t start;
};

static void begin_function(struct perf_listing *listing, const char *address, const char *symbol)
{
    g_autofree char *name = usual_spelling(symbol);

    listing->start = g_ascii_strtoull(address, NULL, 16);
    g_clear_pointer(&listing->part, g_free);
    if (g_str_has_suffix(symbol, ".cold") &&
        g_strcmp0(name, member_text(listing->function, "function")) == 0) {
        listing->part = g_strdup(symbol);
        return;
    }
    listing->function = json_pack("{so so so so s[]}", "function", json_text(name), "symbol",
                                  json_text(symbol), "dso", json_text(listing->dso), "address",
                                  json_address(listing->start), "instructions");
    json_array_append_new(listing->functions, listing->function);
}

static void add_instruction(struct perf_listing *listing, GStrv fields)
{
    uint64_t address = g_ascii_strtoull(fields[2], NULL, 16);

    /* objdump lists data among the code as directives, such as .word. */
    if (fields[3][0] == '.' && strcmp(fields[1], "0") == 0)
        return;
    json_array_append_new(json_object_get(listing->function, "instructions"),
                          json_pack("{so sI so so sI}", "address", json_address(address), "offset",
                                    (json_int_t)(address - listing->start), "part",
                                    json_text(listing->part), "text", json_text(fields[3]),
                                    "samples", (json_int_t)g_ascii_strtoull(fields[1], NULL, 10)));
}

static bool read_listing(const char *path, struct perf_listing *listing, struct pl_error *error)
{
    g_autoptr(GRegex) title = raw_regex("Source code & Disassembly of (.*) for \\S+ \\(");
    g_autoptr(GRegex) label = raw_regex("^ +: +(?:\\d+ +)?([0-9a-f]{8,}) <(.*)>:$");
    g_autoptr(GRegex) instruction = raw_regex("^ *(\\d+) +:\\s+([0-9a-f]+):\\s+(.*)");
    g_auto(Lines) lines = {0};
    bool is_labelled = false;

    if (!lines_open(&lines, path, error))
        return false;
    while (lines_next(&lines)) {
        g_auto(GStrv) fields = NULL;

        if ((fields = match_groups(instruction, lines.text))) {
            add_instruction(listing, fields);
        } else if ((fields = match_groups(title, lines.text))) {
            g_free(listing->dso);
            listing->dso = g_strdup(fields[1]);
            is_labelled = false;
        } else if (!is_labelled && (fields = match_groups(label, lines.text))) {
            begin_function(listing, fields[1], fields[2]);
            is_labelled = true;
        }
    }
    return true;
}

/* option and its value choose the functions; option is NULL for all that have samples. */
static bool annotate(const struct profiler *profiler, const struct question *question,
                     const char *option, const char *value, struct perf_listing *listing,
                     struct pl_error *error)
{
    g_autofree char *text = question_file(question, ".txt");
    g_autofree char *objdump = find_binutil(question->arch, "objdump");
    const char *arguments[] = {"annotate",
                               "-i",
                               question->recording,
                               "--stdio",
                               "-n",
                               "--no-source",
                               "--full-paths",
                               "--no-demangle",
                               "--objdump",
                               objdump,
                               option,
                               value,
                               NULL};

    return run_perf(profiler, arguments, text, error) == REPLY_ANSWERED &&
           read_listing(text, listing, error);
}

/* `perf inject` leaves its files beside the jitdump. */
static bool annotate_jitted(const struct profiler *profiler, const struct question *question,
                            struct perf_listing *listing, struct pl_error *error)
{
    g_autofree char *folder = g_path_get_dirname(question->recording);
    g_autoptr(GString) files = g_string_new(NULL);
    g_auto(GStrv) names = list_folder(folder);

    for (GStrv name = names; *name; name++)
        if (g_str_has_prefix(*name, "jitted-"))
            g_string_append_printf(files, "%s%s", files->len ? "," : "", *name);
    return annotate(profiler, question, files->len ? "-d" : NULL, files->str, listing, error);
}

static bool annotate_all(const struct profiler *profiler, const struct question *question,
                         struct perf_listing *listing, struct pl_error *error)
{
    bool named = false;

    for (const char *const *name = question->arguments; name && *name; name++) {
        if (**name == '-')
            continue;
        g_autofree char *cold = g_strconcat(*name, ".cold", NULL);
        if (!annotate(profiler, question, "-s", *name, listing, error) ||
            !annotate(profiler, question, "-s", cold, listing, error))
            return false;
        named = true;
    }
    if (!named && question->has_jit_code)
        return annotate_jitted(profiler, question, listing, error);
    return named || annotate(profiler, question, NULL, NULL, listing, error);
}

enum reply perf_annotation(const struct profiler *profiler, const struct question *question,
                           struct pl_error *error)
{
    if (!question->has_jit_code && !question_has(question, "--no-source"))
        return unable(error, "perf annotate does not count the samples of inlined functions");

    struct perf_listing listing = {.functions = json_array()};
    bool answered = annotate_all(profiler, question, &listing, error) &&
                    write_json_lines(question->output, listing.functions, error);
    json_decref(listing.functions);
    g_free(listing.dso);
    g_free(listing.part);
    return answered ? REPLY_ANSWERED : REPLY_FAILED;
}
