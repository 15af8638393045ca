/* Each offset of each jitted function has as many samples as the recorder took there. */
#include "harness/judge/named_counts.h"
#include "harness/judge/stated_code.h"

#include <inttypes.h>

/* Such as "inner+0x0004", so that they sort as a reader would have them. */
static void add(GTree *histogram, const char *function, uint64_t offset, size_t samples)
{
    g_autofree char *name = g_strdup_printf("%s+0x%04" PRIx64, function, offset);
    named_counts_add(histogram, name, samples);
}

static bool count_true(const char *path, const GPtrArray *codes, GTree *histogram,
                       struct pl_error *error)
{
    g_autoptr(TruthReader) truth = truth_open(path, error);
    struct truth_record record;

    while (truth && truth_next(truth, &record, error)) {
        if (record.kind == TRUTH_END)
            return g_tree_nnodes(histogram) > 0 || pl_fail(error, "no sample is in jitted code");
        const struct stated_code *code =
            record.kind == TRUTH_SAMPLE ? stated_code_at(codes, &record, 0) : NULL;
        if (code)
            add(histogram, code->name, record.frames[0].address - code->address, 1);
    }
    return false;
}

static bool is_stated(const GPtrArray *codes, const char *name)
{
    for (unsigned i = 0; i < codes->len; i++)
        if (g_strcmp0(((const struct stated_code *)codes->pdata[i])->name, name) == 0)
            return true;
    return false;
}

/* Code that has moved may be given once for each place. */
static bool count_reported(struct answer *answer, const GPtrArray *codes, GTree *histogram,
                           struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        if (!line)
            return true;
        const char *function = member_text(line, "function");
        const json_t *instructions = json_object_get(line, "instructions");
        for (size_t i = 0; is_stated(codes, function) && i < json_array_size(instructions); i++) {
            const json_t *instruction = json_array_get(instructions, i);
            add(histogram, function, json_integer_value(json_object_get(instruction, "offset")),
                json_integer_value(json_object_get(instruction, "samples")));
        }
    }
    return false;
}

static void hear(const struct trial *trial, const GPtrArray *codes, struct verdict *verdict)
{
    g_autoptr(Answer) answer =
        trial_ask(trial,
                  (struct question){
                      .command = "annotate", .recording = trial->recording, .has_jit_code = true},
                  verdict);
    g_autoptr(GTree) true_counts = named_counts_new();
    g_autoptr(GTree) reported_counts = named_counts_new();
    struct pl_error error;

    if (!answer)
        return;
    if (count_true(trial->truth, codes, true_counts, &error) &&
        count_reported(answer, codes, reported_counts, &error))
        named_counts_judge(true_counts, reported_counts,
                           "the samples of jitted code are not at their true offsets", verdict);
    else
        verdict_fail(verdict, "%s", error.message);
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    run_jit_trial(trial, verdict, hear);
}

static const struct judge jit_histogram = {"jit-histogram", FROM_EVERY, jit_settings, run, NULL};
REGISTER(judge, jit_histogram);
