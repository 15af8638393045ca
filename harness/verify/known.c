#include "harness/verify/known.h"

#include "harness/profilers/answer.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/support/typed_file.h"

#define HEADER "plumbline-verify-baseline 1"

/* It has no address and no folder, so that it outlasts a new build in another place. */
static char *title_of(const json_t *fault)
{
    const char *about = member_text(fault, "about"), *dso = member_text(fault, "dso");
    g_autofree char *file = g_path_get_basename(dso && dso[0] ? dso : "no file");
    g_autofree char *title =
        g_strdup_printf("%s%s%s in %s (%s)", member_text(fault, "score"), about ? " " : "",
                        about ?: "", member_text(fault, "function") ?: "?", file);

    return printable(title);
}

GHashTable *read_known_faults(const char *path, struct pl_error *error)
{
    g_auto(GStrv) lines = read_typed_lines(path, error);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (GStrv line = lines; line && *line; line++) {
        if (**line == '#' || strcmp(*line, HEADER) == 0)
            continue;
        if (!g_regex_match(REGEX("^[a-z ]+ in .+ \\(.+\\)$"), *line, 0, NULL)) {
            pl_fail(error, "%s: `%.200s` does not name a fault, in a file of `" HEADER "`", path,
                    *line);
            return NULL;
        }
        g_hash_table_add(known, g_strdup(*line));
    }
    return lines ? g_steal_pointer(&known) : NULL;
}

static GHashTable *titles_of(const json_t *faults)
{
    GHashTable *titles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < json_array_size(faults); i++)
        g_hash_table_add(titles, title_of(json_array_get(faults, i)));
    return titles;
}

bool write_known_faults(const char *path, const json_t *faults, struct pl_error *error)
{
    g_autoptr(GHashTable) titles = titles_of(faults);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(titles), (GCompareFunc)strcmp);
    g_autoptr(GString) text = g_string_new(HEADER "\n");

    for (const GList *title = sorted; title; title = title->next)
        g_string_append_printf(text, "%s\n", (const char *)title->data);
    return write_file(path, text->str, text->len, error);
}

bool is_known_fault(GHashTable *known, const json_t *fault)
{
    g_autofree char *title = title_of(fault);
    return known && g_hash_table_contains(known, title);
}

unsigned mark_known_faults(GHashTable *known, json_t *faults)
{
    g_autoptr(GHashTable) met = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < json_array_size(faults); i++) {
        g_autofree char *title = title_of(json_array_get(faults, i));
        if (known && !g_hash_table_contains(known, title))
            continue;
        json_object_set_new(json_array_get(faults, i), "known", json_true());
        g_hash_table_add(met, g_steal_pointer(&title));
    }
    return known ? g_hash_table_size(known) - g_hash_table_size(met) : 0;
}

uint64_t count_known_faults(const json_t *faults, const char *about, const char *score)
{
    uint64_t count = 0;

    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        if (json_object_get(fault, "known") && g_strcmp0(member_text(fault, "about"), about) == 0 &&
            g_strcmp0(member_text(fault, "score"), score) == 0)
            count += json_integer_value(json_object_get(fault, "count"));
    }
    return count;
}
