#include "harness/views/stream/stream.h"

#include "harness/support/progress.h"
#include "harness/views/stream/reader.h"
#include "harness/views/threads.h"
#include "harness/views/warnings.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    FIRST_PARCEL_SAMPLES = 32, /* a recording with no more needs no thread */
    PARCEL_SAMPLES = 512,
    PARCELS_AHEAD = 48,
};

/* The parcels on their way from the reader's thread. */
struct conveyor {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GQueue full, empty;
    bool stopped;
};

struct stream {
    struct pl_recording *recording;
    struct sieve *sieve;
    struct stream_options options;
    struct stream_reader *reader;
    bool has_thread;
    struct conveyor conveyor;

    GHashTable *images; /* the reader's handles, to those of the visitor */
    GArray *frames;     /* struct pl_frame, by number */
    unsigned numbering;
};

struct stream *stream_open(const Input *input, struct pl_error *error)
{
    struct pl_recording *recording = input_open(input, error);

    if (!recording)
        return NULL;
    struct stream *stream = g_new0(struct stream, 1);
    stream->recording = recording;
    stream->images = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_image_close);
    stream->frames = g_array_new(FALSE, FALSE, sizeof(struct pl_frame));
    return stream;
}

void stream_close(struct stream *stream)
{
    g_array_unref(stream->frames);
    g_hash_table_unref(stream->images);
    g_clear_pointer(&stream->reader, sample_reader_free);
    g_clear_pointer(&stream->sieve, sieve_free);
    pl_recording_close(stream->recording);
    g_free(stream);
}

/* Hands over a full parcel, which may be NULL, and waits for room. Returns the next one to fill, or
 * NULL if no more are wanted. */
static struct parcel *send_parcel(struct conveyor *conveyor, struct parcel *full)
{
    bool is_last = full && full->is_last;

    pthread_mutex_lock(&conveyor->lock);
    if (full)
        g_queue_push_tail(&conveyor->full, full);
    pthread_cond_signal(&conveyor->changed);
    while (!is_last && !conveyor->stopped && conveyor->full.length >= PARCELS_AHEAD)
        pthread_cond_wait(&conveyor->changed, &conveyor->lock);
    struct parcel *next =
        is_last || conveyor->stopped ? NULL : g_queue_pop_head(&conveyor->empty) ?: parcel_new();
    pthread_mutex_unlock(&conveyor->lock);
    return next;
}

static struct parcel *receive_parcel(struct conveyor *conveyor, struct parcel *used)
{
    pthread_mutex_lock(&conveyor->lock);
    g_queue_push_head(&conveyor->empty, used);
    while (!conveyor->full.length)
        pthread_cond_wait(&conveyor->changed, &conveyor->lock);
    struct parcel *next = g_queue_pop_head(&conveyor->full);
    pthread_cond_signal(&conveyor->changed);
    pthread_mutex_unlock(&conveyor->lock);
    return next;
}

static void *read_ahead(void *data)
{
    struct stream *stream = data;

    for (struct parcel *parcel = NULL; (parcel = send_parcel(&stream->conveyor, parcel));)
        sample_reader_fill(stream->reader, parcel, PARCEL_SAMPLES);
    return NULL;
}

static void start_thread(struct stream *stream)
{
    stream->conveyor =
        (struct conveyor){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    stream->has_thread = pthread_create(&stream->conveyor.thread, NULL, read_ahead, stream) == 0;
}

static void stop_thread(struct conveyor *conveyor)
{
    pthread_mutex_lock(&conveyor->lock);
    conveyor->stopped = true;
    pthread_cond_signal(&conveyor->changed);
    pthread_mutex_unlock(&conveyor->lock);
    pthread_join(conveyor->thread, NULL);
    g_queue_clear_full(&conveyor->full, (GDestroyNotify)parcel_free);
    g_queue_clear_full(&conveyor->empty, (GDestroyNotify)parcel_free);
}

static struct pl_image *own_handle(struct stream *stream, struct pl_image *image)
{
    struct pl_image *own = g_hash_table_lookup(stream->images, image);

    if (!own) {
        own = pl_image_share(image);
        g_hash_table_insert(stream->images, image, own);
    }
    return own;
}

static void learn_frames(struct stream *stream, const struct parcel *parcel)
{
    if (parcel->renumbers) {
        stream->frames->len = 0;
        stream->numbering++;
    }
    for (unsigned i = 0; i < parcel->new_frames->len; i++) {
        struct pl_frame frame = g_array_index(parcel->new_frames, struct pl_frame, i);
        if (frame.image && stream->has_thread)
            frame.image = own_handle(stream, frame.image);
        g_array_append_val(stream->frames, frame);
    }
}

static void show_how_far(const struct parcel *parcel)
{
    if (parcel->progress < 0)
        progress_show("%" PRIu64 " samples read", parcel->samples_read);
    else
        progress_show("%" PRIu64 " samples read, %.0f%%", parcel->samples_read,
                      100 * parcel->progress);
}

static bool unpack(struct stream *stream, const struct parcel *parcel, stack_visitor *visit,
                   void *data)
{
    const uint32_t *numbers = (const uint32_t *)parcel->numbers->data;

    for (unsigned i = 0; i < parcel->warnings->len; i++)
        show_warning(NULL, parcel->warnings->pdata[i]);
    if (stream->options.show_progress && !parcel->is_last)
        show_how_far(parcel);
    learn_frames(stream, parcel);
    for (unsigned i = 0; i < parcel->samples->len; i++) {
        const struct packed_sample *packed =
            &g_array_index(parcel->samples, struct packed_sample, i);
        const struct sampled_stack stack = {
            .sample = &packed->sample,
            .events = packed->events,
            .count = packed->frame_count,
            .numbers = numbers,
            .end = packed->end,
            .frames = (const struct pl_frame *)stream->frames->data,
            .numbering = stream->numbering,
        };
        if (!visit(data, &stack))
            return false;
        numbers += stack.count;
    }
    return true;
}

bool stream_visit(struct stream *stream, const Filter *filter, const struct stream_options *options,
                  stack_visitor *visit, void *data, struct pl_error *error)
{
    if (!(stream->sieve = sieve_new(filter, error)))
        return false;
    stream->options = *options;
    stream->reader = sample_reader_new(stream->recording, stream->sieve, &stream->options);

    /* A thread that waits for a pipe could not be stopped. */
    bool is_pipe = pl_recording_progress(stream->recording) < 0;
    unsigned samples = is_pipe && options->promptly ? 1 : FIRST_PARCEL_SAMPLES;
    struct parcel *parcel = parcel_new();
    bool goes_on;

    sample_reader_fill(stream->reader, parcel, samples);
    if (!parcel->is_last && !is_pipe && thread_count() > 1)
        start_thread(stream);
    while ((goes_on = unpack(stream, parcel, visit, data)) && !parcel->is_last)
        if (stream->has_thread)
            parcel = receive_parcel(&stream->conveyor, parcel);
        else
            sample_reader_fill(stream->reader, parcel, samples);
    if (stream->has_thread)
        stop_thread(&stream->conveyor);
    parcel_free(parcel);
    progress_clear();

    if (!goes_on)
        return true;
    if (!sample_reader_finish(stream->reader, error))
        return false;
    sieve_warn_of_unseen(stream->sieve);
    return true;
}

void frame_cache_clear(struct frame_cache *cache)
{
    for (size_t i = 0; cache->free_result && i < cache->size; i++)
        if (cache->results[i])
            cache->free_result(cache->results[i]);
    g_clear_pointer(&cache->results, g_free);
    cache->size = 0;
}

void *frame_cache_fill(struct frame_cache *cache, const struct sampled_stack *stack,
                       uint32_t number)
{
    if (cache->numbering != stack->numbering)
        frame_cache_clear(cache);
    cache->numbering = stack->numbering;
    if (number >= cache->size) {
        size_t size = 2 * (size_t)number + 1;
        cache->results = g_renew(void *, cache->results, size);
        memset(cache->results + cache->size, 0, (size - cache->size) * sizeof(void *));
        cache->size = size;
    }
    return cache->results[number] = cache->work(cache->data, &stack->frames[number]);
}
