#include "harness/judge/source_faults.h"

#include "harness/profilers/answer.h"
#include "harness/support/text.h"

#include <inttypes.h>

enum {
    LISTED_FAULTS = 20
};

json_t *source_fault(const char *about, const char *score, const char *path, uint64_t address,
                     const struct source_place *source)
{
    bool has_frames = source && source->frame_count;
    const struct source_frame *outer = has_frames ? &source->frames[source->frame_count - 1] : NULL;
    struct source_line at = has_frames ? source->frames[0].at : (struct source_line){0};
    g_autofree char *function = outer && (outer->linkage_name || outer->name)
                                    ? demangled(outer->linkage_name ?: outer->name)
                                    : NULL;
    g_autofree char *file = at.file ? g_path_get_basename(at.file) : NULL;
    g_autofree char *place = g_strdup_printf("0x%" PRIx64 " %s:%u", address, file ?: "?", at.line);

    return json_pack("{ss ss si so so so so so so}", "about", about, "score", score, "count", 1,
                     "function", json_text(function), "dso", json_text(path), "address",
                     json_address(address), "file", json_text(at.file), "line", json_known(at.line),
                     "place", json_text(place));
}

void source_fault_explain(json_t *fault, const char *problem, const char *const *lines)
{
    g_autofree char *plain = printable(problem);
    g_autoptr(GString) details = g_string_new(NULL);

    for (; *lines; lines++) {
        append_printable(details, *lines);
        g_string_append_c(details, '\n');
    }
    json_object_set_new(fault, "problem", json_text(plain));
    json_object_set_new(fault, "details", json_text(details->str));
}

static char *group_of(const json_t *fault)
{
    return g_strjoin("\n", member_text(fault, "score"), member_text(fault, "function") ?: "",
                     member_text(fault, "dso"), NULL);
}

struct ranked {
    json_t *fault;
    char *group;
    unsigned group_size;
    uint64_t address;
    bool is_wrong;
};

static int by_rank(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    if (a->is_wrong != b->is_wrong)
        return b->is_wrong - a->is_wrong;
    if (a->group_size != b->group_size)
        return a->group_size > b->group_size ? -1 : 1;
    return strcmp(a->group, b->group) ?: (a->address > b->address) - (a->address < b->address);
}

void source_faults_append(json_t *array, GPtrArray *faults)
{
    g_autoptr(GHashTable) sizes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree struct ranked *all = g_new0(struct ranked, faults->len + 1);

    for (unsigned i = 0; i < faults->len; i++) {
        json_t *fault = all[i].fault = faults->pdata[i];

        all[i].group = group_of(fault);
        all[i].is_wrong = strcmp(member_text(fault, "score"), "wrong") == 0;
        member_address(fault, "address", &all[i].address);
        g_hash_table_insert(
            sizes, all[i].group,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(sizes, all[i].group)) + 1));
    }
    for (unsigned i = 0; i < faults->len; i++)
        all[i].group_size = GPOINTER_TO_UINT(g_hash_table_lookup(sizes, all[i].group));
    qsort(all, faults->len, sizeof(*all), by_rank);
    for (unsigned i = 0; i < faults->len; i++) {
        json_array_append_new(array, all[i].fault);
        g_free(all[i].group);
    }
}

void append_source_faults(GString *out, const json_t *array)
{
    for (size_t i = 0; i < MIN(json_array_size(array), LISTED_FAULTS); i++) {
        const json_t *fault = json_array_get(array, i);
        g_autofree char *line = g_strdup_printf(
            "%s: %s in %s: %s", member_text(fault, "score"), member_text(fault, "place"),
            member_text(fault, "function") ?: "?", member_text(fault, "problem"));

        append_printable(out, line);
        g_string_append_printf(out, "\n%s", member_text(fault, "details"));
    }
    if (json_array_size(array) > LISTED_FAULTS)
        g_string_append_printf(out, "and %zu more\n", json_array_size(array) - LISTED_FAULTS);
}
