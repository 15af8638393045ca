/*
 * A profiler that sees only a sample's instruction cannot tell which of that instruction's accesses
 * it was. So where an instruction touches several members, or loads and stores one, each count may
 * be anything from the true one to an even share of the instruction's samples.
 */
#include "harness/judge/type_histogram.h"

#include "harness/judge/named_counts.h"
#include "harness/support/text.h"

#include <inttypes.h>

/* What one instruction did to the objects. */
struct instruction_counts {
    size_t samples;
    GHashTable *members; /* the interned names of all that it touched */
    GTree *rows;         /* each row that it touched, to how many of its touches started there */
};

struct true_histogram {
    const struct trial *trial;
    const struct objects *objects;
    GHashTable *instructions; /* an address, to its struct instruction_counts */
    GTree *rows;              /* by type, offset, member and direction */
    GTree *members;           /* the same without offsets, which differ between architectures */
};

static void counts_free(void *data)
{
    struct instruction_counts *counts = data;

    g_hash_table_unref(counts->members);
    g_tree_unref(counts->rows);
    g_free(counts);
}

struct true_histogram *true_histogram_new(const struct trial *trial, const struct objects *objects)
{
    struct true_histogram histogram = {
        trial, objects, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, counts_free),
        named_counts_new(), named_counts_new()};
    return g_memdup2(&histogram, sizeof(histogram));
}

void true_histogram_free(struct true_histogram *histogram)
{
    g_hash_table_unref(histogram->instructions);
    g_tree_unref(histogram->rows);
    g_tree_unref(histogram->members);
    g_free(histogram);
}

static char *row_name(const char *type, uint64_t offset, const char *member, bool store)
{
    g_autofree char *name = g_strdup_printf("%s +%04" PRIu64 " %s, %s", type, offset, member ?: "",
                                            store ? "stores" : "loads");
    return printable(name);
}

static size_t count_of(GTree *counts, const char *row)
{
    return GPOINTER_TO_SIZE(g_tree_lookup(counts, row));
}

static bool is_named(const struct trial *trial, const char *type)
{
    return type && trial_list(trial, "histogram") &&
           g_strv_contains(trial_list(trial, "histogram"), type);
}

static struct instruction_counts *counts_at(struct true_histogram *histogram, uint64_t address)
{
    struct instruction_counts *counts = g_hash_table_lookup(histogram->instructions, &address);

    if (!counts) {
        counts = g_new(struct instruction_counts, 1);
        *counts = (struct instruction_counts){0, g_hash_table_new(NULL, NULL), named_counts_new()};
        g_hash_table_insert(histogram->instructions, g_memdup2(&address, sizeof(address)), counts);
    }
    return counts;
}

void true_histogram_add(struct true_histogram *histogram, uint64_t address,
                        const struct touch *touch, bool store)
{
    if (!is_named(histogram->trial, touch->type))
        return;

    struct instruction_counts *counts = counts_at(histogram, address);
    g_autofree char *last = NULL;

    counts->samples++;
    for (struct touch rest = *touch; rest.size && rest.offset < rest.object_size;
         rest.size--, rest.offset++) {
        uint64_t offset;
        g_autofree char *member = objects_member(histogram->objects, &rest, &offset);

        if (last && (!*member || strcmp(member, last) == 0))
            continue;

        g_autofree char *row = row_name(touch->type, offset, member, store);
        g_hash_table_add(counts->members, (char *)g_intern_string(member));
        g_tree_insert(counts->rows, g_strdup(row),
                      GSIZE_TO_POINTER(count_of(counts->rows, row) + !last));
        if (!last) {
            g_autofree char *name =
                g_strdup_printf("%s: %s, %s", touch->type, member, store ? "stores" : "loads");
            named_counts_add(histogram->rows, row, 1);
            named_counts_add(histogram->members, name, 1);
        }
        g_free(last);
        last = g_steal_pointer(&member);
    }
}

/* Samples that are said to be on one of several members go to those that lack them. */
static void add_entry(const struct true_histogram *histogram, const char *type, const json_t *entry,
                      bool store, GTree *reported)
{
    const json_t *alternatives = json_object_get(entry, "alternatives");
    size_t rest = json_integer_value(json_object_get(entry, store ? "stores" : "loads"));

    for (size_t i = 0; i <= json_array_size(alternatives); i++) {
        const json_t *place = json_array_get(alternatives, i) ?: entry;
        g_autofree char *row = row_name(type, json_integer_value(json_object_get(place, "offset")),
                                        member_text(place, "member"), store);
        size_t wanted = count_of(histogram->rows, row), has = count_of(reported, row);
        size_t count = place == entry ? rest : MIN(rest, wanted - MIN(has, wanted));

        named_counts_add(reported, row, count);
        rest -= count;
    }
}

static bool read_histograms(const struct true_histogram *histogram, struct answer *answer,
                            GTree *reported, struct pl_error *error)
{
    json_t *line;

    while (answer_next(answer, &line, error)) {
        if (!line)
            return true;

        const char *type = member_text(line, "type");
        const json_t *offsets = json_object_get(line, "offsets");
        /* The entries that are sure of their member come first. */
        for (int are_unsure = 0; are_unsure < 2 && is_named(histogram->trial, type); are_unsure++)
            for (size_t i = 0; i < 2 * json_array_size(offsets); i++) {
                const json_t *entry = json_array_get(offsets, i / 2);
                if ((json_array_size(json_object_get(entry, "alternatives")) > 0) == are_unsure)
                    add_entry(histogram, type, entry, i % 2, reported);
            }
    }
    return false;
}

static void find_bounds(const struct true_histogram *histogram, GTree *least, GTree *most)
{
    GHashTableIter each;
    void *value;

    g_hash_table_iter_init(&each, histogram->instructions);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        const struct instruction_counts *counts = value;
        size_t shares = g_hash_table_size(counts->members);

        for (GTreeNode *row = g_tree_node_first(counts->rows); row; row = g_tree_node_next(row)) {
            size_t exact = GPOINTER_TO_SIZE(g_tree_node_value(row));

            named_counts_add(least, g_tree_node_key(row), MIN(exact, counts->samples / shares));
            named_counts_add(most, g_tree_node_key(row),
                             MAX(exact, (counts->samples + shares - 1) / shares));
        }
    }
}

/* Replaces each count that is within its bounds by the true one. */
static void accept_shares(const struct true_histogram *histogram, GTree *reported)
{
    g_autoptr(GTree) least = named_counts_new();
    g_autoptr(GTree) most = named_counts_new();

    find_bounds(histogram, least, most);
    for (GTreeNode *node = g_tree_node_first(most); node; node = g_tree_node_next(node)) {
        const char *row = g_tree_node_key(node);
        size_t count = count_of(reported, row);

        if (count < count_of(least, row) || count > count_of(most, row))
            continue;
        g_tree_remove(reported, row);
        named_counts_add(reported, row, count_of(histogram->rows, row));
    }
}

void true_histogram_judge(struct true_histogram *histogram, struct verdict *verdict)
{
    const struct trial *trial = histogram->trial;
    g_autoptr(Answer) answer = trial_ask(
        trial, (struct question){.command = "types", .recording = trial->recording}, verdict);
    g_autoptr(GTree) reported = named_counts_new();
    struct pl_error error;

    if (!answer)
        return;
    if (!read_histograms(histogram, answer, reported, &error)) {
        verdict_fail(verdict, "%s", error.message);
        return;
    }
    if (!g_tree_nnodes(histogram->rows))
        verdict_fail(verdict, "nothing touches the types that `histogram` names");
    accept_shares(histogram, reported);
    named_counts_judge(histogram->rows, reported, "a histogram differs from the truth", verdict);
    g_string_truncate(verdict->wording, 0);
    for (GTreeNode *node = g_tree_node_first(histogram->members); node;
         node = g_tree_node_next(node))
        g_string_append_printf(verdict->wording, "%s %zu\n", (const char *)g_tree_node_key(node),
                               GPOINTER_TO_SIZE(g_tree_node_value(node)));
}
