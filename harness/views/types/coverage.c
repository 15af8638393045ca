#include "harness/views/types/coverage.h"

#include "harness/support/text.h"
#include "harness/views/skid.h"

#include <inttypes.h>
#include <stdio.h>

void coverage_add(struct coverage *coverage, const struct pl_access *access, uint64_t count)
{
    bool non_stack = (access->loads || access->stores) && !access->on_stack;

    coverage->total += count;
    coverage->non_stack += non_stack ? count : 0;
    if (!access->type) {
        coverage->reasons[access->reason] += count;
        return;
    }
    coverage->typed += count;
    coverage->non_stack_typed += non_stack ? count : 0;
    coverage->sources[access->source] += count;
}

static json_t *coverage_json(const struct coverage *coverage, const char *unit)
{
    json_t *sources = json_object(), *reasons = json_object();

    for (int i = 0; i < PL_SOURCE_COUNT; i++)
        if (coverage->sources[i])
            json_object_set_new(sources, pl_type_source_name(i), json_known(coverage->sources[i]));
    for (int i = 0; i < PL_REASON_COUNT; i++)
        if (coverage->reasons[i])
            json_object_set_new(reasons, pl_type_reason_name(i), json_known(coverage->reasons[i]));
    return json_pack("{ss sI sI sI sI so so so*}", "unit", unit, "total",
                     (json_int_t)coverage->total, "typed", (json_int_t)coverage->typed, "non_stack",
                     (json_int_t)coverage->non_stack, "non_stack_typed",
                     (json_int_t)coverage->non_stack_typed, "via", sources, "reasons", reasons,
                     "skid_corrected", coverage->is_corrected ? json_true() : NULL);
}

static void print_row(uint64_t count, uint64_t whole, const char *prefix, const char *label)
{
    printf("%10" PRIu64 " %6.1f%%  %s%s\n", count,
           whole ? 100.0 * (double)count / (double)whole : 0, prefix, label);
}

void print_coverage(const struct coverage *coverage, const char *unit, bool as_json)
{
    uint64_t total = coverage->total;

    if (as_json) {
        print_json(coverage_json(coverage, unit));
        return;
    }
    print_row(total, total, unit, coverage->is_corrected ? SKID_NOTE : "");
    print_row(coverage->typed, total, "", "typed");
    for (int i = 0; i < PL_SOURCE_COUNT; i++)
        if (coverage->sources[i])
            print_row(coverage->sources[i], total, "  via ", pl_type_source_name(i));
    print_row(total - coverage->typed, total, "", "unknown");
    for (int i = 0; i < PL_REASON_COUNT; i++)
        if (coverage->reasons[i])
            print_row(coverage->reasons[i], total, "  ", pl_type_reason_name(i));
    putchar('\n');
    print_row(coverage->non_stack, coverage->non_stack, "", "touch memory other than the stack");
    print_row(coverage->non_stack_typed, coverage->non_stack, "", "of those are typed");
}
