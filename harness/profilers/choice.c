#include "harness/profilers/choice.h"

enum {
    DEFAULT_TIMEOUT = 300
};

static bool check_command(const char *command, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) argv = NULL;

    if (!g_shell_parse_argv(command, NULL, &argv, &problem))
        return pl_fail(error, "--profiler-cmd: %s", problem->message);
    return strstr(command, "{}") ||
           pl_fail(error, "--profiler-cmd needs {} where the recording goes");
}

static bool check_program(const char *option, const char *name, struct pl_error *error)
{
    g_autofree char *program = g_find_program_in_path(name);
    return program || pl_fail(error, "%s: there is no program %s", option, name);
}

bool profiler_choice_is_installed(const ProfilerChoice *choice, struct pl_error *error)
{
    g_auto(GStrv) argv = NULL;

    if (choice->command && g_shell_parse_argv(choice->command, NULL, &argv, NULL))
        return check_program("--profiler-cmd", argv[0], error);
    return !choice->perf || check_program("--perf", choice->perf, error);
}

bool choose_profiler(const ProfilerChoice *choice, struct profiler *profiler,
                     struct pl_error *error)
{
    const char *implied = choice->command ? "command" : choice->perf ? "perf" : "plumbline";
    const char *name = choice->name ? choice->name : implied;

    *profiler = (struct profiler){
        .adapter = registry_find(REGISTERED(adapter), name),
        .command = choice->command,
        .timeout = choice->timeout ? choice->timeout : DEFAULT_TIMEOUT,
        .perf = choice->perf ? choice->perf : "perf",
        .valgrind = choice->valgrind,
    };
    if (choice->timeout < 0)
        return pl_fail(error, "--profiler-timeout cannot be negative");
    if (!profiler->adapter) {
        g_auto(GStrv) names = registry_names(REGISTERED(adapter));
        g_autofree char *list = g_strjoinv(", ", names);
        return pl_fail(error, "there is no profiler %s; there are: %s", name, list);
    }
    if ((strcmp(name, "command") == 0) != (choice->command != NULL))
        return pl_fail(error, "give either --profiler or --profiler-cmd");
    if (choice->perf && strcmp(name, "perf") != 0)
        return pl_fail(error, "--perf goes only with --profiler perf");
    return (!choice->command || check_command(choice->command, error)) &&
           (!choice->valgrind || check_program("--valgrind", "valgrind", error)) &&
           profiler_choice_is_installed(choice, error);
}

void profiler_choice_repeat(const ProfilerChoice *choice, GStrvBuilder *argv)
{
    g_autofree char *timeout = g_strdup_printf("--profiler-timeout=%d", choice->timeout);

    if (choice->name)
        g_strv_builder_add_many(argv, "--profiler", choice->name, NULL);
    if (choice->command)
        g_strv_builder_add_many(argv, "--profiler-cmd", choice->command, NULL);
    if (choice->perf)
        g_strv_builder_add_many(argv, "--perf", choice->perf, NULL);
    if (choice->valgrind)
        g_strv_builder_add(argv, "--valgrind");
    if (choice->timeout)
        g_strv_builder_add(argv, timeout);
}

void profiler_choice_clear(ProfilerChoice *choice)
{
    g_free(choice->name);
    g_free(choice->command);
    g_free(choice->perf);
}
