#include "harness/recorder/emulator.h"

#include "harness/recorder/channel_setup.h"
#include "harness/recorder/extents.h"
#include "harness/support/cleanup.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where the plugin finds the channel. It closes this before the program starts. */
enum {
    CHANNEL_DESCRIPTOR = 3
};

/* Longer than it takes to write out one buffer of events. */
#define LONG_WAIT (50 * G_TIME_SPAN_MILLISECOND)

struct emulator_run {
    const struct emulation *emulation;
    struct channel *channel;
    GPid pid;
    bool started;
    enum event_outcome outcome;
    struct pl_error *error;
};

static sem_t *waker;
static volatile sig_atomic_t interrupted;

static void on_signal(int signal)
{
    if (signal != SIGCHLD)
        interrupted = 1;
    sem_post(waker);
}

static const int caught_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
static struct sigaction usual_actions[G_N_ELEMENTS(caught_signals)];

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    for (size_t i = 0; i < G_N_ELEMENTS(caught_signals); i++) {
        sigaction(caught_signals[i], NULL, &usual_actions[i]);
        /* nohup has its way. */
        if (caught_signals[i] != SIGHUP || usual_actions[i].sa_handler != SIG_IGN)
            sigaction(caught_signals[i], &action, NULL);
    }
}

static void release_signals(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(caught_signals); i++)
        sigaction(caught_signals[i], &usual_actions[i], NULL);
}

static void prepare_child(void *data G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cleanup_mark_child();
    /* QEMU 10 lets the host choose where a 64-bit guest's libraries and stack go. */
    personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static bool spawn(struct emulator_run *run, int descriptor)
{
    const struct channel *channel = run->channel;
    g_auto(GStrv) environment = g_get_environ();
    struct launch launch = {
        .program = &run->emulation->program,
        .guest = &channel->guests[channel->first_guest],
        .environment = environment,
        .descriptor = CHANNEL_DESCRIPTOR,
        .is_waiting = run->emulation->waits_for_probe,
    };
    g_auto(LaunchCommand) command = {0};
    g_autoptr(GError) problem = NULL;

    if (!launch_command(channel, &launch, &command))
        return pl_fail(run->error, "QEMU cannot pass on a setting with a comma: LD_LIBRARY_PATH=%s",
                       strchr(launch.guest->libraries, ',') ? launch.guest->libraries
                                                            : g_getenv("LD_LIBRARY_PATH"));
    const int from[] = {descriptor, STDERR_FILENO}, to[] = {CHANNEL_DESCRIPTOR, STDOUT_FILENO};
    return g_spawn_async_with_pipes_and_fds(
               NULL, (const char *const *)command.argv, (const char *const *)command.environment,
               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN, prepare_child, NULL, -1,
               -1, -1, from, to, G_N_ELEMENTS(from), &run->pid, NULL, NULL, NULL, &problem) ||
           pl_fail(run->error, "%s", problem->message);
}

static enum event_outcome hand_over(struct emulator_run *run, const struct event *event,
                                    size_t available, GArray *answer)
{
    const char *program = run->emulation->program.path;

    if (!event_is_sound(event, available)) {
        pl_fail(run->error, "%s: the program overwrote the recorder's memory", program);
        return STOP_FAILED;
    }
    if (event->kind == EVENT_FAILURE) {
        pl_fail(run->error, "%s: %s; ci/bootstrap provides a QEMU that serves", program,
                (const char *)event_body(event));
        return STOP_FAILED;
    }
    run->started = true;
    answer->len = 0;
    if (event->kind == EVENT_FUNCTIONS) {
        extents_read(event_body(event), answer);
        return GO_ON;
    }
    return run->emulation->handle(run->emulation->data, event, answer, run->error);
}

static void drain(struct emulator_run *run)
{
    struct channel *channel = run->channel;
    g_autoptr(GArray) answer = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    size_t used = MIN(channel->used, sizeof(channel->buffer));

    for (size_t at = 0; at < used && run->outcome == GO_ON;) {
        const struct event *event = (const struct event *)(channel->buffer + at);
        run->outcome = hand_over(run, event, used - at, answer);
        if (run->outcome == GO_ON)
            at += sizeof(*event) + event->size;
    }
    if (answer->len > MAX_ANSWER_WORDS) {
        pl_fail(run->error, "%s: more than %d functions to probe in one file",
                run->emulation->program.path, MAX_ANSWER_WORDS);
        run->outcome = STOP_FAILED;
        answer->len = 0;
    }
    for (unsigned i = 0; i < answer->len; i++)
        channel->answer[i] = g_array_index(answer, uint64_t, i);
    channel->answer_count = answer->len;
    channel->used = 0;
    channel->draining = false;
    sem_post(&channel->wake_guest);
}

/* A program that has gone quiet asks for no drain, but may have reached a limit. */
static void drain_unasked(struct emulator_run *run)
{
    pthread_mutex_t *lock = &run->channel->lock;
    int status = pthread_mutex_trylock(lock);

    if (status == EOWNERDEAD)
        status = pthread_mutex_consistent(lock);
    if (status != 0)
        return;
    drain(run);
    pthread_mutex_unlock(lock);
}

/* As a subreaper we inherit each orphan, so repeating this reaches every descendant. */
static void kill_children(void)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);

    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = atoi(name);
        siginfo_t info;
        if (pid > 0 && waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
            kill(pid, SIGKILL);
    }
}

/* Returns whether any child is left. */
static bool reap(const struct emulator_run *run, struct ending *ending)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == run->pid && ending->kind == ENDED_BY_EXIT)
            *ending = WIFSIGNALED(status) ? (struct ending){ENDED_BY_SIGNAL, WTERMSIG(status)}
                                          : (struct ending){ENDED_BY_EXIT, WEXITSTATUS(status)};
    return pid == 0;
}

static void supervise(struct emulator_run *run, struct ending *ending)
{
    unsigned timeout = run->emulation->timeout;
    gint64 deadline = timeout ? g_get_monotonic_time() + timeout * G_TIME_SPAN_SECOND : G_MAXINT64;

    *ending = (struct ending){ENDED_BY_EXIT, 0};
    while (reap(run, ending)) {
        gint64 before = g_get_monotonic_time();
        if (run->channel->draining)
            drain(run);
        else if (run->channel->used)
            drain_unasked(run);
        /* The time for which a slow reader holds the program is not the program's own. */
        gint64 held = g_get_monotonic_time() - before;
        if (timeout && held > LONG_WAIT)
            deadline += held;
        if (run->outcome != GO_ON)
            *ending = (struct ending){ENDED_BY_HANDLER, 0};
        else if (interrupted)
            *ending = (struct ending){ENDED_BY_USER, 0};
        else if (g_get_monotonic_time() >= deadline)
            *ending = (struct ending){ENDED_BY_TIMEOUT, (int)timeout};
        if (ending->kind >= ENDED_BY_TIMEOUT)
            kill_children();

        gint64 until = g_get_monotonic_time() + 100 * G_TIME_SPAN_MILLISECOND;
        sem_clockwait(&run->channel->wake_recorder, CLOCK_MONOTONIC,
                      &(struct timespec){until / G_USEC_PER_SEC, until % G_USEC_PER_SEC * 1000});
    }
    drain(run);
}

bool emulate(const struct emulation *emulation, struct ending *ending, struct pl_error *error)
{
    int descriptor;
    struct emulator_run run = {
        .emulation = emulation,
        .channel = channel_open(emulation, &descriptor, error),
        .error = error,
    };

    if (!run.channel)
        return false;
    waker = &run.channel->wake_recorder;
    cleanup_adopt();
    catch_signals();
    bool spawned = spawn(&run, descriptor);
    if (spawned)
        supervise(&run, ending);
    release_signals();
    channel_close(run.channel, descriptor);

    if (!spawned || run.outcome == STOP_FAILED)
        return false;
    return run.started || pl_fail(error,
                                  "%s: %s did not start the program: it loads no plugins, or the "
                                  "sysroot lacks the program's interpreter",
                                  emulation->program.path, emulation->arch->guest.qemu);
}
