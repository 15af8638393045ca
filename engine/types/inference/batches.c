/*
 * libdw cannot be shared by threads, so each thread reads the debug info through a handle of its
 * own. A batch is of one unit, so that few types are read twice.
 */
#include "engine/types/inference/batches.h"

#include "engine/base/sorted.h"
#include "engine/symbolize/scopes.h"

#include <pthread.h>

enum {
    MAX_BATCH_CODE = 32 << 10, /* in bytes, unless one function has more */
    CODE_FOR_A_THREAD = 64 << 10,
    FUNCTION_OVERHEAD = 1024, /* what it costs to start on a function, as bytes of code */
    MAX_WORKERS = 16,
};

struct batch {
    struct sample_answer *samples;
    unsigned count;
    uint64_t cost;
};

/* The lock is a POSIX one, since race detectors cannot see GLib's. */
struct batch_queue {
    GArray *batches;
    bool skid;
    pthread_mutex_t lock;
    unsigned taken;
};

struct batch_worker {
    struct batch_queue *queue;
    struct pl_image *image;
    GPtrArray *owned;
    pthread_t thread;
};

static unsigned thread_limit = 2;

void pl_set_thread_limit(unsigned limit)
{
    thread_limit = CLAMP(limit, 1, MAX_WORKERS);
}

static void *handles_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)pl_image_close);
}

static void handles_free(void *handles)
{
    g_ptr_array_unref(handles);
}

static struct pl_image *other_handle(struct pl_image *image, unsigned number)
{
    static const struct image_part part = {handles_new, handles_free};
    GPtrArray *handles = pl_image_part(image, &part);

    while (handles->len <= number)
        g_ptr_array_add(handles, pl_image_share(image));
    return handles->pdata[number];
}

/* How many of the samples, from the first on, are of one function. */
static unsigned run_length(const struct sample_answer *samples, unsigned count)
{
    unsigned length = 1;

    while (length < count && samples[length].entry == samples->entry)
        length++;
    return length;
}

static int costliest_first(const void *left, const void *right)
{
    const struct batch *a = left, *b = right;
    return (a->cost < b->cost) - (a->cost > b->cost);
}

/* Returns the cost of them all. */
static uint64_t cut_batches(struct pl_image *image, GArray *samples, GArray *batches)
{
    const struct unit *last = NULL;
    struct batch *batch = NULL;
    struct function function;
    uint64_t total = 0;

    pl_sort_by_address(samples, NULL);
    for (unsigned i = 0, length; i < samples->len; i += length) {
        struct sample_answer *first = &g_array_index(samples, struct sample_answer, i);
        const struct unit *unit = pl_unit_at(image, first->entry);

        pl_function_at(image, first->address, &function);
        uint64_t cost = function.body.end - function.body.start + FUNCTION_OVERHEAD;
        if (!batch || unit != last || batch->cost + cost > MAX_BATCH_CODE) {
            g_array_append_vals(batches, &(struct batch){.samples = first}, 1);
            batch = &g_array_index(batches, struct batch, batches->len - 1);
        }
        batch->count += length = run_length(first, samples->len - i);
        batch->cost += cost;
        total += cost;
        last = unit;
    }
    g_array_sort(batches, costliest_first);
    return total;
}

static const struct batch *take_batch(struct batch_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    unsigned index = queue->taken++;
    pthread_mutex_unlock(&queue->lock);
    return index < queue->batches->len ? &g_array_index(queue->batches, struct batch, index) : NULL;
}

static void *work(void *data)
{
    struct batch_worker *worker = data;

    for (const struct batch *batch; (batch = take_batch(worker->queue));)
        for (unsigned i = 0, length; i < batch->count; i += length) {
            length = run_length(batch->samples + i, batch->count - i);
            pl_answer_samples(worker->image, batch->samples + i, length, worker->queue->skid,
                              worker->owned);
        }
    return NULL;
}

void pl_answer_in_batches(struct pl_image *image, GArray *samples, bool skid, GPtrArray *owned)
{
    g_autoptr(GArray) batches = g_array_new(FALSE, FALSE, sizeof(struct batch));
    struct batch_queue queue = {batches, skid, PTHREAD_MUTEX_INITIALIZER, 0};
    uint64_t worth = cut_batches(image, samples, batches) / CODE_FOR_A_THREAD + 1;
    struct batch_worker workers[MAX_WORKERS] = {{.queue = &queue, .image = image, .owned = owned}};
    unsigned count = 1;

    for (; count < MIN(thread_limit, MIN(worth, batches->len)); count++) {
        struct batch_worker *worker = &workers[count];

        *worker = (struct batch_worker){
            .queue = &queue, .image = other_handle(image, count - 1), .owned = g_ptr_array_new()};
        if (!worker->image || pthread_create(&worker->thread, NULL, work, worker) != 0) {
            g_ptr_array_unref(worker->owned);
            break;
        }
    }
    work(workers);
    for (unsigned i = 1; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        g_ptr_array_extend_and_steal(owned, workers[i].owned);
    }
}
