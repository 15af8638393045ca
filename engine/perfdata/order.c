#include "engine/perfdata/order.h"

#include "engine/base/sorted.h"
#include "engine/perfdata/sample.h"

struct queued {
    uint64_t time;
    struct perf_record record;
};

struct record_order {
    struct perf_file *file;
    GArray *queue;
    unsigned next, ready; /* the records between these may go out */
    uint64_t last, latest, latest_before;
    bool ended;
};

struct record_order *pl_record_order_new(struct perf_file *file)
{
    struct record_order *order = g_new0(struct record_order, 1);

    order->file = file;
    order->queue = g_array_new(FALSE, FALSE, sizeof(struct queued));
    return order;
}

void pl_record_order_free(struct record_order *order)
{
    g_array_unref(order->queue);
    g_free(order);
}

static bool read_round(struct record_order *order, struct pl_error *error)
{
    struct queued item;

    g_array_remove_range(order->queue, 0, order->ready);
    order->next = order->ready = 0;
    for (;;) {
        if (!pl_perf_file_next(order->file, &item.record, error))
            return false;
        if (!item.record.type || item.record.type == PERF_RECORD_FINISHED_ROUND)
            break;
        uint64_t time = pl_perf_record_time(order->file, &item.record);
        item.time = order->last = time && time != UINT64_MAX ? time : order->last;
        order->latest = MAX(order->latest, item.time);
        g_array_append_val(order->queue, item);
    }
    order->ended = !item.record.type;
    g_array_sort(order->queue, compare_addresses);
    order->ready =
        sorted_count_up_to(order->queue, order->ended ? UINT64_MAX : order->latest_before);
    order->latest_before = order->latest;
    return true;
}

bool pl_record_order_next(struct record_order *order, struct perf_record *record,
                          struct pl_error *error)
{
    while (order->next == order->ready && !order->ended)
        if (!read_round(order, error))
            return false;
    if (order->next < order->ready)
        *record = g_array_index(order->queue, struct queued, order->next++).record;
    else
        record->type = 0;
    return true;
}
