#include "harness/check/result.h"

#include "harness/support/text.h"

void result_free(struct result *result)
{
    char *texts[] = {result->fixture, result->arch,    result->compiler, result->flags,
                     result->check,   result->against, result->reason,   result->details,
                     result->folder,  result->repeat};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    json_decref(result->figures);
    g_free(result);
}

char *result_title(const struct result *result)
{
    return g_strdup_printf("%s %s %s %s %s (%s)", result->fixture, result->arch, result->compiler,
                           result->flags, result->check, result->against);
}

const char *status_name(enum status status)
{
    static const char *const names[] = {[STATUS_PASS] = "pass",
                                        [STATUS_FAIL] = "fail",
                                        [STATUS_SKIP] = "skip",
                                        [STATUS_XFAIL] = "xfail",
                                        [STATUS_ERROR] = "error"};
    return names[status];
}

bool needs_attention(enum status status)
{
    return status == STATUS_FAIL || status == STATUS_ERROR;
}

void count_results(const GPtrArray *results, unsigned counts[STATUS_COUNT])
{
    memset(counts, 0, STATUS_COUNT * sizeof(*counts));
    for (unsigned i = 0; i < results->len; i++)
        counts[((const struct result *)results->pdata[i])->status]++;
}

static json_int_t sum_figure(const GPtrArray *results, const char *key)
{
    json_int_t sum = 0;

    for (unsigned i = 0; i < results->len; i++)
        sum += json_integer_value(
            json_object_get(((const struct result *)results->pdata[i])->figures, key));
    return sum;
}

char *describe_totals(const GPtrArray *results)
{
    json_int_t unjudged = sum_figure(results, "unjudged"),
               beyond = sum_figure(results, "beyond_copy");
    GString *text = g_string_new(NULL);
    unsigned counts[STATUS_COUNT];

    count_results(results, counts);
    if (unjudged || beyond)
        g_string_append_printf(
            text, "%lld samples were unjudged, and %lld stacks went beyond their copy\n", unjudged,
            beyond);
    if (counts[STATUS_XFAIL])
        g_string_append_printf(text, "%u failed as expected\n", counts[STATUS_XFAIL]);
    g_string_append_printf(text, "%u passed, %u failed, %u skipped", counts[STATUS_PASS],
                           counts[STATUS_FAIL], counts[STATUS_SKIP]);
    if (counts[STATUS_ERROR])
        g_string_append_printf(text, ", %u could not be checked", counts[STATUS_ERROR]);
    return g_string_free(text, FALSE);
}

char *printable_block(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *block = g_string_new(NULL);

    for (GStrv line = lines; *line; line++) {
        append_printable(block, g_strdelimit(*line, "\t", ' '));
        g_string_append(block, line[1] ? "\n" : "");
    }
    return g_string_free(block, FALSE);
}

char *describe_failure(const struct result *result, const char *prefix)
{
    g_autofree char *details = g_strchomp(g_strdup(result->details ? result->details : ""));
    g_auto(GStrv) lines = g_strsplit(details, "\n", -1);
    GString *text = g_string_new(NULL);

    g_string_append_printf(text, "%s%s\n", prefix, result->reason);
    for (GStrv line = lines; *line; line++)
        g_string_append_printf(text, "%s  %s\n", prefix, *line);
    if (result->folder)
        g_string_append_printf(text, "%skept: %s\n", prefix, result->folder);
    if (result->repeat)
        g_string_append_printf(text, "%srepeat: %s\n", prefix, result->repeat);
    return g_string_free(text, FALSE);
}
