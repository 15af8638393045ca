#include "harness/views/warnings.h"

#include "harness/support/text.h"

#include <pthread.h>

static _Thread_local GPtrArray *held;

void show_warning(void *data G_GNUC_UNUSED, const char *message)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static GHashTable *said;

    if (held) {
        g_ptr_array_add(held, g_strdup(message));
        return;
    }
    pthread_mutex_lock(&lock);
    if (!said)
        said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_add(said, g_strdup(message)))
        say("warning: %s", message);
    pthread_mutex_unlock(&lock);
}

void hold_warnings(GPtrArray *messages)
{
    held = messages;
}
