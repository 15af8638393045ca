#include "harness/judge/stated_code.h"

#include "harness/support/installation.h"
#include "harness/support/process.h"
#include "harness/support/text.h"

enum stated_word {
    WORD_ADDRESS = 1,
    WORD_SIZE,
    WORD_NAME,
    WORD_FILE,
    WORD_LINES,
};

const struct setting jit_settings[] = {{"inject", SETTING_BOOLEAN, false}, {0}};

static void code_free(void *code)
{
    g_strfreev(((struct stated_code *)code)->words);
    g_free(code);
}

static bool add_note(GPtrArray *codes, const struct truth_record *note, struct pl_error *error)
{
    struct stated_code *code = g_new0(struct stated_code, 1);

    g_ptr_array_add(codes, code);
    code->time = note->time;
    code->words = g_strsplit(note->text, " ", -1);
    if (g_strv_length(code->words) < WORD_LINES ||
        !parse_address(code->words[WORD_ADDRESS], &code->address) ||
        !g_ascii_string_to_unsigned(code->words[WORD_SIZE], 10, 1, G_MAXINT, &code->size, NULL))
        return pl_fail(error, "not a note of jitted code: %s", note->text);
    code->name = code->words[WORD_NAME];
    code->file = code->words[WORD_FILE];
    return true;
}

static bool read_notes(const char *path, GPtrArray *codes, struct pl_error *error)
{
    g_autoptr(TruthReader) truth = truth_open(path, error);
    struct truth_record record;

    while (truth && truth_next(truth, &record, error)) {
        if (record.kind == TRUTH_END)
            return codes->len > 0 || pl_fail(error, "the fixture states no jitted code");
        if (record.kind == TRUTH_NOTE && g_str_has_prefix(record.text, "jit ") &&
            !add_note(codes, &record, error))
            break;
    }
    return false;
}

const struct stated_code *stated_code_at(const GPtrArray *codes, const struct truth_record *sample,
                                         unsigned depth)
{
    uint64_t address = sample->frames[depth].address - sample->frames[depth].is_return_address;

    for (unsigned i = codes->len; i-- > 0;) {
        const struct stated_code *code = codes->pdata[i];
        if (code->time <= sample->time && address - code->address < code->size)
            return code;
    }
    return NULL;
}

unsigned stated_line(const struct stated_code *code, struct true_frame frame)
{
    uint64_t offset = frame.address - frame.is_return_address - code->address;
    unsigned line = 0;

    for (GStrv word = code->words + WORD_LINES; *word; word++) {
        char *rest;
        if (g_ascii_strtoull(*word, &rest, 10) <= offset && *rest == ':')
            line = g_ascii_strtoull(rest + 1, NULL, 10);
    }
    return line;
}

static bool inject(const struct trial *trial, const char *output, struct pl_error *error)
{
    g_autofree char *self = find_self();
    g_autofree char *folder = g_strconcat(output, ".images", NULL);
    g_autofree char *log = g_strconcat(output, ".log", NULL);
    const char *argv[] = {self, "inject", "--jit",     "-i",   trial->recording,
                          "-o", output,   "--jit-dir", folder, NULL};

    return run_process(
        &(struct process){.argv = argv, .log = log, .timeout = trial->profiler->timeout}, error);
}

static void hear_injected(const struct trial *trial, const GPtrArray *codes,
                          struct verdict *verdict, jit_hearing *hear)
{
    g_autofree char *direct = g_strdup(verdict->wording->str);
    g_autofree char *recording = g_strconcat(trial->answer, ".injected.data", NULL);
    g_autofree char *answer = g_strconcat(trial->answer, ".injected", NULL);
    struct trial second = *trial;
    struct pl_error error;

    second.recording = recording;
    second.answer = answer;
    g_string_truncate(verdict->wording, 0);
    if (inject(trial, recording, &error))
        hear(&second, codes, verdict);
    else
        verdict_fail(verdict, "%s", error.message);
    if (verdict->status == STATUS_PASS && strcmp(direct, verdict->wording->str) != 0) {
        verdict_fail(verdict, "the answer is another");
        append_side_by_side(verdict->details, "directly", direct, "after inject",
                            verdict->wording->str, NULL);
    }
    if (verdict->status != STATUS_PASS)
        g_string_prepend(verdict->reason, "after inject, ");
}

void run_jit_trial(const struct trial *trial, struct verdict *verdict, jit_hearing *hear)
{
    g_autoptr(GPtrArray) codes = g_ptr_array_new_with_free_func(code_free);
    struct pl_error error;

    if (read_notes(trial->truth, codes, &error))
        hear(trial, codes, verdict);
    else
        verdict_fail(verdict, "%s", error.message);
    if (verdict->status == STATUS_PASS && trial_number(trial, "inject", true))
        hear_injected(trial, codes, verdict, hear);
}
