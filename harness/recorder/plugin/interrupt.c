#include "harness/recorder/plugin/interrupt.h"

#include "harness/guest/protocol.h"
#include "harness/recorder/plugin/qemu.h"
#include "harness/recorder/plugin/segment.h"
#include "harness/recorder/plugin/send.h"
#include "harness/recorder/plugin/signal_frame.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    /* The signal's frame and the unwinder go on the thread's own stack, as with any profiler. */
    NEEDED_ROOM = 24 << 10,
    OWN_FRAMES = 128, /* room in the answer beyond the true depth */
    /* An unwinder hangs if it runs so many instructions. Its first call may build large tables. */
    BUDGET = 30000000,
    BUDGET_FOR_FRAME = 50000,
    FIRST_BUDGET = 1000000000,
    /* Or if it sleeps for so many ticks in which no other thread of ours gets on. */
    TICK_NANOSECONDS = 100000000,
    TICKS_IN_LOCK = 20,
    TICKS_IN_KNOWN_LOCK = 1, /* on which it has deadlocked before */
    TICKS_IN_CALL = 100,
};

static struct {
    uint64_t on_signal, on_fault, stop;
    int64_t futex, futex_time64, sigprocmask;
    atomic_bool is_ready, is_warm;
    atomic_uint calls;
    _Atomic uint64_t fatal_lock;
    pid_t process;
    void *(*get_cpu)(int index);
    void (*leave_block)(void *cpu, uintptr_t caller);
    void (*set_mask)(const sigset_t *mask);
} agent;

static __thread struct excursion {
    enum {
        OUTSIDE,
        INSIDE,
        RETURNING,
    } stage;
    bool has_left;   /* for the agent, since the last step of the program */
    bool is_raised;  /* for the instruction that the shadow stack is at */
    bool is_on_time; /* the handler has interrupted that very instruction */
    bool is_answered;
    bool is_alone;
    uint64_t capacity, budget;
    uint64_t orders; /* the agent's, while the unwinder runs */
    sigset_t mask;   /* as the agent left it for the unwinder, in QEMU's own numbers */
    uint64_t last_pc;
    bool is_repeat; /* the instruction is the same as the last */
    GArray *chain;
    /* While it is in a system call. */
    bool has_timer, is_in_lock, sets_mask;
    uint64_t lock;
    timer_t timer;
    unsigned ticks, calls_seen;
} own;

static void give_order(size_t offset, uint64_t value)
{
    value = guest.big_endian ? GUINT64_TO_BE(value) : GUINT64_TO_LE(value);
    memcpy(memory_at(own.orders + offset), &value, sizeof(value));
}

/* QEMU queues the signal at once, and delivers it when it next leaves the translated code. */
static void raise_signal(void)
{
    tgkill(getpid(), gettid(), AGENT_SIGNAL);
}

static void abandon(enum unwinder_fate fate)
{
    give_order(offsetof(struct agent_orders, fate), fate);
    raise_signal();
}

size_t interrupt_take_chain(uint64_t *chain)
{
    size_t count = own.chain ? own.chain->len : 0;

    if (count)
        memcpy(chain, own.chain->data, count * sizeof(*chain));
    return count;
}

static void enter_agent(struct guest_registers *registers, uint64_t pc)
{
    struct state state = {pc, registers_read(registers, guest.sp), registers, 0};

    signal_frame_mend(&state, true);
    segment_follow_signal(registers, own.has_left);
}

bool interrupt_hides_step(uint64_t pc)
{
    if (own.stage != OUTSIDE) {
        if (own.orders && --own.budget == 0)
            abandon(UNWINDER_LOOPED);
        return true;
    }
    if (agent.on_signal && (pc == agent.on_signal || pc == agent.on_fault)) {
        own.stage = INSIDE;
        if (this_thread)
            enter_agent(&this_thread->registers, pc);
        own.has_left = this_thread;
        return true;
    }
    if (own.has_left)
        segment_follow_signal(&this_thread->registers, true);
    own.has_left = false;
    if (pc == agent.stop)
        agent.is_ready = false;

    /* One of the program's own signals may come first, and then the sample is dropped. */
    bool is_back = own.is_raised && pc == own.last_pc;
    if (is_back && own.is_answered)
        thread_send_sample(this_thread);
    if (own.is_answered)
        g_clear_pointer(&own.chain, g_array_unref);
    own.is_raised = own.is_answered = false;
    own.is_repeat = pc == own.last_pc;
    own.last_pc = pc;
    return is_back;
}

bool interrupt_is_possible(void)
{
    /* s390x runs the target of an EXECUTE as a second step, and cannot take a signal between. */
    return agent.is_ready && !own.is_repeat;
}

/* A handler runs on the alternate stack, or else on the one that it interrupted. */
static uint64_t room_below(const struct shadow *shadow)
{
    const struct stack *stack = shadow->stack;

    if (stack->origin == STACK_OF_SIGNAL && range_holds(shadow->alternate, shadow->sp - 1))
        return shadow->sp - shadow->alternate.start;
    while (stack && stack->origin == STACK_OF_SIGNAL)
        stack = stack_outer(stack);
    return stack && stack->origin == STACK_OF_THREAD && !shadow->adrift &&
                   range_holds(stack->bounds, shadow->sp - 1)
               ? shadow->sp - stack->bounds.start
               : 0;
}

void interrupt_for_sample(unsigned cpu, void *caller)
{
    const struct shadow *shadow = &this_thread->shadow;
    sigset_t blocked;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    channel_lock();
    uint64_t room = room_below(shadow);
    own.capacity = OWN_FRAMES;
    for (const struct stack *stack = shadow->stack; stack; stack = stack_outer(stack))
        own.capacity = MIN(own.capacity + stack_depth(stack), MAX_CHAIN);
    channel_unlock();
    if (sigismember(&blocked, AGENT_SIGNAL) || room < NEEDED_ROOM)
        return;
    own.is_raised = true;
    raise_signal();
    /* This is how QEMU itself leaves an instruction that faults before it has done anything. */
    agent.leave_block(agent.get_cpu((int)cpu), (uintptr_t)caller);
}

static void welcome(const uint64_t *values)
{
    agent.get_cpu = dlsym(RTLD_DEFAULT, "qemu_get_cpu");
    agent.leave_block = dlsym(RTLD_DEFAULT, "cpu_loop_exit_restore");
    agent.set_mask = dlsym(RTLD_DEFAULT, "set_sigmask");
    if (!agent.get_cpu || !agent.leave_block || !agent.set_mask)
        plugin_fail("this QEMU does not let plugins interrupt an instruction");
    agent.on_signal = values[0];
    agent.on_fault = values[1];
    agent.futex = (int64_t)values[2];
    agent.futex_time64 = (int64_t)values[3];
    agent.sigprocmask = (int64_t)values[4];
    agent.stop = values[5];
    agent.process = getpid();
    agent.is_ready = true;
}

static void begin(const uint64_t *values)
{
    own.is_on_time = own.is_raised && values[0] == own.last_pc;
    sigprocmask(SIG_BLOCK, NULL, &own.mask);
    own.is_alone = values[1];
    own.orders = values[2];
    own.capacity = own.is_on_time ? own.capacity : OWN_FRAMES;
    own.budget = agent.is_warm ? BUDGET + BUDGET_FOR_FRAME * own.capacity : FIRST_BUDGET;
    own.ticks = 0;
    agent.calls++;
    give_order(offsetof(struct agent_orders, capacity), own.capacity);
}

static void take_answer(const uint64_t *values)
{
    uint64_t mark = values[2] ? CHAIN_FATES - values[2] : CHAIN_RETURNED;

    own.orders = 0;
    agent.is_warm = true;
    if (own.has_timer)
        timer_delete(own.timer);
    own.has_timer = false;
    if (!own.is_on_time || own.is_answered)
        return;
    own.is_answered = true;
    own.chain = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_array_append_val(own.chain, mark);
    for (uint64_t i = 0; i < MIN(values[1], own.capacity); i++) {
        uint64_t address =
            guest_number(memory_at(values[0] + i * guest.word_size), guest.word_size);
        g_array_append_val(own.chain, address);
    }
}

static void listen_to(uint64_t address)
{
    struct agent_message message = {0};
    uint64_t *values = message.values;

    if (memory_read(address, &message, sizeof(message)) != sizeof(message))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(message.values); i++)
        values[i] = guest_number(&values[i], 8);
    switch (guest_number(&message.says, 8)) {
    case AGENT_READY:
        welcome(values);
        break;
    case AGENT_BEGINS:
        begin(values);
        break;
    case AGENT_ANSWERS:
        take_answer(values);
        break;
    case AGENT_RETURNS:
        own.stage = RETURNING;
        break;
    }
}

/* The timer wakes the thread from its system call, so that the time it sleeps can be counted. */
static void set_timer(long nanoseconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = AGENT_SIGNAL};

    event._sigev_un._tid = gettid();
    if (!own.has_timer && nanoseconds)
        own.has_timer = timer_create(CLOCK_MONOTONIC, &event, &own.timer) == 0;
    if (own.has_timer)
        timer_settime(own.timer, 0, &(struct itimerspec){.it_value = {0, nanoseconds}}, NULL);
}

static void watch_call(int64_t number, const uint64_t arguments[4])
{
    unsigned operation = arguments[1] & FUTEX_CMD_MASK;
    uint8_t word[4] = {0};

    own.sets_mask = number == agent.sigprocmask && arguments[1];
    own.is_in_lock = (number == agent.futex || number == agent.futex_time64) && !arguments[3] &&
                     (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
    own.lock = arguments[0];
    /* No other thread could ever wake it. */
    if (own.is_in_lock && own.is_alone && arguments[1] & FUTEX_PRIVATE_FLAG &&
        memory_read(arguments[0], word, sizeof(word)) &&
        guest_number(word, sizeof(word)) == (uint32_t)arguments[2])
        abandon(UNWINDER_DEADLOCKED);
    else if (number != agent.sigprocmask)
        set_timer(TICK_NANOSECONDS);
}

static void count_tick(void)
{
    unsigned most = !own.is_in_lock                ? TICKS_IN_CALL
                    : own.lock == agent.fatal_lock ? TICKS_IN_KNOWN_LOCK
                                                   : TICKS_IN_LOCK;

    if (++own.ticks != most)
        return;
    if (own.is_in_lock)
        agent.fatal_lock = own.lock;
    abandon(own.is_in_lock ? UNWINDER_DEADLOCKED : UNWINDER_STALLED);
}

static void watch_result(int64_t result)
{
    unsigned calls = agent.calls;

    set_timer(0);
    /* Unwinders block every signal around their locks. They would then die of a crash there, and
     * could not be got out of a hang. */
    if (own.sets_mask && result == 0)
        agent.set_mask(&own.mask);
    if ((result != -EINTR && result != QEMU_SYSCALL_RESTARTS) || calls != own.calls_seen ||
        channel->draining)
        own.ticks = 0;
    else
        count_tick();
    own.calls_seen = calls;
}

/* What the unwinder maps is there for the program too. */
static bool is_hidden(enum pl_syscall call)
{
    return own.stage != OUTSIDE && call != PL_SYS_MMAP && call != PL_SYS_MPROTECT &&
           call != PL_SYS_MUNMAP && call != PL_SYS_MREMAP;
}

bool interrupt_hides_call(enum pl_syscall call, int64_t number, const uint64_t arguments[4])
{
    if (call == PL_SYS_WRITE && (int32_t)arguments[0] == AGENT_DESCRIPTOR) {
        listen_to(arguments[1]);
    } else if (own.orders && call != PL_SYS_RT_SIGRETURN) {
        watch_call(number, arguments);
    } else if (call == PL_SYS_SIGACTION && arguments[0] == AGENT_SIGNAL && arguments[1] &&
               atomic_exchange(&agent.is_ready, false)) {
        /* posix_spawn's child resets every handler just before it starts another program. */
        if (getpid() == agent.process || memory_word(arguments[1]))
            g_printerr(
                "plumbline: warning: a process takes over SIGSTKFLT, so its unwinder gets no "
                "more samples\n");
    }
    return is_hidden(call);
}

bool interrupt_hides_result(enum pl_syscall call, int64_t result)
{
    bool hidden = is_hidden(call);

    if (call == PL_SYS_RT_SIGRETURN && own.stage == RETURNING && result != QEMU_SYSCALL_RESTARTS)
        own.stage = OUTSIDE;
    else if (call != PL_SYS_RT_SIGRETURN && own.orders)
        watch_result(result);
    return hidden;
}
