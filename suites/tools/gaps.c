#include "suites/tools/gaps.h"

#include "harness/support/typed_file.h"

#include <fnmatch.h>

struct gap {
    enum gap_kind kind;
    GStrv patterns;
};

static const struct {
    const char *prefix;
    enum gap_kind kind;
} kinds[] = {
    {"gap ", GAP_LIFTER},  {"wider-load ", GAP_WIDER_LOAD},   {"reload ", GAP_RELOAD},
    {"extra ", GAP_EXTRA}, {"unseen-load ", GAP_UNSEEN_LOAD}, {"unseen ", GAP_UNSEEN},
};

static void gap_free(void *data)
{
    g_strfreev(((struct gap *)data)->patterns);
    g_free(data);
}

GPtrArray *gaps_new(void)
{
    return g_ptr_array_new_with_free_func(gap_free);
}

static bool add_line(GPtrArray *gaps, const char *line)
{
    const char *reason = strstr(line, ": ");

    for (size_t i = 0; reason && i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(line, kinds[i].prefix))
            continue;
        const char *start = line + strlen(kinds[i].prefix);
        g_autofree char *list = g_strndup(start, reason - start);
        struct gap gap = {kinds[i].kind, split_list(list, "|")};
        g_ptr_array_add(gaps, g_memdup2(&gap, sizeof(gap)));
        return true;
    }
    return false;
}

bool gaps_read(GPtrArray *gaps, const char *path, struct pl_error *error)
{
    g_auto(GStrv) lines = read_typed_lines(path, error);

    for (GStrv line = lines; line && *line; line++)
        if (**line != '#' && !add_line(gaps, *line))
            return pl_fail(error, "%s: not \"KIND PATTERN: reason\": %s", path, *line);
    return lines != NULL;
}

unsigned gaps_find(const GPtrArray *gaps, const char *text)
{
    g_autofree char *mnemonic = g_strndup(text, strcspn(text, " "));
    unsigned found = 0;

    for (unsigned i = 0; i < gaps->len; i++) {
        const struct gap *gap = gaps->pdata[i];
        for (GStrv pattern = gap->patterns; *pattern; pattern++)
            if (fnmatch(*pattern, strchr(*pattern, ' ') ? text : mnemonic, 0) == 0)
                found |= gap->kind;
    }
    return found;
}
