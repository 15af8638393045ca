#include "harness/commands/options.h"

#include "harness/support/installation.h"
#include "harness/support/typed_file.h"

static bool takes_value(const GOptionEntry *entry)
{
    return entry->arg != G_OPTION_ARG_NONE && !(entry->flags & G_OPTION_FLAG_NO_ARG);
}

static const GOptionEntry *find_entry(const GOptionEntry *entries, char letter, const char *name)
{
    for (; entries->long_name; entries++)
        if (name ? strcmp(entries->long_name, name) == 0 : entries->short_name == letter)
            return entries;
    return NULL;
}

/* Returns whether the next argument is a value. */
static bool split_cluster(const char *letters, const GOptionEntry *entries, GStrvBuilder *out)
{
    for (; *letters; letters++) {
        const GOptionEntry *entry = find_entry(entries, *letters, NULL);
        g_autofree char *option = g_strdup_printf(entry ? "-%.1s" : "-%s", letters);

        g_strv_builder_add(out, option);
        if (!entry)
            return false;
        if (takes_value(entry) && letters[1])
            g_strv_builder_add(out, letters + 1);
        if (takes_value(entry))
            return !letters[1];
    }
    return false;
}

GStrv split_short_options(char **arguments, const GOptionEntry *entries, bool ends_at_operand)
{
    g_autoptr(GStrvBuilder) out = g_strv_builder_new();
    bool is_value = true; /* so that the command's name is left alone */

    for (; *arguments; arguments++) {
        const char *word = *arguments;
        bool is_option = !is_value && word[0] == '-' && word[1];

        if (is_option ? strcmp(word, "--") == 0 : !is_value && ends_at_operand)
            break;
        if (is_option && word[1] != '-') {
            is_value = split_cluster(word + 1, entries, out);
            continue;
        }
        const GOptionEntry *entry = is_option ? find_entry(entries, 0, word + 2) : NULL;
        g_strv_builder_add(out, word);
        is_value = entry && takes_value(entry);
    }
    g_strv_builder_addv(out, (const char **)arguments);
    return g_strv_builder_end(out);
}

static bool refuse_architecture(const char *name, struct pl_error *error)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", (*arch)->name);
    return pl_fail(error, "there is no architecture %s; there are: %s", name, list->str);
}

bool read_architectures(GStrv *values, struct pl_error *error)
{
    g_autofree char *joined = *values ? g_strjoinv(",", *values) : g_strdup("all");
    g_auto(GStrv) names = split_list(joined, ", ");
    g_autoptr(GStrvBuilder) own = g_strv_builder_new();
    bool all = false;

    if (!names[0])
        return pl_fail(error, "--arch names no architecture");
    for (GStrv name = names; *name; name++) {
        const struct pl_arch *arch =
            g_ascii_strcasecmp(*name, "host") == 0 ? host_arch() : pl_arch_by_name(*name);
        if (g_ascii_strcasecmp(*name, "all") == 0)
            all = true;
        else if (arch)
            g_strv_builder_add(own, arch->name);
        else
            return refuse_architecture(*name, error);
    }
    g_strfreev(*values);
    *values = all ? NULL : g_strv_builder_end(own);
    return true;
}
