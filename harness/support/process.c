#include "harness/support/process.h"

#include "harness/support/cleanup.h"
#include "harness/support/folder.h"

#include <fcntl.h>
#include <gio/gio.h>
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
    bool ended, timed_out;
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
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void on_end(GObject *child G_GNUC_UNUSED, GAsyncResult *result G_GNUC_UNUSED, void *data)
{
    ((struct waiting *)data)->ended = true;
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

static gboolean watch(void *data)
{
    struct waiting *waiting = data;

    measure(waiting);
    waiting->timed_out = g_get_monotonic_time() > waiting->deadline;
    if (!waiting->passed && !waiting->timed_out && waiting->interruptions == interruptions)
        return G_SOURCE_CONTINUE;
    if (waiting->pid > 0) {
        kill(-waiting->pid, SIGKILL);
        kill(waiting->pid, SIGKILL);
    }
    return G_SOURCE_REMOVE;
}

static void end_group(pid_t group)
{
    if (kill(-group, SIGKILL) == 0)
        while (waitpid(-group, NULL, 0) > 0)
            continue;
    cleanup_drop_group(group);
}

static void wait_for(GSubprocess *child, struct waiting *waiting)
{
    g_autoptr(GMainContext) context = g_main_context_new();
    g_autoptr(GSource) timer = g_timeout_source_new(WATCH_MILLISECONDS);

    if (waiting->pid > 0)
        cleanup_add_group(waiting->pid);
    g_main_context_push_thread_default(context);
    g_source_set_callback(timer, watch, waiting, NULL);
    g_source_attach(timer, context);
    g_subprocess_wait_async(child, NULL, on_end, waiting);
    while (!waiting->ended)
        g_main_context_iteration(context, TRUE);
    g_source_destroy(timer);
    g_main_context_pop_thread_default(context);
    if (waiting->pid > 0)
        end_group(waiting->pid);
    measure(waiting);
}

static GSubprocess *start(const struct process *process, GError **problem)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        process->output ? G_SUBPROCESS_FLAGS_NONE : G_SUBPROCESS_FLAGS_STDERR_MERGE);

    /* The launcher does not empty a file that is already there. */
    unlink(process->log);
    if (process->output) {
        unlink(process->output);
        g_subprocess_launcher_set_stderr_file_path(launcher, process->log);
    }
    g_subprocess_launcher_set_stdout_file_path(launcher,
                                               process->output ? process->output : process->log);
    if (process->input)
        g_subprocess_launcher_set_stdin_file_path(launcher, process->input);
    if (process->environment)
        g_subprocess_launcher_set_environ(launcher, (char **)process->environment);
    g_subprocess_launcher_set_cwd(launcher, process->folder);
    g_subprocess_launcher_set_child_setup(launcher, prepare_child, NULL, NULL);
    cleanup_adopt();
    return g_subprocess_launcher_spawnv(launcher, process->argv, problem);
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
    g_autoptr(GError) problem = NULL;
    g_autoptr(GSubprocess) child = start(process, &problem);
    g_autofree char *name = g_path_get_basename(process->argv[0]);

    if (!child)
        return pl_fail(error, "%s", problem->message);

    const char *identifier = g_subprocess_get_identifier(child);
    struct waiting waiting = {
        .process = process,
        .pid = identifier ? atoi(identifier) : 0,
        .deadline = g_get_monotonic_time() + process->timeout * G_TIME_SPAN_SECOND,
        .interruptions = interruptions,
    };
    wait_for(child, &waiting);
    if (waiting.passed) {

        shorten(process->output);
        shorten(process->result);
        shorten(process->log);
        return pl_fail(error, "%s wrote more than its limit of %u MiB", name,
                       (unsigned)(waiting.passed >> 20));
    }
    if (waiting.timed_out)
        return pl_fail(error, "%s timed out after %u s", name, process->timeout);
    if (g_subprocess_get_successful(child))
        return true;

    g_autofree char *words = last_words(process->log);
    if (g_subprocess_get_if_signaled(child))
        return pl_fail(error, "%s was killed by signal %d (%s)%s", name,
                       g_subprocess_get_term_sig(child),
                       g_strsignal(g_subprocess_get_term_sig(child)), words);
    return pl_fail(error, "%s exited with status %d%s", name, g_subprocess_get_exit_status(child),
                   words);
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
