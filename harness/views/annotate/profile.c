#include "harness/views/annotate/profile.h"

#include <string.h>

static guint hit_hash(const void *key)
{
    const struct hit *hit = key;
    return (guint)((hit->address + hit->event) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean hit_equal(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    return a->image == b->image && a->address == b->address && a->event == b->event;
}

static guint subject_hash(const void *key)
{
    return (guint)((const struct subject *)key)->function.address;
}

static gboolean subject_equal(const void *left, const void *right)
{
    const struct subject *a = left, *b = right;
    return a->image == b->image && a->function.address == b->function.address;
}

static void subject_free(void *pointer)
{
    struct subject *subject = pointer;

    g_ptr_array_unref(subject->hits);
    g_free(subject);
}

void profile_init(struct annotate_profile *profile)
{
    *profile = (struct annotate_profile){
        .events = g_array_new(FALSE, FALSE, sizeof(struct profiled_event)),
        .hits = g_hash_table_new_full(hit_hash, hit_equal, g_free, NULL),
        .images = g_ptr_array_new(),
        .dsos = g_hash_table_new(NULL, NULL),
        .subjects = g_hash_table_new_full(subject_hash, subject_equal, subject_free, NULL),
    };
}

void profile_clear(struct annotate_profile *profile)
{
    g_array_unref(profile->events);
    g_hash_table_unref(profile->hits);
    g_ptr_array_unref(profile->images);
    g_hash_table_unref(profile->dsos);
    g_hash_table_unref(profile->subjects);
}

void profile_add_image(struct annotate_profile *profile, struct pl_image *image, const char *dso)
{
    if (g_hash_table_contains(profile->dsos, image))
        return;
    g_hash_table_insert(profile->dsos, image, (char *)dso);
    g_ptr_array_add(profile->images, image);
    if (profile->early)
        early_listings_start(profile->early, image);
}

struct subject *profile_subject(struct annotate_profile *profile, struct pl_image *image,
                                const struct pl_function *function)
{
    struct subject wanted = {.image = image, .function = *function};
    struct subject *subject = g_hash_table_lookup(profile->subjects, &wanted);

    if (!subject) {
        wanted.dso = g_hash_table_lookup(profile->dsos, image);
        wanted.hits = g_ptr_array_new();
        subject = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_add(profile->subjects, subject);
    }
    return subject;
}

/* Columns are in the recording's order of events, whichever was sampled first. */
static void order_events(struct annotate_profile *profile, unsigned *columns)
{
    unsigned kept = 0;

    for (unsigned i = 0; i < profile->events->len; i++) {
        struct profiled_event event = g_array_index(profile->events, struct profiled_event, i);
        columns[i] = kept;
        if (event.event)
            g_array_index(profile->events, struct profiled_event, kept++) = event;
    }
    g_array_set_size(profile->events, kept);
}

static void gather(struct annotate_profile *profile, struct skid skid)
{
    g_autofree unsigned *columns = g_new(unsigned, profile->events->len + 1);
    GHashTableIter iterator;
    void *key;

    order_events(profile, columns);
    g_hash_table_iter_init(&iterator, profile->hits);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        struct hit *hit = key;
        struct pl_function function;

        hit->event = columns[hit->event];

        struct profiled_event *event =
            &g_array_index(profile->events, struct profiled_event, hit->event);
        event->is_corrected = corrects_skid(skid, event->event);
        if (!pl_image_function_at(hit->image, hit->address, &function)) {
            profile->strays += hit->cost.samples;
            continue;
        }

        struct subject *subject = profile_subject(profile, hit->image, &function);
        g_ptr_array_add(subject->hits, hit);
        subject->share += cost_percent(hit->cost, event->total);
    }
}

static void add_sample(struct annotate_profile *profile, const struct pl_sample *sample,
                       const struct pl_frame *frame)
{
    struct hit wanted = {frame->image, frame->image_address, sample->event->index, {0}};
    struct cost cost = {.samples = 1, .period = sample->period};

    memory_add_sample(&cost.memory, sample);
    while (profile->events->len <= wanted.event)
        g_array_append_vals(profile->events, &(struct profiled_event){0}, 1);

    struct profiled_event *event =
        &g_array_index(profile->events, struct profiled_event, wanted.event);
    event->event = sample->event;
    cost_add(&event->total, cost);
    if (!frame->image) {
        profile->strays++;
        return;
    }

    struct hit *hit = g_hash_table_lookup(profile->hits, &wanted);
    if (!hit) {
        hit = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_add(profile->hits, hit);
        profile_add_image(profile, frame->image, frame->dso);
    }
    cost_add(&hit->cost, cost);
}

/* "cycles" also names "cycles:u". */
static bool is_named(const struct pl_event *event, const char *name)
{
    return g_str_has_prefix(event->name, name) && strchr(":/", event->name[strlen(name)]);
}

bool profile_read(struct annotate_profile *profile, struct pl_recording *recording,
                  const char *event, struct skid skid, struct pl_error *error)
{
    const struct pl_sample *sample;

    while (pl_recording_next(recording, &sample, error)) {
        if (!sample) {
            gather(profile, skid);
            return true;
        }
        if (!event || is_named(sample->event, event))
            add_sample(profile, sample, pl_recording_backtrace(recording, 1)->frames);
    }
    return false;
}

/* Shares are sums taken in no fixed order, so those that differ only by rounding are equal. */
static int compare_subjects(const void *left, const void *right)
{
    const struct subject *a = *(struct subject *const *)left, *b = *(struct subject *const *)right;

    if (!G_APPROX_VALUE(a->share, b->share, 1e-9))
        return a->share < b->share ? 1 : -1;

    int order = g_strcmp0(a->dso, b->dso);
    return order ? order
                 : (a->function.address > b->function.address) -
                       (a->function.address < b->function.address);
}

void sort_subjects(GPtrArray *subjects)
{
    g_ptr_array_sort(subjects, compare_subjects);
}
