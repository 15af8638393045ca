/* GSubprocess would do most of this, but it leaves a thread running. `verify` forks its recorder
 * after it may have run a compiler, and the child would inherit any lock that the thread held. */
#include "harness/support/process.h"

#include "harness/support/cleanup.h"
#include "harness/support/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_MILLISECONDS = 10,
    ASK_TIMEOUT = 120,
    WORDS_SIZE = 64 << 10, /* how much of each end of a log is searched for a message */
};

struct waiting {
    const struct process *process;
    pid_t pid;
    gint64 deadline;
    unsigned interruptions; /* before it started */
    GAsyncQueue *ended;     /* gets an item when it has */
    bool timed_out;
    uint64_t passed; /* the limit that it wrote more than */
};

static atomic_uint interruptions;

void interrupt_processes(void)
{
    interruptions++;
}

static void prepare_child(void *data G_GNUC_UNUSED)
{
    setpgid(0, 0);
    cleanup_mark_child();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static uint64_t size_of(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* RLIMIT_FSIZE would bind every other file that it writes too, and can be ignored. */
static void measure(struct waiting *waiting)
{
    const struct process *process = waiting->process;
    uint64_t log_limit = MAX(process->limit, MAX_LOG_SIZE);

    if (process->limit && MAX(size_of(process->output), size_of(process->result)) > process->limit)
        waiting->passed = process->limit;
    else if (size_of(process->log) > log_limit)
        waiting->passed = log_limit;
}

static void *watch(void *data)
{
    struct waiting *waiting = data;

    while (
        !g_async_queue_timeout_pop(waiting->ended, WATCH_MILLISECONDS * G_TIME_SPAN_MILLISECOND)) {
        measure(waiting);
        waiting->timed_out = g_get_monotonic_time() > waiting->deadline;
        if (waiting->passed || waiting->timed_out || waiting->interruptions != interruptions) {
            kill(-waiting->pid, SIGKILL);
            kill(waiting->pid, SIGKILL);
            break;
        }
    }
    return NULL;
}

static void end_group(pid_t group)
{
    if (kill(-group, SIGKILL) == 0)
        while (waitpid(-group, NULL, 0) > 0)
            continue;
}

/* Returns its wait status. It is reaped only once the watcher can no longer signal its pid. */
static int wait_for(struct waiting *waiting)
{
    g_autoptr(GAsyncQueue) ended = waiting->ended = g_async_queue_new();
    GThread *watcher = g_thread_new("watcher", watch, waiting);
    siginfo_t info;
    int status = 0;

    TEMP_FAILURE_RETRY(waitid(P_PID, waiting->pid, &info, WEXITED | WNOWAIT));
    g_async_queue_push(ended, waiting);
    g_thread_join(watcher);
    waitpid(waiting->pid, &status, 0);
    end_group(waiting->pid);
    measure(waiting);
    return status;
}

static bool open_stream(const char *path, bool is_output, int *descriptor, struct pl_error *error)
{
    if (is_output)
        unlink(path);
    *descriptor = open(path, O_CLOEXEC | (is_output ? O_WRONLY | O_CREAT : O_RDONLY), 0666);
    return *descriptor >= 0 || pl_fail(error, "%s: %s", path, g_strerror(errno));
}

static bool start(const struct process *process, pid_t *pid, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    int streams[] = {-1, -1, -1};

    cleanup_adopt();
    bool is_started =
        open_stream(process->input ?: "/dev/null", false, &streams[STDIN_FILENO], error) &&
        open_stream(process->log, true, &streams[STDERR_FILENO], error) &&
        (!process->output || open_stream(process->output, true, &streams[STDOUT_FILENO], error)) &&
        (g_spawn_async_with_pipes_and_fds(
             process->folder, process->argv, process->environment,
             G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, prepare_child, NULL,
             streams[STDIN_FILENO], streams[process->output ? STDOUT_FILENO : STDERR_FILENO],
             streams[STDERR_FILENO], NULL, NULL, 0, pid, NULL, NULL, NULL, &problem) ||
         pl_fail(error, "%s", problem->message));
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        if (streams[i] >= 0)
            close(streams[i]);
    return is_started;
}

static char *read_part(const char *path, uint64_t offset)
{
    char *text = g_malloc0(WORDS_SIZE + 1);
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file >= 0) {
        text[MAX(pread(file, text, WORDS_SIZE, (off_t)offset), 0)] = '\0';
        close(file);
    }
    return g_strchomp(text);
}

/* A compiler's first error says more than the source and the summary that follow it. A driver's
 * note that the linker failed says less than the linker did. */
static char *last_words(const char *log)
{
    g_autofree char *head = read_part(log, 0);
    g_autofree char *tail = read_part(log, MAX(size_of(log), WORDS_SIZE) - WORDS_SIZE);
    g_autoptr(GRegex) telling =
        g_regex_new("^(?!collect2|.*linker command failed)"
                    "(.* error: |error(\\[\\w+\\])?: |.*: (cannot find|undefined reference) ).*",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    const char *last = strrchr(tail, '\n');
    g_autofree char *line = g_regex_match(telling, head, 0, &match)
                                ? g_match_info_fetch(match, 0)
                                : g_strdup(last ? last + 1 : tail);

    return g_strconcat(line[0] ? ": " : "", line, NULL);
}

static void shorten(const char *path)
{
    if (size_of(path) > WORDS_SIZE && truncate(path, WORDS_SIZE) != 0)
        unlink(path);
}

bool run_process(const struct process *process, struct pl_error *error)
{
    g_autofree char *name = g_path_get_basename(process->argv[0]);
    struct waiting waiting = {
        .process = process,
        .deadline = g_get_monotonic_time() + process->timeout * G_TIME_SPAN_SECOND,
        .interruptions = interruptions,
    };

    if (!start(process, &waiting.pid, error))
        return false;
    int status = wait_for(&waiting);
    if (waiting.passed) {
        shorten(process->output);
        shorten(process->result);
        shorten(process->log);
        return pl_fail(error, "%s wrote more than its limit of %u MiB", name,
                       (unsigned)(waiting.passed >> 20));
    }
    if (waiting.timed_out)
        return pl_fail(error, "%s timed out after %u s", name, process->timeout);
    if (status == 0)
        return true;

    g_autofree char *words = last_words(process->log);
    if (WIFSIGNALED(status))
        return pl_fail(error, "%s was killed by signal %d (%s)%s", name, WTERMSIG(status),
                       g_strsignal(WTERMSIG(status)), words);
    return pl_fail(error, "%s exited with status %d%s", name, WEXITSTATUS(status), words);
}

char *ask_process(const char *const *argv, struct pl_error *error)
{
    g_autofree char *folder = make_unique_folder(g_get_tmp_dir(), "plumbline", error);

    if (!folder)
        return NULL;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
    g_autofree char *log = g_build_filename(folder, "log", NULL);
    struct process process = {.argv = argv,
                              .folder = folder,
                              .environment = (const char *const *)environment,
                              .log = log,
                              .timeout = ASK_TIMEOUT};
    char *answer = run_process(&process, error) ? read_part(log, 0) : NULL;
    remove_folder(folder);
    return answer;
}

char *quote_command(const char *const *argv)
{
    GString *line = g_string_new(NULL);

    for (; *argv; argv++) {
        const char *word = *argv;
        bool plain =
            word[0] && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_")];
        g_autofree char *quoted = plain ? NULL : g_shell_quote(word);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", plain ? word : quoted);
    }
    return g_string_free(line, FALSE);
}
