#include "harness/verify/summary.h"

#include "harness/judge/stacks.h"
#include "harness/support/text.h"

#include <stdio.h>

enum {
    LISTED_INSTRUCTIONS = 6
};

static json_int_t member_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool in_one_group(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"about", "score", "function", "dso"};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (g_strcmp0(member_text(a, keys[i]), member_text(b, keys[i])) != 0)
            return false;
    return true;
}

static char *brief(const char *name)
{
    g_autofree char *whole = printable(name);
    return shortened(whole);
}

/* The faults from first to end are those of one function. */
static void print_group(const json_t *faults, size_t first, size_t end)
{
    const json_t *example = json_array_get(faults, first);
    const char *function = member_text(example, "function"), *dso = member_text(example, "dso");
    g_autofree char *readable = demangled(function ? function : "code without a symbol");
    g_autofree char *name = brief(readable);
    g_autofree char *file = printable(dso && dso[0] ? dso : "no file");
    g_auto(GStrv) details = g_strsplit(member_text(example, "details"), "\n", -1);
    json_int_t total = 0;

    for (size_t i = first; i < end; i++)
        total += member_number(json_array_get(faults, i), "count");
    const char *about = member_text(example, "about");
    printf("%lld %s%s%s in %s (%s)\n", total, member_text(example, "score"), about ? " " : "",
           about ?: "", name, file);
    for (size_t i = first; i < MIN(end, first + LISTED_INSTRUCTIONS); i++) {
        const json_t *fault = json_array_get(faults, i);
        g_autofree char *place = brief(member_text(fault, "place"));
        printf("  %lld at %s: %s\n", member_number(fault, "count"), place,
               member_text(fault, "problem"));
        for (GStrv line = details; i == first && *line; line++)
            if (**line)
                printf("      %s\n", *line);
    }
    if (end - first > LISTED_INSTRUCTIONS)
        printf("  and at %zu more instructions\n", end - first - LISTED_INSTRUCTIONS);
    putchar('\n');
}

/* Each of the scores is a share of their sum, and `unjudged` stands apart. */
static void print_shares(const json_t *counts, const char *const *scores)
{
    json_int_t judged = 0;

    for (const char *const *score = scores; *score; score++)
        judged += member_number(counts, *score);
    for (const char *const *score = scores; *score; score++)
        printf("  %-9s %8lld  %7.3f%%\n", *score, member_number(counts, *score),
               100.0 * (double)member_number(counts, *score) / (double)MAX(judged, 1));
    printf("  %-9s %8lld\n", "unjudged", member_number(counts, "unjudged"));
}

static void print_inlines_and_types(const json_t *summary)
{
    const json_t *inlines = json_object_get(summary, "inlines");
    const json_t *types = json_object_get(summary, "types");
    json_int_t executed = member_number(inlines, "executed");

    if (json_is_object(inlines)) {
        printf("Inlined frames and lines of each address, against the debug info");
        if (executed)
            printf(", and at %lld calls against execution", executed);
        puts(":");
        print_shares(inlines,
                     (const char *[]){"exact", "wrong", executed ? "compiler" : NULL, NULL});
    } else if (!json_is_true(json_object_get(summary, "tables"))) {
        puts("Inlined frames were not judged: there is no debug info, or the profiler gives none.");
    }
    if (json_is_object(types)) {
        puts("Types of each instruction:");
        print_shares(types, (const char *[]){"exact", "inner", "unknown", "wrong", NULL});
    }
}

void print_verify_summary(const json_t *summary, unsigned functions)
{
    const json_t *faults = json_object_get(summary, "faults"),
                 *stacks = json_object_get(summary, "stacks");
    size_t first = 0;
    json_int_t judged = 0;

    for (size_t end = 0; first < json_array_size(faults) && functions > 0;
         first = end, functions--) {
        while (end < json_array_size(faults) &&
               in_one_group(json_array_get(faults, first), json_array_get(faults, end)))
            end++;
        print_group(faults, first, end);
    }
    if (first < json_array_size(faults))
        printf("There are faults at %zu more instructions; see --show and --json.\n\n",
               json_array_size(faults) - first);

    for (int score = STACK_EXACT; score <= STACK_WRONG; score++)
        judged += member_number(stacks, stack_score_names[score]);
    for (int score = STACK_EXACT; score <= STACK_WRONG; score++) {
        json_int_t count = member_number(stacks, stack_score_names[score]);
        printf("%-10s %9lld  %7.3f%%\n", stack_score_names[score], count,
               100.0 * (double)count / (double)MAX(judged, 1));
    }
    for (int score = STACK_WRONG + 1; score < STACK_SCORE_COUNT; score++)
        printf("%-11s %8lld  %s\n", stack_score_names[score],
               member_number(summary, stack_score_names[score]), stack_score_meanings[score]);
    print_inlines_and_types(summary);
    printf("The program ended with `%s`.\n", member_text(summary, "ended"));
}
