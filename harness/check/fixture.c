#include "harness/check/fixture.h"

#include "harness/check/schema.h"
#include "harness/support/folder.h"
#include "harness/support/typed_file.h"

const char *const compiler_names[] = {"gcc", "clang", NULL};

const char *const *section_list(const struct section *section, const char *key)
{
    return g_hash_table_lookup(section->values, key);
}

const char *section_text(const struct section *section, const char *key)
{
    const char *const *list = section_list(section, key);
    return list ? list[0] : NULL;
}

bool section_flag(const struct section *section, const char *key, bool absent)
{
    const char *text = section_text(section, key);
    return text ? strcmp(text, "true") == 0 : absent;
}

enum {
    FORM_COUNT = 4
};

/* The forms are: plain, for a compiler, for an architecture, and for both. */
static const char *const *form_of(const struct section *section, const char *key,
                                  const struct target *target, unsigned form)
{
    g_autofree char *qualified =
        g_strconcat(key, form & 2 ? "." : "", form & 2 ? target->arch->name : "",
                    form & 1 ? "." : "", form & 1 ? target->compiler : "", NULL);
    return section_list(section, qualified);
}

const char *const *section_choose(const struct section *section, const char *key,
                                  const struct target *target)
{
    const char *const *list = NULL;

    for (unsigned form = FORM_COUNT; form-- > 0 && !list;)
        list = form_of(section, key, target, form);
    return list;
}

void section_gather(const struct section *section, const char *key, const struct target *target,
                    GStrvBuilder *out)
{
    for (unsigned form = 0; form < FORM_COUNT; form++) {
        const char *const *list = form_of(section, key, target, form);
        if (list)
            g_strv_builder_addv(out, (const char **)list);
    }
}

static bool allows(const struct section *section, const char *key, const char *name)
{
    const char *const *list = section_list(section, key);
    return !list || g_strv_contains(list, "all") || g_strv_contains(list, name);
}

void fixture_targets(const struct fixture *fixture, GArray *targets)
{
    static const char *const usual_flags[] = {"-O0", "-O2", NULL};

    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        for (const char *const *compiler = compiler_names; *compiler; compiler++) {
            struct target target = {*arch, *compiler, NULL};
            const char *const *flags = section_choose(&fixture->main, "flags", &target);

            if (!allows(&fixture->main, "architectures", (*arch)->name) ||
                !allows(&fixture->main, "compilers", *compiler))
                continue;
            for (flags = flags ? flags : usual_flags; *flags; flags++) {
                target.flags = *flags;
                g_array_append_val(targets, target);
            }
        }
}

static void section_init(struct section *section, const char *name)
{
    section->name = g_strdup(name);
    section->values =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
}

static void section_clear(struct section *section)
{
    g_free(section->name);
    g_hash_table_unref(section->values);
}

/* Serves a struct check too, which starts with its section. */
static void section_free(void *section)
{
    section_clear(section);
    g_free(section);
}

void fixture_free(struct fixture *fixture)
{
    g_free(fixture->name);
    g_free(fixture->folder);
    section_clear(&fixture->main);
    g_ptr_array_unref(fixture->libraries);
    g_ptr_array_unref(fixture->checks);
    g_free(fixture);
}

static bool find_evidence(struct check *check, struct pl_error *error)
{
    const struct section *section = &check->section;
    enum evidence evidence = (section_list(section, "every") ? FROM_EVERY : 0) |
                             (section_list(section, "probe") ? FROM_PROBE : 0) |
                             (section_flag(section, "distinct", false) ? FROM_DISTINCT : 0) |
                             (section_flag(section, "memory", false) ? FROM_MEMORY : 0);
    enum evidence usable = check->judge->evidence;

    check->evidence = evidence ? evidence : FROM_BINARY;
    if (evidence & (evidence - 1))
        return pl_fail(error, "choose one of every, probe, distinct and memory");
    if (section_list(section, "start") && check->evidence & (FROM_PROBE | FROM_BINARY))
        return pl_fail(error, "start goes with every, distinct or memory");
    return check->evidence & usable ||
           pl_fail(error, "a check of kind %s needs one of:%s%s%s%s%s", check->judge->name,
                   usable & FROM_PROBE ? " `probe = SYMBOL`" : "",
                   usable & FROM_EVERY ? " `every = N`" : "",
                   usable & FROM_DISTINCT ? " `distinct = true`" : "",
                   usable & FROM_MEMORY ? " `memory = true`" : "",
                   usable & FROM_BINARY ? " no recording" : "");
}

static bool read_check(struct fixture *fixture, GKeyFile *file, const char *group, const char *name,
                       struct pl_error *error)
{
    struct check *check = g_new0(struct check, 1);
    g_autofree char *kind = g_key_file_get_value(file, group, "kind", NULL);

    section_init(&check->section, name);
    g_ptr_array_add(fixture->checks, check);
    check->judge = registry_find(REGISTERED(judge), kind ? kind : name);
    if (!check->judge) {
        g_auto(GStrv) kinds = registry_names(REGISTERED(judge));
        g_autofree char *list = g_strjoinv(", ", kinds);
        return pl_fail(error, "there is no kind of check %s; set `kind` to one of: %s",
                       kind ? kind : name, list);
    }
    return schema_read(file, group, check_keys, check->judge->settings, &check->section, error) &&
           find_evidence(check, error);
}

static bool read_group(struct fixture *fixture, GKeyFile *file, const char *group, GHashTable *seen,
                       struct pl_error *error)
{
    g_auto(GStrv) words = split_list(group, " \t");
    bool named = g_strv_length(words) == 2 &&
                 !words[1][strspn(words[1], G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-")];

    if (!g_hash_table_add(seen, g_strjoinv(" ", words)))
        return pl_fail(error, "the section comes twice");
    if (g_strv_length(words) == 1 && strcmp(words[0], "fixture") == 0)
        return schema_read(file, group, fixture_keys, NULL, &fixture->main, error);
    if (named && strcmp(words[0], "check") == 0)
        return read_check(fixture, file, group, words[1], error);
    if (!named || strcmp(words[0], "library") != 0)
        return pl_fail(error, "a section is [fixture], [library NAME] or [check NAME], with "
                              "letters, digits, _ and - in NAME");

    struct section *library = g_new(struct section, 1);
    section_init(library, words[1]);
    g_ptr_array_add(fixture->libraries, library);
    return schema_read(file, group, library_keys, NULL, library, error);
}

static bool is_source(const struct fixture *fixture, const char *name)
{
    for (unsigned i = 0; i < fixture->libraries->len; i++)
        if (g_strv_contains(section_list(fixture->libraries->pdata[i], "sources"), name))
            return false;
    return g_regex_match_simple("\\.(c|cc|cpp|S|s)$", name, G_REGEX_RAW, 0);
}

static bool find_sources(struct fixture *fixture, struct pl_error *error)
{
    g_auto(GStrv) names = list_folder(fixture->folder);
    g_autoptr(GStrvBuilder) sources = g_strv_builder_new();

    for (GStrv name = names; *name; name++)
        if (is_source(fixture, *name))
            g_strv_builder_add(sources, *name);
    g_hash_table_insert(fixture->main.values, g_strdup("sources"), g_strv_builder_end(sources));
    return section_text(&fixture->main, "sources") ||
           pl_fail(error, "the folder has no source file");
}

/* GKeyFile would merge two sections of one name, so they are counted here. */
static bool load(GKeyFile *file, GStrv lines, struct pl_error *error)
{
    g_autofree char *text = g_strjoinv("\n", lines);
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GError) problem = NULL;

    for (GStrv line = lines; *line; line++)
        if ((*line)[0] == '[' && !g_hash_table_add(groups, *line))
            return pl_fail(error, "%s: the section comes twice", *line);
    return g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_KEEP_TRANSLATIONS,
                                     &problem) ||
           pl_fail(error, "%s", problem->message);
}

static bool read_lines(struct fixture *fixture, GStrv lines, struct pl_error *error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!load(file, lines, error))
        return false;
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (GStrv group = groups; *group; group++)
        if (!read_group(fixture, file, *group, seen, error))
            return pl_fail(error, "[%s]: %s", *group, error->message);
    if (!fixture->checks->len)
        return pl_fail(error, "it checks nothing: add a [check NAME] section");
    return section_list(&fixture->main, "sources") || find_sources(fixture, error);
}

struct fixture *fixture_read(const char *folder, struct pl_error *error)
{
    g_autofree char *path = g_build_filename(folder, FIXTURE_FILE, NULL);
    g_auto(GStrv) lines = read_typed_lines(path, error);

    if (!lines)
        return NULL;
    struct fixture *fixture = g_new(struct fixture, 1);
    fixture->folder = g_canonicalize_filename(folder, NULL);
    fixture->name = g_path_get_basename(fixture->folder);
    section_init(&fixture->main, "fixture");
    fixture->libraries = g_ptr_array_new_with_free_func(section_free);
    fixture->checks = g_ptr_array_new_with_free_func(section_free);
    if (read_lines(fixture, lines, error))
        return fixture;
    pl_fail(error, "%s: %s", path, error->message);
    fixture_free(fixture);
    return NULL;
}
