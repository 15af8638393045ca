#include "harness/commands/options.h"

#include "harness/support/installation.h"
#include "harness/support/typed_file.h"

static bool takes_value(const GOptionEntry *entry)
{
    return entry->arg != G_OPTION_ARG_NONE && !(entry->flags & G_OPTION_FLAG_NO_ARG);
}

static const GOptionEntry *find_letter(const GOptionEntry *entries, char letter)
{
    for (; entries->long_name; entries++)
        if (entries->short_name == letter)
            return entries;
    return NULL;
}

/* The option that has the name, or else the only one whose name starts with it. */
static const GOptionEntry *find_name(const GOptionEntry *entries, const char *name)
{
    const GOptionEntry *longer = NULL;
    unsigned count = g_str_has_prefix("help", name); /* GLib adds that one */

    for (; entries->long_name; entries++) {
        if (strcmp(entries->long_name, name) == 0)
            return entries;
        if (g_str_has_prefix(entries->long_name, name)) {
            longer = entries;
            count++;
        }
    }
    return count == 1 ? longer : NULL;
}

/* GLib would read 010 as eight, and refuse 09. */
static void add_value(const GOptionEntry *entry, const char *value, GStrvBuilder *out)
{
    bool is_number = entry->arg == G_OPTION_ARG_INT || entry->arg == G_OPTION_ARG_INT64;

    while (is_number && value[0] == '0' && g_ascii_isdigit(value[1]))
        value++;
    g_strv_builder_add(out, value);
}

/* This and the next return the option whose value is the next argument, if there is one. */
static const GOptionEntry *add_cluster(const char *letters, const GOptionEntry *entries,
                                       GStrvBuilder *out)
{
    for (; *letters; letters++) {
        const GOptionEntry *entry = find_letter(entries, *letters);
        g_autofree char *option = g_strdup_printf(entry ? "-%.1s" : "-%s", letters);

        g_strv_builder_add(out, option);
        if (!entry)
            return NULL;
        if (takes_value(entry) && letters[1])
            add_value(entry, letters + 1, out);
        if (takes_value(entry))
            return letters[1] ? NULL : entry;
    }
    return NULL;
}

static const GOptionEntry *add_long_option(const char *word, const GOptionEntry *entries,
                                           GStrvBuilder *out)
{
    g_auto(GStrv) parts = g_strsplit(word, "=", 2);
    const GOptionEntry *entry = find_name(entries, parts[0] + 2);

    if (!entry || (parts[1] && !takes_value(entry))) {
        g_strv_builder_add(out, word);
        return NULL;
    }
    g_autofree char *option = g_strconcat("--", entry->long_name, NULL);
    g_strv_builder_add(out, option);
    if (parts[1])
        add_value(entry, parts[1], out);
    return takes_value(entry) && !parts[1] ? entry : NULL;
}

GStrv spell_out_options(char **arguments, const GOptionEntry *entries, bool ends_at_operand)
{
    g_autoptr(GStrvBuilder) out = g_strv_builder_new();
    const GOptionEntry *waiting = NULL;

    g_strv_builder_add(out, *arguments++);
    for (const char *word; (word = *arguments); arguments++) {
        bool is_option = word[0] == '-' && word[1];

        if (waiting)
            add_value(g_steal_pointer(&waiting), word, out);
        else if (is_option ? strcmp(word, "--") == 0 : ends_at_operand)
            break;
        else if (!is_option)
            g_strv_builder_add(out, word);
        else if (word[1] == '-')
            waiting = add_long_option(word, entries, out);
        else
            waiting = add_cluster(word + 1, entries, out);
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
