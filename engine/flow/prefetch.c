#include "engine/flow/prefetch.h"

#include "engine/base/log.h"

enum {
    WORTH_A_THREAD = 64, /* functions */
    MAX_AHEAD = 64,      /* graphs that wait to be used */
};

struct order {
    const struct function *function; /* NULL ends the work */
    struct flow_graph *graph;
};

struct helper {
    struct pl_image *twin;
    GAsyncQueue *placed, *filled; /* struct order */
};

/* An image is for one thread at a time, so the helper has its own. NULL if it cannot. */
static void *twin_new(struct pl_image *image)
{
    struct pl_error ignored;
    struct pl_image *twin =
        image->memory ? NULL : pl_image_open(image->path, image->sysroot, &ignored);

    if (twin && (g_strcmp0(twin->build_id, image->build_id) != 0 ||
                 memcmp(&twin->header, &image->header, sizeof(image->header)) != 0))
        g_clear_pointer(&twin, pl_image_close);
    return twin;
}

static void twin_free(void *twin)
{
    pl_image_close(twin);
}

static void *fill_orders(void *data)
{
    struct helper *helper = data;

    /* What is amiss with the twin is said of the image itself. */
    pl_mute_thread();
    for (struct order *order; (order = g_async_queue_pop(helper->placed))->function;) {
        order->graph = pl_graph_new(helper->twin, order->function, GRAPH_WHOLE);
        g_async_queue_push(helper->filled, order);
    }
    return NULL;
}

static void visit_with_helper(struct pl_image *image, const GArray *functions, graph_visitor *visit,
                              const struct helper *helper)
{
    g_autofree struct order *orders = g_new0(struct order, functions->len);

    for (unsigned done = 0, placed = 0; done < functions->len; done++) {
        for (; placed < MIN(done + MAX_AHEAD, functions->len); placed++) {
            orders[placed].function = &g_array_index(functions, struct function, placed);
            g_async_queue_push(helper->placed, &orders[placed]);
        }

        const struct order *order = g_async_queue_pop(helper->filled);
        visit(image, order->function, order->graph);
    }
}

void pl_visit_graphs(struct pl_image *image, const GArray *functions, graph_visitor *visit)
{
    static const struct image_part part = {twin_new, twin_free};
    g_autoptr(GAsyncQueue) placed = g_async_queue_new();
    g_autoptr(GAsyncQueue) filled = g_async_queue_new();
    struct helper helper = {functions->len >= WORTH_A_THREAD ? pl_image_part(image, &part) : NULL,
                            placed, filled};
    GThread *thread = helper.twin ? g_thread_try_new("graphs", fill_orders, &helper, NULL) : NULL;

    if (thread) {
        struct order last = {0};

        visit_with_helper(image, functions, visit, &helper);
        g_async_queue_push(placed, &last);
        g_thread_join(thread);
        return;
    }
    for (unsigned i = 0; i < functions->len; i++) {
        const struct function *function = &g_array_index(functions, struct function, i);
        visit(image, function, pl_graph_new(image, function, GRAPH_WHOLE));
    }
}
