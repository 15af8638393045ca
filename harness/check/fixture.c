#include "harness/check/fixture.h"

#include "harness/check/schema.h"
#include "harness/support/folder.h"
#include "harness/support/typed_file.h"

static const struct {
    const char *name;
    const char *sources; /* a pattern for their names */
    const char *usual_flags[3];
} languages[LANGUAGE_COUNT] = {
    [LANGUAGE_C] = {"C", "\\.(c|cc|cpp|S|s)$", {"-O0", "-O2"}},
    [LANGUAGE_GO] = {"Go", "\\.go$", {"-gcflags=-N", "-buildmode=exe"}},
    [LANGUAGE_RUST] = {"Rust", "\\.rs$", {"-Copt-level=0", "-Copt-level=2"}},
};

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
                    form & 1 ? "." : "", form & 1 ? target->compiler->family->name : "", NULL);
    return section_list(section, qualified);
}

const char *const *section_choose(const struct section *section, const char *key,
                                  const struct target *target)
{
    const char *const *list = NULL;

    for (unsigned form = FORM_COUNT; form-- > 0 && !list;)
        list = form_of(section, key, target, form);
    return list && list[0][0] ? list : NULL;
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

void fixture_targets(const struct fixture *fixture, const struct compiler *const *compilers,
                     GArray *targets)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        for (const struct compiler *const *compiler = compilers; *compiler; compiler++) {
            struct target target = {.arch = *arch, .compiler = *compiler};
            const struct family *family = (*compiler)->family;
            const char *const *flags = section_choose(&fixture->main, "flags", &target);

            if (family->language != fixture->language ||
                !allows(&fixture->main, "architectures", (*arch)->name) ||
                !allows(&fixture->main, "compilers", family->name))
                continue;
            for (flags = flags ? flags : languages[fixture->language].usual_flags; *flags;
                 flags++) {
                target.flags = *flags;
                g_array_append_val(targets, target);
            }
        }
}

bool fixture_uses_musl(const struct fixture *fixture, const struct target *target)
{
    const char *const *libc = section_choose(&fixture->main, "libc", target);
    return libc && strcmp(libc[0], "musl") == 0;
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
                             (section_list(section, "context") ? FROM_DISTINCT : 0) |
                             (section_flag(section, "memory", false) ? FROM_MEMORY : 0) |
                             (section_flag(section, "objects", false) ? FROM_OBJECTS : 0);
    enum evidence usable = check->judge->evidence;

    check->evidence = evidence ? evidence : FROM_BINARY;
    if (evidence & (evidence - 1))
        return pl_fail(error, "choose one of every, probe, distinct, memory and objects");
    if (section_list(section, "start") && check->evidence & (FROM_PROBE | FROM_BINARY))
        return pl_fail(error, "start goes with every, distinct, memory or objects");
    return check->evidence & usable ||
           pl_fail(error, "a check of kind %s needs one of:%s%s%s%s%s%s", check->judge->name,
                   usable & FROM_PROBE ? " `probe = SYMBOL`" : "",
                   usable & FROM_EVERY ? " `every = N`" : "",
                   usable & FROM_DISTINCT ? " `distinct = true`" : "",
                   usable & FROM_MEMORY ? " `memory = true`" : "",
                   usable & FROM_OBJECTS ? " `objects = true`" : "",
                   usable & FROM_BINARY ? " no recording" : "");
}

static bool read_check(struct fixture *fixture, const struct ini_group *group, const char *name,
                       struct pl_error *error)
{
    struct check *check = g_new0(struct check, 1);
    const struct ini_entry *stated = ini_find(group, "kind");
    g_autofree char *kind = g_ascii_strdown(stated ? stated->value : name, -1);

    section_init(&check->section, name);
    g_ptr_array_add(fixture->checks, check);
    check->judge = registry_find(REGISTERED(judge), kind);
    if (!check->judge) {
        g_auto(GStrv) kinds = registry_names(REGISTERED(judge));
        g_autofree char *list = g_strjoinv(", ", kinds);
        pl_fail(error, "there is no kind of check %s; set `kind` to one of: %s", kind, list);
        return ini_blame(group, stated, error);
    }
    return schema_read(group, check_keys, check->judge->settings, &check->section, error) &&
           (find_evidence(check, error) || ini_blame(group, NULL, error));
}

static bool refuse_group(const struct ini_group *group, const char *reason, struct pl_error *error)
{
    pl_fail(error, "%s", reason);
    return ini_blame(group, NULL, error);
}

static bool read_group(struct fixture *fixture, const struct ini_group *group, GHashTable *seen,
                       struct pl_error *error)
{
    g_auto(GStrv) words = split_list(group->name, " \t");
    bool named = g_strv_length(words) == 2 &&
                 !words[1][strspn(words[1], G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-")];

    for (char *letter = words[0]; letter && *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    if (!g_hash_table_insert(seen, g_strjoinv(" ", words), (void *)group))
        return refuse_group(group, "the section comes twice", error);
    if (g_strv_length(words) == 1 && strcmp(words[0], "fixture") == 0)
        return schema_read(group, fixture_keys, NULL, &fixture->main, error);
    if (named && strcmp(words[0], "check") == 0)
        return read_check(fixture, group, words[1], error);
    if (!named || strcmp(words[0], "library") != 0)
        return refuse_group(group,
                            "a section is [fixture], [library NAME] or [check NAME], with "
                            "letters, digits, _ and - in NAME",
                            error);

    struct section *library = g_new(struct section, 1);
    section_init(library, words[1]);
    g_ptr_array_add(fixture->libraries, library);
    return schema_read(group, library_keys, NULL, library, error);
}

/* LANGUAGE_COUNT if it is no source file's name. */
static enum language language_of(const char *name)
{
    enum language language = 0;

    while (language < LANGUAGE_COUNT &&
           !g_regex_match_simple(languages[language].sources, name, G_REGEX_RAW, 0))
        language++;
    return language;
}

static bool is_in_library(const struct fixture *fixture, const char *name)
{
    for (unsigned i = 0; i < fixture->libraries->len; i++)
        if (g_strv_contains(section_list(fixture->libraries->pdata[i], "sources"), name))
            return true;
    return false;
}

/* Those of the first language that the folder has any of. */
static bool find_sources(struct fixture *fixture)
{
    g_auto(GStrv) names = list_folder(fixture->folder);

    for (enum language language = 0; language < LANGUAGE_COUNT; language++) {
        g_autoptr(GStrvBuilder) sources = g_strv_builder_new();
        for (GStrv name = names; *name; name++)
            if (language_of(*name) == language && !is_in_library(fixture, *name))
                g_strv_builder_add(sources, *name);
        g_hash_table_insert(fixture->main.values, g_strdup("sources"), g_strv_builder_end(sources));
        if (section_text(&fixture->main, "sources"))
            return true;
    }
    return false;
}

/* Fails if a key of [fixture] asks for what the fixture's language does not have. */
static bool suits_language(const struct fixture *fixture, const char *key, struct pl_error *error)
{
    const char *language = languages[fixture->language].name;
    bool is_c = fixture->language == LANGUAGE_C;

    if (!is_c && (g_str_has_prefix(key, "libc") || g_str_has_prefix(key, "requires-flags")))
        return pl_fail(error, "%s is for C, and this fixture is in %s", key, language);
    if (strcmp(key, "compilers") != 0)
        return true;
    for (const char *const *name = section_list(&fixture->main, key); *name; name++)
        if (usual_compiler(*name) && usual_compiler(*name)->family->language != fixture->language)
            return pl_fail(error, "%s does not compile %s", *name, language);
    return true;
}

/* main is the group [fixture], or NULL. */
static bool settle_language(struct fixture *fixture, const struct ini_group *main, const char *path,
                            struct pl_error *error)
{
    unsigned line = main ? main->line : 1;

    if (!section_list(&fixture->main, "sources") && !find_sources(fixture))
        return pl_fail(error, "%s:%u: the folder has no source file", path, line);
    enum language language = language_of(section_text(&fixture->main, "sources"));
    fixture->language = language == LANGUAGE_COUNT ? LANGUAGE_C : language;
    if (fixture->language != LANGUAGE_C && fixture->libraries->len)
        return pl_fail(error, "%s:%u: a fixture in %s can have no [library]", path, line,
                       languages[language].name);
    for (unsigned i = 0; main && i < main->entries->len; i++) {
        const struct ini_entry *entry = &g_array_index(main->entries, struct ini_entry, i);
        if (!suits_language(fixture, entry->key, error))
            return ini_blame(main, entry, error);
    }
    return true;
}

static bool read_groups(struct fixture *fixture, const GArray *groups, const char *path,
                        struct pl_error *error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned line = 1;

    for (unsigned i = 0; i < groups->len; i++) {
        const struct ini_group *group = &g_array_index(groups, struct ini_group, i);
        if (!read_group(fixture, group, seen, error))
            return false;
        line = group->line;
    }
    if (!fixture->checks->len)
        return pl_fail(error, "%s:%u: it checks nothing: add a [check NAME] section", path, line);
    return settle_language(fixture, g_hash_table_lookup(seen, "fixture"), path, error);
}

struct fixture *fixture_read(const char *folder, struct pl_error *error)
{
    g_autofree char *path = g_build_filename(folder, FIXTURE_FILE, NULL);
    g_autoptr(GArray) groups = ini_read(path, error);

    if (!groups)
        return NULL;
    struct fixture *fixture = g_new(struct fixture, 1);
    fixture->folder = g_canonicalize_filename(folder, NULL);
    fixture->name = g_path_get_basename(fixture->folder);
    section_init(&fixture->main, "fixture");
    fixture->libraries = g_ptr_array_new_with_free_func(section_free);
    fixture->checks = g_ptr_array_new_with_free_func(section_free);
    if (read_groups(fixture, groups, path, error))
        return fixture;
    fixture_free(fixture);
    return NULL;
}
