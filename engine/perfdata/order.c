#include "engine/perfdata/order.h"

#include "engine/base/log.h"
#include "engine/base/sorted.h"
#include "engine/perfdata/sample.h"

enum {
    BATCH_SIZE = 256, /* records for each surveyed horizon */
    MAX_HELD_SIZE = 256 << 20,
    RECORD_CALLCHAIN_DEFERRED = 22,
};

struct queued {
    uint64_t time;
    const uint8_t *body;
    uint32_t type;
    uint16_t misc, size;
    bool is_copy;
};

struct part {
    uint64_t horizon;
    uint64_t last, latest, latest_before; /* times: of a record, of all, and of all a round ago */
    GArray *horizons;                     /* before each batch; NULL if it goes by rounds */
    size_t count;                         /* of records read */
    bool ended;
};

struct record_order {
    struct perf_file *file;
    struct part *parts;
    GArray *queue;
    unsigned next, ready; /* the records between these may go out */
    bool is_sorted;
    size_t held_size;
    size_t reread_size;   /* of the mapped records that went out since pages were released */
    uint64_t forced_time; /* the latest that went out for want of room */
    bool ended, warned;
    GHashTable *deferred_chains; /* cookie to GBytes */
    struct pl_error *failure;
};

static uint64_t time_of(const struct perf_file *file, const struct perf_record *record,
                        uint64_t *last)
{
    uint64_t time = pl_perf_record_time(file, record);

    if (time == 0 && record->type != PERF_RECORD_SAMPLE && pl_perf_record_has_time(file, record))
        return 0;
    if (time && time != UINT64_MAX)
        *last = time;
    return *last;
}

/* Returns NULL as soon as the part turns out to have rounds. */
static GArray *survey(const struct perf_file *file, unsigned part)
{
    struct record_stream *preview = pl_record_stream_preview(file->parts->pdata[part]);
    struct perf_record record = {0};
    struct pl_error met_again;
    uint64_t last = 0;

    if (!preview)
        return NULL;
    g_autoptr(GArray) horizons = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t count = 0; pl_record_stream_next(preview, &record, &met_again) && record.type &&
                           record.type != PERF_RECORD_FINISHED_ROUND;) {
        if (record.type >= PERF_RECORD_FIRST_OF_TOOL)
            continue;
        uint64_t time = time_of(file, &record, &last);
        if (count++ % BATCH_SIZE == 0)
            g_array_append_val(horizons, time);
        uint64_t *earliest = &g_array_index(horizons, uint64_t, horizons->len - 1);
        *earliest = MIN(*earliest, time);
    }
    pl_record_stream_free(preview);
    if (record.type == PERF_RECORD_FINISHED_ROUND)
        return NULL;
    uint64_t *times = (uint64_t *)horizons->data;
    for (unsigned i = horizons->len; i > 1; i--)
        times[i - 2] = MIN(times[i - 2], times[i - 1]);
    return g_steal_pointer(&horizons);
}

struct record_order *pl_record_order_new(struct perf_file *file)
{
    struct record_order *order = g_new0(struct record_order, 1);

    order->file = file;
    order->parts = g_new0(struct part, file->parts->len);
    for (unsigned i = 0; i < file->parts->len; i++)
        order->parts[i].horizons = survey(file, i);
    order->queue = g_array_new(FALSE, FALSE, sizeof(struct queued));
    order->is_sorted = true;
    order->deferred_chains =
        g_hash_table_new_full(hash_wide_key, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    return order;
}

static struct cursor body_of(const struct record_order *order, const struct queued *item)
{
    return cursor_over(item->body, item->size, order->file->big_endian);
}

static size_t held_size_of(const struct queued *item)
{
    /* Sorting takes a second array. */
    return 2 * sizeof(*item) + (item->is_copy ? item->size : 0) +
           (item->type == RECORD_CALLCHAIN_DEFERRED ? item->size : 0);
}

static void drop_first(struct record_order *order, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct queued *item = &g_array_index(order->queue, struct queued, i);
        if (item->type == RECORD_CALLCHAIN_DEFERRED) {
            struct cursor body = body_of(order, item);
            g_hash_table_remove(order->deferred_chains, GSIZE_TO_POINTER(cursor_u64(&body)));
        }
        order->held_size -= held_size_of(item);
        if (item->is_copy)
            g_free((void *)item->body);
    }
    g_array_remove_range(order->queue, 0, count);
}

void pl_record_order_free(struct record_order *order)
{
    drop_first(order, order->queue->len);
    g_array_unref(order->queue);
    for (unsigned i = 0; i < order->file->parts->len; i++)
        g_clear_pointer(&order->parts[i].horizons, g_array_unref);
    g_hash_table_unref(order->deferred_chains);
    g_free(order->parts);
    g_free(order->failure);
    g_free(order);
}

static void keep_deferred_chain(struct record_order *order, struct cursor body)
{
    uint64_t cookie = cursor_u64(&body), count = cursor_u64(&body);
    const uint8_t *entries = cursor_take_array(&body, count, sizeof(uint64_t));

    if (!body.failed)
        g_hash_table_insert(order->deferred_chains, GSIZE_TO_POINTER(cookie),
                            g_bytes_new(entries, count * sizeof(uint64_t)));
}

static void enqueue(struct record_order *order, const struct perf_record *record, uint64_t time)
{
    GArray *queue = order->queue;
    size_t size = cursor_left(&record->body);
    struct queued item = {
        .time = time,
        .body = record->is_mapped ? record->body.at : g_memdup2(record->body.at, size),
        .type = record->type,
        .misc = record->misc,
        .size = size,
        .is_copy = !record->is_mapped,
    };

    if (time && time < order->forced_time && !order->warned) {
        pl_warn("%s: its records are more than %d MiB out of order, so some are read out of turn",
                order->file->name, MAX_HELD_SIZE >> 20);
        order->warned = true;
    }
    if (record->type == RECORD_CALLCHAIN_DEFERRED)
        keep_deferred_chain(order, record->body);
    if (queue->len && time < g_array_index(queue, struct queued, queue->len - 1).time)
        order->is_sorted = false;
    order->held_size += held_size_of(&item);
    g_array_append_val(queue, item);
}

/* Reads a part until its horizon can be moved, or there is no more room. */
static void advance(struct record_order *order, struct part *part)
{
    struct perf_record record;
    struct pl_error error;

    while (order->held_size < MAX_HELD_SIZE) {
        bool read = pl_perf_file_next_of(order->file, part - order->parts, &record, &error);
        if (!read && !order->failure)
            order->failure = g_memdup2(&error, sizeof(error));
        if (!read || !record.type) {
            part->ended = true;
            return;
        }
        if (record.type == PERF_RECORD_FINISHED_ROUND) {
            part->horizon = part->latest_before;
            part->latest_before = part->latest;
            return;
        }
        enqueue(order, &record, time_of(order->file, &record, &part->last));
        part->latest = MAX(part->latest, part->last);
        if (record.type >= PERF_RECORD_FIRST_OF_TOOL || ++part->count % BATCH_SIZE)
            continue;
        if (part->horizons && part->count / BATCH_SIZE < part->horizons->len)
            part->horizon = g_array_index(part->horizons, uint64_t, part->count / BATCH_SIZE);
        if (part->horizons || !part->latest)
            return;
    }
}

/* The part that holds the others up, or NULL if all have ended. */
static struct part *hindmost(const struct record_order *order)
{
    struct part *found = NULL;

    for (struct part *part = order->parts; part < order->parts + order->file->parts->len; part++)
        if (!part->ended && (!found || part->horizon < found->horizon))
            found = part;
    return found;
}

struct cursor pl_record_order_deferred_chain(struct record_order *order, uint64_t cookie)
{
    GBytes *chain;

    while (!(chain = g_hash_table_lookup(order->deferred_chains, GSIZE_TO_POINTER(cookie))) &&
           order->held_size < MAX_HELD_SIZE / 2 && hindmost(order))
        advance(order, hindmost(order));
    return cursor_over(chain ? g_bytes_get_data(chain, NULL) : NULL,
                       chain ? g_bytes_get_size(chain) : 0, order->file->big_endian);
}

static void refill(struct record_order *order)
{
    GArray *queue = order->queue;
    struct part *part = hindmost(order);

    drop_first(order, order->ready);
    /* Growing by a share of what waits bounds how often a record is sorted. */
    for (unsigned enough = queue->len + queue->len / 2;
         part && queue->len <= enough && order->held_size < MAX_HELD_SIZE; part = hindmost(order))
        advance(order, part);
    if (!order->is_sorted)
        pl_sort_by_address(queue, NULL);
    order->is_sorted = true;
    order->ended = !part;
    order->next = 0;
    order->ready = sorted_count_up_to(queue, part ? part->horizon : UINT64_MAX);
    if (order->held_size >= MAX_HELD_SIZE && order->ready <= queue->len / 2) {
        order->ready = queue->len / 2 + 1;
        order->forced_time = g_array_index(queue, struct queued, order->ready - 1).time;
    }
}

bool pl_record_order_next(struct record_order *order, struct perf_record *record,
                          struct pl_error *error)
{
    while (order->next == order->ready && !order->ended)
        refill(order);
    if (order->next == order->ready) {
        *record = (struct perf_record){0};
        return !order->failure || pl_fail(error, "%s", order->failure->message);
    }
    const struct queued *item = &g_array_index(order->queue, struct queued, order->next++);
    order->reread_size += item->is_copy ? 0 : item->size;
    if (order->reread_size >= (size_t)RELEASE_STEP * order->file->parts->len) {
        order->reread_size = 0;
        for (unsigned i = 0; i < order->file->parts->len; i++)
            pl_source_release_again(pl_record_stream_source(order->file->parts->pdata[i]));
    }
    /* A sample with a stack is too long for the processor to see the next one coming. */
    if (order->next < order->ready)
        for (unsigned i = 0; i < 5; i++)
            __builtin_prefetch(item[1].body + (i < 4 ? 64 * i : item[1].size - sizeof(uint64_t)));
    *record = (struct perf_record){item->type, item->misc, !item->is_copy, body_of(order, item)};
    return true;
}
