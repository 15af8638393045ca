#include "engine/flow/prefetch.h"

#include <pthread.h>

enum {
    WORTH_A_THREAD = 64, /* functions */
    MAX_AHEAD = 64,      /* graphs that wait to be used */
};

/* The lock is a POSIX one, since race detectors cannot see GLib's. */
struct graph_maker {
    struct pl_image *image; /* its own handle */
    const GArray *functions;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GQueue made;
};

static void *handle_new(struct pl_image *image)
{
    return pl_image_share(image);
}

static void handle_free(void *handle)
{
    pl_image_close(handle);
}

static void *make_graphs(void *data)
{
    struct graph_maker *maker = data;

    for (unsigned i = 0; i < maker->functions->len; i++) {
        struct flow_graph *graph = pl_graph_new(
            maker->image, &g_array_index(maker->functions, struct function, i), GRAPH_WHOLE);

        pthread_mutex_lock(&maker->lock);
        g_queue_push_tail(&maker->made, graph);
        pthread_cond_signal(&maker->changed);
        while (maker->made.length >= MAX_AHEAD)
            pthread_cond_wait(&maker->changed, &maker->lock);
        pthread_mutex_unlock(&maker->lock);
    }
    return NULL;
}

static struct flow_graph *next_graph(struct graph_maker *maker)
{
    pthread_mutex_lock(&maker->lock);
    while (!maker->made.length)
        pthread_cond_wait(&maker->changed, &maker->lock);
    struct flow_graph *graph = g_queue_pop_head(&maker->made);
    pthread_cond_signal(&maker->changed);
    pthread_mutex_unlock(&maker->lock);
    return graph;
}

void pl_visit_graphs(struct pl_image *image, const GArray *functions, graph_visitor *visit)
{
    static const struct image_part part = {handle_new, handle_free};
    struct graph_maker maker = {
        .image = functions->len >= WORTH_A_THREAD ? pl_image_part(image, &part) : NULL,
        .functions = functions,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    pthread_t thread;
    bool has_thread = maker.image && pthread_create(&thread, NULL, make_graphs, &maker) == 0;

    for (unsigned i = 0; i < functions->len; i++) {
        const struct function *function = &g_array_index(functions, struct function, i);
        visit(image, function,
              has_thread ? next_graph(&maker) : pl_graph_new(image, function, GRAPH_WHOLE));
    }
    if (has_thread)
        pthread_join(thread, NULL);
}
