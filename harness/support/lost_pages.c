/* All but the last function run in a signal handler, so they neither allocate nor use stdio. */
#include "harness/support/lost_pages.h"

#include "harness/support/changed_files.h"
#include "harness/support/cleanup.h"
#include "harness/support/error.h"

#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static uintptr_t take_hex(const char **text)
{
    uintptr_t value = 0;

    for (int digit; (digit = g_ascii_xdigit_value(*(*text)++)) >= 0;)
        value = value << 4 | digit;
    return value;
}

/* A line is "START-END MODE OFFSET DEVICE INODE PATH". */
static const char *path_if_it_holds(const char *line, uintptr_t address)
{
    uintptr_t start = take_hex(&line), end = take_hex(&line);

    return address >= start && address < end ? strchr(line, '/') : NULL;
}

/* NULL if no file is mapped there. */
static const char *file_at(uintptr_t address)
{
    static char line[PATH_MAX + 128], block[4096];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    const char *path = NULL;
    size_t length = 0;

    for (ssize_t count; !path && (count = read(maps, block, sizeof(block))) > 0;)
        for (ssize_t i = 0; !path && i < count; i++)
            if (block[i] == '\n') {
                line[length] = '\0';
                path = path_if_it_holds(line, address);
                length = 0;
            } else if (length + 1 < sizeof(line)) {
                line[length++] = block[i];
            }
    close(maps);
    return path;
}

static struct iovec piece(const char *text)
{
    return (struct iovec){(char *)text, strlen(text)};
}

static struct iovec printable(const char *path)
{
    static char copy[PATH_MAX];
    size_t length = 0;

    for (; path[length] && length < sizeof(copy); length++)
        copy[length] = g_ascii_iscntrl(path[length]) ? (char)'?' : path[length];
    return (struct iovec){copy, length};
}

static void on_crash(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;

    /* Several threads may be reading the file. */
    while (atomic_flag_test_and_set(&is_taken))
        pause();

    bool is_lost = number == SIGBUS && info->si_code == BUS_ADRERR;
    const char *path = (is_lost ? file_at((uintptr_t)info->si_addr) : NULL) ?: find_changed_file();
    struct iovec message[] = {piece("plumbline: "), printable(path ? path : ""),
                              piece(CHANGED_MEANWHILE "\n")};
    if (path)
        (void)!writev(STDERR_FILENO, message, G_N_ELEMENTS(message));
    cleanup_now();
    if (path)
        _exit(EXIT_TROUBLE);
    signal(number, SIG_DFL);
    raise(number);
}

void catch_lost_pages(void)
{
    static const int crashes[] = {SIGBUS, SIGSEGV, SIGABRT};
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO};

    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigaction(crashes[i], &action, NULL);
}
