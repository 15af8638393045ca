#include "harness/recorder/plugin/thread.h"

#include "harness/guest/protocol.h"
#include "harness/recorder/plugin/chaining.h"
#include "harness/recorder/plugin/interrupt.h"
#include "harness/recorder/plugin/regions.h"
#include "harness/recorder/plugin/start.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* So many callers are given even where the stack copy covers fewer. */
    MIN_TRUE_FRAMES = 256,
    /* Where a run is recorded to be judged, a sample without a truth needs no large copy. */
    UNJUDGED_COPY_SIZE = 1024,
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
    channel_after_fork();
    event_send(EVENT_FORK, &forking, sizeof(forking));
}

void threads_start(void)
{
    pthread_key_create(&ending, thread_end);
    pthread_atfork(before_fork, channel_unlock, in_child);
}

void thread_begin(unsigned cpu)
{
    static bool has_threads;
    struct thread *thread = g_new0(struct thread, 1);

    registers_init(&thread->registers, cpu);
    uint64_t sp = registers_read(&thread->registers, guest.sp);
    shadow_init(&thread->shadow, sp, !has_threads);
    thread->countdown = channel->period;
    pthread_setspecific(ending, thread);
    this_thread = thread;

    if (has_threads) {
        event_send(EVENT_FORK, &(struct fork_event){getpid(), getpid()}, sizeof(struct fork_event));
    } else {
        has_threads = true;
        start_program(sp);
        registers_allow(&thread->registers, start_auxiliary(AT_HWCAP));
        if (!qemu_reads_registers() && !channel->needs_single_step)
            chaining_start(thread->registers.cpu);
    }
}

static void read_registers(struct thread *thread, bool all, uint64_t values[PL_MAX_REGS])
{
    memset(values, 0, PL_MAX_REGS * sizeof(*values));
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        if (thread->registers.known >> reg & 1 && (all || guest.registers[reg].sampled))
            values[reg] = registers_read(&thread->registers, reg);
    values[guest.pc] = thread->shadow.last.pc;
}

/* With the lock held. */
static size_t copy_stack(const struct shadow *shadow, uint8_t *copy)
{
    const struct region *region = region_at(shadow->sp);
    size_t size = channel->stack_size;

    if (range_holds(shadow->stack->bounds, shadow->sp - 1) && !shadow->adrift)
        size = MIN(size, shadow->stack->bounds.end - shadow->sp);
    else if (channel->mode == RECORD_DISTINCT)
        size = MIN(size, UNJUDGED_COPY_SIZE);
    /* A mapped file can be shorter than its mapping. */
    if (!region || !(region->protection & PROT_READ) || region->path[0] ||
        region->range.end - shadow->sp < size)
        return size ? memory_read(shadow->sp, copy, size) : 0;
    memcpy(copy, memory_at(shadow->sp), size);
    return size;
}

/* With the lock held. */
static void copy_below(const struct shadow *shadow, uint8_t below[BELOW_STACK_SIZE])
{
    uint64_t start = shadow->sp - BELOW_STACK_SIZE;
    const struct region *region = region_at(start);

    if (region && region->protection & PROT_READ && !region->path[0] &&
        shadow->sp <= region->range.end)
        memcpy(below, memory_at(start), BELOW_STACK_SIZE);
    else
        memory_read(start, below, BELOW_STACK_SIZE);
}

/* Once a pushed return address is overwritten, it is anyone's guess which of the two is meant. A
 * decoy's only matters while it is the next that could be returned to. */
static bool is_overwritten(const struct shadow *shadow, const struct shadow_frame *frame,
                           const uint8_t *copy, size_t size)
{
    uint64_t offset = frame->sp - guest.word_size - shadow->sp;

    return !guest.link && (frame->kind == FRAME_CALL || (frame->kind == FRAME_DECOY && !offset)) &&
           offset < size && size - offset >= guest.word_size &&
           guest_number(copy + offset, guest.word_size) != frame->address;
}

static uint64_t caller_word(const struct caller_walk *walk)
{
    bool switched =
        walk->stack->origin == STACK_CALLED_ON && walk->frame == walk->stack->frames + 1;

    return walk->frame->address |
           (walk->frame->kind == FRAME_INTERRUPTED ? CALLER_INTERRUPTED : 0) |
           (frame_is_optional(walk->frame) ? CALLER_OPTIONAL : 0) |
           (switched ? CALLER_MAY_BE_LAST : 0);
}

/* With the lock held. A caller is reachable if all that its callees saved is in the copy. */
static void add_callers(const struct shadow *shadow, const uint8_t *copy,
                        struct sample_event *sample)
{
    size_t size = sample->stack_size;
    unsigned margin = shadow->sp + size >= shadow->stack->bounds.end ? 0 : guest.caller_save_area;
    struct caller_walk walk = shadow_callers(shadow);
    unsigned count = 0, reachable = 0;
    bool is_sure = true;

    for (; walk.frame && count < reachable + MIN_TRUE_FRAMES; shadow_next_caller(&walk)) {
        if (count == reachable && count < MAX_TRUE_FRAMES && walk.frame->sp >= shadow->sp &&
            walk.frame->sp - shadow->sp + margin <= size)
            reachable++;
        is_sure &= walk.stack != shadow->stack || !is_overwritten(shadow, walk.frame, copy, size);
        sample->callers[count++] = caller_word(&walk);
    }
    if (is_sure && !walk.is_broken) {
        sample->flags = walk.frame ? SAMPLE_CUT : 0;
        sample->caller_count = count;
        sample->reachable = reachable;
    }
}

void thread_send_sample(struct thread *thread)
{
    const struct shadow *shadow = &thread->shadow;
    size_t most = sizeof(struct sample_event) + channel->stack_size +
                  (MAX_TRUE_FRAMES + MIN_TRUE_FRAMES + MAX_CHAIN + 1) * sizeof(uint64_t);
    uint8_t copy[MAX_STACK_SIZE];

    channel_lock();
    struct sample_event *sample = event_begin(EVENT_SAMPLE, most);
    *sample = (struct sample_event){.flags = SAMPLE_UNSETTLED};
    read_registers(thread, false, sample->registers);
    sample->stack_size = copy_stack(shadow, copy);
    if (shadow_is_settled(shadow) && !shadow_has_let_go(shadow, &thread->registers))
        add_callers(shadow, copy, sample);
    if (sample->stack_size)
        copy_below(shadow, sample->below);
    sample->chain_count = interrupt_take_chain(sample->callers + sample->caller_count);
    size_t words = sample->caller_count + sample->chain_count;
    memcpy(sample->callers + words, copy, sample->stack_size);
    event_end(sizeof(*sample) + words * sizeof(uint64_t) + sample->stack_size);
    channel_unlock();
}

void thread_send_step(struct thread *thread, bool diverted)
{
    const struct shadow *shadow = &thread->shadow;
    struct step_event step = {
        .known = thread->registers.known | UINT64_C(1) << guest.pc,
        .size = MIN(shadow->last.next - shadow->last.pc, sizeof(step.code)),
        .diverted = diverted,
    };

    read_registers(thread, true, step.registers);
    memcpy(step.code, memory_at(shadow->last.pc), step.size);
    event_send(EVENT_STEP, &step, sizeof(step));
}
