/* For people: the failures, the reasons for skips, and the matrix of fixtures by architecture. */
#include "harness/check/result.h"

#include <stdio.h>
#include <unistd.h>

enum {
    COLUMN_WIDTH = 9
};

static const struct result *result_at(const GPtrArray *results, unsigned index)
{
    return results->pdata[index];
}

static void print_failures(const GPtrArray *results)
{
    for (unsigned i = 0; i < results->len; i++) {
        if (!needs_attention(result_at(results, i)->status))
            continue;
        g_autofree char *title = result_title(result_at(results, i));
        g_autofree char *text = describe_failure(result_at(results, i), "  ");
        printf("%s %s\n%s\n", result_at(results, i)->status == STATUS_FAIL ? "FAIL" : "ERROR",
               title, text);
    }
}

/* Skips, expected failures and updated goldens: each reason once for each fixture. */
static void print_remarks(const GPtrArray *results)
{
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = result_at(results, i);
        if (needs_attention(result->status) || !result->reason)
            continue;
        char *line = g_strdup_printf("%s %s: %s", status_name(result->status), result->fixture,
                                     result->reason);
        if (g_hash_table_add(said, line))
            puts(line);
    }
    if (g_hash_table_size(said))
        putchar('\n');
}

/* Counts the results from first to end that are for an architecture, and returns how many. */
static unsigned count_cell(const GPtrArray *results, unsigned first, unsigned end, const char *arch,
                           unsigned counts[STATUS_COUNT])
{
    unsigned total = 0;

    for (unsigned i = first; i < end; i++)
        if (strcmp(result_at(results, i)->arch, arch) == 0) {
            counts[result_at(results, i)->status]++;
            total++;
        }
    return total;
}

static void print_cell(const unsigned counts[STATUS_COUNT], bool colour)
{
    const char *word = counts[STATUS_FAIL]    ? "FAIL"
                       : counts[STATUS_ERROR] ? "ERROR"
                       : counts[STATUS_XFAIL] ? "xfail"
                       : counts[STATUS_PASS]  ? (counts[STATUS_SKIP] ? "partial" : "pass")
                       : counts[STATUS_SKIP]  ? "skip"
                                              : "-";
    int ink = counts[STATUS_FAIL] || counts[STATUS_ERROR]   ? 31
              : counts[STATUS_XFAIL] || counts[STATUS_SKIP] ? 33
                                                            : 32;

    if (colour)
        printf("\033[%dm%*s\033[0m", ink, COLUMN_WIDTH, word);
    else
        printf("%*s", COLUMN_WIDTH, word);
}

static void print_matrix(const GPtrArray *results)
{
    const char *no_colour = g_getenv("NO_COLOR");
    bool colour = isatty(STDOUT_FILENO) && !(no_colour && no_colour[0]);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    int width = (int)strlen("fixture");

    for (unsigned i = 0; i < results->len; i++)
        width = MAX(width, (int)strlen(result_at(results, i)->fixture));
    printf("%-*s", width, "fixture");
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        if (count_cell(results, 0, results->len, (*arch)->name, (unsigned[STATUS_COUNT]){0})) {
            g_ptr_array_add(columns, (char *)(*arch)->name);
            printf("%*s", COLUMN_WIDTH, (*arch)->name);
        }
    putchar('\n');

    for (unsigned first = 0, end = 0; first < results->len; first = end) {
        const char *fixture = result_at(results, first)->fixture;
        while (end < results->len && strcmp(result_at(results, end)->fixture, fixture) == 0)
            end++;
        printf("%-*s", width, fixture);
        for (unsigned column = 0; column < columns->len; column++) {
            unsigned counts[STATUS_COUNT] = {0};
            count_cell(results, first, end, columns->pdata[column], counts);
            print_cell(counts, colour);
        }
        putchar('\n');
    }
    putchar('\n');
}

static void print(const GPtrArray *results)
{
    g_autofree char *totals = describe_totals(results);

    print_failures(results);
    print_remarks(results);
    if (results->len)
        print_matrix(results);
    puts(totals);
}

static const struct format text = {"text", print};
REGISTER(format, text);
