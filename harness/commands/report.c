/* plumbline report: where the samples fell. */
#include "harness/commands/command.h"
#include "harness/views/report/filter.h"
#include "harness/views/report/flame.h"
#include "harness/views/report/table.h"

#define DEFAULT_KEYS "dso,symbol"
#define DEFAULT_THRESHOLD 0.5

/* The options as they were given, and what is made of them. */
typedef struct report {
    Input input;
    Filter filter;
    char *sort, *call_graph, *flame_graph;
    gboolean json, folded, children, no_children, callers, callees, ignored;
    struct profile_options profile;
    struct table_options table;
} Report;

static void report_clear(Report *report)
{
    input_clear(&report->input);
    filter_clear(&report->filter);
    g_free(report->sort);
    g_free(report->call_graph);
    g_free(report->flame_graph);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

/* perf names an order for the end at which it starts: "caller" leads down to the callees. */
static bool parse_call_graph(const char *list, struct graph_options *graph, struct pl_error *error)
{
    g_auto(GStrv) words = g_strsplit(list, ",", 0);

    for (GStrv word = words; *word; word++) {
        char *end;
        double number = g_ascii_strtod(*word, &end);

        if (strcmp(*word, "none") == 0)
            graph->direction = TO_NOWHERE;
        else if (strcmp(*word, "caller") == 0)
            graph->direction = TO_CALLEES;
        else if (strcmp(*word, "callee") == 0)
            graph->direction = TO_CALLERS;
        else if (end > *word && !*end && number >= 0 && number <= 100)
            graph->threshold = number;
        else if (strcmp(*word, "graph") != 0)
            return pl_fail(error, "--call-graph takes none, caller, callee or a percentage, not %s",
                           *word);
    }
    return true;
}

static bool wants_whole_stacks(const Report *report)
{
    return report->folded || report->flame_graph;
}

static const char *conflict_in(const Report *report)
{
    bool graphs = report->callers || report->callees ||
                  (report->call_graph && strcmp(report->call_graph, "none") != 0);

    if (report->json + report->folded + (report->flame_graph != NULL) > 1)
        return "choose one of --json, --folded and --flamegraph";
    if (report->children && report->no_children)
        return "choose one of --children and --no-children";
    if (report->profile.skid.always && report->profile.skid.never)
        return SKID_CONFLICT;
    if (report->callers && report->callees)
        return "choose one of --callers and --callees";
    if (wants_whole_stacks(report) && (report->sort || graphs))
        return "--folded and --flamegraph show whole stacks, with no sort keys or trees";
    if (report->json && graphs)
        return "--json has no trees; --folded and `script --json` give the stacks";
    if (!(report->table.limit >= 0 && report->table.limit <= 100))
        return "--percent-limit must be from 0 to 100";
    return NULL;
}

static bool settle_table(Report *report, struct pl_error *error)
{
    struct table_options *table = &report->table;
    bool has_types = has_scope(table->keys, KEY_OF_ACCESS);

    if (has_types && report->children)
        return pl_fail(error, "--children cannot go with a type key, as a caller touches nothing");
    if (report->profile.skid.always && !has_types)
        return pl_fail(error, "--skid needs one of the sort keys type, typeoff and typecln");

    table->children = report->children || !(report->no_children || report->json || has_types);
    if (report->callers || report->callees)
        table->graph.direction = report->callers ? TO_CALLERS : TO_CALLEES;
    else if (report->call_graph || !(report->json || has_types))
        table->graph.direction = table->children ? TO_CALLEES : TO_CALLERS;
    if (report->call_graph && !parse_call_graph(report->call_graph, &table->graph, error))
        return false;
    if (table->children || table->graph.direction != TO_NOWHERE)
        report->profile.stacks = STACKS_IF_RECORDED;
    return true;
}

static bool settle(Report *report, struct pl_error *error)
{
    struct key_list *keys = &report->profile.keys;

    if (wants_whole_stacks(report)) {
        report->profile.stacks = STACKS_ALWAYS;
        report->profile.names_only = report->folded;
        return parse_keys("comm", keys, error);
    }
    report->table.keys = keys;
    return parse_keys(report->sort ? report->sort : DEFAULT_KEYS, keys, error) &&
           settle_table(report, error);
}

static bool show_stacks(const Report *report, const GArray *trees, struct pl_error *error)
{
    const struct tree *first = (const struct tree *)trees->data;
    bool by_period =
        first->root->total.period && (report->table.show_period || !report->table.show_samples);

    if (trees->len > 1)
        say("warning: showing only %s, the first of %u events; --event chooses another",
            first->event->name, trees->len);
    if (report->flame_graph)
        return write_flame_graph(first, by_period, report->flame_graph, error);
    print_folded(first, by_period);
    return true;
}

static bool show(const Report *report, struct profile *profile, struct pl_error *error)
{
    g_autoptr(GArray) trees = profile_trees(profile);

    if (!trees->len && report->flame_graph)
        return pl_fail(error, "%s: not written, as there are no samples", report->flame_graph);
    if (!trees->len)
        say("warning: there are no samples to report");
    else if (wants_whole_stacks(report))
        return show_stacks(report, trees, error);

    for (unsigned i = 0; i < trees->len; i++) {
        const struct tree *tree = &g_array_index(trees, struct tree, i);
        if (!tree->event->has_call_graph && (report->callers || report->callees))
            say("warning: %s has no call graphs; record with -g or --call-graph dwarf",
                tree->event->name);
        (report->json ? print_table_json : print_table)(tree, &report->table);
    }
    return true;
}

static bool make_report(const Report *report, struct pl_error *error)
{
    struct stream *stream = stream_open(&report->input, error);
    const struct stream_options wanted = profile_stream_options(&report->profile);

    if (!stream)
        return false;
    struct profile *profile = profile_new(&report->profile);
    bool made = stream_visit(stream, &report->filter, &wanted, profile_add, profile, error) &&
                show(report, profile, error);
    profile_free(profile);
    stream_close(stream);
    return made;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(Report)
        report = {.profile.max_stack = INT_MAX, .table.graph.threshold = DEFAULT_THRESHOLD};
    const GOptionEntry entries[] = {
        INPUT_OPTIONS(report.input),
        {"sort", 's', 0, G_OPTION_ARG_FILENAME, &report.sort,
         "Group by these (" DEFAULT_KEYS "): comm, pid, tid, cpu, dso, symbol, symoff, srcfile, "
         "srcline, type, typeoff, typecln, level",
         "KEYS"},
        {"children", 0, 0, G_OPTION_ARG_NONE, &report.children,
         "Also count samples for their callers (the default for text)", NULL},
        {"no-children", 0, 0, G_OPTION_ARG_NONE, &report.no_children,
         "Count samples only where they fell", NULL},
        {"callers", 0, 0, G_OPTION_ARG_NONE, &report.callers, "Under each row, what called it",
         NULL},
        {"callees", 0, 0, G_OPTION_ARG_NONE, &report.callees, "Under each row, what it called",
         NULL},
        {"call-graph", 'g', 0, G_OPTION_ARG_FILENAME, &report.call_graph,
         "As in perf: none, caller or callee, and the least percentage of a branch (0.5)", "LIST"},
        {"percent-limit", 0, 0, G_OPTION_ARG_DOUBLE, &report.table.limit,
         "Leave out rows below this percentage", "N"},
        {"show-nr-samples", 'n', 0, G_OPTION_ARG_NONE, &report.table.show_samples,
         "Add a column of samples; weigh folded stacks and flame graphs by samples", NULL},
        {"show-total-period", 0, 0, G_OPTION_ARG_NONE, &report.table.show_period,
         "Add a column of periods", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &report.json, "One JSON object for each row", NULL},
        {"folded", 0, 0, G_OPTION_ARG_NONE, &report.folded, "One line for each distinct stack",
         NULL},
        {"flamegraph", 0, 0, G_OPTION_ARG_FILENAME, &report.flame_graph,
         "Draw the stacks, for a browser", "FILE.svg"},
        {"no-inline", 0, 0, G_OPTION_ARG_NONE, &report.profile.no_inline,
         "Leave out inlined frames", NULL},
        {"max-stack", 0, 0, G_OPTION_ARG_INT, &report.profile.max_stack,
         "Use at most N frames of a sample, inlined ones included", "N"},
        SKID_OPTIONS(report.profile.skid),
        {"stdio", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &report.ignored, "", NULL},
        FILTER_OPTIONS(report.filter),
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands || !option_within("--max-stack", report.profile.max_stack, 1, INT_MAX))
        return EXIT_TROUBLE;
    const char *conflict = conflict_in(&report);
    if (conflict)
        return fail_usage(command, conflict);
    return settle(&report, &error) && make_report(&report, &error) ? EXIT_FINE : fail_with(&error);
}

static const struct command report_command = {
    .name = "report",
    .summary = "Sum up where the samples fell",
    .examples = "  plumbline report -i perf.data --no-children -g none\n"
                "  plumbline report --callers --symbol malloc\n"
                "  plumbline report --sort typeoff,symoff --dso app\n"
                "  plumbline report --flamegraph profile.svg\n",
    .run = run,
};
REGISTER(command, report_command);
