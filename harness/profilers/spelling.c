#include "harness/profilers/spelling.h"

#include "harness/profilers/lines.h"
#include "harness/support/text.h"

static GRegex *compile_once(GRegex **regex, const char *pattern)
{
    if (g_once_init_enter(regex))
        g_once_init_leave(regex, raw_regex(pattern));
    return *regex;
}

static char *without(const GRegex *regex, const char *text)
{
    char *rest = g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
    return rest ? rest : g_strdup(text);
}

char *usual_spelling(const char *name)
{
    static const char *const unknown[] = {"", "?", "??", "[unknown]", "<unknown>", NULL};
    static GRegex *suffixes;

    if (g_strv_contains(unknown, name))
        return NULL;
    compile_once(&suffixes, "(\\.(isra|constprop|part|cold|lto_priv|llvm)(\\.[0-9]+)*"
                            "| \\[clone [^]]*\\]| \\(\\.[a-z0-9_.]+\\)"
                            "|@@?[A-Z][A-Za-z0-9_.]*|\\+0x[0-9a-f]+)+$");
    g_autofree char *bare = without(suffixes, name);
    return demangled(bare);
}

char *loose_spelling(const char *line)
{
    static GRegex *lists, *prefixes;

    compile_once(&lists, "(?<=[^ ])(\\((?:[^()]++|(?1))*\\)( const)?|<(?:[^<>]++|(?1))*>)+");
    compile_once(&prefixes, "(?<=^|\\| )(.*::|__GI_|_)+");
    g_autofree char *bare = without(lists, line);
    return without(prefixes, bare);
}
