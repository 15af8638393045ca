#include "harness/profilers/lines.h"

#include "harness/support/text.h"

#include <errno.h>

bool lines_open(Lines *lines, const char *path, struct pl_error *error)
{
    *lines = (Lines){.stream = fopen(path, "re")};
    return lines->stream || pl_fail(error, "%s: %s", path, g_strerror(errno));
}

bool lines_next(Lines *lines)
{
    return getline(&lines->text, &lines->capacity, lines->stream) >= 0 && g_strchomp(lines->text);
}

void lines_clear(Lines *lines)
{
    if (lines->stream)
        fclose(lines->stream);
    free(lines->text);
}

GStrv match_groups(const GRegex *regex, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(regex, text, 0, &match))
        return NULL;
    int count = g_regex_get_capture_count(regex) + 1;
    GStrv groups = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++) {
        char *group = g_match_info_fetch(match, i);
        groups[i] = group ? group : g_strdup("");
    }
    return groups;
}

bool cut_suffix(char *text, const char *suffix)
{
    if (!g_str_has_suffix(text, suffix))
        return false;
    text[strlen(text) - strlen(suffix)] = '\0';
    return true;
}

/* Takes ":NUMBER" off the end. */
static bool cut_number(char *text, guint64 *number)
{
    char *colon = strrchr(text, ':');

    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT32, number, NULL))
        return false;
    *colon = '\0';
    return true;
}

void set_source(json_t *frame, const char *text)
{
    const char *remark = strstr(text, " (discriminator ");
    g_autofree char *file = g_strndup(text, remark ? (size_t)(remark - text) : strlen(text));
    guint64 line = 0;

    /* Of two numbers, the last was the column. */
    if (cut_number(file, &line))
        cut_number(file, &line);
    json_object_set_new(frame, "file", json_text(line ? file : NULL));
    json_object_set_new(frame, "line", json_known(line));
}
