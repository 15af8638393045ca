#include "harness/types/samples.h"

enum {
    BATCH_SIZE = 1 << 17 /* samples that are held, so that their functions are analysed together */
};

struct held_sample {
    struct pl_frame frame;
    size_t event;
    uint64_t period;
};

static void prepare(const GArray *batch, bool skid)
{
    g_autoptr(GHashTable) by_image =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GHashTableIter iterator;
    void *image, *value;

    for (unsigned i = 0; i < batch->len; i++) {
        const struct pl_frame *frame = &g_array_index(batch, struct held_sample, i).frame;
        GArray *addresses = g_hash_table_lookup(by_image, frame->image);

        if (!addresses) {
            addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
            g_hash_table_insert(by_image, frame->image, addresses);
        }
        g_array_append_val(addresses, frame->image_address);
    }
    g_hash_table_iter_init(&iterator, by_image);
    while (g_hash_table_iter_next(&iterator, &image, &value)) {
        const GArray *addresses = value;
        pl_image_prepare_accesses(image, (const uint64_t *)addresses->data, addresses->len, skid);
    }
}

static void tally_batch(GArray *batch, bool skid, struct histogram *histogram,
                        struct coverage *coverage)
{
    prepare(batch, skid);
    for (unsigned i = 0; i < batch->len; i++) {
        const struct held_sample *sample = &g_array_index(batch, struct held_sample, i);
        const struct pl_access *access = pl_frame_accesses(&sample->frame, skid)->items;

        coverage_add(coverage, access);
        histogram_add(histogram, sample->frame.image, sample->frame.dso, access, sample->event,
                      sample->period);
    }
    g_array_set_size(batch, 0);
}

bool tally_samples(struct pl_recording *recording, bool skid, struct histogram *histogram,
                   struct coverage *coverage, const struct pl_event **imprecise,
                   struct pl_error *error)
{
    g_autoptr(GArray) batch = g_array_new(FALSE, FALSE, sizeof(struct held_sample));
    const struct pl_sample *sample;

    *imprecise = NULL;
    while (pl_recording_next(recording, &sample, error)) {
        if (!sample || batch->len == BATCH_SIZE)
            tally_batch(batch, skid, histogram, coverage);
        if (!sample)
            return true;

        struct held_sample held = {*pl_recording_backtrace(recording, 1)->frames,
                                   sample->event->index, sample->period};
        g_array_append_val(batch, held);
        histogram_name_event(histogram, sample->event->index, sample->event->name);
        if (!sample->event->precise)
            *imprecise = sample->event;
    }
    return false;
}
