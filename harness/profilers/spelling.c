#include "harness/profilers/spelling.h"

#include "harness/support/text.h"
#include "harness/truth/true_names.h"

char *usual_spelling(const char *name)
{
    static const char *const unknown[] = {"", "?", "??", "[unknown]", "<unknown>", NULL};

    if (g_strv_contains(unknown, name))
        return NULL;
    g_autofree char *bare = without_suffixes(name);
    return demangled(bare);
}

char *without_rust_hash(const char *name)
{
    return without(REGEX("::h[0-9a-f]{16}\\b"), name);
}

char *loose_spelling(const char *line)
{
    g_autofree char *plain = without_rust_hash(line);
    g_autofree char *bare =
        without(REGEX("(?<=[^ ])(\\((?:[^()]++|(?1))*\\)( const)?|<(?:[^<>]++|(?1))*>)+"), plain);
    return without(REGEX("(?<=^|\\| )(.*::|__GI_|_)+"), bare);
}
