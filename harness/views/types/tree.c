/* A type's histogram as a tree of its members. Only those that have samples are opened up. */
#include "harness/support/text.h"
#include "harness/views/skid.h"
#include "harness/views/types/access.h"
#include "harness/views/types/histogram.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_TREE_DEPTH = 64,
    MAX_TREE_LINES = 1 << 16,
    EVENT_WIDTH = 48,
};

struct member_tree {
    const struct histogram *histogram;
    const struct type_tally *type;
    GArray *totals; /* struct tally, for each event */
    uint64_t line_size, line;
    unsigned lines;
    GString *out;
};

static bool is_shown(const struct member_tree *tree, unsigned event)
{
    return tree->histogram->events->pdata[event] != NULL;
}

static bool has_memory(const struct member_tree *tree, unsigned event)
{
    return g_array_index(tree->totals, struct tally, event).memory.samples;
}

/* offsets is NULL for a line that stands for no member. */
static void append_figures(struct member_tree *tree, const GPtrArray *offsets)
{
    for (unsigned event = 0; event < tree->totals->len; event++) {
        uint64_t whole = g_array_index(tree->totals, struct tally, event).period;

        if (!is_shown(tree, event))
            continue;
        if (!offsets) {
            g_string_append_printf(tree->out, "%*s",
                                   EVENT_WIDTH + has_memory(tree, event) * LATENCY_WIDTH, "");
            continue;
        }
        struct tally sum = tally_sum(offsets, event);
        g_string_append_printf(tree->out, "%8.2f %8" PRIu64 " %12" PRIu64 " %8" PRIu64 " %8" PRIu64,
                               whole ? 100.0 * (double)sum.period / (double)whole : 0, sum.samples,
                               sum.period, sum.loads, sum.stores);
        if (has_memory(tree, event))
            append_latency(tree->out, &sum.memory);
    }
}

/* Ends a member's line with the levels that served it; those of each event stand apart. */
static void end_line(struct member_tree *tree, const GPtrArray *offsets, const char *end)
{
    size_t start = g_string_append(tree->out, end)->len;

    for (unsigned event = 0; event < tree->totals->len; event++) {
        struct tally sum = has_memory(tree, event) ? tally_sum(offsets, event) : (struct tally){0};

        if (sum.memory.levels[PL_LEVEL_UNKNOWN] < sum.memory.samples)
            append_levels(g_string_append(tree->out, tree->out->len == start ? "  /* " : "; "),
                          &sum.memory);
    }
    g_string_append(tree->out, tree->out->len == start ? "\n" : " */\n");
}

static void start_line(struct member_tree *tree, const GPtrArray *offsets, uint64_t offset,
                       uint64_t size, unsigned depth)
{
    if (offset / tree->line_size > tree->line) {
        tree->line = offset / tree->line_size;
        append_figures(tree, NULL);
        g_string_append_printf(tree->out, "%*s/* cache line %" PRIu64 ", at %" PRIu64 " */\n",
                               18 + 4 * depth, "", tree->line, tree->line * tree->line_size);
    }
    append_figures(tree, offsets);
    g_string_append_printf(tree->out, " %7" PRIu64 " %7" PRIu64 "  %*s", offset, size, 4 * depth,
                           "");
    tree->lines++;
}

/* A tally, seen from within some member. */
struct relative_tally {
    struct offset_tally tally; /* its offset is from that member */
    size_t path_length;        /* of the names that lead there */
    bool is_placed;            /* in one of that member's own */
};

/* Whether a path goes on with that name. */
static bool leads_to(const char *path, size_t from, const char *name)
{
    size_t length = strlen(name);

    return path && strlen(path) >= from && strncmp(path + from, name, length) == 0 &&
           (!path[from + length] || path[from + length] == '.');
}

/* With alternatives, all of them must. */
static bool lies_in(const struct relative_tally *relative, const struct pl_member *member,
                    bool is_last)
{
    const struct offset_tally *tally = &relative->tally;
    const struct pl_alternative only = {.member = tally->member};
    const struct pl_alternative *places = tally->alternative_count ? tally->alternatives : &only;

    for (size_t i = 0; i < MAX(tally->alternative_count, 1); i++) {
        uint64_t offset = tally->offset + places[i].offset - places->offset;

        if (member->name
                ? !leads_to(places[i].member, relative->path_length, member->name)
                : offset < member->offset || (!is_last && offset - member->offset >= member->size))
            return false;
    }
    return true;
}

/* Each item starts with a struct offset_tally, so tally_sum() can add them up. */
static GPtrArray *within_type(const struct type_tally *type)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);

    for (unsigned i = 0; i < type->offsets->len; i++) {
        struct relative_tally relative = {.tally = *(struct offset_tally *)type->offsets->pdata[i]};
        g_ptr_array_add(all, g_memdup2(&relative, sizeof(relative)));
    }
    return all;
}

static GPtrArray *within_member(const GPtrArray *offsets, const struct pl_member *member,
                                bool is_last)
{
    GPtrArray *inner = g_ptr_array_new_with_free_func(g_free);
    uint64_t element = pl_type_size(innermost_element(member->type));

    for (unsigned i = 0; i < offsets->len; i++) {
        struct relative_tally *outer = offsets->pdata[i];

        if (!lies_in(outer, member, is_last))
            continue;

        struct relative_tally *relative = g_memdup2(outer, sizeof(*outer));
        outer->is_placed = true;
        relative->is_placed = false;
        relative->path_length += member->name ? strlen(member->name) + 1 : 0;
        relative->tally.offset -= MIN(member->offset, relative->tally.offset);
        if (pl_type_element(member->type) && element)
            relative->tally.offset %= element;
        g_ptr_array_add(inner, relative);
    }
    return inner;
}

/* The samples that fell on one of several members get a line of their own, after them all. */
static void append_alternatives(struct member_tree *tree, const GPtrArray *offsets, uint64_t start,
                                unsigned depth)
{
    for (unsigned i = 0; i < offsets->len; i++) {
        const struct relative_tally *first = offsets->pdata[i];

        if (first->is_placed || !first->tally.alternative_count)
            continue;

        g_autoptr(GPtrArray) same = g_ptr_array_new();
        for (unsigned j = i; j < offsets->len; j++) {
            struct relative_tally *other = offsets->pdata[j];
            if (other->tally.member == first->tally.member && other->tally.alternative_count) {
                other->is_placed = true;
                g_ptr_array_add(same, other);
            }
        }
        start_line(tree, same, start + first->tally.offset, first->tally.size, depth);
        for (size_t j = 0; j < first->tally.alternative_count; j++) {
            const char *path = first->tally.alternatives[j].member ?: "";
            g_string_append(tree->out, j ? " or " : "/* ");
            append_printable(tree->out, strlen(path) > first->path_length
                                            ? path + first->path_length
                                            : "(unnamed)");
        }
        end_line(tree, same, " */");
    }
}

static void append_declaration(GString *out, const struct pl_member *member)
{
    const char *element = pl_type_name(innermost_element(member->type));
    const char *whole = pl_type_name(member->type);

    append_printable(out, element);
    if (member->name)
        append_printable(g_string_append(out, g_str_has_suffix(element, "*") ? "" : " "),
                         member->name);
    if (g_str_has_prefix(whole, element))
        append_printable(out, whole + strlen(element));
    if (member->bits)
        g_string_append_printf(out, ":%u", member->bits);
}

static void append_hole(struct member_tree *tree, uint64_t start, uint64_t end, unsigned depth)
{
    if (start >= end)
        return;
    start_line(tree, NULL, start, end - start, depth);
    g_string_append(tree->out, "/* hole */\n");
}

/* start is the member's offset in the whole type. */
static void append_member(struct member_tree *tree, const struct pl_member *member, uint64_t start,
                          const GPtrArray *offsets, unsigned depth)
{
    const struct pl_type *type = innermost_element(member->type);
    const struct pl_member *inner;
    uint64_t end = 0;

    start_line(tree, offsets, start, member->size, depth);
    append_declaration(tree->out, member);
    if (!offsets->len || !pl_type_member(type, 0) || depth == MAX_TREE_DEPTH) {
        end_line(tree, offsets, ";");
        return;
    }
    end_line(tree, offsets, " {");
    for (size_t i = 0; (inner = inner_member(member, i)) && tree->lines < MAX_TREE_LINES; i++) {
        g_autoptr(GPtrArray) within = within_member(offsets, inner, !inner_member(member, i + 1));

        append_hole(tree, start + end, start + inner->offset, depth + 1);
        append_member(tree, inner, start + inner->offset, within, depth + 1);
        end = MAX(end, inner->offset + inner->size);
    }
    if (!inner)
        append_hole(tree, start + end, start + (member->name ? pl_type_size(type) : member->size),
                    depth + 1);
    append_alternatives(tree, offsets, start, depth + 1);
    append_figures(tree, NULL);
    g_string_append_printf(tree->out, "%*s};\n", 18 + 4 * depth, "");
}

static void append_heading(struct member_tree *tree)
{
    GString *out = tree->out;

    append_printable(out, pl_type_name(tree->type->type));
    append_printable(g_string_append(out, " in "), tree->type->dso ?: "[unknown]");
    g_string_append_c(out, '\n');
    for (unsigned event = 0; event < tree->totals->len; event++) {
        const struct tally *total = &g_array_index(tree->totals, struct tally, event);
        uint64_t all = g_array_index(tree->histogram->periods, uint64_t, event);

        if (!is_shown(tree, event))
            continue;
        append_printable(g_string_append(out, "  "), tree->histogram->events->pdata[event]);
        g_string_append_printf(
            out, ": %" PRIu64 " sample%s, %.2f%% of the event%s\n", total->samples,
            total->samples == 1 ? "" : "s", all ? 100.0 * (double)total->period / (double)all : 0,
            g_array_index(tree->histogram->corrected, bool, event) ? SKID_NOTE : "");
    }
    for (unsigned event = 0; event < tree->totals->len; event++)
        if (is_shown(tree, event))
            g_string_append_printf(out, "%8s %8s %12s %8s %8s%s", "Percent", "Samples", "Period",
                                   "Loads", "Stores",
                                   has_memory(tree, event) ? LATENCY_TITLES : "");
    g_string_append_printf(out, " %7s %7s  Member\n", "Offset", "Size");
}

void print_type_tree(const struct histogram *histogram, const struct type_tally *type)
{
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct tally));
    g_autoptr(GString) out = g_string_new(NULL);
    struct member_tree tree = {histogram, type, totals, pl_image_cache_line_size(type->image),
                               0,         0,    out};
    struct pl_member whole = {.type = type->type, .size = pl_type_size(type->type)};

    for (unsigned event = 0; event < histogram->events->len; event++) {
        struct tally total = tally_sum(type->offsets, event);
        g_array_append_val(totals, total);
    }
    append_heading(&tree);
    g_autoptr(GPtrArray) offsets = within_type(type);
    append_member(&tree, &whole, 0, offsets, 0);
    puts(out->str);
}
