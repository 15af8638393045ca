#include "harness/recorder/plugin/thread.h"

#include "harness/recorder/plugin/send.h"

#include <unistd.h>

/* So many callers are given even where the stack copy covers fewer. */
enum {
    MIN_TRUE_FRAMES = 256
};

__thread struct thread *this_thread;

static pthread_key_t ending;
static struct fork_event forking;

static void thread_end(void *data)
{
    struct thread *thread = data;

    event_send(EVENT_EXIT, "", 0);
    this_thread = NULL;
    registers_clear(&thread->registers);
    shadow_clear(&thread->shadow);
    g_free(thread);
}

/* Holding the lock across a fork gives the child a whole copy of what it guards. */
static void before_fork(void)
{
    channel_lock();
    forking = (struct fork_event){getpid(), gettid()};
}

static void in_child(void)
{
    channel_forget_ids();
    event_send(EVENT_FORK, &forking, sizeof(forking));
}

void threads_start(void)
{
    pthread_key_create(&ending, thread_end);
    pthread_atfork(before_fork, channel_unlock, in_child);
}

void thread_begin(unsigned cpu)
{
    static atomic_uint count;
    struct thread *thread = g_new0(struct thread, 1);
    g_autoptr(GArray) regions = memory_regions();

    registers_init(&thread->registers, cpu);
    uint64_t sp = registers_read(&thread->registers, guest.sp);
    const struct region *stack = region_at(regions, sp - 1);
    shadow_init(&thread->shadow, stack ? stack->range : (struct range){0, UINT64_MAX}, sp);
    thread->countdown = channel->period;
    if (channel->context == CONTEXT_ALL)
        thread->salt = ++count * UINT64_C(0x9e3779b97f4a7c15);
    pthread_setspecific(ending, thread);
    this_thread = thread;

    if (gettid() != getpid())
        event_send(EVENT_FORK, &(struct fork_event){getpid(), getpid()}, sizeof(struct fork_event));
}

static void read_registers(struct thread *thread, bool all, uint64_t values[PL_MAX_REGS])
{
    memset(values, 0, PL_MAX_REGS * sizeof(*values));
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        if (thread->registers.known >> reg & 1 && (all || guest.registers[reg].sampled))
            values[reg] = registers_read(&thread->registers, reg);
    values[guest.pc] = thread->shadow.pc;
}

static const struct shadow_frame *caller(const struct shadow *shadow, unsigned index)
{
    return &g_array_index(shadow->frames, struct shadow_frame, shadow->frames->len - 1 - index);
}

/* How many callers, from the innermost, have all that they saved within size bytes of stack. */
static unsigned count_reachable(const struct shadow *shadow, size_t size)
{
    bool whole = shadow->sp + size >= shadow->home.end && range_holds(shadow->home, shadow->sp);
    unsigned margin = whole ? 0 : guest.caller_save_area;
    unsigned count = 0;

    while (count < MIN(shadow->frames->len, MAX_TRUE_FRAMES) &&
           caller(shadow, count)->sp >= shadow->sp &&
           caller(shadow, count)->sp - shadow->sp + margin <= size)
        count++;
    return count;
}

void thread_send_sample(struct thread *thread)
{
    const struct shadow *shadow = &thread->shadow;
    uint8_t stack[MAX_STACK_SIZE];
    size_t size = channel->stack_size;

    if (range_holds(shadow->home, shadow->sp - 1))
        size = MIN(size, shadow->home.end - shadow->sp);
    if (size)
        size = memory_read(shadow->sp, stack, size);

    struct sample_event sample = {.stack_size = size, .flags = SAMPLE_UNSETTLED};
    read_registers(thread, false, sample.registers);
    if (shadow_is_settled(shadow)) {
        sample.reachable = count_reachable(shadow, size);
        sample.caller_count = MIN(shadow->frames->len, sample.reachable + MIN_TRUE_FRAMES);
        sample.flags = sample.caller_count < shadow->frames->len ? SAMPLE_CUT : 0;
    }

    size_t total = sizeof(sample) + sample.caller_count * sizeof(uint64_t) + size;
    channel_lock();
    struct sample_event *event = event_begin(EVENT_SAMPLE, total);
    *event = sample;
    for (unsigned i = 0; i < sample.caller_count; i++)
        event->callers[i] =
            caller(shadow, i)->address | (caller(shadow, i)->interrupted ? CALLER_INTERRUPTED : 0);
    memcpy(event->callers + sample.caller_count, stack, size);
    event_end(total);
    channel_unlock();
}

void thread_send_step(struct thread *thread, bool diverted)
{
    const struct shadow *shadow = &thread->shadow;
    struct step_event step = {
        .known = thread->registers.known | UINT64_C(1) << guest.pc,
        .size = MIN(shadow->next - shadow->pc, sizeof(step.code)),
        .diverted = diverted,
    };

    read_registers(thread, true, step.registers);
    memcpy(step.code, memory_at(shadow->pc), step.size);
    event_send(EVENT_STEP, &step, sizeof(step));
}
