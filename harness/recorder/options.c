/* The values of the options that `record` and `verify` share. */
#include "harness/recorder/recorder.h"

static bool parse_number(const char *text, guint64 limit, guint64 *value)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));

    return g_ascii_string_to_unsigned(bare, 10, 0, limit, value, NULL);
}

bool parse_context(const char *text, unsigned *context, struct pl_error *error)
{
    guint64 value = CONTEXT_ALL;

    if (!text)
        return true;
    g_autofree char *bare = g_strstrip(g_strdup(text));
    if (g_ascii_strcasecmp(bare, "all") != 0 && !parse_number(text, MAX_CONTEXT, &value))
        return pl_fail(error, "--context is `all` or a number of callers from 0 to %d, not `%s`",
                       MAX_CONTEXT, text);
    *context = value;
    return true;
}

bool parse_seed(const char *text, struct seed *seed, struct pl_error *error)
{
    guint64 value;

    if (!text)
        return true;
    if (!parse_number(text, UINT32_MAX, &value))
        return pl_fail(error, "--seed is a number from 0 to %u, not `%s`", UINT32_MAX, text);
    *seed = (struct seed){true, value};
    return true;
}
