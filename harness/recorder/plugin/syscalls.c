/* Follows the system calls that bear on the recording. */
#include "harness/recorder/plugin/exec.h"
#include "harness/recorder/plugin/interrupt.h"
#include "harness/recorder/plugin/mappings.h"
#include "harness/recorder/plugin/segment.h"
#include "harness/recorder/plugin/signals.h"
#include "harness/recorder/plugin/thread.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* The flags used here have the same values on every guest as on the host. */

enum {
    PAGE = 4096,
    LAST_ERRNO = 4095,
    NAME_SIZE = 15
};

static enum pl_syscall identify(int64_t number)
{
    enum pl_syscall call = 0;
    while (call < PL_SYS_COUNT && (guest.emulation.syscalls[call] != number || number < 0))
        call++;
    return call;
}

static uint64_t to_word(uint64_t value)
{
    return guest.word_size == 8 ? value : (uint32_t)value;
}

static struct range pages(uint64_t start, uint64_t size)
{
    return (struct range){start, (start + size + PAGE - 1) & ~(uint64_t)(PAGE - 1)};
}

static void send_text(enum event_kind kind, uint64_t address, size_t size)
{
    channel_lock();
    event_end(memory_read(address, event_begin(kind, size), size));
    channel_unlock();
}

void syscall_entered(int64_t number, const uint64_t given[SYSCALL_ARGUMENTS])
{
    enum pl_syscall call = identify(number);
    uint64_t *arguments = this_thread->arguments;

    for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
        arguments[i] = call == PL_SYS_MMAP && guest.emulation.mmap_arguments_in_memory
                           ? memory_word(given[0] + i * guest.word_size)
                           : to_word(given[i]);

    if (channel->agent[0] && interrupt_hides_call(call, number, arguments))
        return;
    /* The call may overwrite its own argument with the old action. */
    if (call == PL_SYS_SIGACTION && arguments[1]) {
        arguments[2] = memory_word(arguments[1]);
        arguments[3] = memory_word(arguments[1] + guest.word_size);
    }
    if (call == PL_SYS_WRITE && (int32_t)arguments[0] == NOTE_DESCRIPTOR)
        send_text(EVENT_NOTE, arguments[1], MIN(arguments[2], MAX_NOTE_SIZE));
    if (call == PL_SYS_EXECVE)
        exec_follow(AT_FDCWD, arguments[0], arguments[1], arguments[2]);
    if (call == PL_SYS_EXECVEAT)
        exec_follow((int32_t)arguments[0], arguments[1], arguments[2], arguments[3]);
}

static void set_alternate_stack(uint64_t address)
{
    uint8_t flags[4] = {0};
    uint64_t start = memory_word(address);
    uint64_t size = memory_word(address + 2U * guest.word_size);

    memory_read(address + guest.word_size, flags, sizeof(flags));
    if (guest_number(flags, sizeof(flags)) & SS_DISABLE)
        size = 0;
    this_thread->shadow.alternate = (struct range){start, start + size};
}

/* libc seeds malloc from getrandom, so real random bytes make two runs differ. */
static void replace_random_bytes(uint64_t address, size_t size)
{
    static GRand *source;
    uint8_t *bytes = memory_at(address);

    channel_lock();
    if (!source)
        source = g_rand_new_with_seed(channel->seed.value);
    for (size_t i = 0; i < size; i++)
        bytes[i] = g_rand_int(source);
    channel_unlock();
}

static void follow_mmap(uint64_t address, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", (int32_t)arguments[4]);
    g_autofree char *path =
        arguments[3] & MAP_ANONYMOUS ? NULL : g_file_read_link(descriptor, NULL);

    mappings_added((struct region){
        .range = pages(address, arguments[1]),
        .offset = path ? arguments[5] << guest.emulation.mmap_offset_shift : 0,
        .protection = arguments[2],
        .shared = arguments[3] & MAP_SHARED,
        .path = path ? path : "",
    });
}

void syscall_returned(int64_t number, int64_t result)
{
    enum pl_syscall call = identify(number);
    const uint64_t *arguments = this_thread->arguments;

    if (channel->agent[0] && interrupt_hides_result(call, result))
        return;
    if ((call == PL_SYS_SIGRETURN || call == PL_SYS_RT_SIGRETURN) &&
        result != QEMU_SYSCALL_RESTARTS)
        signal_leave(&this_thread->shadow);
    if (result < 0 && result >= -LAST_ERRNO)
        return;

    segment_follow_call(number, arguments[0]);
    switch (call) {
    case PL_SYS_MMAP:
        follow_mmap(to_word(result), arguments);
        break;
    case PL_SYS_MREMAP:
        mappings_moved(pages(arguments[0], arguments[1]), pages(to_word(result), arguments[2]));
        break;
    case PL_SYS_MPROTECT:
        mappings_protected(pages(arguments[0], arguments[1]), arguments[2]);
        break;
    case PL_SYS_MUNMAP:
        mappings_removed(pages(arguments[0], arguments[1]));
        break;
    case PL_SYS_SIGACTION:
        if (arguments[1])
            signal_set_handler(arguments[0], arguments[2] & ~(uint64_t)guest.mode_mask,
                               arguments[3] & SA_SIGINFO);
        break;
    case PL_SYS_SIGALTSTACK:
        if (arguments[0])
            set_alternate_stack(arguments[0]);
        break;
    case PL_SYS_PRCTL:
        if (arguments[0] == PR_SET_NAME)
            send_text(EVENT_NAME, arguments[1], NAME_SIZE);
        break;
    case PL_SYS_GETRANDOM:
        if (channel->seed.given)
            replace_random_bytes(arguments[0], result);
        break;
    default:
        break;
    }
}
