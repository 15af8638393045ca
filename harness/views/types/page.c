/* Each type's layout as a heat map, by cache line, and its sampled members. */
#include "harness/views/types/page.h"

#include "harness/support/page.h"
#include "harness/views/memory.h"
#include "harness/views/skid.h"

#include <inttypes.h>

enum {
    ROW_BYTES = 64,
    RULER_STEP = 8,
};

static const char style[] =
    ".layout{table-layout:fixed;width:100%;min-width:900px;max-width:1300px}"
    ".layout col.label{width:130px}.layout th{font-weight:400;white-space:nowrap}"
    ".layout thead th{padding:0 2px;border:0;border-left:1px solid #d0d7de;font-size:12px}"
    ".layout thead th:first-child{border:0}"
    ".layout tbody{border-top:2px solid #57606a;border-bottom:2px solid #57606a}"
    ".layout td{border:1px solid #afb8c1;padding:2px 3px;height:40px;white-space:nowrap;"
    "overflow:hidden;text-overflow:ellipsis}.layout .beyond{border:0}"
    ".hole{color:#57606a;"
    "background:repeating-linear-gradient(135deg,#fff 0 4px,#dde2e7 4px 6px)}";

/* Bytes that one member holds, or several that overlap, or none. */
struct byte_span {
    uint64_t start, end;
    GString *name; /* NULL for a hole */
};

struct typed_hit {
    uint64_t offset, samples;
};

/* The map is drawn from the first byte to the last, so each list has a cursor. */
struct layout {
    uint64_t size, line_size, row_size;
    GArray *spans; /* they tile the type */
    GArray *hits;  /* by offset */
    unsigned span, hit;
    uint64_t samples, hottest;
};

static void span_clear(void *data)
{
    struct byte_span *span = data;

    if (span->name)
        g_string_free(span->name, TRUE);
}

static int by_offset(const void *first, const void *second)
{
    uint64_t a = field_count(*(json_t *const *)first, "offset");
    uint64_t b = field_count(*(json_t *const *)second, "offset");
    return (a > b) - (a < b);
}

static GPtrArray *sorted_by_offset(const json_t *array)
{
    GPtrArray *sorted = g_ptr_array_new();

    for (size_t i = 0; i < json_array_size(array); i++)
        g_ptr_array_add(sorted, json_array_get(array, i));
    g_ptr_array_sort(sorted, by_offset);
    return sorted;
}

static void add_span(struct layout *layout, uint64_t start, uint64_t end, const char *name)
{
    struct byte_span span = {start, end, NULL};

    if (start >= end)
        return;
    span.name = name ? g_string_new(name) : NULL;
    g_array_append_val(layout->spans, span);
}

static void find_spans(struct layout *layout, const json_t *type)
{
    g_autoptr(GPtrArray) members = sorted_by_offset(json_object_get(type, "members"));
    uint64_t reached = 0;

    for (unsigned i = 0; i < members->len; i++) {
        const char *name = field_text(members->pdata[i], "member", "(unnamed)");
        uint64_t start = field_count(members->pdata[i], "offset");
        uint64_t end = MIN(start + field_count(members->pdata[i], "size"), layout->size);

        if (start >= end)
            continue;
        if (start < reached) {
            struct byte_span *last =
                &g_array_index(layout->spans, struct byte_span, layout->spans->len - 1);
            g_string_append_printf(last->name, " | %s", name);
            last->end = MAX(last->end, end);
        } else {
            add_span(layout, reached, start, NULL);
            add_span(layout, start, end, name);
        }
        reached = MAX(reached, end);
    }
    add_span(layout, reached, layout->size, reached ? NULL : field_text(type, "type", "?"));
}

/* The samples from the hit at *cursor up to end. */
static uint64_t take_samples(const struct layout *layout, unsigned *cursor, uint64_t end)
{
    const struct typed_hit *hits = (const struct typed_hit *)layout->hits->data;
    uint64_t samples = 0;

    for (; *cursor < layout->hits->len && hits[*cursor].offset < end; ++*cursor)
        samples += hits[*cursor].samples;
    return samples;
}

static int by_hit_offset(const void *first, const void *second)
{
    const struct typed_hit *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Samples that may have fallen on any of several members heat them evenly. */
static void add_hits(struct layout *layout, const json_t *entry)
{
    const json_t *alternatives = json_object_get(entry, "alternatives");
    uint64_t rest = field_count(entry, "samples");

    layout->samples += rest;
    for (size_t left = MAX(json_array_size(alternatives), 1); left > 0; left--) {
        struct typed_hit hit = {
            field_count(json_array_get(alternatives, left - 1) ?: entry, "offset"), rest / left};

        rest -= hit.samples;
        g_array_append_val(layout->hits, hit);
    }
}

static void find_hits(struct layout *layout, const GPtrArray *offsets)
{
    for (unsigned i = 0; i < offsets->len; i++)
        add_hits(layout, offsets->pdata[i]);
    g_array_sort(layout->hits, by_hit_offset);
    for (unsigned i = 0, cursor = 0; i < layout->spans->len; i++) {
        uint64_t samples =
            take_samples(layout, &cursor, g_array_index(layout->spans, struct byte_span, i).end);
        layout->hottest = MAX(layout->hottest, samples);
    }
}

static const struct byte_span *present_span(const struct layout *layout)
{
    return &g_array_index(layout->spans, struct byte_span, layout->span);
}

/* Draws the present span up to end, in so many columns. */
static void add_piece(GString *page, struct layout *layout, uint64_t end, uint64_t columns)
{
    const struct byte_span *span = present_span(layout);
    const char *name = span->name                  ? span->name->str
                       : span->end == layout->size ? "padding"
                                                   : "hole";
    uint64_t samples = take_samples(layout, &layout->hit, end);

    page_add(page,
             "<td colspan=\"%" PRIu64 "\" class=\"%s\" title=\"%.200s: offset %" PRIu64
             ", size %" PRIu64 ", %" PRIu64 " samples\">%.200s",
             columns,
             span->name || samples ? heat_class((double)samples, (double)layout->hottest) : "hole",
             name, span->start, span->end - span->start, samples, name);
    if (samples)
        page_add(page, "<br>%" PRIu64, samples);
    page_add(page, "</td>");
    layout->span += end == span->end;
}

static void add_row(GString *page, struct layout *layout, uint64_t start)
{
    uint64_t at = start, end = start + layout->row_size;

    while (at < MIN(end, layout->size)) {
        uint64_t next = MIN(present_span(layout)->end, end);
        add_piece(page, layout, next, next - at);
        at = next;
    }
    if (at < end)
        page_add(page, "<td colspan=\"%" PRIu64 "\" class=\"beyond\"></td>", end - at);
}

/* Whole lines of one member with no sample are drawn as one row, so that a large array is cheap. */
static uint64_t count_idle_lines(const struct layout *layout, uint64_t start)
{
    uint64_t end = present_span(layout)->end;

    if (layout->hit < layout->hits->len)
        end = MIN(end, g_array_index(layout->hits, struct typed_hit, layout->hit).offset);
    return (end - start) / layout->line_size;
}

/* Returns where the next line starts. */
static uint64_t add_lines(GString *page, struct layout *layout, uint64_t start)
{
    uint64_t line = start / layout->line_size, idle = count_idle_lines(layout, start);
    uint64_t end = start + MAX(idle, 1) * layout->line_size;

    if (idle > 1) {
        page_add(page, "<tbody><tr><th>lines %" PRIu64 "&ndash;%" PRIu64 "</th>", line,
                 line + idle - 1);
        add_piece(page, layout, end, layout->row_size);
        page_add(page, "</tr></tbody>\n");
        return end;
    }

    uint64_t samples = take_samples(layout, &(unsigned){layout->hit}, end);
    page_add(page,
             "<tbody><tr><th rowspan=\"0\"><b>line %" PRIu64 "</b> +%" PRIu64 "<br>%.1f%%</th>",
             line, start, percent_of((double)samples, (double)layout->samples));
    for (uint64_t at = start; at < MIN(end, layout->size); at += layout->row_size) {
        g_string_append(page, at == start ? "" : "</tr>\n<tr>");
        add_row(page, layout, at);
    }
    page_add(page, "</tr></tbody>\n");
    return end;
}

static void add_map(GString *page, struct layout *layout)
{
    page_add(page,
             "<table class=\"layout code\"><colgroup><col class=\"label\"><col span=\"%" PRIu64
             "\"></colgroup>\n<thead><tr><th></th>",
             layout->row_size);
    for (unsigned at = 0; at < layout->row_size; at += RULER_STEP)
        page_add(page, "<th colspan=\"%d\">%u</th>", RULER_STEP, at);
    page_add(page, "</tr></thead>\n");
    for (uint64_t at = 0; at < layout->size;)
        at = add_lines(page, layout, at);
    page_add(page, "</table>\n");
}

static void add_offsets(GString *page, const struct layout *layout, const GPtrArray *offsets,
                        bool has_memory)
{
    static const char *const columns[] = {"samples", "loads", "stores", "offset", "size"};

    page_add(page, "<table class=\"offsets code\"><thead><tr><th>share</th>");
    for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
        page_add(page, "<th>%s</th>", columns[column]);
    if (has_memory)
        page_add_memory_titles(page, false);
    page_add(page, "<th>member</th></tr></thead>\n");
    for (unsigned i = 0; i < offsets->len; i++) {
        double samples = (double)field_count(offsets->pdata[i], "samples");

        page_add(page, "<tr><td class=\"number %s\">%.1f%%</td>",
                 heat_class(samples, (double)layout->hottest),
                 percent_of(samples, (double)layout->samples));
        for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
            page_add(page, "<td class=\"number\">%" PRIu64 "</td>",
                     field_count(offsets->pdata[i], columns[column]));
        if (has_memory)
            page_add_memory_cells(page, offsets->pdata[i], false);
        page_add(page, "<td><bdi>%s</bdi></td></tr>\n",
                 field_text(offsets->pdata[i], "member", ""));
    }
    page_add(page, "</table>\n");
}

static void add_type(GString *page, const json_t *type, size_t number)
{
    g_autoptr(GPtrArray) offsets = sorted_by_offset(json_object_get(type, "offsets"));
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct byte_span));
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(struct typed_hit));
    uint64_t line_size = field_count(type, "cache_line_size");
    struct layout layout = {.size = field_count(type, "size"),
                            .line_size = line_size ? line_size : ROW_BYTES,
                            .spans = spans,
                            .hits = hits};

    layout.row_size = MIN(layout.line_size, ROW_BYTES);
    g_array_set_clear_func(spans, span_clear);
    find_spans(&layout, type);
    find_hits(&layout, offsets);
    page_add(page,
             "<section id=\"type-%zu\">\n<h2>%s</h2>\n<p class=\"note\"><bdi>%s</bdi>, %" PRIu64
             " bytes, cache lines of %" PRIu64 ", %" PRIu64 " samples",
             number, field_text(type, "type", "(unknown)"), field_text(type, "dso", "?"),
             layout.size, layout.line_size, field_count(type, "samples"));
    if (field_text(type, "event", NULL))
        page_add(page, " of <bdi>%s</bdi>", field_text(type, "event", ""));
    page_add(page, "%s</p>\n", json_object_get(type, "skid_corrected") ? SKID_NOTE : "");
    if (layout.size)
        add_map(page, &layout);
    if (offsets->len)
        add_offsets(page, &layout, offsets, has_memory_json(type));
    page_add(page, "</section>\n");
}

bool write_types_html(const char *path, const json_t *array, struct pl_error *error)
{
    GString *page = page_new("plumbline types", style);

    page_add_heat_legend(page, "member of a type");
    page_add(page, "<p class=\"note\">Each object is drawn as if it began a cache line. An index "
                   "known only at run time counts as element 0.</p>\n");
    page_add_contents(page, array, "type");
    for (size_t i = 0; i < json_array_size(array); i++)
        add_type(page, json_array_get(array, i), i);
    return page_finish(page, path, error);
}
