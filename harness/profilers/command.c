/* Any command that reads a recording or cores, and writes the JSON lines of `script --json` or a
 * profile. */
#include "harness/profilers/cores/batch.h"
#include "harness/profilers/normalize.h"
#include "harness/profilers/profile/profile.h"
#include "harness/support/text.h"
#include "harness/truth/core.h"

#include <unistd.h>

/* One run of the command. A text is NULL where the command has no use for it. */
struct command_run {
    const struct profiler *profiler;
    const char *recording, *core, *cores, *program;
    const struct pl_arch *arch;
    const char *result; /* the file that is to hold what it writes */
};

static gboolean expand(const GMatchInfo *match, GString *out, void *data)
{
    const struct command_run *run = data;
    g_autofree char *name = g_match_info_fetch(match, 1);
    const char *const values[][2] = {
        {"", run->recording},      {"core", run->core},       {"cores", run->cores},
        {"program", run->program}, {"arch", run->arch->name}, {"out", run->result},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        if (strcmp(name, values[i][0]) == 0)
            g_string_append(out, values[i][1]);
    return FALSE;
}

static enum reply run_command(struct command_run run, struct pl_error *error)
{
    bool has_out = strstr(run.profiler->command, "{out}");
    g_autofree char *printed = g_strconcat(run.result, has_out ? ".printed" : "", NULL);
    g_auto(GStrv) argv = NULL;

    g_shell_parse_argv(run.profiler->command, NULL, &argv, NULL);
    for (GStrv word = argv; *word; word++) {
        g_autofree char *written = *word;
        *word = g_regex_replace_eval(REGEX("\\{(|cores?|program|arch|out)\\}"), written, -1, 0, 0,
                                     expand, &run, NULL);
    }
    unlink(run.result);
    struct process process = {.argv = (const char *const *)argv,
                              .output = printed,
                              .result = has_out ? run.result : NULL};
    enum reply reply = run_profiler_with(run.profiler, process, error);
    if (reply != REPLY_ANSWERED || g_file_test(run.result, G_FILE_TEST_IS_REGULAR))
        return reply;
    pl_fail(error, "%s wrote nothing to {out}", argv[0]);
    return REPLY_FAILED;
}

struct command_hearing {
    const struct pl_arch *arch;
    struct peer_profile *profile; /* NULL for JSON lines */
};

/* Lines without a time are for the cores from the first on. */
static bool take_lines(const struct core_batch *batch, unsigned first, unsigned count,
                       struct pl_error *error)
{
    g_autoptr(Answer) answer = answer_open(batch->output, error);
    json_t *line;

    for (unsigned index = 0; answer && answer_next(answer, &line, error); index++) {
        if (!line)
            return true;
        if (!answer_has_frames(answer, line, error))
            return false;
        if (index == count)
            return pl_fail(error, "%s: there are more lines than cores", batch->output);
        if (count == 1 || !json_is_integer(json_object_get(line, "time")))
            json_object_set_new(line, "time",
                                json_integer((json_int_t)batch->times[first + index]));
        write_json_line(batch->lines, json_incref(line));
    }
    return false;
}

static enum reply read_batch(const struct core_batch *batch, void *data, struct pl_error *error)
{
    const struct command_hearing *hearing = data;
    const struct profile_format *format = batch->profiler->format;
    bool one_by_one = strstr(batch->profiler->command, "{core}");
    unsigned count = one_by_one ? 1 : batch->count;

    for (unsigned first = 0; first < batch->count; first += count) {
        enum reply reply = run_command(
            (struct command_run){batch->profiler, NULL, batch->paths[first], batch->folder,
                                 batch->program, hearing->arch, batch->output},
            error);
        if (reply == REPLY_FAILED && one_by_one && !format && core_failure(batch, first, error))
            continue;
        if (reply != REPLY_ANSWERED)
            return reply;
        *batch->failures = 0;
        if (format ? !peer_profile_read(hearing->profile, format, batch->output,
                                        output_limit(batch->profiler), error)
                   : !take_lines(batch, first, count, error))
            return REPLY_FAILED;
    }
    return REPLY_ANSWERED;
}

static enum reply read_recording(const struct profiler *profiler, const struct question *question,
                                 struct peer_profile *profile, const char *raw,
                                 struct pl_error *error)
{
    g_autoptr(SampleReader) reader = NULL;
    const struct raw_sample *first = NULL;

    if (strstr(profiler->command, "{program}")) {
        reader = sample_reader_open(question->recording, question->arch, error);
        if (!reader || !sample_reader_next(reader, &first, error))
            return REPLY_TROUBLE;
    }
    enum reply reply =
        run_command((struct command_run){profiler, question->recording, NULL, NULL,
                                         first ? sample_program(first) : "", question->arch, raw},
                    error);
    return reply != REPLY_ANSWERED || !profile ||
                   peer_profile_read(profile, profiler->format, raw, output_limit(profiler), error)
               ? reply
               : REPLY_FAILED;
}

/* Whether it gives samples, none of which has an `access`. */
static bool lacks_types(const char *path)
{
    struct pl_error ignored;
    g_autoptr(Answer) answer = answer_open(path, &ignored);
    bool has_samples = false;

    for (json_t *line; answer && answer_next(answer, &line, &ignored); has_samples = true) {
        if (!line)
            return has_samples;
        if (json_object_get(line, "access"))
            break;
    }
    return false;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *raw = question_file(question, ".raw");
    bool reads_cores = !strstr(profiler->command, "{}");
    bool asks_for_types =
        strcmp(question->command, "script") == 0 && question_has(question, "--types");

    if (!asks_for_types && (!asks_for_stacks(question) || question->max_stack))
        return unable(error, "a profiler command gives only whole backtraces, and types");
    if (asks_for_types && (reads_cores || profiler->format))
        return unable(error, "the profiler gives no types");
    if (question->has_jit_code && (reads_cores || profiler->format))
        return unable(error, "cores and profiles are judged only on code in ELF files");

    g_autoptr(PeerProfile) profile = profiler->format ? peer_profile_new(question, error) : NULL;
    if (profiler->format && !profile)
        return REPLY_TROUBLE;
    enum reply reply =
        reads_cores ? read_as_cores(profiler, question, raw, read_batch,
                                    &(struct command_hearing){question->arch, profile}, error)
                    : read_recording(profiler, question, profile, raw, error);
    if (reply != REPLY_ANSWERED)
        return reply;
    if (asks_for_types && lacks_types(raw))
        return unable(error, "the profiler gives no types");
    return profile ? answer_from_profile(profile, question, error)
                   : normalize_stacks(question, raw, error);
}

static const struct adapter command = {.name = "command", .ask = ask};
REGISTER(adapter, command);
