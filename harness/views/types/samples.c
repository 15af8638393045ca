#include "harness/views/types/samples.h"

/* The samples of one event at one instruction. */
struct spot {
    struct pl_frame frame;
    size_t event;
    uint64_t samples, period;
};

/* The instructions of one image that have samples. */
struct job {
    struct pl_image *image;
    GArray *addresses;
};

static unsigned spot_hash(const void *key)
{
    const struct spot *spot = key;
    return (unsigned)(spot->frame.image_address * 31 + spot->event) ^
           g_direct_hash(spot->frame.image);
}

static gboolean spot_equal(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;

    return a->frame.image_address == b->frame.image_address && a->frame.image == b->frame.image &&
           a->event == b->event;
}

static void add_sample(GHashTable *index, GPtrArray *spots, const struct pl_sample *sample,
                       const struct pl_frame *frame)
{
    struct spot key = {.frame = *frame, .event = sample->event->index};

    if (!frame->image)
        key.frame.image_address = 0;

    struct spot *spot = g_hash_table_lookup(index, &key);
    if (!spot) {
        spot = g_memdup2(&key, sizeof(key));
        g_hash_table_add(index, spot);
        g_ptr_array_add(spots, spot);
    }
    spot->samples++;
    spot->period += sample->period;
}

static void job_free(void *data)
{
    g_array_unref(((struct job *)data)->addresses);
    g_free(data);
}

static void run_job(void *data, void *skid)
{
    const struct job *job = data;

    pl_image_prepare_accesses(job->image, (const uint64_t *)job->addresses->data,
                              job->addresses->len, *(const bool *)skid);
}

static int largest_first(const void *a, const void *b)
{
    unsigned left = ((const struct job *)a)->addresses->len;
    unsigned right = ((const struct job *)b)->addresses->len;

    return (left < right) - (left > right);
}

/* Images have nothing in common, so this thread takes the busiest and another the rest. */
static void prepare(const GPtrArray *spots, bool skid)
{
    g_autoptr(GHashTable) by_image = g_hash_table_new_full(NULL, NULL, NULL, job_free);

    for (unsigned i = 0; i < spots->len; i++) {
        const struct pl_frame *frame = &((const struct spot *)spots->pdata[i])->frame;
        struct job *job = g_hash_table_lookup(by_image, frame->image);

        if (!job) {
            job = g_new(struct job, 1);
            *job = (struct job){frame->image, g_array_new(FALSE, FALSE, sizeof(uint64_t))};
            g_hash_table_insert(by_image, frame->image, job);
        }
        g_array_append_val(job->addresses, frame->image_address);
    }

    g_autoptr(GList) jobs = g_list_sort(g_hash_table_get_values(by_image), largest_first);
    GThreadPool *pool =
        jobs && jobs->next ? g_thread_pool_new(run_job, &skid, 1, TRUE, NULL) : NULL;
    for (GList *job = pool ? jobs->next : NULL; job; job = job->next)
        g_thread_pool_push(pool, job->data, NULL);
    if (jobs)
        run_job(jobs->data, &skid);
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
}

static void tally_spots(const GPtrArray *spots, bool skid, struct histogram *histogram,
                        struct coverage *coverage)
{
    prepare(spots, skid);
    for (unsigned i = 0; i < spots->len; i++) {
        const struct spot *spot = spots->pdata[i];
        const struct pl_access *access = pl_frame_accesses(&spot->frame, skid)->items;

        coverage_add(coverage, access, spot->samples);
        histogram_add(histogram, spot->frame.image, spot->frame.dso, access, spot->event,
                      spot->samples, spot->period);
    }
}

bool tally_samples(struct pl_recording *recording, bool skid, struct histogram *histogram,
                   struct coverage *coverage, const struct pl_event **imprecise,
                   struct pl_error *error)
{
    g_autoptr(GHashTable) index = g_hash_table_new(spot_hash, spot_equal);
    g_autoptr(GPtrArray) spots = g_ptr_array_new_with_free_func(g_free);
    const struct pl_sample *sample;

    *imprecise = NULL;
    while (pl_recording_next(recording, &sample, error)) {
        if (!sample) {
            tally_spots(spots, skid, histogram, coverage);
            return true;
        }
        add_sample(index, spots, sample, pl_recording_backtrace(recording, 1)->frames);
        histogram_name_event(histogram, sample->event->index, sample->event->name);
        if (!sample->event->precise)
            *imprecise = sample->event;
    }
    return false;
}
