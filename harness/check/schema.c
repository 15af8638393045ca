#include "harness/check/schema.h"

#include "harness/recorder/recorder.h"
#include "harness/support/text.h"
#include "harness/support/typed_file.h"
#include "harness/truth/truth.h"

#define YES "true|yes|on|1"
#define NO "false|no|off|0"

static GStrv refuse(struct pl_error *error, const char *wanted, const char *text)
{
    pl_fail(error, "expected %s, not `%s`", wanted, text);
    return NULL;
}

static GStrv matching(const char *pattern, const char *wanted, const char *text,
                      struct pl_error *error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) words = split_list(lower, " \t");
    g_autofree char *tidy = g_strjoinv(" ", words);

    return g_regex_match_simple(pattern, tidy, 0, 0) ? split_list(tidy, "")
                                                     : refuse(error, wanted, text);
}

static GStrv parse_text(const char *text, struct pl_error *error G_GNUC_UNUSED)
{
    return split_list(text, "");
}

static GStrv parse_list(const char *text, struct pl_error *error)
{
    if (strchr(text, '#') || strchr(text, ';'))
        return refuse(error, "a list with commas between its items, and no comment after it", text);
    return split_list(text, ",");
}

/* Spaces part the items too, if every word matches the pattern: the name of a C++ function or of a
 * file may have one. */
static GStrv parse_list_of(const char *pattern, const char *text, struct pl_error *error)
{
    g_auto(GStrv) items = parse_list(text, error);
    g_auto(GStrv) words = split_list(text, ", \t");

    for (GStrv word = words; items && *word; word++)
        if (!g_regex_match_simple(pattern, *word, 0, 0))
            return g_steal_pointer(&items);
    return items ? g_steal_pointer(&words) : NULL;
}

/* With its quotes, a program would be taken for missing, and the fixture would be skipped. */
static GStrv parse_requirements(const char *text, struct pl_error *error)
{
    g_autofree char *bare = without(REGEX("(?<![^ \t,])[\"']|[\"'](?![^ \t,])"), text);
    return parse_list(bare, error);
}

static GStrv parse_sources(const char *text, struct pl_error *error)
{
    return parse_list_of("\\.(c|cc|cpp|S|s|go|rs)$", text, error);
}

static GStrv parse_symbols(const char *text, struct pl_error *error)
{
    return parse_list_of("^(?!(operator|struct|union|class|enum|unsigned|long)$)[\\w.$@]+$", text,
                         error);
}

static GStrv parse_number(const char *text, struct pl_error *error)
{
    return matching("^(0|[1-9][0-9]{0,8})$", "a whole number", text, error);
}

static GStrv parse_count(const char *text, struct pl_error *error)
{
    return matching("^[1-9][0-9]{0,8}$", "a whole number above 0", text, error);
}

static GStrv parse_percent(const char *text, struct pl_error *error)
{
    return matching("^(100(\\.0+)?|[0-9]{1,2}(\\.[0-9]+)?) ?%?$", "a percentage such as 99.5", text,
                    error);
}

/* With quotes or a comment, `skip = false` must still not skip. */
static bool says(const char *words, const char *text)
{
    g_autofree char *pattern = g_strdup_printf("^[\"']?(%s)[\"']?\\s*([#;].*)?$", words);
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

static GStrv parse_boolean(const char *text, struct pl_error *error)
{
    if (says(YES "|" NO, text))
        return split_list(says(YES, text) ? "true" : "false", "");
    return refuse(error, "true or false", text);
}

static GStrv parse_context_key(const char *text, struct pl_error *error)
{
    unsigned context;

    if (parse_context(text, &context, error))
        return split_list(text, "");
    return refuse(error, "`all` or a number of callers up to 64", text);
}

/* An empty item turns the key off. */
static GStrv parse_reason(const char *text, struct pl_error *error G_GNUC_UNUSED)
{
    if (says(NO, text))
        return g_strdupv((char *[]){"", NULL});
    return split_list(says(YES, text) ? FIXTURE_FILE " gives no reason" : text, "");
}

static GStrv parse_libc(const char *text, struct pl_error *error)
{
    return matching("^(glibc|musl)$", "glibc or musl", text, error);
}

static GStrv parse_version(const char *text, struct pl_error *error)
{
    return matching("^1$", "1, the only version that this release reads", text, error);
}

static GStrv parse_ending(const char *text, struct pl_error *error)
{
    g_autofree char *ending = parse_stated_ending(text, error);
    return ending ? g_strdupv((char *[]){ending, NULL}) : NULL;
}

static GStrv parse_words(const char *text, struct pl_error *error)
{
    GStrv words = NULL;
    return g_shell_parse_argv(text, NULL, &words, NULL)
               ? words
               : refuse(error, "words with their quotes closed", text);
}

static GStrv parse_settings(const char *text, struct pl_error *error)
{
    g_auto(GStrv) words = parse_words(text, error);

    for (GStrv word = words; word && *word; word++)
        if (**word == '=' || !strchr(*word, '='))
            return refuse(error, "NAME=VALUE, in quotes if it holds a space", *word);
    return g_steal_pointer(&words);
}

static GStrv parse_commands_by(const char *text, const char *separator, struct pl_error *error)
{
    g_auto(GStrv) items = split_list(text, separator);

    for (GStrv item = items; *item; item++) {
        g_auto(GStrv) words = parse_words(*item, error);
        if (!words)
            return NULL;
    }
    return g_steal_pointer(&items);
}

static GStrv parse_commands(const char *text, struct pl_error *error)
{
    return parse_commands_by(text, ";", error);
}

static GStrv parse_variants(const char *text, struct pl_error *error)
{
    if (g_regex_match_simple("[,;] |[;#]|(^| )-O\\w*(,| +-O)", text, 0, 0))
        return refuse(error, "sets of flags with | between them, such as `-O0 | -O2`", text);
    return parse_commands_by(text, "|", error);
}

/* Gives the usual spelling of a name that is in lower case, or NULL if there is no such name. */
typedef const char *speller(const char *name);

static GStrv parse_names(const char *text, speller *spell, const char *wanted,
                         struct pl_error *error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) names = split_list(lower, ", \t");
    g_autoptr(GStrvBuilder) spelled = g_strv_builder_new();

    for (GStrv name = names; *name; name++) {
        if (!spell(*name))
            return refuse(error, wanted, *name);
        g_strv_builder_add(spelled, spell(*name));
    }
    return g_strv_builder_end(spelled);
}

static const char *spell_architecture(const char *name)
{
    const struct pl_arch *arch = pl_arch_by_name(name);
    return arch ? arch->name : strcmp(name, "all") == 0 ? name : NULL;
}

static const char *spell_compiler(const char *name)
{
    return strcmp(name, "all") == 0 || usual_compiler(name) ? name : NULL;
}

static const char *spell_toolchain_part(const char *name)
{
    return strcmp(name, "compiler") == 0 || strcmp(name, "libc") == 0 ? name : NULL;
}

static GStrv parse_architectures(const char *text, struct pl_error *error)
{
    g_autoptr(GString) wanted = g_string_new("all, or some of");

    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        g_string_append_printf(wanted, " %s", (*arch)->name);
    return parse_names(text, spell_architecture, wanted->str, error);
}

static GStrv parse_compilers(const char *text, struct pl_error *error)
{
    return parse_names(text, spell_compiler, "gcc, clang, go, rustc or all", error);
}

static GStrv parse_toolchain(const char *text, struct pl_error *error)
{
    return parse_names(text, spell_toolchain_part, "compiler, libc or both", error);
}

const struct schema_key fixture_keys[] = {
    {.name = "version", parse_version},
    {.name = "description", parse_text},
    {.name = "architectures", parse_architectures},
    {.name = "compilers", parse_compilers},
    {.name = "flags", parse_variants, .qualified = true},
    {.name = "sources", parse_sources},
    {.name = "cflags", parse_words, .qualified = true},
    {.name = "ldflags", parse_words, .qualified = true},
    {.name = "libc", parse_libc, .qualified = true},
    {.name = "finish", parse_commands},
    {.name = "requires-flags", parse_variants, .qualified = true},
    {.name = "requires", parse_requirements, .qualified = true},
    {.name = "skip", parse_reason, .qualified = true},
    {.name = "arguments", parse_words},
    {.name = "environment", parse_settings, .qualified = true},
    {.name = "ends", parse_ending, .qualified = true},
    {.name = "timeout", parse_count},
    {0},
};

const struct schema_key library_keys[] = {
    {.name = "sources", parse_sources, .required = true},
    {.name = "cflags", parse_words, .qualified = true},
    {.name = "ldflags", parse_words, .qualified = true},
    {.name = "link", parse_boolean},
    {0},
};

const struct schema_key check_keys[] = {
    {.name = "kind", parse_text},
    {.name = "every", parse_count},
    {.name = "probe", parse_symbols},
    {.name = "distinct", parse_boolean},
    {.name = "context", parse_context_key},
    {.name = "memory", parse_boolean},
    {.name = "objects", parse_boolean},
    {.name = "start", parse_text},
    {.name = "stack-size", parse_number},
    {.name = "golden", parse_boolean},
    {.name = "toolchain", parse_toolchain},
    {.name = "skip", parse_reason, .qualified = true},
    {.name = "xfail", parse_reason, .qualified = true},
    {0},
};

static GArray *all_keys(const struct schema_key *keys, const struct setting *settings)
{
    static value_parser *const parsers[] = {
        [SETTING_TEXT] = parse_text,       [SETTING_LIST] = parse_symbols,
        [SETTING_NUMBER] = parse_number,   [SETTING_PERCENT] = parse_percent,
        [SETTING_BOOLEAN] = parse_boolean,
    };
    GArray *all = g_array_new(TRUE, TRUE, sizeof(struct schema_key));

    for (; keys->name; keys++)
        g_array_append_vals(all, keys, 1);
    for (; settings && settings->key; settings++) {
        struct schema_key key = {settings->key, parsers[settings->type], false, settings->required};
        g_array_append_val(all, key);
    }
    return all;
}

static bool are_qualifiers(GStrv words)
{
    if (*words && pl_arch_by_name(*words))
        words++;
    if (*words && usual_compiler(*words))
        words++;
    return !*words;
}

char *with_usual_qualifiers(const char *name)
{
    g_auto(GStrv) words = g_strsplit(name, ".", -1);
    GString *usual = g_string_new(words[0]);

    for (GStrv word = words + (words[0] != NULL); *word; word++) {
        const struct pl_arch *arch = word == words + 1 ? pl_arch_by_name(*word) : NULL;
        const struct compiler *compiler = usual_compiler(*word);
        g_string_append_printf(usual, ".%s", arch ? arch->name : compiler ? compiler->name : *word);
    }
    return g_string_free(usual, FALSE);
}

static const struct schema_key *find_key(const struct schema_key *keys, const char *name,
                                         struct pl_error *error)
{
    g_auto(GStrv) words = g_strsplit(name, ".", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (; keys->name; keys++) {
        g_strv_builder_add(builder, keys->name);
        if (strcmp(keys->name, words[0]) != 0)
            continue;
        if (!words[1] || (keys->qualified && are_qualifiers(words + 1)))
            return keys;
        pl_fail(error,
                keys->qualified
                    ? "%s: a key's endings are an architecture, a compiler, or both in that order"
                    : "%s: this key takes no ending",
                name);
        return NULL;
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const char *meant = closest_name(words[0], (const char *const *)names);
    pl_fail(error, "unknown key %s%s%s%s", name, meant ? "; did you mean " : "", meant ? meant : "",
            meant ? "?" : "");
    return NULL;
}

static bool read_key(const struct ini_entry *entry, const struct schema_key *keys,
                     struct section *section, struct pl_error *error)
{
    g_autofree char *name = with_usual_qualifiers(entry->key);
    const struct schema_key *key = find_key(keys, name, error);
    const char *text = entry->value;

    if (!key)
        return false;
    if (section_list(section, name))
        return pl_fail(error, "%s is set twice", name);
    g_auto(GStrv) items = text[0] ? key->parse(text, error) : g_new0(char *, 1);
    if (!items)
        return pl_fail(error, "%s: %s", name, error->message);
    if (!items[0])
        return pl_fail(error, "%s has no value", name);
    g_hash_table_insert(section->values, g_strdup(name), g_steal_pointer(&items));
    return true;
}

bool schema_read(const struct ini_group *group, const struct schema_key *keys,
                 const struct setting *settings, struct section *section, struct pl_error *error)
{
    g_autoptr(GArray) all = all_keys(keys, settings);

    keys = (const struct schema_key *)all->data;
    for (unsigned i = 0; i < group->entries->len; i++) {
        const struct ini_entry *entry = &g_array_index(group->entries, struct ini_entry, i);
        if (!read_key(entry, keys, section, error))
            return ini_blame(group, entry, error);
    }
    for (; keys->name; keys++)
        if (keys->required && !section_list(section, keys->name)) {
            pl_fail(error, "%s is missing", keys->name);
            return ini_blame(group, NULL, error);
        }
    return true;
}
