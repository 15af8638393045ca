#include "harness/support/cleanup.h"

#include "harness/support/bare_folder.h"
#include "harness/support/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARK_SIGNAL (SIGRTMAX - 2)

static pid_t owner, janitor;
static int line = -1;
static atomic_int cleaner; /* the thread that is cleaning up */

static void park(int signal G_GNUC_UNUSED)
{
    sigset_t all;

    sigfillset(&all);
    for (;;)
        sigsuspend(&all);
}

/* They would make new files, and report the processes that we end as having failed. */
static void park_other_threads(void)
{
    struct bare_listing threads = {.folder = open("/proc/self/task", O_RDONLY | O_CLOEXEC)};

    sigaction(PARK_SIGNAL, &(struct sigaction){.sa_handler = park}, NULL);
    for (pid_t thread; (thread = bare_next_number(&threads));)
        if (thread != gettid())
            tgkill(owner, thread, PARK_SIGNAL);
    close(threads.folder);
}

static void finish(bool parks)
{
    int first = 0;

    if (getpid() != owner || janitor <= 0)
        return;
    if (!atomic_compare_exchange_strong(&cleaner, &first, gettid()) && first != gettid())
        park(0);
    if (parks)
        park_other_threads();
    shutdown(line, SHUT_WR);
    while (waitpid(janitor, NULL, __WALL) < 0 && errno == EINTR)
        continue;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

void cleanup_now(void)
{
    finish(true);
}

/* A parked thread might hold a lock that the rest of exit() needs. */
static void on_exiting(void)
{
    finish(false);
}

static void on_fatal_signal(int signal)
{
    finish(true);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(signal);
}

static void catch_fatal_signals(void)
{
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP,
                                SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV,
                                SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU};
    struct sigaction action = {.sa_handler = on_fatal_signal}, old;

    sigfillset(&action.sa_mask);
    sigdelset(&action.sa_mask, PARK_SIGNAL);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
}

static void *start(void *data G_GNUC_UNUSED)
{
    owner = getpid();
    janitor = janitor_start(&line);
    catch_fatal_signals();
    atexit(on_exiting);
    return NULL;
}

static void tell(enum janitor_order order, const char *subject)
{
    static GOnce once = G_ONCE_INIT;
    g_autofree char *message = g_strdup_printf("%c%s", order, subject);

    g_once(&once, start, NULL);
    TEMP_FAILURE_RETRY(send(line, message, strlen(message), MSG_NOSIGNAL));
}

char *cleanup_new_path(const char *prefix)
{
    g_autofree char *name =
        g_strdup_printf("%s%08x%04x", prefix, g_random_int(), g_random_int() >> 16);
    g_autofree char *here = g_path_is_absolute(name) ? NULL : g_get_current_dir();
    char *path = g_build_filename(here ? here : "/", name, NULL);

    tell(JANITOR_ADD, path);
    return path;
}

void cleanup_drop_path(const char *path)
{
    if (janitor > 0)
        tell(JANITOR_DROP, path);
}

void cleanup_adopt(void)
{
    tell(JANITOR_ADOPT, "");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void cleanup_mark_child(void)
{
    janitor_mark();
}
