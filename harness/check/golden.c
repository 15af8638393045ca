#include "harness/check/golden.h"

#include "harness/check/schema.h"
#include "harness/check/toolchain.h"
#include "harness/profilers/spelling.h"
#include "harness/support/folder.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/support/typed_file.h"

#define MAGIC "plumbline-golden"
#define HEADER MAGIC " 1"
#define TOOLCHAIN "toolchain: "

/* A level says what a file's name adds. The file of the highest level wins. */
enum {
    BY_FLAGS = 1,
    BY_COMPILER = 2,
    BY_ARCH = 4,
    LEVEL_COUNT = 8,
    NO_LEVEL = -1
};

enum match {
    ACCEPTED,
    DIFFERENT,
    OTHER_TOOLCHAIN
};

/* "-O2 -fuse-ld=lld" becomes "O2-fuse-ld-lld". */
static char *flags_in_name(const char *flags)
{
    g_autofree char *plain =
        g_strcanon(g_strdup(flags), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-');
    g_auto(GStrv) words = split_list(plain, "-");

    return g_strjoinv("-", words);
}

static char *name_at(const struct check *check, const struct target *target, int level)
{
    g_autofree char *flags = flags_in_name(target->flags);
    GString *name = g_string_new(check->section.name);

    if (level & BY_ARCH)
        g_string_append_printf(name, ".%s", target->arch->name);
    if (level & BY_COMPILER)
        g_string_append_printf(name, ".%s", target->compiler->family->name);
    if (level & BY_FLAGS)
        g_string_append_printf(name, ".%s", flags);
    return g_string_free(g_string_append(name, ".txt"), FALSE);
}

static char *path_at(const struct wording *wording, int level)
{
    g_autofree char *name = name_at(wording->check, wording->target, level);
    return g_build_filename(wording->fixture->folder, "golden", name, NULL);
}

/* A check with `golden = false` has put its files aside on purpose, so their names count. */
static GStrv readable_names(const struct fixture *fixture)
{
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(struct target));
    GPtrArray *names = g_ptr_array_new();

    fixture_targets(fixture, usual_compilers, targets);
    for (unsigned i = 0; i < fixture->checks->len; i++) {
        const struct check *check = fixture->checks->pdata[i];
        for (unsigned j = 0; j < targets->len; j++)
            for (int level = 0; level < LEVEL_COUNT; level++)
                g_ptr_array_add(names,
                                name_at(check, &g_array_index(targets, struct target, j), level));
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

bool golden_check_names(const struct fixture *fixture, struct pl_error *error)
{
    g_autofree char *folder = g_build_filename(fixture->folder, "golden", NULL);
    g_auto(GStrv) files = list_folder(folder);
    g_auto(GStrv) list = readable_names(fixture);
    const char *const *names = (const char *const *)list;

    for (GStrv file = files; *file; file++) {
        /* Another run may be writing one, or have been killed while it did. */
        if (g_strv_contains(names, *file) || strstr(*file, ".partial-"))
            continue;
        g_autofree char *usual = with_usual_qualifiers(*file);
        const char *meant = closest_name(usual, names);
        return meant ? pl_fail(error, "%s/%s: no check reads this file; did you mean %s?", folder,
                               *file, meant)
                     : pl_fail(error,
                               "%s/%s: no check reads this file; rename it as "
                               "CHECK[.ARCH][.COMPILER][.FLAGS].txt, or remove it",
                               folder, *file);
    }
    return true;
}

static int level_in_force(const struct wording *wording)
{
    int level = LEVEL_COUNT - 1;

    for (; level > NO_LEVEL; level--) {
        g_autofree char *path = path_at(wording, level);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            break;
    }
    return level;
}

/* The toolchain line, if the check has one, and then the wording. */
static char *golden_text(const struct wording *wording, const char *text)
{
    const char *const *parts = section_list(&wording->check->section, "toolchain");
    g_autofree char *toolchain =
        parts ? describe_toolchain(wording->fixture, wording->target, parts) : NULL;

    return toolchain ? g_strconcat(TOOLCHAIN, toolchain, "\n\n", text, NULL)
                     : g_strconcat("\n", text, NULL);
}

/* Its lines after the header, but for comments. */
static GStrv read_golden(const char *path, struct pl_error *error)
{
    g_auto(GStrv) lines = read_typed_lines(path, error);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *header = NULL;

    if (!lines)
        return NULL;
    for (GStrv line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "# ") || strcmp(*line, "#") == 0)
            continue;
        if (header)
            g_strv_builder_add(builder, *line);
        else
            header = *line;
    }
    if (g_strcmp0(header, HEADER) == 0)
        return g_strv_builder_end(builder);
    if (header && g_str_has_prefix(header, MAGIC " "))
        pl_fail(error, "%s: `%s` is not a format that this release reads", path, header);
    else
        pl_fail(error, "%s: a golden starts with the line `" HEADER "`", path);
    return NULL;
}

static bool names_toolchain(GStrv lines)
{
    return lines[0] && g_str_has_prefix(lines[0], TOOLCHAIN);
}

/* A golden may have a part for each of several toolchains. Returns the part for that of the given
 * answer, or else the first. */
static GStrv read_part(const char *path, GStrv given, struct pl_error *error)
{
    g_auto(GStrv) lines = read_golden(path, error);
    g_autoptr(GStrvBuilder) part = g_strv_builder_new();
    GStrv line = lines;

    if (!lines || !names_toolchain(lines))
        return g_steal_pointer(&lines);
    if (names_toolchain(given) && g_strv_contains((const char *const *)lines, given[0]))
        while (strcmp(*line, given[0]) != 0)
            line++;
    do
        g_strv_builder_add(part, *line++);
    while (*line && !names_toolchain(line));
    return g_strv_builder_end(part);
}

static enum match match_lines(const struct judge *judge, GStrv golden, GStrv given)
{
    if (names_toolchain(golden) && names_toolchain(given) && strcmp(golden[0], given[0]) != 0)
        return OTHER_TOOLCHAIN;
    for (; *golden && *given; golden++, given++)
        if (strcmp(*golden, *given) != 0 && !(judge->accepts && judge->accepts(*golden, *given)))
            return DIFFERENT;
    return *golden || *given ? DIFFERENT : ACCEPTED;
}

static GStrv loosen(GStrv lines)
{
    GStrv loose = g_new0(char *, g_strv_length(lines) + 1);

    for (unsigned i = 0; lines[i]; i++)
        loose[i] = loose_spelling(lines[i]);
    return loose;
}

static bool matches_loosely(const struct wording *wording, GStrv golden, const char *answer)
{
    g_autofree char *text = golden_text(wording, answer);
    g_auto(GStrv) given = split_list(text, "\n");
    g_auto(GStrv) loose_golden = loosen(golden);
    g_auto(GStrv) loose_given = loosen(given);

    return match_lines(wording->check->judge, loose_golden, loose_given) == ACCEPTED;
}

static unsigned details_in(const char *golden)
{
    return DETAIL_NAMES | (strstr(golden, "inlined)") ? DETAIL_INLINES : 0) |
           (strstr(golden, " at ") ? DETAIL_LINES : 0);
}

void golden_compare(const struct wording *wording, struct verdict *verdict)
{
    int level = level_in_force(wording);
    g_autofree char *path = path_at(wording, MAX(level, 0));
    const char *name = path + strlen(wording->fixture->folder) + 1;
    struct pl_error error;

    if (level == NO_LEVEL) {
        verdict_fail(verdict, "there is no %s; --update writes it", name);
        g_string_append(verdict->details, wording->text);
        return;
    }
    g_autofree char *text = golden_text(wording, wording->text);
    g_auto(GStrv) given = split_list(text, "\n");
    g_auto(GStrv) golden = read_part(path, given, &error);
    if (!golden) {
        verdict_fail(verdict, "%s", error.message);
        return;
    }

    enum match match = match_lines(wording->check->judge, golden, given);
    g_autofree char *expected = g_strjoinv("\n", golden);
    unsigned lacking = wording->lacking & details_in(expected);
    if (match == DIFFERENT && wording->loose &&
        (matches_loosely(wording, golden, wording->text) ||
         (wording->reworded[0] && matches_loosely(wording, golden, wording->reworded))))
        return;
    if (match == DIFFERENT && lacking) {
        verdict_skip(verdict, "%s, which the golden has", describe_lack(lacking));
    } else if (match == OTHER_TOOLCHAIN) {
        verdict_skip(verdict, "%s is for %s, and this is %s", name, golden[0] + strlen(TOOLCHAIN),
                     given[0] + strlen(TOOLCHAIN));
    } else if (match == DIFFERENT) {
        g_autofree char *actual = g_strjoinv("\n", given);
        verdict_fail(verdict, "the answer differs from %s", name);
        append_side_by_side(verdict->details, "expected", expected, "actual", actual,
                            wording->check->judge->accepts);
    }
}

struct candidate {
    const struct wording *wording;
    char *text;
    int level;
    bool accepted;
};

static void assess(struct candidate *candidate)
{
    struct pl_error ignored;

    candidate->level = level_in_force(candidate->wording);
    g_autofree char *path = path_at(candidate->wording, MAX(candidate->level, 0));
    g_auto(GStrv) given = split_list(candidate->text, "\n");
    g_auto(GStrv) golden = read_part(path, given, &ignored);
    candidate->accepted =
        golden && match_lines(candidate->wording->check->judge, golden, given) == ACCEPTED;
}

/* The first line names the toolchain, or is empty. */
static bool same_toolchain(const char *text, const char *other)
{
    size_t length = strcspn(text, "\r\n");
    return length == strcspn(other, "\r\n") && strncmp(text, other, length) == 0;
}

/*
 * What to write to the file of a level, or NULL. The file that is in force is replaced by the
 * commonest answer if it serves none of its cells. An override is added only if all of its agree.
 */
static const char *choose_text(const struct candidate *all, unsigned count,
                               const struct candidate *one, int level)
{
    g_autofree char *path = path_at(one->wording, level);
    g_autoptr(GHashTable) votes = g_hash_table_new(g_str_hash, g_str_equal);
    const char *commonest = NULL;
    unsigned most = 0;

    for (unsigned i = 0; i < count; i++) {
        g_autofree char *other = path_at(all[i].wording, level);
        if (all[i].level > level || strcmp(other, path) != 0 ||
            !same_toolchain(one->text, all[i].text))
            continue;
        if (all[i].accepted)
            return NULL;
        unsigned tally = GPOINTER_TO_UINT(g_hash_table_lookup(votes, all[i].text)) + 1;
        g_hash_table_insert(votes, all[i].text, GUINT_TO_POINTER(tally));
        if (tally > most) {
            most = tally;
            commonest = all[i].text;
        }
    }
    return level == MAX(one->level, 0) || g_hash_table_size(votes) == 1 ? commonest : NULL;
}

/* The parts for other toolchains stay as they are. */
static bool store(const char *path, const char *text, struct pl_error *error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GString) contents = g_string_new(HEADER "\n");
    g_autofree char *old = NULL;

    if (g_str_has_prefix(text, TOOLCHAIN) && g_file_get_contents(path, &old, NULL, NULL)) {
        g_auto(GStrv) lines = g_strsplit(old, "\n", -1);
        bool keeps = false;
        for (GStrv line = lines; *line; line++) {
            if (g_str_has_prefix(*line, TOOLCHAIN))
                keeps = !same_toolchain(text, *line);
            if (keeps)
                g_string_append_printf(contents, "%s\n", *line);
        }
    }
    g_string_append(contents, text);
    return make_folder(folder, error) && write_file(path, contents->str, contents->len, error);
}

bool golden_update(const struct wording *wordings, unsigned count, GPtrArray *written,
                   struct pl_error *error)
{
    g_autofree struct candidate *all = g_new(struct candidate, count);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    for (unsigned i = 0; i < count; i++) {
        all[i] = (struct candidate){.wording = &wordings[i],
                                    .text = golden_text(&wordings[i], wordings[i].text)};
        g_ptr_array_add(texts, all[i].text);
        assess(&all[i]);
    }
    for (int level = 0; level < LEVEL_COUNT; level++)
        for (unsigned i = 0; i < count; i++) {
            const char *text = all[i].accepted || all[i].level > level
                                   ? NULL
                                   : choose_text(all, count, &all[i], level);
            if (!text)
                continue;
            g_autofree char *path = path_at(all[i].wording, level);
            if (!store(path, text, error))
                return false;
            g_ptr_array_add(written, g_steal_pointer(&path));
            for (unsigned j = 0; j < count; j++)
                assess(&all[j]);
        }
    return true;
}
