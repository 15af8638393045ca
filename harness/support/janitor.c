/* This is a clone of a program that may have threads, so it takes no lock and allocates nothing. */
#include "harness/support/janitor.h"

#include "harness/support/bare_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUND_MICROSECONDS = 10000,
    GRACE_ROUNDS = 50, /* between SIGTERM and SIGKILL, for a tool to remove its own files */
    LAST_ROUND = 300,
    MAX_ANCESTORS = 256,
    MAX_DUTIES = 8192,
    MAX_SPARED = 256,
    REMOVAL_TRIES = 20,
    STACK_SIZE = 1 << 20,
};

/* Paths. Only the pages in use take memory. */
static char (*duties)[PATH_MAX];
static unsigned duty_count;

/* The children that the owner had from the start. */
static pid_t spared[MAX_SPARED];
static unsigned spared_count;

static pid_t owner;

/* A random limit on file locks. Linux has not enforced that limit since 2.4.25, but it is
 * inherited, any process of the same user can read it, and unlike the environment it does not move
 * a stack. */
static rlim_t mark;

static char *find_duty(const char *text)
{
    for (unsigned i = 0; i < duty_count; i++)
        if (strcmp(duties[i], text) == 0)
            return duties[i];
    return NULL;
}

static void add_duty(const char *text)
{
    if (duty_count < MAX_DUTIES && strlen(text) < PATH_MAX)
        memcpy(duties[duty_count++], text, strlen(text) + 1);
}

static void drop_duty(const char *text)
{
    char *duty = find_duty(text);

    if (duty)
        memmove(duty, duties[--duty_count], PATH_MAX);
}

void janitor_mark(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
        setrlimit(RLIMIT_LOCKS, &(struct rlimit){mark, limit.rlim_max});
}

static bool is_marked(pid_t pid)
{
    struct rlimit limit;

    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur == mark;
}

static bool is_spared(pid_t pid)
{
    for (unsigned i = 0; i < spared_count; i++)
        if (spared[i] == pid)
            return true;
    return pid == getpid();
}

struct kin {
    pid_t parent;
    bool has_ended;
};

/* proc(5): "PID (NAME) STATE PARENT ...", where NAME may hold anything. */
static bool read_kin(pid_t pid, struct kin *kin)
{
    char path[32], text[256] = "", *rest;

    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(file, text, sizeof(text) - 1);
    close(file);
    if (size <= 0 || !(rest = strrchr(text, ')')) || strlen(rest) < 4)
        return false;
    kin->has_ended = rest[2] == 'Z' || rest[2] == 'X';
    kin->parent = (pid_t)strtol(rest + 3, NULL, 10);
    return true;
}

static bool is_ours(pid_t pid, struct kin kin)
{
    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        if (is_spared(pid))
            return false;
        if (is_marked(pid) || (kin.parent == owner && getppid() == owner))
            return true;
        pid = kin.parent;
        if (pid <= 1 || !read_kin(pid, &kin))
            return false;
    }
    return false;
}

static struct bare_listing list_processes(void)
{
    return (struct bare_listing){.folder = open("/proc", O_RDONLY | O_CLOEXEC)};
}

/* Returns whether any is still running. A first thread that has ended may have left others. */
static bool signal_ours(int signal)
{
    struct bare_listing all = list_processes();
    bool any = false;
    struct kin kin;

    for (pid_t pid; (pid = bare_next_number(&all));)
        if (read_kin(pid, &kin) && is_ours(pid, kin) &&
            kill(pid, kin.has_ended ? SIGKILL : signal) == 0)
            any |= !kin.has_ended;
    close(all.folder);
    return any;
}

static void end_processes(void)
{
    for (int round = 0; round < LAST_ROUND; round++) {
        if (!signal_ours(round == 0 ? SIGTERM : round < GRACE_ROUNDS ? 0 : SIGKILL))
            break;
        usleep(ROUND_MICROSECONDS);
    }
}

/* A shell's `> >(tee log)` makes tee our child, and it has our last words still to write. */
static void spare_present_children(void)
{
    siginfo_t info;
    struct kin kin;

    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return;
    struct bare_listing all = list_processes();
    for (pid_t pid; spared_count < MAX_SPARED && (pid = bare_next_number(&all));)
        if (read_kin(pid, &kin) && kin.parent == owner)
            spared[spared_count++] = pid;
    close(all.folder);
}

static int serve(void *line)
{
    char message[PATH_MAX + 2];
    bool adopted = false;
    ssize_t size;

    setsid();
    prctl(PR_SET_NAME, "plumbline-tidy");
    dup2(*(int *)line, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    duties = mmap(NULL, MAX_DUTIES * sizeof(*duties), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (duties == MAP_FAILED)
        _exit(EXIT_FAILURE);
    while ((size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, message, sizeof(message) - 1))) > 0) {
        message[size] = '\0';
        if (message[0] == JANITOR_ADOPT)
            adopted = true;
        else
            (message[0] == JANITOR_ADD ? add_duty : drop_duty)(message + 1);
    }
    if (adopted)
        end_processes();
    for (unsigned i = 0; i < duty_count; i++)
        for (int try = 0; duties[i][0] == '/' && try < REMOVAL_TRIES; try++)
            if (bare_remove(duties[i]))
                break;
    _exit(EXIT_SUCCESS);
}

pid_t janitor_start(int *line)
{
    _Alignas(16) static char stack[STACK_SIZE];
    sigset_t all, old;
    int ends[2];

    if (getrandom(&mark, sizeof(mark), 0) != sizeof(mark) ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    mark /= 2; /* below RLIM_INFINITY, which is the usual limit */
    owner = getpid();
    spare_present_children();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    /* A child that sends no SIGCHLD is hidden from code that waits for, or ends, all children. */
    pid_t pid = clone(serve, stack + sizeof(stack), 0, &ends[1]);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    close(ends[1]);
    *line = ends[0];
    return pid;
}
