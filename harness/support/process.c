#include "harness/support/process.h"

#include <gio/gio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

struct waiting {
    pid_t pid;
    bool ended, timed_out;
};

static void prepare_child(void *data G_GNUC_UNUSED)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void on_end(GObject *child G_GNUC_UNUSED, GAsyncResult *result G_GNUC_UNUSED, void *data)
{
    ((struct waiting *)data)->ended = true;
}

static gboolean on_timeout(void *data)
{
    struct waiting *waiting = data;

    waiting->timed_out = true;
    if (waiting->pid > 0)
        kill(-waiting->pid, SIGKILL);
    return G_SOURCE_REMOVE;
}

/* Returns whether it ended by itself. */
static bool wait_for(GSubprocess *child, unsigned timeout)
{
    g_autoptr(GMainContext) context = g_main_context_new();
    g_autoptr(GSource) timer = g_timeout_source_new(MIN(timeout, G_MAXUINT / 1000) * 1000);
    const char *identifier = g_subprocess_get_identifier(child);
    struct waiting waiting = {.pid = identifier ? atoi(identifier) : 0};

    g_main_context_push_thread_default(context);
    g_source_set_callback(timer, on_timeout, &waiting, NULL);
    g_source_attach(timer, context);
    g_subprocess_wait_async(child, NULL, on_end, &waiting);
    while (!waiting.ended)
        g_main_context_iteration(context, TRUE);
    g_source_destroy(timer);
    g_main_context_pop_thread_default(context);
    return !waiting.timed_out;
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
    return g_subprocess_launcher_spawnv(launcher, process->argv, problem);
}

/* A compiler's first error says more than the source and the summary that follow it. */
static char *last_words(const char *log)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(log, &text, NULL, NULL) || !g_strchomp(text)[0])
        return g_strdup("");

    const char *line = strstr(text, " error: ") ?: text + strlen(text);
    while (line > text && line[-1] != '\n')
        line--;
    return g_strdup_printf(": %.*s", (int)strcspn(line, "\n"), line);
}

bool run_process(const struct process *process, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GSubprocess) child = start(process, &problem);
    g_autofree char *name = g_path_get_basename(process->argv[0]);

    if (!child)
        return pl_fail(error, "%s", problem->message);
    if (!wait_for(child, process->timeout))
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
