/*
 * The type of each instruction's access, from `perf report`, which prints
 *
 *     0x4000001170 |struct s +0x10 (inner.member)
 *
 * The answer has a line for each instruction, and not for each of its samples.
 */
#include "harness/profilers/lines.h"
#include "harness/profilers/perf/perf.h"
#include "harness/support/text.h"

static json_t *access_of(const char *type, const char *offset, const char *member)
{
    /* Such as "(unknown)" and "(stack operation)". */
    if (type[0] == '(')
        return json_pack("{sn so}", "type", "reason", json_text(type));
    return json_pack("{so sI so}", "type", json_text(type), "offset",
                     (json_int_t)g_ascii_strtoll(offset, NULL, 0), "member",
                     json_text(strcmp(member, "no field") == 0 ? NULL : member));
}

static bool read_rows(const char *path, json_t *samples, struct pl_error *error)
{
    g_autoptr(GRegex) row = raw_regex("(0x[0-9a-f]+) *\\|.*\\|(.*) \\+(0x[0-9a-f]+|0) \\((.*)\\)$");
    g_auto(Lines) lines = {0};

    if (!lines_open(&lines, path, error))
        return false;
    while (lines_next(&lines)) {
        g_auto(GStrv) fields = match_groups(row, lines.text);
        if (fields)
            json_array_append_new(samples,
                                  json_pack("{s[{ss}] so}", "frames", "address", fields[1],
                                            "access", access_of(fields[2], fields[3], fields[4])));
    }
    return true;
}

enum reply perf_types(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *text = question_file(question, ".txt");
    /* The widths keep long names whole. */
    const char *arguments[] = {"report",
                               "-i",
                               question->recording,
                               "--stdio",
                               "-q",
                               "-t",
                               "|",
                               "-w",
                               "20,40,600",
                               "-F",
                               "addr,type,typeoff",
                               "-s",
                               "addr,type,typeoff",
                               NULL};

    if (question->arch != arch_of_perf(profiler))
        return unable(error, "perf finds types only for the architecture that it is built for");
    enum reply reply = run_perf(profiler, arguments, text, error);
    /* It may exit with 0 after refusing a key. */
    if (perf_said(text, "Unknown --") || perf_said(text, "Invalid --"))
        return unable(error, "this perf has no data-type profiling");
    if (reply != REPLY_ANSWERED)
        return reply;

    json_t *samples = json_array();
    bool answered =
        read_rows(text, samples, error) && write_json_lines(question->output, samples, error);
    json_decref(samples);
    return answered ? REPLY_ANSWERED : REPLY_FAILED;
}
