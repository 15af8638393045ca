#include "harness/recorder/launch.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

/* As in the kernel's binfmt_script. */
enum {
    HEADER_SIZE = 256,
    MAX_INTERPRETERS = 5,
};

#define LIBRARY_PATH "LD_LIBRARY_PATH"
#define PRELOAD "LD_PRELOAD"

static size_t read_header(const char *path, char header[HEADER_SIZE + 1])
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = descriptor < 0 ? 0 : MAX(pread(descriptor, header, HEADER_SIZE, 0), 0);

    if (descriptor >= 0)
        close(descriptor);
    header[size] = '\0';
    return size;
}

static char *skip_blanks(char *text)
{
    return text + strspn(text, " \t");
}

/* The line has the interpreter, and then one argument, which may have spaces in it. */
static void use_interpreter(struct program *program, char *line)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    size_t length = strcspn(line, "\n");

    while (length && strchr(" \t", line[length - 1]))
        length--;
    line[length] = '\0';
    char *interpreter = skip_blanks(line), *end = interpreter + strcspn(interpreter, " \t");
    const char *argument = skip_blanks(end);
    bool has_argument = argument[0] != '\0';
    *end = '\0';

    g_strv_builder_add(argv, interpreter);
    if (has_argument)
        g_strv_builder_add(argv, argument);
    g_strv_builder_add(argv, program->path);
    g_strv_builder_addv(argv, (const char **)program->argv + 1);
    g_strfreev(program->argv);
    g_free(program->path);
    program->argv = g_strv_builder_end(argv);
    program->path = g_strdup(interpreter);
}

bool program_resolve(struct program *program, const char *path, const char *const *argv)
{
    static const char *const no_arguments[] = {"", NULL};
    char header[HEADER_SIZE + 1];

    *program = (struct program){g_path_get_basename(path), g_strdup(path),
                                g_strdupv((GStrv)(argv[0] ? argv : no_arguments))};
    for (unsigned i = 0; i <= MAX_INTERPRETERS; i++) {
        if (!g_file_test(program->path, G_FILE_TEST_IS_REGULAR) ||
            faccessat(AT_FDCWD, program->path, X_OK, AT_EACCESS) != 0)
            return false;
        read_header(program->path, header);
        if (!g_str_has_prefix(header, "#!"))
            return true;
        use_interpreter(program, header + 2);
    }
    return false;
}

void program_clear(struct program *program)
{
    g_free(program->name);
    g_free(program->path);
    g_strfreev(program->argv);
}

const struct guest *launch_find_guest(const struct channel *settings, const char *path)
{
    char header[HEADER_SIZE + 1];
    uint16_t machine;

    if (read_header(path, header) < sizeof(Elf32_Ehdr) || memcmp(header, ELFMAG, SELFMAG) != 0)
        return NULL;
    memcpy(&machine, header + offsetof(Elf32_Ehdr, e_machine), sizeof(machine));
    bool big_endian = header[EI_DATA] == ELFDATA2MSB;
    machine = big_endian ? GUINT16_FROM_BE(machine) : GUINT16_FROM_LE(machine);
    for (unsigned i = 0; i < MAX_GUESTS; i++) {
        const struct guest *guest = &settings->guests[i];
        if (guest->elf_machine == machine && guest->big_endian == big_endian &&
            guest->word_size == (header[EI_CLASS] == ELFCLASS64 ? 8 : 4))
            return guest;
    }
    return NULL;
}

static void add_plugin_argument(GString *option, const char *key, const char *value)
{
    g_string_append_printf(option, "%s%s=", option->len ? "," : "", key);
    for (const char *next = value; *next; next++)
        g_string_append_len(option, *next == ',' ? ",," : next, *next == ',' ? 2 : 1);
}

static char *plugin_option(const struct channel *settings, const struct launch *launch)
{
    GString *option = g_string_new(NULL);
    g_autofree char *real_path = realpath(launch->program->path, NULL);

    add_plugin_argument(option, "file", settings->plugin);
    g_string_append_printf(option, ",channel=%d,guest=%u,waiting=%d", launch->descriptor,
                           launch->guest->index, launch->is_waiting);
    add_plugin_argument(option, "name", launch->program->name);
    add_plugin_argument(option, "program", real_path ? real_path : launch->program->path);
    return g_string_free(option, FALSE);
}

bool plugin_arguments_parse(char **arguments, int count, struct plugin_arguments *parsed)
{
    static const char *const keys[] = {"channel=", "guest=", "waiting=", "name=", "program="};
    const char *values[G_N_ELEMENTS(keys)];

    for (int i = 0; i < (int)G_N_ELEMENTS(keys); i++) {
        if (i >= count || !g_str_has_prefix(arguments[i], keys[i]))
            return false;
        values[i] = arguments[i] + strlen(keys[i]);
    }
    *parsed = (struct plugin_arguments){atoi(values[0]), atoi(values[1]), atoi(values[2]) != 0,
                                        g_strdup(values[3]), g_strdup(values[4])};
    return parsed->guest < MAX_GUESTS;
}

/* The guest would otherwise find the host's libraries through the host's ld.so.cache. What was
 * added for the program that calls execve is taken off again. */
static GStrv with_library_path(GStrv environment, const struct launch *launch)
{
    const char *old = launch->launched_from ? launch->launched_from->libraries : "";
    g_autoptr(GString) path = g_string_new(g_environ_getenv(environment, LIBRARY_PATH));

    if (old[0] && g_str_has_suffix(path->str, old))
        g_string_truncate(path, MAX(path->len - strlen(old), 1) - 1);
    else if (!launch->guest->libraries[0])
        return environment;
    if (launch->guest->libraries[0])
        g_string_append_printf(path, "%s%s", path->len ? ":" : "", launch->guest->libraries);
    return path->len ? g_environ_setenv(environment, LIBRARY_PATH, path->str, TRUE)
                     : g_environ_unsetenv(environment, LIBRARY_PATH);
}

/* The agent takes itself out again, unless the program was linked statically. */
static GStrv with_agent(GStrv environment, const struct channel *settings,
                        const struct launch *launch)
{
    const char *old = g_environ_getenv(environment, PRELOAD);

    if (!settings->agent[0] || launch->guest->index != settings->first_guest ||
        (old && g_str_has_prefix(old, settings->agent)))
        return environment;
    g_autofree char *list = g_strjoin(":", settings->agent, old, NULL);
    return g_environ_setenv(environment, PRELOAD, list, TRUE);
}

/* QEMU shares its environment with the guest, but for what -E adds. The user's QEMU_CPU and its
 * like are meant for the QEMU of the first program's architecture. */
static bool is_for_guest_alone(const char *setting, const struct channel *settings,
                               const struct launch *launch)
{
    return g_str_has_prefix(setting, "LD_") ||
           (g_str_has_prefix(setting, "QEMU_") && launch->guest->index != settings->first_guest);
}

static void keep_from_guest(GStrvBuilder *argv, GStrvBuilder *environment, const char *name)
{
    g_autofree char *setting = g_strconcat(name, "=1", NULL);

    g_strv_builder_add(environment, setting);
    g_strv_builder_add_many(argv, "-U", name, NULL);
}

bool launch_command(const struct channel *settings, const struct launch *launch,
                    struct launch_command *command)
{
    const struct guest *guest = launch->guest;
    g_auto(GStrv) wanted =
        with_agent(with_library_path(g_strdupv(launch->environment), launch), settings, launch);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new(), environment = g_strv_builder_new();
    g_autofree char *plugin = plugin_option(settings, launch);
    g_autofree char *seed = g_strdup_printf("%u", settings->seed.value);

    if (guest->libraries[0] && strchr(g_environ_getenv(wanted, LIBRARY_PATH), ','))
        return false;
    g_strv_builder_add_many(argv, guest->qemu, "-L", guest->sysroot, "-plugin", plugin, NULL);
    if (settings->seed.given)
        g_strv_builder_add_many(argv, "-seed", seed, NULL);
    /* Releases that can read registers inside a block know only the second of these names. */
    keep_from_guest(argv, environment, "QEMU_SINGLESTEP");
    if (settings->needs_single_step)
        keep_from_guest(argv, environment, "QEMU_ONE_INSN_PER_TB");
    /* A newer QEMU lets the host place the guest's mappings. A heap for one of QEMU's own threads
     * would come between them at a moment that differs from run to run. */
    if (!g_environ_getenv(wanted, "MALLOC_ARENA_MAX"))
        keep_from_guest(argv, environment, "MALLOC_ARENA_MAX");
    for (GStrv setting = wanted; *setting; setting++)
        if (is_for_guest_alone(*setting, settings, launch) && !strchr(*setting, ',') &&
            strchr(*setting, '='))
            g_strv_builder_add_many(argv, "-E", *setting, NULL);
        else
            g_strv_builder_add(environment, *setting);
    g_strv_builder_add_many(argv, "-0", launch->program->argv[0], "--", launch->program->path,
                            NULL);
    g_strv_builder_addv(argv, (const char **)launch->program->argv + 1);
    *command = (struct launch_command){g_strv_builder_end(argv), g_strv_builder_end(environment)};
    return true;
}

void launch_command_clear(struct launch_command *command)
{
    g_strfreev(command->argv);
    g_strfreev(command->environment);
}
