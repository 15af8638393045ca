/* Each function has as many calls in the run's XRay log as the recorder saw entries to it. */
#include "harness/judge/named_counts.h"
#include "harness/truth/true_maps.h"

static bool count_true(const char *path, GTree *counts, struct pl_error *error)
{
    g_autoptr(TruthReader) truth = truth_open(path, error);
    struct true_maps *maps = true_maps_new();
    struct truth_record record;
    bool fine = truth != NULL;

    while (fine && (fine = truth_next(truth, &record, error)) && record.kind != TRUTH_END) {
        true_maps_follow(maps, &record);
        if (record.kind != TRUTH_SAMPLE)
            continue;
        struct true_place place = true_maps_find(maps, record.pid, record.frames[0]);
        named_counts_add(counts, place.function ? place.function->name : NULL, 1);
    }
    true_maps_free(maps);
    return fine && (g_tree_nnodes(counts) > 0 || pl_fail(error, "no probe was hit"));
}

static bool count_reported(struct answer *answer, GTree *counts, struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        if (!line)
            return true;
        named_counts_add(counts, member_text(line, "function"),
                         json_integer_value(json_object_get(line, "calls")));
    }
    return false;
}

/* The runtime gives its log a random name. NULL unless there is just one. */
static char *find_log(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    g_autofree char *found = NULL;

    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, "xray-log."))
            continue;
        if (found)
            return NULL;
        found = g_build_filename(folder, name, NULL);
    }
    return g_steal_pointer(&found);
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    g_autofree char *log = find_log(trial->folder);

    if (!log) {
        verdict_fail(verdict,
                     "the fixture must leave one xray-log.* file, and so be recorded once");
        return;
    }
    const char *arguments[] = {"--log", log, NULL};
    g_autoptr(Answer) answer = trial_ask(
        trial,
        (struct question){.command = "xray", .binary = trial->program, .arguments = arguments},
        verdict);
    g_autoptr(GTree) true_counts = named_counts_new();
    g_autoptr(GTree) reported_counts = named_counts_new();
    struct pl_error error;

    if (!answer)
        return;
    if (count_true(trial->truth, true_counts, &error) &&
        count_reported(answer, reported_counts, &error))
        named_counts_judge(true_counts, reported_counts,
                           "the numbers of calls are not the true ones", verdict);
    else
        verdict_fail(verdict, "%s", error.message);
}

static const struct judge xray_log = {"xray-log", FROM_PROBE, NULL, run, NULL};
REGISTER(judge, xray_log);
