/* Spreads a function's samples over its instructions, blocks, source lines and inlined functions.
 */
#include "harness/views/annotate/annotation.h"

static guint total_hash(const void *key)
{
    const struct pl_location *location = key;
    return location->line + g_str_hash(location->function ? location->function : "");
}

static int compare_locations(const struct pl_location *a, const struct pl_location *b)
{
    int order = g_strcmp0(a->file, b->file);

    if (!order)
        order = (a->line > b->line) - (a->line < b->line);
    return order ? order : g_strcmp0(a->function, b->function);
}

static gboolean total_equal(const void *left, const void *right)
{
    return compare_locations(left, right) == 0;
}

static int compare_totals(const void *left, const void *right)
{
    const struct total *a = *(struct total *const *)left, *b = *(struct total *const *)right;

    if (a->share != b->share)
        return a->share < b->share ? 1 : -1;
    return compare_locations(&a->location, &b->location);
}

struct source_tally {
    GHashTable *index;
    GPtrArray *totals;
};

static void charge(const struct annotation *self, struct source_tally tally,
                   struct pl_location location, const struct cost *costs)
{
    struct total *total = g_hash_table_lookup(tally.index, &location);

    if (!total) {
        total = g_malloc0(sizeof(*total) + self->event_count * sizeof(struct cost));
        total->location = location;
        g_hash_table_add(tally.index, total);
        g_ptr_array_add(tally.totals, total);
    }
    total->share = 0;
    for (unsigned i = 0; i < self->event_count; i++) {
        cost_add(&total->costs[i], costs[i]);
        total->share += cost_percent(total->costs[i], self->whole[i]);
    }
}

/* A function that is inlined into itself is charged once. */
static bool is_first_of_its_name(const struct pl_place *place, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (g_strcmp0(place->locations[i].function, place->locations[index].function) == 0)
            return false;
    return true;
}

static void total_sources(struct annotation *self)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(total_hash, total_equal);
    g_autoptr(GHashTable) inlines = g_hash_table_new(total_hash, total_equal);

    for (size_t i = 0; i < self->listing->instruction_count; i++) {
        const struct cost *costs = costs_of_instruction(self, i);
        if (!annotation_sum(self, costs).samples)
            continue;

        const struct pl_place *place =
            pl_image_symbolize(self->subject->image, self->listing->instructions[i].address);
        if (place->locations[0].file)
            charge(self, (struct source_tally){lines, self->lines}, place->locations[0], costs);
        for (size_t j = 0; j + 1 < place->count; j++)
            if (is_first_of_its_name(place, j))
                charge(self, (struct source_tally){inlines, self->inlines},
                       (struct pl_location){.function = place->locations[j].function}, costs);
    }
    g_ptr_array_sort(self->lines, compare_totals);
    g_ptr_array_sort(self->inlines, compare_totals);
}

bool annotation_init(struct annotation *self, const struct annotate_options *options,
                     const struct annotate_profile *profile, const struct subject *subject,
                     struct pl_error *error)
{
    unsigned event_count = profile->events->len;

    /* Another thread may still be making the listing, and the debug info is needed next. */
    if (!options->no_source)
        pl_image_symbolize(subject->image, subject->function.address);
    struct pl_listing *listing =
        early_listings_take(profile->early, subject->image, subject->function.address, error);
    if (!listing)
        return false;
    /* The spare cost keeps an array from being NULL where there is no event. */
    *self = (struct annotation){
        .options = options,
        .profile = profile,
        .subject = subject,
        .event_count = event_count,
        .listing = listing,
        .whole = g_new0(struct cost, event_count + 1),
        .instruction_costs = g_new0(struct cost, listing->instruction_count * event_count + 1),
        .block_costs = g_new0(struct cost, listing->block_count * event_count + 1),
        .lines = g_ptr_array_new_with_free_func(g_free),
        .inlines = g_ptr_array_new_with_free_func(g_free),
    };
    for (unsigned i = 0; i < subject->hits->len; i++) {
        const struct hit *hit = subject->hits->pdata[i];
        uint64_t address = annotation_event(self, hit->event)->is_corrected
                               ? pl_image_skid(subject->image, hit->address)
                               : hit->address;
        const struct pl_listed_instruction *found = pl_listing_find(listing, address);

        cost_add(&self->whole[hit->event], hit->cost);
        if (!found)
            continue;
        cost_add(&costs_of_instruction(self, found - listing->instructions)[hit->event], hit->cost);
        cost_add(&costs_of_block(self, found->block)[hit->event], hit->cost);
    }
    if (!options->no_source)
        total_sources(self);
    return true;
}

void annotation_clear(struct annotation *self)
{
    pl_listing_free(self->listing);
    g_free(self->whole);
    g_free(self->instruction_costs);
    g_free(self->block_costs);
    g_ptr_array_unref(self->lines);
    g_ptr_array_unref(self->inlines);
}

struct cost annotation_sum(const struct annotation *self, const struct cost *costs)
{
    struct cost sum = {0};

    for (unsigned i = 0; i < self->event_count; i++)
        cost_add(&sum, costs[i]);
    return sum;
}

char *readable_symbol(const char *symbol)
{
    if (!symbol)
        return NULL;

    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    g_autofree char *demangled = pl_demangle(bare);
    return g_strconcat(demangled, symbol + strlen(bare), NULL);
}
