/* An annotation as a listing for people. */
#include "harness/views/annotate/annotation.h"

#include <inttypes.h>

#define BOLD "1"
#define FAINT "2"
#define RED "31"
#define GREEN "32"
#define CYAN "36"

enum {
    PERCENT_WIDTH = 8,
    REMARK_COLUMN = 36, /* from the start of an instruction's text */
    MAX_SOURCE_SHOWN = 160,
    MAX_LABELS_SHOWN = 8,
};

static const double HOT_PERCENT = 5, WARM_PERCENT = 0.5;

struct page {
    const struct annotation *annotation;
    const struct pl_listing *listing;
    GString *out;
    GString *scratch;
    int samples_width, period_width, address_width;
    unsigned *labels; /* for each block; 0 if nothing jumps to it */
};

static void set_colour(struct page *page, const char *colour)
{
    if (page->annotation->options->colour)
        g_string_append_printf(page->out, "\033[%sm", colour);
}

static void end_colour(struct page *page)
{
    set_colour(page, "0");
}

static void append_spaces(GString *out, int count)
{
    size_t start = out->len;

    if (count > 0)
        memset(g_string_set_size(out, start + count)->str + start, ' ', count);
}

static bool has_memory(const struct page *page, unsigned event)
{
    return page->annotation->whole[event].memory.samples;
}

static int column_width(const struct page *page, unsigned event)
{
    return PERCENT_WIDTH + page->samples_width + page->period_width + 2 +
           has_memory(page, event) * LATENCY_WIDTH;
}

static void append_costs(struct page *page, const struct cost *costs)
{
    const struct annotation *annotation = page->annotation;

    for (unsigned i = 0; i < annotation->event_count; i++) {
        if (!costs || !costs[i].samples) {
            append_spaces(page->out, column_width(page, i));
            continue;
        }

        double percent = cost_percent(costs[i], annotation->whole[i]);
        set_colour(page, percent >= HOT_PERCENT ? RED : percent >= WARM_PERCENT ? GREEN : "0");
        g_string_append_printf(page->out, "%*.2f %*" PRIu64 " %*" PRIu64, PERCENT_WIDTH, percent,
                               page->samples_width, costs[i].samples, page->period_width,
                               costs[i].period);
        if (has_memory(page, i))
            append_latency(page->out, &costs[i].memory);
        end_colour(page);
    }
    g_string_append(page->out, "  ");
}

static void append_heading(struct page *page, const char *rest)
{
    const struct annotation *annotation = page->annotation;

    g_string_append_c(page->out, '\n');
    set_colour(page, BOLD);
    for (unsigned i = 0; annotation->event_count > 1 && i < annotation->event_count; i++) {
        g_autofree char *name = printable(annotation_event(annotation, i)->event->name);
        g_string_append_printf(page->out, " %*s%s", column_width(page, i) - 1, name,
                               i + 1 == annotation->event_count ? "\n" : "");
    }
    for (unsigned i = 0; i < annotation->event_count; i++)
        g_string_append_printf(page->out, "%*s %*s %*s%s", PERCENT_WIDTH, "Percent",
                               page->samples_width, "Samples", page->period_width, "Period",
                               has_memory(page, i) ? LATENCY_TITLES : "");
    g_string_append_printf(page->out, "  %s", rest);
    end_colour(page);
    g_string_append_c(page->out, '\n');
}

static void append_title(struct page *page)
{
    const struct annotation *annotation = page->annotation;
    const struct subject *subject = annotation->subject;
    g_autofree char *name = readable_symbol(subject->function.symbol);

    set_colour(page, BOLD);
    append_printable(page->out, name ? name : "[unknown]");
    end_colour(page);
    g_string_append_printf(page->out, " at 0x%" PRIx64 " in ", subject->function.address);
    append_printable(page->out, subject->dso);
    g_string_append_c(page->out, '\n');
    for (unsigned i = 0; i < annotation->event_count; i++) {
        const struct profiled_event *event = annotation_event(annotation, i);
        struct cost cost = annotation->whole[i];

        append_printable(g_string_append(page->out, "  "), event->event->name);
        g_string_append_printf(
            page->out, ": %" PRIu64 " sample%s, period %" PRIu64 ", %.2f%% of the recording%s\n",
            cost.samples, cost.samples == 1 ? "" : "s", cost.period,
            cost_percent(cost, event->total), event->is_corrected ? SKID_NOTE : "");
    }
}

static void append_position(struct page *page, const struct pl_location *location)
{
    const char *slash = strrchr(location->file, '/');

    append_printable(page->out, slash ? slash + 1 : location->file);
    g_string_append_printf(page->out, ":%u", location->line);
}

static void append_source_text(struct page *page, const struct pl_location *location)
{
    const char *text =
        source_line(page->annotation->options->sources, location->file, location->line);

    if (text && *text) {
        g_autofree char *shown = g_strndup(text, MAX_SOURCE_SHOWN);
        append_printable(g_string_append(page->out, "  "), shown);
    }
}

static bool same_line(const struct pl_location *a, const struct pl_location *b)
{
    return a->line == b->line && g_strcmp0(a->file, b->file) == 0;
}

static bool same_callers(const struct pl_place *a, const struct pl_place *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 1; i < a->count; i++)
        if (!same_line(&a->locations[i], &b->locations[i]) ||
            g_strcmp0(a->locations[i - 1].function, b->locations[i - 1].function) != 0)
            return false;
    return true;
}

static void start_aside(struct page *page, const char *colour)
{
    append_costs(page, NULL);
    append_spaces(page->out, (int)strlen("Jumps "));
    set_colour(page, colour);
}

static void end_aside(struct page *page)
{
    end_colour(page);
    g_string_append_c(page->out, '\n');
}

static void append_source(struct page *page, const struct pl_place *place,
                          const struct pl_place *before)
{
    bool moved = before ? !same_callers(place, before) : place->count > 1;

    if (moved) {
        start_aside(page, CYAN);
        g_string_append(page->out, "in ");
        for (size_t i = 0; i < place->count; i++) {
            const struct pl_location *location = &place->locations[i];
            g_string_append(page->out, i ? ", inlined into " : "");
            append_printable(page->out, location->function ? location->function : "[unknown]");
            if (i && location->file) {
                g_string_append(page->out, " at ");
                append_position(page, location);
            }
        }
        end_aside(page);
    }
    if (place->locations->file &&
        (moved || !before || !same_line(place->locations, before->locations))) {
        start_aside(page, FAINT);
        append_position(page, place->locations);
        append_source_text(page, place->locations);
        end_aside(page);
    }
}

static void append_label(struct page *page, const struct pl_listed_instruction *instruction)
{
    const char *separator = "  ";

    start_aside(page, BOLD);
    g_string_append_printf(page->out, ".L%u:", page->labels[instruction->block]);
    if (instruction->table_sources) {
        g_string_append_printf(page->out, "  from %u table jump%s", instruction->table_sources,
                               instruction->table_sources == 1 ? "" : "s");
        separator = ", ";
    }
    if (page->listing->blocks[instruction->block].is_landing_pad)
        g_string_append_printf(page->out, "%slanding pad", separator);
    end_aside(page);
}

static void word_labels(struct page *page, const struct pl_listed_block *block)
{
    unsigned count = 0;

    for (size_t i = 0; i < block->successor_count; i++) {
        const struct pl_listed_edge *edge = &block->successors[i];
        if (strcmp(edge->kind, "fall-through") == 0 || ++count > MAX_LABELS_SHOWN)
            continue;
        g_string_append_printf(page->scratch, " %s.L%u",
                               strcmp(edge->kind, "landing-pad") == 0 ? "throws to " : "",
                               page->labels[edge->block]);
    }
    if (count > MAX_LABELS_SHOWN)
        g_string_append_printf(page->scratch, " and %u more", count - MAX_LABELS_SHOWN);
}

static void word_remarks(struct page *page, size_t index)
{
    const struct pl_listed_instruction *instruction = &page->listing->instructions[index];
    const struct pl_listed_block *block = &page->listing->blocks[instruction->block];
    GString *words = g_string_truncate(page->scratch, 0);

    for (const struct remark *remark = remarks; remark->key; remark++) {
        json_t *value = remark->make(page->annotation, instruction);
        size_t length = words->len;

        if (value)
            remark->word(g_string_append_c(words, ' '), value);
        if (words->len == length + 1)
            g_string_truncate(words, length);
        json_decref(value);
    }
    for (unsigned i = 0; i < page->annotation->event_count; i++) {
        const struct memory_cost *memory = &costs_of_instruction(page->annotation, index)[i].memory;
        if (memory->levels[PL_LEVEL_UNKNOWN] < memory->samples) {
            append_levels(g_string_append(words, " ["), memory);
            g_string_append_c(words, ']');
        }
    }
    if (index == block->first + block->count - 1)
        word_labels(page, block);
}

/* Without printf, which would take much of the time. */
static void append_address(struct page *page, uint64_t address)
{
    char text[sizeof("ffffffffffffffff:  ")];
    char *end = text + sizeof(text) - sizeof(":  "), *start = end;

    memcpy(end, ":  ", sizeof(":  "));
    do
        *--start = "0123456789abcdef"[address % 16];
    while (address /= 16);
    append_spaces(page->out, 3 + MAX(0, page->address_width - (int)(end - start)));
    g_string_append(page->out, start);
}

static void append_instruction(struct page *page, size_t index)
{
    const struct pl_listed_instruction *instruction = &page->listing->instructions[index];
    uint32_t sources = instruction->jump_sources + instruction->table_sources;

    append_costs(page, costs_of_instruction(page->annotation, index));
    if (sources) {
        set_colour(page, sources > 1 ? BOLD : "0");
        g_string_append_printf(page->out, "%5u", sources);
        end_colour(page);
    } else {
        append_spaces(page->out, (int)strlen("Jumps"));
    }
    append_address(page, instruction->address);
    append_printable(page->out, instruction->text);
    word_remarks(page, index);
    if (page->scratch->len) {
        append_spaces(page->out, REMARK_COLUMN - (int)strlen(instruction->text));
        set_colour(page, CYAN);
        append_printable(g_string_append(page->out, " #"), page->scratch->str);
        end_colour(page);
    }
    g_string_append_c(page->out, '\n');
}

static void append_instructions(struct page *page)
{
    const struct annotation *annotation = page->annotation;
    const struct pl_place *before = NULL;

    append_heading(page, "Jumps");
    for (size_t i = 0; i < page->listing->instruction_count; i++) {
        const struct pl_listed_instruction *instruction = &page->listing->instructions[i];

        if (i && instruction->part && instruction->part != instruction[-1].part) {
            g_autofree char *name = readable_symbol(instruction->part);
            start_aside(page, BOLD);
            append_printable(page->out, name);
            g_string_append_c(page->out, ':');
            end_aside(page);
        }
        if (page->labels[instruction->block] &&
            page->listing->blocks[instruction->block].first == i)
            append_label(page, instruction);
        if (!annotation->options->no_source) {
            const struct pl_place *place =
                pl_image_symbolize(annotation->subject->image, instruction->address);
            append_source(page, place, before);
            before = place;
        }
        append_instruction(page, i);
    }
}

static void append_totals(struct page *page, const char *heading, const GPtrArray *totals)
{
    if (totals->len)
        append_heading(page, heading);
    for (unsigned i = 0; i < totals->len; i++) {
        const struct total *total = totals->pdata[i];

        append_costs(page, total->costs);
        if (total->location.file) {
            append_position(page, &total->location);
            append_source_text(page, &total->location);
        } else {
            append_printable(page->out,
                             total->location.function ? total->location.function : "[unknown]");
        }
        g_string_append_c(page->out, '\n');
    }
}

static double block_share(const struct annotation *annotation, uint32_t block)
{
    double share = 0;

    for (unsigned i = 0; i < annotation->event_count; i++)
        share += cost_percent(costs_of_block(annotation, block)[i], annotation->whole[i]);
    return share;
}

static int compare_blocks(const void *left, const void *right, void *annotation)
{
    double a = block_share(annotation, *(const uint32_t *)left);
    double b = block_share(annotation, *(const uint32_t *)right);

    return (a < b) - (a > b);
}

static void append_blocks(struct page *page)
{
    const struct annotation *annotation = page->annotation;
    g_autoptr(GArray) sampled = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < page->listing->block_count; i++)
        if (annotation_sum(annotation, costs_of_block(annotation, i)).samples)
            g_array_append_val(sampled, i);
    g_array_sort_with_data(sampled, compare_blocks, (void *)annotation);
    if (sampled->len)
        append_heading(page, "Basic block");
    for (unsigned i = 0; i < sampled->len; i++) {
        uint32_t index = g_array_index(sampled, uint32_t, i);
        const struct pl_listed_block *block = &page->listing->blocks[index];

        append_costs(page, costs_of_block(annotation, index));
        g_string_append_printf(page->out, "%" PRIx64 ", %u instruction%s",
                               page->listing->instructions[block->first].address, block->count,
                               block->count == 1 ? "" : "s");
        if (page->labels[index])
            g_string_append_printf(page->out, " (.L%u)", page->labels[index]);
        g_string_append_c(page->out, '\n');
    }
}

static void number_labels(struct page *page)
{
    const struct pl_listing *listing = page->listing;
    unsigned count = 0;

    for (size_t i = 0; i < listing->block_count; i++)
        for (size_t j = 0; j < listing->blocks[i].successor_count; j++)
            if (strcmp(listing->blocks[i].successors[j].kind, "fall-through") != 0)
                page->labels[listing->blocks[i].successors[j].block] = 1;
    for (size_t i = 0; i < listing->block_count; i++)
        if (page->labels[i])
            page->labels[i] = ++count;
}

void print_annotation_text(const struct annotation *annotation)
{
    const struct pl_listing *listing = annotation->listing;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autofree unsigned *labels = g_new0(unsigned, listing->block_count);
    struct cost sum = annotation_sum(annotation, annotation->whole);
    struct page page = {
        .annotation = annotation,
        .listing = listing,
        .out = out,
        .scratch = scratch,
        .samples_width = MAX(8, g_snprintf(NULL, 0, "%" PRIu64, sum.samples)),
        .period_width = MAX(8, g_snprintf(NULL, 0, "%" PRIu64, sum.period)),
        .address_width = g_snprintf(NULL, 0, "%" PRIx64, annotation->subject->function.address) + 1,
        .labels = labels,
    };

    number_labels(&page);
    append_title(&page);
    append_instructions(&page);
    append_totals(&page, "Source line", annotation->lines);
    append_totals(&page, "Inlined function", annotation->inlines);
    append_blocks(&page);
    g_string_append_c(out, '\n');
    fwrite(out->str, 1, out->len, stdout);
}
