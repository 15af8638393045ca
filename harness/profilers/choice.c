#include "harness/profilers/choice.h"

#include "harness/profilers/profile/profile.h"

enum {
    DEFAULT_TIMEOUT = 300
};

/* An option that names a profiler of the user's, and the adapter that it implies. */
struct own_profiler {
    const char *option, *adapter, *value;
};

enum {
    OWN_KINDS = 4
};

static void list_own(const ProfilerChoice *choice, struct own_profiler own[OWN_KINDS])
{
    own[0] = (struct own_profiler){"--profiler-cmd", "command", choice->command};
    own[1] = (struct own_profiler){"--symbolizer-cmd", "symbolizer", choice->symbolizer};
    own[2] = (struct own_profiler){"--profiler-lib", "library", choice->library};
    own[3] = (struct own_profiler){"--perf", "perf", choice->perf};
}

static bool check_words(const char *option, const char *command, struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) argv = NULL;

    return !command || g_shell_parse_argv(command, NULL, &argv, &problem) ||
           pl_fail(error, "%s: %s", option, problem->message);
}

static bool check_input(const char *command, struct pl_error *error)
{
    return !command ||
           !!strstr(command, "{}") + !!strstr(command, "{core}") + !!strstr(command, "{cores}") ==
               1 ||
           pl_fail(error, "--profiler-cmd needs {} where the recording goes, or else one of {core} "
                          "and {cores}");
}

static bool check_program(const char *option, const char *name, struct pl_error *error)
{
    g_autofree char *program = g_find_program_in_path(name);
    return program || pl_fail(error, "%s: there is no program %s", option, name);
}

static bool check_command(const char *option, const char *command, struct pl_error *error)
{
    g_auto(GStrv) argv = NULL;

    return !command || !g_shell_parse_argv(command, NULL, &argv, NULL) ||
           check_program(option, argv[0], error);
}

static bool check_library(const char *pattern, struct pl_error *error)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++) {
        g_autoptr(GString) path = g_string_new(pattern);
        g_string_replace(path, "{arch}", (*arch)->name, 0);
        if (g_file_test(path->str, G_FILE_TEST_IS_REGULAR))
            return true;
    }
    return pl_fail(error, "--profiler-lib: there is no file %s", pattern);
}

bool profiler_choice_is_installed(const ProfilerChoice *choice, struct pl_error *error)
{
    return check_command("--profiler-cmd", choice->command, error) &&
           check_command("--symbolizer-cmd", choice->symbolizer, error) &&
           (!choice->library || check_library(choice->library, error)) &&
           (!choice->perf || check_program("--perf", choice->perf, error));
}

static const void *find_named(GPtrArray *list, const char *kind, const char *name,
                              const char *others, struct pl_error *error)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const void *found = registry_find(g_ptr_array_ref(list), lower);
    g_auto(GStrv) names = registry_names(list);
    g_autofree char *joined = g_strjoinv(", ", names);

    if (!found)
        pl_fail(error, "there is no %s %s; there are: %s%s", kind, name, others, joined);
    return found;
}

static bool choose_adapter(const ProfilerChoice *choice, struct profiler *profiler,
                           struct pl_error *error)
{
    struct own_profiler own[OWN_KINDS];
    const struct own_profiler *given = NULL;

    list_own(choice, own);
    for (int i = 0; i < OWN_KINDS; i++) {
        if (own[i].value && given)
            return pl_fail(error, "give either %s or %s", given->option, own[i].option);
        given = own[i].value ? &own[i] : given;
    }
    profiler->adapter = find_named(REGISTERED(adapter), "profiler",
                                   choice->name
                                       ?: given ? given->adapter
                                                : "plumbline",
                                   "", error);
    for (int i = 0; profiler->adapter && i < OWN_KINDS; i++) {
        bool is_named = strcmp(profiler->adapter->name, own[i].adapter) == 0;
        bool is_perf = strcmp(own[i].adapter, "perf") == 0;
        if (is_perf && own[i].value && !is_named)
            return pl_fail(error, "--perf goes only with --profiler perf");
        if (!is_perf && is_named != (own[i].value != NULL))
            return pl_fail(error, "give either --profiler or %s", own[i].option);
    }
    return profiler->adapter;
}

static bool choose_format(const ProfilerChoice *choice, struct profiler *profiler,
                          struct pl_error *error)
{
    if (choice->format && !choice->command)
        return pl_fail(error, "--profiler-format goes only with --profiler-cmd");
    if (!choice->format || g_ascii_strcasecmp(choice->format, "json") == 0)
        return true;
    profiler->format =
        find_named(REGISTERED(profile_format), "format", choice->format, "json, ", error);
    return profiler->format;
}

bool choose_profiler(const ProfilerChoice *choice, struct profiler *profiler,
                     struct pl_error *error)
{
    *profiler = (struct profiler){
        .command = choice->command ?: choice->symbolizer,
        .library = choice->library,
        .timeout = choice->timeout ? choice->timeout : DEFAULT_TIMEOUT,
        .perf = choice->perf ? choice->perf : "perf",
        .valgrind = choice->valgrind,
    };
    if (choice->timeout < 0)
        return pl_fail(error, "--profiler-timeout cannot be negative");
    if (!choose_adapter(choice, profiler, error) || !choose_format(choice, profiler, error))
        return false;
    if (choice->valgrind && profiler->adapter->unwinder)
        return pl_fail(error, "--valgrind cannot watch an unwinder inside the emulated program");
    return check_words("--profiler-cmd", choice->command, error) &&
           check_words("--symbolizer-cmd", choice->symbolizer, error) &&
           check_input(choice->command, error) &&
           (!choice->valgrind || check_program("--valgrind", "valgrind", error)) &&
           profiler_choice_is_installed(choice, error);
}

void profiler_choice_repeat(const ProfilerChoice *choice, GStrvBuilder *argv)
{
    g_autofree char *timeout = g_strdup_printf("--profiler-timeout=%d", choice->timeout);
    struct own_profiler own[OWN_KINDS];

    if (choice->name)
        g_strv_builder_add_many(argv, "--profiler", choice->name, NULL);
    list_own(choice, own);
    for (int i = 0; i < OWN_KINDS; i++)
        if (own[i].value)
            g_strv_builder_add_many(argv, own[i].option, own[i].value, NULL);
    if (choice->format)
        g_strv_builder_add_many(argv, "--profiler-format", choice->format, NULL);
    if (choice->valgrind)
        g_strv_builder_add(argv, "--valgrind");
    if (choice->timeout)
        g_strv_builder_add(argv, timeout);
}

void profiler_choice_clear(ProfilerChoice *choice)
{
    g_free(choice->name);
    g_free(choice->command);
    g_free(choice->format);
    g_free(choice->symbolizer);
    g_free(choice->library);
    g_free(choice->perf);
}
