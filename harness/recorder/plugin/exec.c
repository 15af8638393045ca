#include "harness/recorder/plugin/exec.h"

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/start.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's limit on one argument, and more than it allows for all of them. */
enum {
    MAX_ARGUMENT_SIZE = 128 << 10,
    MAX_ARGUMENTS = 1 << 20,
};

static const char *own_program;

void exec_start(const char *program)
{
    own_program = program;
}

static GStrv read_strings(uint64_t address)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();

    for (unsigned count = 0; address && memory_word(address); address += guest.word_size) {
        g_autofree char *text = memory_string(memory_word(address), MAX_ARGUMENT_SIZE);
        if (!text || ++count == MAX_ARGUMENTS)
            return NULL;
        g_strv_builder_add(strings, text);
    }
    return g_strv_builder_end(strings);
}

/* A descriptor may be closed by the exec, and /proc/self/exe would name QEMU. */
static char *lasting_path(int folder, const char *path)
{
    g_autofree char *own = g_strdup_printf("/proc/%d/exe", getpid());
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", folder);

    if (strcmp(path, "/proc/self/exe") == 0 || strcmp(path, own) == 0)
        return g_strdup(own_program);
    if (folder == AT_FDCWD || path[0] == '/')
        return g_strdup(path);
    g_autofree char *target = g_file_read_link(descriptor, NULL);
    return g_build_filename(target ? target : descriptor, path, NULL);
}

static bool changes_user(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
                                        (status.st_mode & S_ISGID && status.st_gid != getegid()));
}

/* The kernel refuses such a file, and a shell then takes it for a script. */
static bool is_no_program(const char *path)
{
    char magic[SELFMAG] = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return false;
    bool is_elf =
        read(descriptor, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
    close(descriptor);
    return !is_elf;
}

static void become_emulator(const struct program *program, GStrv environment)
{
    g_autofree char *shared =
        g_strdup_printf("/proc/%d/fd/%d", channel->recorder_pid, channel->recorder_descriptor);
    struct launch launch = {
        .program = program,
        .guest = launch_find_guest(channel, program->path),
        .environment = environment,
        .launched_from = &guest,
        .is_waiting = is_waiting,
    };

    if (!launch.guest || !launch.guest->qemu[0] || changes_user(program->path) ||
        access(channel->plugin, R_OK) != 0)
        return;
    launch.descriptor = open(shared, O_RDWR);
    if (launch.descriptor < 0)
        return;
    g_auto(LaunchCommand) command = {0};
    if (launch_command(channel, &launch, &command))
        execve(command.argv[0], command.argv, command.environment);
    close(launch.descriptor);
}

void exec_follow(int folder, uint64_t path, uint64_t argv, uint64_t environment)
{
    g_autofree char *given = memory_string(path, PATH_MAX);
    g_autofree char *file = given ? lasting_path(folder, given) : NULL;
    g_auto(GStrv) arguments = file ? read_strings(argv) : NULL;
    g_auto(GStrv) settings = arguments ? read_strings(environment) : NULL;
    g_auto(Program) program = {0};

    if (!settings || !program_resolve(&program, file, (const char *const *)arguments))
        return;
    become_emulator(&program, settings);
    if (!is_no_program(program.path))
        event_send(EVENT_ESCAPE, file, strlen(file));
}
