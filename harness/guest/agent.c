/*
 * The agent is preloaded into the program. The recorder sends it a signal at each sample, and it
 * calls the unwinder from the handler and reports what came back. It survives an unwinder that
 * crashes or never returns, and leaves no trace in the program's environment or signal handlers
 * other than its one signal.
 */
#include "context.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_futex_time64
#define SYS_futex_time64 SYS_futex
#endif

/* QEMU 7.2 enters an x86_64 handler with the stack 8 bytes off. */
#if __has_attribute(force_align_arg_pointer)
#define HANDLER __attribute__((force_align_arg_pointer))
#else
#define HANDLER
#endif

#define SAY(says, ...) tell(&(struct agent_message){says, {__VA_ARGS__}})

enum {
    MAX_CALLS = 64, /* at one time; a thread that finds them all taken gives no sample */
};

struct agent_call {
    atomic_uint is_taken;
    volatile struct agent_orders orders;
    sigjmp_buf escape;
    uintptr_t addresses[MAX_CHAIN];
    char spare_stack[32768]; /* on which to survive the overflow of the thread's own */
};

struct guest_extent {
    uintptr_t start, end;
};

extern char __libc_single_threaded __attribute__((weak)); // NOLINT

/* The signals that it catches while the unwinder runs. */
static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS};
static struct sigaction programs[NSIG]; /* the actions that ours stand in for */
static atomic_int guards;
static volatile bool has_reached_pc; /* in some answer */

static __typeof__(plumbline_unwind) *unwind;
static struct guest_extent unwinder_code, agent_code;
static struct agent_call calls[MAX_CALLS];
static __thread struct agent_call *volatile running __attribute__((tls_model("initial-exec")));

static void tell(const struct agent_message *message)
{
    syscall(SYS_write, AGENT_DESCRIPTOR, message, sizeof(*message));
}

static bool holds(struct guest_extent extent, uintptr_t address)
{
    return address >= extent.start && address < extent.end;
}

/* Another thread's fault is the program's own, and happens again once its handler is back. */
static HANDLER void on_fault(int signal, siginfo_t *info, void *ucontext)
{
    int saved_errno = errno;

    (void)ucontext;
    if (running) {
        running->orders.fate = signal;
        siglongjmp(running->escape, 1);
    }
    sigaction(signal, &programs[signal], NULL);
    if (info->si_code <= 0)
        raise(signal);
    SAY(AGENT_RETURNS, 0);
    errno = saved_errno;
}

/* An unwinder may have a handler of its own, to read memory safely. */
static void guard(void)
{
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, old;
    sigset_t set;

    memset(&ours.sa_mask, 0xff, sizeof(ours.sa_mask));
    sigemptyset(&set);
    guards++;
    for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++) {
        sigaddset(&set, faults[i]);
        sigaction(faults[i], NULL, &old);
        if (old.sa_sigaction == on_fault || holds(unwinder_code, (uintptr_t)old.sa_sigaction))
            continue;
        programs[faults[i]] = old;
        sigaction(faults[i], &ours, NULL);
    }
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static void unguard(void)
{
    struct sigaction present;

    if (--guards > 0)
        return;
    for (size_t i = 0; i < sizeof(faults) / sizeof(*faults); i++)
        if (sigaction(faults[i], NULL, &present) == 0 && present.sa_sigaction == on_fault)
            sigaction(faults[i], &programs[faults[i]], NULL);
}

static size_t find(const uintptr_t *addresses, size_t from, size_t count, uintptr_t wanted)
{
    while (from < count && (addresses[from] & CODE_MASK) != (wanted & CODE_MASK))
        from++;
    return from;
}

/* How many of the first frames are the unwinder's own, the agent's and the signal trampoline's. */
static size_t count_own(const uintptr_t *addresses, size_t count, uintptr_t pc,
                        uintptr_t trampoline)
{
    size_t own = 0;

    if (find(addresses, 0, count, pc) == 0)
        return 0;
    for (size_t i = 0; i < count; i++)
        if (holds(agent_code, addresses[i]) || holds(unwinder_code, addresses[i]))
            own = i + 1;
        else if (own && holds(agent_code, addresses[own - 1]))
            break;
    if (own < count && find(addresses, own, count, trampoline) == own)
        own++;
    size_t first = find(addresses, own, count, pc);
    return first < count ? first : own;
}

static size_t call_unwinder(struct agent_call *call, void *ucontext)
{
    if (sigsetjmp(call->escape, 0))
        return 0;
    running = call;
    size_t count = unwind(ucontext, call->addresses, call->orders.capacity);
    running = NULL;
    call->orders.fate = count > call->orders.capacity ? UNWINDER_OVERRAN : UNWINDER_RETURNED;
    return call->orders.fate ? 0 : count;
}

static void take_sample(struct agent_call *call, void *ucontext, uintptr_t trampoline)
{
    stack_t spare = {.ss_sp = call->spare_stack, .ss_size = sizeof(call->spare_stack)}, old;
    bool has_spare = sigaltstack(&spare, &old) == 0;
    uintptr_t pc = saved_register(ucontext, PC_OFFSET);

    guard();
    call->orders.fate = UNWINDER_RETURNED;
    SAY(AGENT_BEGINS, pc & CODE_MASK, &__libc_single_threaded && __libc_single_threaded,
        (uintptr_t)&call->orders);
    size_t count = call_unwinder(call, ucontext);
    running = NULL;
    size_t own = count_own(call->addresses, count, pc, trampoline);
    if (own < count && find(call->addresses, own, count, pc) == own)
        has_reached_pc = true;
    SAY(AGENT_ANSWERS, (uintptr_t)(call->addresses + own), count - own, call->orders.fate);
    unguard();
    if (has_spare)
        sigaltstack(&old, NULL);
}

static HANDLER void on_signal(int signal, siginfo_t *info, void *ucontext)
{
    static __thread volatile bool is_inside __attribute__((tls_model("initial-exec")));
    int saved_errno = errno;

    (void)signal;
    (void)info;
    if (running && running->orders.fate)
        siglongjmp(running->escape, 1);
    if (is_inside)
        return;
    is_inside = true;
    uintptr_t trampoline = (uintptr_t)__builtin_return_address(0);
    for (struct agent_call *call = calls; call < calls + MAX_CALLS; call++)
        if (!atomic_exchange(&call->is_taken, true)) {
            take_sample(call, ucontext, trampoline);
            call->is_taken = false;
            break;
        }
    is_inside = false;
    SAY(AGENT_RETURNS, 0);
    errno = saved_errno;
}

/* Widens an extent that starts at some function to the whole of that function's segment. */
static int widen(struct dl_phdr_info *object, size_t size, void *data)
{
    struct guest_extent *extent = data;

    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        struct guest_extent segment = {start, start + object->dlpi_phdr[i].p_memsz};
        if (object->dlpi_phdr[i].p_type == PT_LOAD && holds(segment, extent->start)) {
            *extent = segment;
            return 1;
        }
    }
    return 0;
}

/* The agent is the first in LD_PRELOAD. */
static void leave_environment(void)
{
    char *list = getenv("LD_PRELOAD"), *rest = list ? strchr(list, ':') : NULL;

    if (rest)
        memmove(list, rest + 1, strlen(rest + 1) + 1);
    else
        unsetenv("LD_PRELOAD");
}

static void refuse(const char *what, const char *why)
{
    fprintf(stderr, "plumbline: %s%s\n", what, why);
    _exit(127);
}

/* This runs before the destructors of the unwinder, which was loaded later. The recorder watches
 * for its first instruction. */
__attribute__((destructor)) static void stop(void)
{
    __asm__ volatile("");
}

__attribute__((constructor)) static void start(void)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART};
    int saved_errno = errno;

    leave_environment();
    /* Preloaded, its symbols could stand in for the program's own, as libunwind's do for libgcc's.
     */
    void *library = dlopen(UNWINDER, RTLD_NOW | RTLD_LOCAL);
    unwind = library ? dlsym(library, "plumbline_unwind") : NULL;
    if (!unwind)
        refuse("cannot load the unwinder: ", dlerror());
    unwinder_code.start = (uintptr_t)unwind;
    agent_code.start = (uintptr_t)on_signal;
    dl_iterate_phdr(widen, &unwinder_code);
    dl_iterate_phdr(widen, &agent_code);

    /* sigfillset() would leave out the signals that libc cancels threads with. */
    memset(&action.sa_mask, 0xff, sizeof(action.sa_mask));
    sigdelset(&action.sa_mask, AGENT_SIGNAL);
    sigaction(AGENT_SIGNAL, &action, NULL);
    SAY(AGENT_READY, (uintptr_t)on_signal & CODE_MASK, (uintptr_t)on_fault & CODE_MASK, SYS_futex,
        SYS_futex_time64, SYS_rt_sigprocmask, (uintptr_t)stop & CODE_MASK);
    /* Many unwinders load or allocate on their first call, so profilers make one in a safe place.
     */
    raise(AGENT_SIGNAL);
#ifdef __powerpc64__
    if (!has_reached_pc)
        refuse("the unwinder cannot be judged: ",
               "it does not get through QEMU's signal frame, which differs from the kernel's");
#endif
    errno = saved_errno;
}
