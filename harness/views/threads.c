#include "harness/views/threads.h"

#include "harness/support/text.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

static unsigned count_threads(void)
{
    const char *chosen = g_getenv("PLUMBLINE_THREADS");
    guint64 count;
    cpu_set_t cores;

    if (chosen && chosen[0]) {
        if (g_ascii_string_to_unsigned(chosen, 10, 1, G_MAXUINT, &count, NULL))
            return count;
        say("warning: PLUMBLINE_THREADS takes a number from 1, so \"%s\" is ignored", chosen);
    }
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (unsigned)CPU_COUNT(&cores)
                                                            : g_get_num_processors();
}

unsigned thread_count(void)
{
    static unsigned count;

    if (!count)
        count = count_threads();
    return MIN(count, MAX_THREADS);
}

void run_together(void *(*work)(void *item), void *items, size_t item_size, unsigned count)
{
    pthread_t threads[MAX_THREADS];
    bool started[MAX_THREADS] = {false};

    for (unsigned i = 1; i < count; i++)
        started[i] = pthread_create(&threads[i], NULL, work, (char *)items + i * item_size) == 0;
    for (unsigned i = 0; i < count; i++)
        if (!started[i])
            work((char *)items + i * item_size);
    for (unsigned i = 1; i < count; i++)
        if (started[i])
            pthread_join(threads[i], NULL);
}
