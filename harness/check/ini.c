#include "harness/check/ini.h"

#include "harness/support/typed_file.h"

static void entry_clear(void *data)
{
    struct ini_entry *entry = data;

    g_free(entry->key);
    g_free(entry->value);
}

static void group_clear(void *data)
{
    struct ini_group *group = data;

    g_free(group->name);
    g_array_unref(group->entries);
}

static bool is_remark(const char *text)
{
    text += strspn(text, " \t");
    return !text[0] || text[0] == '#' || text[0] == ';';
}

static bool read_line(GArray *groups, const char *path, unsigned line, const char *text,
                      struct pl_error *error)
{
    const char *close = strchr(text, ']'), *equals = strchr(text, '=');

    if (text[0] == '[' && close && is_remark(close + 1)) {
        struct ini_group group = {path, g_strndup(text + 1, close - text - 1), line,
                                  g_array_new(FALSE, FALSE, sizeof(struct ini_entry))};
        g_array_set_clear_func(group.entries, entry_clear);
        g_array_append_val(groups, group);
        return true;
    }
    if (!equals || equals == text || text[0] == '[')
        return pl_fail(error, "%s:%u: expected [SECTION] or KEY = VALUE, not `%.200s`", path, line,
                       text);
    if (!groups->len)
        return pl_fail(error, "%s:%u: a section such as [fixture] must come before any key", path,
                       line);

    struct ini_entry entry = {g_strchomp(g_ascii_strdown(text, equals - text)),
                              g_strchug(g_strdup(equals + 1)), line};
    g_array_append_val(g_array_index(groups, struct ini_group, groups->len - 1).entries, entry);
    return true;
}

GArray *ini_read(const char *path, struct pl_error *error)
{
    g_auto(GStrv) lines = read_all_typed_lines(path, error);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(struct ini_group));

    g_array_set_clear_func(groups, group_clear);
    for (unsigned i = 0; lines && lines[i]; i++)
        if (!is_remark(lines[i]) && !read_line(groups, path, i + 1, lines[i], error))
            return NULL;
    return lines ? g_steal_pointer(&groups) : NULL;
}

const struct ini_entry *ini_find(const struct ini_group *group, const char *key)
{
    for (unsigned i = 0; i < group->entries->len; i++) {
        const struct ini_entry *entry = &g_array_index(group->entries, struct ini_entry, i);
        if (strcmp(entry->key, key) == 0)
            return entry;
    }
    return NULL;
}

bool ini_blame(const struct ini_group *group, const struct ini_entry *entry, struct pl_error *error)
{
    return pl_fail(error, "%s:%u: [%s]: %s", group->path, entry ? entry->line : group->line,
                   group->name, error->message);
}
