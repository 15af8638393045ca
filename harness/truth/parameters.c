#include "harness/truth/parameters.h"

#include "harness/support/text.h"

/* The parameters in the brackets that end the name, with nested brackets cut down to `<>`. */
static GStrv parameters_of(const char *name)
{
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(REGEX("(\\(((?:[^()]++|(?1))*+)\\))(?: *(?:const|volatile|&))*$"), name, 0,
                       &match))
        return g_new0(char *, 1);
    g_autofree char *list = g_match_info_fetch(match, 2);
    g_autofree char *flat = g_regex_replace_literal(REGEX("[<({[](?:[^][<>(){}]++|(?R))*+[]>)}]"),
                                                    list, -1, 0, "<>", 0, NULL);
    return g_strsplit(flat && !strstr(flat, "...") && strcmp(flat, "void") != 0 ? flat : "", ",",
                      -1);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* One spelling for all the orders of a type's keywords, or NULL if it has other words. */
static char *plain_type(const char *type)
{
    if (!g_regex_match(REGEX("^(\\b(const|volatile|(un)?signed|char|short|int|long|float|double"
                             "|bool|void)\\b|[ *&])++$"),
                       type, 0, NULL))
        return NULL;
    g_autofree char *bare = without(REGEX("\\b(const|volatile|signed|int)\\b| "), type);
    g_auto(GStrv) words = g_regex_split(REGEX("(unsigned|char|short|long|double|[*&])"), bare, 0);

    qsort(words, g_strv_length(words), sizeof(*words), by_text);
    return g_strjoinv("", words);
}

bool parameters_differ(const char *left, const char *right)
{
    g_auto(GStrv) ours = parameters_of(left);
    g_auto(GStrv) theirs = parameters_of(right);

    if (!ours[0] || !theirs[0])
        return false;
    if (g_strv_length(ours) != g_strv_length(theirs))
        return true;
    for (unsigned i = 0; ours[i]; i++) {
        g_autofree char *one = plain_type(ours[i]), *other = plain_type(theirs[i]);
        if (one && other && strcmp(one, other) != 0)
            return true;
    }
    return false;
}
