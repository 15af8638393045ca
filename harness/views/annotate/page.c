/* Each function's instructions, with their heat and the jumps between them. */
#include "harness/views/annotate/page.h"

#include "harness/support/page.h"
#include "harness/views/annotate/arrows.h"
#include "harness/views/memory.h"
#include "harness/views/skid.h"

#include <inttypes.h>

#define ROW G_STRINGIFY(ROW_HEIGHT) "px"

/* The arrows count on rows that never grow. */
static const char style[] =
    ".listing{display:flex;align-items:flex-start;overflow-x:auto;margin:8px 0}"
    ".listing svg{flex:none}.listing table{margin:0}"
    ".listing th,.listing td{padding:0 8px;border:0}"
    ".listing td div,.listing th div{height:" ROW ";line-height:" ROW ";white-space:pre;"
    "overflow:hidden;text-overflow:ellipsis;max-width:72ch}"
    ".listing tr.leader{box-shadow:0 -1px #d8dee4}.listing tbody tr:hover{background:#f0f4f8}"
    ".listing tr:target{outline:2px solid #0b57b8}.listing a{color:inherit}"
    "path{fill:none;stroke:currentColor;stroke-width:1.3}.head{fill:currentColor;stroke:none}"
    "g:hover path{stroke-width:3}.table path{stroke-dasharray:3 2}"
    ".forward{color:#0b57b8}.backward{color:#a81c1c}.table{color:#7a3eb1}";

struct page_listing {
    size_t number; /* of the function on the page */
    const json_t *function, *instructions;
    GHashTable *rows;    /* from an address, as text, to its row plus 1 */
    GHashTable *leaders; /* the addresses at which blocks start */
    double whole, hottest;
    bool has_types, has_text; /* some instruction has an access; has its line's text */
};

/* Periods of different events do not add up, and `percent` is then of the first event. */
static double weight_of(const json_t *object)
{
    const json_t *percent = json_object_get(object, "percent");
    return json_is_number(percent) ? json_number_value(percent)
                                   : (double)field_count(object, "samples");
}

static bool find_row(const struct page_listing *listing, const json_t *object, const char *key,
                     unsigned *row)
{
    *row = GPOINTER_TO_UINT(g_hash_table_lookup(listing->rows, field_text(object, key, "none")));
    return (*row)-- != 0;
}

static void add_table_jumps(const struct page_listing *listing, const json_t *block, GArray *jumps)
{
    const json_t *successors = json_object_get(block, "successors");
    struct jump jump = {.through_table = true};

    if (!find_row(listing, block, "address", &jump.from))
        return;
    jump.from += field_count(block, "instructions") - 1;
    for (size_t i = 0; i < json_array_size(successors); i++) {
        const json_t *edge = json_array_get(successors, i);
        if (strcmp(field_text(edge, "kind", ""), "table") == 0 &&
            find_row(listing, edge, "address", &jump.to))
            g_array_append_val(jumps, jump);
    }
}

/* Fills in the rest of the listing, and returns its jumps. */
static GArray *survey(struct page_listing *listing)
{
    const json_t *blocks = json_object_get(listing->function, "blocks");
    GArray *jumps = g_array_new(FALSE, FALSE, sizeof(struct jump));
    unsigned count = json_array_size(listing->instructions);

    for (unsigned row = 0; row < count; row++) {
        const json_t *instruction = json_array_get(listing->instructions, row);
        g_hash_table_insert(listing->rows, (char *)field_text(instruction, "address", ""),
                            GUINT_TO_POINTER(row + 1));
        listing->has_types |= json_object_get(instruction, "access") != NULL;
        listing->has_text |= field_text(instruction, "source", NULL) != NULL;
        listing->whole += weight_of(instruction);
        listing->hottest = MAX(listing->hottest, weight_of(instruction));
    }
    for (struct jump jump = {0}; jump.from < count; jump.from++)
        if (find_row(listing, json_array_get(listing->instructions, jump.from), "target", &jump.to))
            g_array_append_val(jumps, jump);
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        g_hash_table_add(listing->leaders,
                         (char *)field_text(json_array_get(blocks, i), "address", ""));
        add_table_jumps(listing, json_array_get(blocks, i), jumps);
    }
    return jumps;
}

/* Such as "list.h:12 list_next < walk". */
static char *describe_source(const json_t *instruction)
{
    const json_t *inlined = json_object_get(instruction, "inlined");
    const char *file = field_text(instruction, "file", NULL);
    GString *text = g_string_new(field_text(instruction, "part", ""));

    if (file) {
        g_autofree char *name = g_path_get_basename(file);
        g_string_append_printf(text, "%s%s:%" PRIu64, text->len ? " " : "", name,
                               field_count(instruction, "line"));
    }
    for (size_t i = 0; i < json_array_size(inlined); i++) {
        const char *name = json_string_value(json_array_get(inlined, i));
        g_string_append_printf(text, " %s%s", i ? "< " : "", name ? name : "?");
    }
    return g_string_free(text, FALSE);
}

static void add_counts(GString *page, const struct page_listing *listing, const json_t *instruction)
{
    uint64_t samples = field_count(instruction, "samples");
    uint64_t sources =
        field_count(instruction, "jump_sources") + field_count(instruction, "table_sources");

    if (sources)
        page_add(page, "<td class=\"number sources\"><div>%" PRIu64 "</div></td>", sources);
    else
        g_string_append(page, "<td></td>");
    if (samples)
        page_add(page,
                 "<td class=\"number %s\"><div>%.1f%%</div></td>"
                 "<td class=\"number samples\"><div>%" PRIu64 "</div></td>",
                 heat_class(weight_of(instruction), listing->hottest),
                 percent_of(weight_of(instruction), listing->whole), samples);
    else
        g_string_append(page, "<td></td><td></td>");
    if (has_memory_json(listing->function))
        page_add_memory_cells(page, instruction, true);
}

static void add_access(GString *page, const json_t *access)
{
    const char *type = field_text(access, "type", NULL);
    const char *member = field_text(access, "member", NULL);

    page_add(page, "<td class=\"%s\"><div>%s", type ? "access" : "note",
             type ? type : field_text(access, "reason", ""));
    if (member)
        page_add(page, " +%" PRIu64 " (%s)", field_count(access, "offset"), member);
    page_add(page, "</div></td>");
}

/* *last_source is that of the row above, which is not repeated. */
static void add_instruction(GString *page, const struct page_listing *listing, unsigned row,
                            char **last_source)
{
    const json_t *instruction = json_array_get(listing->instructions, row);
    const char *address = field_text(instruction, "address", "");
    const char *text = field_text(instruction, "text", "");
    char *source = describe_source(instruction);
    bool is_new = g_strcmp0(source, *last_source) != 0;
    unsigned target;

    page_add(page, "<tr id=\"row-%zu-%u\" class=\"%s\">", listing->number, row,
             g_hash_table_contains(listing->leaders, address) ? "leader" : "");
    add_counts(page, listing, instruction);
    page_add(page, "<td class=\"note\"><div>%s</div></td><td class=\"%s\"><div>", address,
             heat_class(weight_of(instruction), listing->hottest));
    if (find_row(listing, instruction, "target", &target))
        page_add(page, "<a href=\"#row-%zu-%u\">%s</a>", listing->number, target, text);
    else
        page_add(page, "%s", text);
    page_add(page, "</div></td>");
    if (listing->has_types)
        add_access(page, json_object_get(instruction, "access"));
    page_add(page, "<td class=\"note\"><div>%s</div></td>", is_new ? source : "");
    if (listing->has_text)
        page_add(page, "<td class=\"source\"><div>%.200s</div></td>",
                 is_new ? field_text(instruction, "source", "") : "");
    page_add(page, "</tr>\n");
    g_free(*last_source);
    *last_source = source;
}

static void add_titles(GString *page, const struct page_listing *listing)
{
    page_add(page, "<thead><tr><th><div>jumps in</div></th><th><div>share</div></th>"
                   "<th><div>samples</div></th>");
    if (has_memory_json(listing->function))
        page_add_memory_titles(page, true);
    page_add(page, "<th><div>address</div></th><th><div>instruction</div></th>");
    if (listing->has_types)
        page_add(page, "<th><div>type</div></th>");
    page_add(page, "<th colspan=\"%d\"><div>source</div></th></tr></thead>\n",
             1 + listing->has_text);
}

static void add_function(GString *page, const json_t *function, size_t number)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) leaders = g_hash_table_new(g_str_hash, g_str_equal);
    struct page_listing listing = {.number = number,
                                   .function = function,
                                   .instructions = json_object_get(function, "instructions"),
                                   .rows = rows,
                                   .leaders = leaders};
    g_autoptr(GArray) jumps = survey(&listing);
    const json_t *events = json_object_get(function, "events");
    g_autofree char *last_source = NULL;

    page_add(page,
             "<section id=\"function-%zu\">\n<h2>%s</h2>\n<p class=\"note\"><bdi>%s</bdi> at %s, "
             "%" PRIu64 " samples",
             number, field_text(function, "function", "?"), field_text(function, "dso", "?"),
             field_text(function, "address", "?"), field_count(function, "samples"));
    if (json_array_size(events))
        page_add(page, "; heat by <bdi>%s</bdi>%s",
                 field_text(json_array_get(events, 0), "event", "?"),
                 json_object_get(json_array_get(events, 0), "skid_corrected") ? SKID_NOTE : "");
    page_add(page, "</p>\n<div class=\"listing\">\n");
    unsigned left_out = page_add_arrows(page, jumps, json_array_size(listing.instructions));
    page_add(page, "<table class=\"code\">");
    add_titles(page, &listing);
    for (unsigned row = 0; row < json_array_size(listing.instructions); row++)
        add_instruction(page, &listing, row, &last_source);
    page_add(page, "</table>\n</div>\n");
    if (left_out)
        page_add(page, "<p class=\"note\">%u arrows do not fit in the margin.</p>\n", left_out);
    page_add(page, "</section>\n");
}

bool write_annotate_html(const char *path, const json_t *array, struct pl_error *error)
{
    GString *page = page_new("plumbline annotate", style);

    page_add_heat_legend(page, "instruction of a function");
    page_add(page, "<p class=\"note\">jumps: <span class=\"forward\">forward</span>, "
                   "<span class=\"backward\">backward</span>, "
                   "<span class=\"table\">through a table</span></p>\n");
    page_add_contents(page, array, "function");
    for (size_t i = 0; i < json_array_size(array); i++)
        add_function(page, json_array_get(array, i), i);
    return page_finish(page, path, error);
}
