#include "harness/profilers/memcheck.h"

#include "harness/support/folder.h"

#define MARKER "memcheck-finding"

static const char *const memcheck[] = {
    "valgrind",
    "-q",
    "--leak-check=full",
    "--show-leak-kinds=definite,indirect",
    "--errors-for-leak-kinds=definite,indirect",
    "--error-markers=memcheck-finding",
    "--read-inline-info=no",
    "--vgdb=no",
    /* A profiler may be behind a script; the binutils that it calls are not on trial. */
    "--trace-children=yes",
    "--trace-children-skip=*/addr2line,*/objdump",
    NULL,
};

/* Fails with the first line of the first finding. Each line starts with "==PID== ". */
static bool check_report(const char *path, struct pl_error *error)
{
    g_autofree char *text = NULL;
    const char *marker =
        g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, MARKER "\n") : NULL;

    if (!marker)
        return true;
    const char *line = marker + strlen(MARKER "\n");
    line += strspn(line, "=" G_CSET_DIGITS);
    return pl_fail(error, "memcheck:%.*s; see %s", (int)strcspn(line, "\n"), line, path);
}

bool run_under_memcheck(const struct process *process, struct pl_error *error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *folder = g_strconcat(process->log, ".memcheck", NULL);
    g_autoptr(GString) option = g_string_new(folder);
    struct process checked = *process;

    remove_folder(folder);
    if (!make_folder(folder, error))
        return false;
    g_string_replace(option, "%", "%%", 0);
    g_string_append(g_string_prepend(option, "--log-file="), "/%p");
    g_strv_builder_addv(builder, (const char **)memcheck);
    g_strv_builder_add(builder, option->str);
    g_strv_builder_addv(builder, (const char **)process->argv);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment =
        g_environ_setenv(g_strdupv((GStrv)process->environment), "G_SLICE", "always-malloc", TRUE);
    checked.argv = (const char *const *)argv;
    checked.environment = (const char *const *)environment;
    bool ran = run_process(&checked, error);

    g_auto(GStrv) names = list_folder(folder);
    for (GStrv name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (!check_report(path, error))
            return false;
    }
    return ran;
}
