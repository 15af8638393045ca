#include "harness/views/types/samples.h"

#include "harness/views/threads.h"

/* The samples of one event at one instruction. */
struct sampled_spot {
    struct pl_frame frame;
    const struct pl_event *event;
    struct tally tally;
};

/* The instructions of one image that have samples. */
struct typing_job {
    struct pl_image *image;
    GArray *addresses[2]; /* without and with correction for skid */
};

static unsigned spot_hash(const void *key)
{
    const struct sampled_spot *spot = key;
    return (unsigned)(spot->frame.image_address * 31 + spot->event->index) ^
           g_direct_hash(spot->frame.image);
}

static gboolean spot_equal(const void *left, const void *right)
{
    const struct sampled_spot *a = left, *b = right;

    return a->frame.image_address == b->frame.image_address && a->frame.image == b->frame.image &&
           a->event == b->event;
}

static void add_sample(GHashTable *index, GPtrArray *spots, const struct pl_sample *sample,
                       const struct pl_frame *frame)
{
    struct sampled_spot key;

    key.frame = *frame;
    key.event = sample->event;
    if (!frame->image)
        key.frame.image_address = 0;

    struct sampled_spot *spot = g_hash_table_lookup(index, &key);
    if (!spot) {
        key.tally = (struct tally){0};
        spot = g_memdup2(&key, sizeof(key));
        g_hash_table_add(index, spot);
        g_ptr_array_add(spots, spot);
    }
    spot->tally.samples++;
    spot->tally.period += sample->period;
    memory_add_sample(&spot->tally.memory, sample);
}

static void job_free(void *data)
{
    struct typing_job *job = data;

    g_array_unref(job->addresses[false]);
    g_array_unref(job->addresses[true]);
    g_free(job);
}

static void run_job(const struct typing_job *job)
{
    for (int skid = false; skid <= true; skid++)
        if (job->addresses[skid]->len)
            pl_image_prepare_accesses(job->image, (const uint64_t *)job->addresses[skid]->data,
                                      job->addresses[skid]->len, skid);
}

/* One thread's jobs: every so many of a list. */
struct job_share {
    GList *first;
    unsigned step;
};

static void *run_share(void *data)
{
    const struct job_share *share = data;

    for (GList *job = share->first; job; job = g_list_nth(job, share->step))
        run_job(job->data);
    return NULL;
}

static unsigned job_size(const struct typing_job *job)
{
    return job->addresses[false]->len + job->addresses[true]->len;
}

static int largest_first(const void *a, const void *b)
{
    return (job_size(a) < job_size(b)) - (job_size(a) > job_size(b));
}

/* Images have nothing in common, so this thread takes the busiest and others share the rest. */
static void prepare(const GPtrArray *spots, struct skid skid)
{
    g_autoptr(GHashTable) by_image = g_hash_table_new_full(NULL, NULL, NULL, job_free);

    for (unsigned i = 0; i < spots->len; i++) {
        const struct sampled_spot *spot = spots->pdata[i];
        const struct pl_frame *frame = &spot->frame;
        struct typing_job *job = g_hash_table_lookup(by_image, frame->image);

        if (!job) {
            job = g_new(struct typing_job, 1);
            *job = (struct typing_job){frame->image,
                                       {g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                        g_array_new(FALSE, FALSE, sizeof(uint64_t))}};
            g_hash_table_insert(by_image, frame->image, job);
        }
        g_array_append_val(job->addresses[corrects_skid(skid, spot->event)], frame->image_address);
    }

    g_autoptr(GList) jobs = g_list_sort(g_hash_table_get_values(by_image), largest_first);
    unsigned threads = MIN(thread_count(), g_list_length(jobs));
    struct job_share shares[MAX_THREADS];
    pl_set_thread_limit(thread_count());
    for (unsigned i = 0; i < threads; i++)
        shares[i] = (struct job_share){g_list_nth(jobs, i), threads == 1 ? 1
                                                            : i          ? threads - 1
                                                                         : UINT_MAX};
    run_together(run_share, shares, sizeof(*shares), threads);
}

static void tally_spots(const GPtrArray *spots, struct skid skid, struct histogram *histogram,
                        struct coverage *coverage)
{
    prepare(spots, skid);
    for (unsigned i = 0; i < spots->len; i++) {
        const struct sampled_spot *spot = spots->pdata[i];
        bool corrects = corrects_skid(skid, spot->event);
        const struct pl_accesses *accesses = pl_frame_accesses(&spot->frame, corrects);

        coverage->is_corrected |= corrects;
        coverage_add(coverage, accesses->items, spot->tally.samples);
        histogram_name_event(histogram, spot->event->index, spot->event->name, corrects);
        histogram_add(histogram, spot->frame.image, spot->frame.dso, accesses, spot->event->index,
                      spot->tally);
    }
}

bool tally_samples(struct pl_recording *recording, struct skid skid, struct histogram *histogram,
                   struct coverage *coverage, struct pl_error *error)
{
    g_autoptr(GHashTable) index = g_hash_table_new(spot_hash, spot_equal);
    g_autoptr(GPtrArray) spots = g_ptr_array_new_with_free_func(g_free);
    const struct pl_sample *sample;

    while (pl_recording_next(recording, &sample, error)) {
        if (!sample) {
            tally_spots(spots, skid, histogram, coverage);
            return true;
        }
        add_sample(index, spots, sample, pl_recording_backtrace(recording, 1)->frames);
    }
    return false;
}
