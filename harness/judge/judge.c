#include "harness/judge/judge.h"

#include "harness/support/text.h"

/* Settings are kept as lists; one that is no list has one item. */
const char *const *trial_list(const struct trial *trial, const char *key)
{
    return g_hash_table_lookup(trial->settings, key);
}

const char *trial_text(const struct trial *trial, const char *key)
{
    const char *const *list = trial_list(trial, key);
    return list ? list[0] : NULL;
}

double trial_number(const struct trial *trial, const char *key, double absent)
{
    const char *text = trial_text(trial, key);

    if (!text)
        return absent;
    return strcmp(text, "true") == 0 ? 1 : g_ascii_strtod(text, NULL);
}

G_GNUC_PRINTF(3, 0)
static void conclude(struct verdict *verdict, enum status status, const char *format,
                     va_list arguments)
{
    if (verdict->status == STATUS_FAIL || verdict->status == STATUS_ERROR)
        return;
    verdict->status = status;
    g_string_vprintf(verdict->reason, format, arguments);
}

void verdict_fail(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    conclude(verdict, STATUS_FAIL, format, arguments);
    va_end(arguments);
}

void verdict_error(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    conclude(verdict, STATUS_ERROR, format, arguments);
    va_end(arguments);
}

void verdict_skip(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    conclude(verdict, STATUS_SKIP, format, arguments);
    va_end(arguments);
}

struct answer *trial_ask(const struct trial *trial, struct question question,
                         struct verdict *verdict)
{
    struct answer *answer = NULL;
    struct pl_error error;

    question.arch = trial->arch;
    question.truth = trial->truth;
    if (!question.output)
        question.output = trial->answer;
    enum reply reply = profiler_ask(trial->profiler, &question, &answer, &error);
    if (reply == REPLY_UNABLE)
        verdict_skip(verdict, "%s", error.message);
    else if (reply == REPLY_TROUBLE)
        verdict_error(verdict, "%s", error.message);
    else if (reply == REPLY_FAILED)
        verdict_fail(verdict, "%s", error.message);
    return answer;
}

static GStrv printable_lines(const char *title, const char *text)
{
    g_autofree char *whole = g_strchomp(g_strconcat(title, "\n", text, NULL));
    GStrv lines = g_strsplit(whole, "\n", -1);

    for (GStrv line = lines; *line; line++) {
        g_autofree char *raw = *line;
        *line = printable(raw);
    }
    return lines;
}

void append_side_by_side(GString *out, const char *left_title, const char *left,
                         const char *right_title, const char *right,
                         bool (*same)(const char *left, const char *right))
{
    g_auto(GStrv) lefts = printable_lines(left_title, left);
    g_auto(GStrv) rights = printable_lines(right_title, right);
    unsigned left_count = g_strv_length(lefts), right_count = g_strv_length(rights);
    bool has_differed = false;
    long width = 0;

    for (unsigned i = 0; i < left_count; i++) {
        g_autofree char *cell = shortened(lefts[i]);
        width = MAX(width, text_width(cell));
    }
    for (unsigned i = 0; i < MAX(left_count, right_count); i++) {
        const char *a = i < left_count ? lefts[i] : "", *b = i < right_count ? rights[i] : "";
        bool agree =
            i == 0 || (i < left_count && i < right_count &&
                       (same ? same(a + strspn(a, " "), b + strspn(b, " ")) : strcmp(a, b) == 0));
        g_autofree char *first = shortened(a);
        g_autofree char *second = agree || has_differed ? shortened(b) : g_strdup(b);
        g_autofree char *line =
            g_strdup_printf("%s%*s  %c  %s", first, (int)(width - text_width(first)), "",
                            agree ? '|' : '!', second);
        has_differed |= !agree;
        g_string_append_printf(out, "%s\n", g_strchomp(line));
    }
}
