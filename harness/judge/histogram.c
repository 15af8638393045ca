/* Each instruction has as many samples as the truth has at its address. */
#include "harness/judge/executed.h"
#include "harness/support/text.h"

#include <inttypes.h>

enum {
    MAX_SHOWN = 20,
};

struct histogram_tally {
    uint64_t instructions, samples, wrong;
};

static void check_spot(const struct spot *spot, struct histogram_tally *tally,
                       struct verdict *verdict)
{
    uint64_t given = member_count(spot->instruction, "samples");

    tally->instructions++;
    tally->samples += spot->runs;
    if (given == spot->runs || ++tally->wrong > MAX_SHOWN)
        return;

    g_autofree char *name = spot_name(spot);
    verdict_fail(verdict, "%s has %" PRIu64 " samples, but %" PRIu64 " were taken there", name,
                 given, spot->runs);
    g_string_append_printf(verdict->details, "%-40s true %-8" PRIu64 " reported %" PRIu64 "\n",
                           name, spot->runs, given);
}

/* A line starts each run of instructions that have equal counts. */
static void word_offset(const struct spot *spot, const struct spot *before, GString *out)
{
    uint64_t given = member_count(spot->instruction, "samples");

    if (before && before->part_start == spot->part_start &&
        given == member_count(before->instruction, "samples"))
        return;

    g_autofree char *name = spot_name(spot);
    g_string_append_printf(out, "  from %s: %" PRIu64 "\n", name, given);
}

static void word_inlines(const json_t *function, GString *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const json_t *inlined;
    size_t index;

    json_array_foreach(json_object_get(function, "inlines"), index, inlined)
    {
        unsigned at = 0;
        char *name = function_title(inlined);

        while (at < names->len && strcmp(names->pdata[at], name) < 0)
            at++;
        g_ptr_array_insert(names, (int)at, name);
    }
    for (unsigned i = 0; i < names->len; i++)
        g_string_append_printf(out, "  samples in %s (inlined)\n", (const char *)names->pdata[i]);
}

static void check_function(const struct trial *trial, const struct execution *execution,
                           const json_t *function, struct histogram_tally *tally,
                           struct verdict *verdict)
{
    g_autofree char *title = function_title(function);
    const struct spot *before = NULL;
    const json_t *instruction;
    uint64_t most = 0;
    size_t index;

    g_string_append_printf(verdict->wording, "%s\n", title);
    json_array_foreach(json_object_get(function, "instructions"), index, instruction)
    {
        const struct spot *spot = execution_spot(execution, function, instruction);
        if (!spot || spot->function != function)
            continue;
        check_spot(spot, tally, verdict);
        most = MAX(most, member_count(instruction, "samples"));
        if (trial_number(trial, "offsets", false))
            word_offset(spot, before, verdict->wording);
        before = spot;
    }
    if (trial_number(trial, "peak", false))
        g_string_append_printf(verdict->wording, "  at most %" PRIu64 " on one instruction\n",
                               most);
    word_inlines(function, verdict->wording);
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    g_auto(Execution) execution = {0};
    struct histogram_tally tally = {0};
    const json_t *function;
    size_t index;

    if (!execution_load(&execution, trial, trial_number(trial, "inlines", false), verdict))
        return;
    json_array_foreach(execution.functions, index, function)
        check_function(trial, &execution, function, &tally, verdict);
    json_object_update_new(verdict->figures,
                           json_pack("{sI sI sI}", "instructions", (json_int_t)tally.instructions,
                                     "samples", (json_int_t)tally.samples, "wrong",
                                     (json_int_t)tally.wrong));
}

static const struct setting settings[] = {
    {"functions", SETTING_LIST, false},
    {"offsets", SETTING_BOOLEAN, false},
    {"peak", SETTING_BOOLEAN, false},
    {"inlines", SETTING_BOOLEAN, false},
    {0},
};

static const struct judge histogram = {"histogram", FROM_EVERY, settings, run, NULL};
REGISTER(judge, histogram);
