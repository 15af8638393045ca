#include "harness/views/types/histogram.h"

#include "harness/support/text.h"
#include "harness/views/types/access.h"

static guint offset_hash(const void *key)
{
    const struct offset_tally *tally = key;
    return (guint)(tally->offset * 31 + tally->event);
}

static gboolean offset_equal(const void *left, const void *right)
{
    const struct offset_tally *a = left, *b = right;
    return a->offset == b->offset && a->event == b->event && g_strcmp0(a->member, b->member) == 0;
}

static guint type_hash(const void *key)
{
    return g_direct_hash(((const struct type_tally *)key)->type);
}

static gboolean type_equal(const void *left, const void *right)
{
    const struct type_tally *a = left, *b = right;
    return a->type == b->type && a->image == b->image;
}

static void offset_free(void *data)
{
    g_free(((struct offset_tally *)data)->alternatives);
    g_free(data);
}

static void type_free(void *data)
{
    struct type_tally *type = data;

    g_hash_table_unref(type->index);
    g_ptr_array_unref(type->offsets);
    g_free(type->dso);
    g_free(type);
}

struct histogram *histogram_new(void)
{
    struct histogram *histogram = g_new(struct histogram, 1);

    histogram->index = g_hash_table_new(type_hash, type_equal);
    histogram->types = g_ptr_array_new_with_free_func(type_free);
    histogram->events = g_ptr_array_new_with_free_func(g_free);
    histogram->periods = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    histogram->corrected = g_array_new(FALSE, TRUE, sizeof(bool));
    return histogram;
}

void histogram_free(struct histogram *histogram)
{
    g_hash_table_unref(histogram->index);
    g_ptr_array_unref(histogram->types);
    g_ptr_array_unref(histogram->events);
    g_array_unref(histogram->periods);
    g_array_unref(histogram->corrected);
    g_free(histogram);
}

void histogram_name_event(struct histogram *histogram, size_t event, const char *name,
                          bool is_corrected)
{
    if (event >= histogram->events->len) {
        g_ptr_array_set_size(histogram->events, (int)event + 1);
        g_array_set_size(histogram->periods, event + 1);
        g_array_set_size(histogram->corrected, event + 1);
    }
    g_array_index(histogram->corrected, bool, event) = is_corrected;
    if (!histogram->events->pdata[event])
        histogram->events->pdata[event] = g_strdup(name ?: "[unknown]");
}

static struct type_tally *type_tally(struct histogram *histogram, struct type_tally key,
                                     const char *dso)
{
    struct type_tally *type = g_hash_table_lookup(histogram->index, &key);

    if (!type) {
        type = g_memdup2(&key, sizeof(key));
        type->dso = g_strdup(dso);
        type->index = g_hash_table_new(offset_hash, offset_equal);
        type->offsets = g_ptr_array_new_with_free_func(offset_free);
        g_hash_table_add(histogram->index, type);
        g_ptr_array_add(histogram->types, type);
    }
    return type;
}

static void tally_add(struct tally *sum, const struct tally *more)
{
    sum->samples += more->samples;
    sum->period += more->period;
    sum->loads += more->loads;
    sum->stores += more->stores;
    memory_add(&sum->memory, &more->memory);
}

/* The largest of so many nearly equal parts. */
static uint64_t largest_part(uint64_t whole, uint64_t parts)
{
    return whole / parts + (whole % parts != 0);
}

/* Takes one share out of a tally. Each sample keeps its level. */
static struct tally take_share(struct tally *rest, uint64_t shares_left)
{
    struct tally share = {.samples = largest_part(rest->samples, shares_left),
                          .period = largest_part(rest->period, shares_left)};
    uint64_t passed = 0;

    for (unsigned i = 0; i < PL_LEVEL_COUNT && rest->memory.samples; i++) {
        passed += rest->memory.levels[i];
        share.memory.levels[i] = largest_part(passed, shares_left) - share.memory.samples;
        share.memory.samples += share.memory.levels[i];
        rest->memory.levels[i] -= share.memory.levels[i];
    }
    if (share.memory.samples)
        share.memory.latency = rest->memory.latency / rest->memory.samples * share.memory.samples +
                               (share.memory.samples == rest->memory.samples
                                    ? rest->memory.latency % rest->memory.samples
                                    : 0);
    rest->samples -= share.samples;
    rest->period -= share.period;
    rest->memory.samples -= share.memory.samples;
    rest->memory.latency -= share.memory.latency;
    return share;
}

static void add_access(struct histogram *histogram, struct pl_image *image, const char *dso,
                       const struct pl_access *access, size_t event, const struct tally *tally)
{
    struct type_tally *type =
        type_tally(histogram, (struct type_tally){.type = access->type, .image = image}, dso);
    struct offset_tally key = {
        .offset = access->offset, .size = access->size, .member = access->member, .event = event};
    struct offset_tally *offset = g_hash_table_lookup(type->index, &key);
    if (!offset) {
        offset = g_memdup2(&key, sizeof(key));
        if (access->member && access->alternative_count) {
            offset->alternative_count = access->alternative_count;
            offset->alternatives = g_memdup2(
                access->alternatives, access->alternative_count * sizeof(*access->alternatives));
        }
        g_hash_table_add(type->index, offset);
        g_ptr_array_add(type->offsets, offset);
    }
    tally_add(&offset->tally, tally);
}

void histogram_add(struct histogram *histogram, struct pl_image *image, const char *dso,
                   const struct pl_accesses *accesses, size_t event, struct tally tally)
{
    uint64_t shares = share_count(accesses);

    g_array_index(histogram->periods, uint64_t, event) += tally.period;

    for (const struct pl_access *access = accesses->items; shares; access++) {
        if (!takes_share(accesses, access))
            continue;

        struct tally share = take_share(&tally, shares--);
        share.loads = access->loads ? share.samples : 0;
        share.stores = access->stores ? share.samples : 0;
        if (access->type)
            add_access(histogram, image, dso, access, event, &share);
    }
}

struct tally tally_sum(const GPtrArray *offsets, size_t event)
{
    struct tally sum = {0};

    for (unsigned i = 0; i < offsets->len; i++) {
        const struct offset_tally *offset = offsets->pdata[i];
        if (offset->event == event)
            tally_add(&sum, &offset->tally);
    }
    return sum;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct offset_tally *a = *(void *const *)left, *b = *(void *const *)right;
    return a->offset != b->offset ? (a->offset > b->offset ? 1 : -1)
                                  : g_strcmp0(a->member, b->member);
}

static int compare_types(const void *left, const void *right)
{
    const struct type_tally *a = *(void *const *)left, *b = *(void *const *)right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1)
                                  : strcmp(pl_type_name(a->type), pl_type_name(b->type));
}

void histogram_sort(struct histogram *histogram)
{
    for (unsigned i = 0; i < histogram->types->len; i++) {
        struct type_tally *type = histogram->types->pdata[i];

        g_ptr_array_sort(type->offsets, compare_offsets);
        type->weight = 0;
        for (unsigned event = 0; event < histogram->periods->len; event++)
            type->weight += (double)tally_sum(type->offsets, event).period /
                            (double)MAX(g_array_index(histogram->periods, uint64_t, event), 1);
    }
    g_ptr_array_sort(histogram->types, compare_types);
}

static json_t *offsets_json(const struct type_tally *type, size_t event)
{
    json_t *offsets = json_array();

    for (unsigned i = 0; i < type->offsets->len; i++) {
        const struct offset_tally *offset = type->offsets->pdata[i];
        const struct tally *tally = &offset->tally;

        if (offset->event != event)
            continue;
        json_t *object =
            json_pack("{sI so sI sI sI sI sI}", "offset", (json_int_t)offset->offset, "member",
                      json_text(offset->member), "size", (json_int_t)offset->size, "samples",
                      (json_int_t)tally->samples, "period", (json_int_t)tally->period, "loads",
                      (json_int_t)tally->loads, "stores", (json_int_t)tally->stores);
        with_alternatives_json(object, offset->alternatives, offset->alternative_count);
        json_array_append_new(offsets, with_memory_json(object, &tally->memory));
    }
    return offsets;
}

json_t *type_json(const struct histogram *histogram, const struct type_tally *type, size_t event)
{
    struct tally sum = tally_sum(type->offsets, event);

    if (!sum.samples && !sum.period)
        return NULL;
    json_t *object =
        json_pack("{so sI so so sI sI so}", "type", json_text(pl_type_name(type->type)), "size",
                  (json_int_t)pl_type_size(type->type), "dso", json_text(type->dso), "event",
                  json_text(histogram->events->pdata[event]), "samples", (json_int_t)sum.samples,
                  "period", (json_int_t)sum.period, "offsets", offsets_json(type, event));
    if (g_array_index(histogram->corrected, bool, event))
        json_object_set_new(object, "skid_corrected", json_true());
    return with_memory_json(object, &sum.memory);
}

void print_type_json(const struct histogram *histogram, const struct type_tally *type)
{
    for (unsigned event = 0; event < histogram->events->len; event++) {
        json_t *object = type_json(histogram, type, event);
        if (object)
            print_json(object);
    }
}
