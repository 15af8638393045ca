#include "harness/recorder/plugin/send.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* QEMU's own thread-local data is taken from it. */
enum {
    WATCHER_STACK_SIZE = 256 << 10
};

struct channel *channel;
struct guest guest;

static __thread pid_t own_pid, own_tid;

/* The recorder holds this lock for as long as it lives. Each process that gets it dies with it, and
 * so passes it on to the next. */
static void *outlive_recorder(void *unused G_GNUC_UNUSED)
{
    pthread_mutex_lock(&channel->recorder_lives);
    kill(getpid(), SIGKILL);
    return NULL;
}

/* Even a daemon that sends nothing must end when the recorder is killed. */
static void watch_recorder(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK_SIZE);
    pthread_create(&thread, &attributes, outlive_recorder, NULL);
    pthread_attr_destroy(&attributes);
}

bool channel_attach(int descriptor, unsigned guest_index)
{
    channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (channel == MAP_FAILED)
        return false;
    guest = channel->guests[guest_index];
    watch_recorder();
    return true;
}

void channel_after_fork(void)
{
    watch_recorder();
    own_pid = own_tid = 0;
}

static void wait_while_draining(void)
{
    while (channel->draining)
        sem_wait(&channel->wake_guest);
}

void channel_lock(void)
{
    if (pthread_mutex_lock(&channel->lock) != EOWNERDEAD)
        return;
    pthread_mutex_consistent(&channel->lock);
    sem_post(&channel->wake_recorder);
    wait_while_draining();
}

void channel_unlock(void)
{
    pthread_mutex_unlock(&channel->lock);
}

void channel_drain(void)
{
    channel->draining = true;
    sem_post(&channel->wake_recorder);
    wait_while_draining();
}

static struct event *open_event(void)
{
    return (struct event *)(channel->buffer + channel->used);
}

void *event_begin(enum event_kind kind, size_t capacity)
{
    struct timespec now;

    if (channel->used + sizeof(struct event) + capacity + 8 > sizeof(channel->buffer))
        channel_drain();
    if (!own_pid) {
        own_pid = getpid();
        own_tid = gettid();
    }
    clock_gettime(CLOCK_MONOTONIC, &now);
    channel->last_time =
        MAX(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, channel->last_time + 1);

    struct event *event = open_event();
    *event = (struct event){.kind = kind,
                            .guest = guest.index,
                            .pid = own_pid,
                            .tid = own_tid,
                            .time = channel->last_time};
    return event + 1;
}

void event_end(size_t size)
{
    struct event *event = open_event();

    event->size = (size + 8) & ~7U;
    memset((uint8_t *)(event + 1) + size, 0, event->size - size);
    atomic_store_explicit(&channel->used, channel->used + sizeof(*event) + event->size,
                          memory_order_release);
}

void event_send(enum event_kind kind, const void *body, size_t size)
{
    channel_lock();
    memcpy(event_begin(kind, size), body, size);
    event_end(size);
    channel_unlock();
}

void plugin_fail(const char *message)
{
    event_send(EVENT_FAILURE, message, strlen(message));
    _exit(1);
}
