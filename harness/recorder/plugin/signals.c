#include "harness/recorder/plugin/signals.h"

#include "harness/recorder/plugin/mappings.h"
#include "harness/recorder/plugin/parking.h"
#include "harness/recorder/plugin/segment.h"
#include "harness/recorder/plugin/signal_frame.h"
#include "harness/recorder/plugin/switches.h"

enum {
    SIGNAL_COUNT = 65,
    /* Go may resume a few instructions before the one that it interrupted. */
    RESTART_DISTANCE = 64,
};

static struct handler {
    uint64_t address;
    bool siginfo;
} handlers[SIGNAL_COUNT];

bool maybe_handler[1024];

void signal_set_handler(unsigned signal, uint64_t address, bool siginfo)
{
    if (signal >= SIGNAL_COUNT)
        return;
    handlers[signal] = (struct handler){address, siginfo};
    maybe_handler[address / 2 % G_N_ELEMENTS(maybe_handler)] = true;
}

/* A call or a jump to a handler leaves the stack pointer alone, or pushes one word. */
static const struct handler *entered_handler(const struct shadow *shadow, const struct state *state)
{
    if (state->sp - (shadow->sp - pushed_by_call()) <= 4U * guest.word_size)
        return NULL;
    for (unsigned signal = 1; signal < SIGNAL_COUNT; signal++)
        if (handlers[signal].address == state->pc)
            return &handlers[signal];
    return NULL;
}

/* A handler may change the saved registers: to skip an instruction, to switch stacks, or, as Go's
 * do, to make it look as if the interrupted function had called another. */
static void follow_resumption(struct shadow *shadow, const struct state *state)
{
    uint64_t lowered = shadow->sp - state->sp;

    if (state->pc == shadow->last.pc && !lowered)
        return;
    if (lowered > ARGUMENT_SLACK) {
        switch_by_kernel(shadow, state);
        return;
    }
    uint64_t address = state_return_address(state);
    if (!shadow->adrift && (lowered ? distance(address, shadow->last.pc) <= RESTART_DISTANCE
                                    : guest.link && address == shadow->last.pc &&
                                          distance(state->pc, address) > RESTART_DISTANCE))
        shadow_push(shadow, address, shadow->sp, FRAME_INTERRUPTED);
}

static void enter_handler(struct shadow *shadow, const struct state *saved,
                          const struct state *state)
{
    struct stack *outer = shadow->stack;
    uint64_t trampoline = state_return_address(state);
    bool is_settled = shadow_is_settled(shadow);
    bool is_alternate = range_holds(shadow->alternate, state->sp) &&
                        distance(state->sp, shadow->alternate.end) < distance(state->sp, saved->sp);
    bool is_nested = outer->origin == STACK_OF_SIGNAL && range_holds(outer->bounds, state->sp);
    struct stack *stack = stack_new(STACK_OF_SIGNAL, state->sp,
                                    is_alternate && !is_nested ? shadow->alternate : outer->bounds);

    outer->was_adrift = shadow->adrift;
    if (!shadow->adrift) {
        outer->left_pc = saved->pc;
        outer->left_sp = saved->sp;
    }
    shadow_push(shadow, saved->pc, outer->left_sp, FRAME_INTERRUPTED);
    outer->top->doubtful = !is_settled;
    stack->interrupted_sp = saved->sp;
    channel_lock();
    stack_link(stack, outer);
    switch_to(shadow, stack, false);
    channel_unlock();
    shadow_push(shadow, trampoline, state->sp + pushed_by_call(), FRAME_CALL);
    mappings_need_code(trampoline);
}

/* Several signals can be delivered before any handler runs, each saving the entry to the last. */
static bool follow(struct shadow *shadow, struct state *state, unsigned signals)
{
    const struct handler *handler = signals < SIGNAL_COUNT ? entered_handler(shadow, state) : NULL;

    if (!handler) {
        if (shadow->last.next)
            shadow_advance(shadow, state);
        else if (shadow->left_signal)
            follow_resumption(shadow, state);
        return shadow->last.next != 0;
    }

    struct state saved = {.registers = state->registers,
                          .saved = signal_frame_mend(state, handler->siginfo)};
    saved.pc = code_address(state_register(&saved, guest.pc));
    saved.sp = state_register(&saved, guest.sp);
    shadow->at_entry = mappings_is_entry(saved.pc);
    follow(shadow, &saved, signals + 1);
    enter_handler(shadow, &saved, state);
    return false;
}

bool signal_follow(struct shadow *shadow, struct state *state)
{
    bool direct = follow(shadow, state, 0);

    if (!direct)
        segment_follow_signal(state->registers, shadow->left_signal);
    shadow->left_signal = false;
    return direct;
}

void signal_leave(struct shadow *shadow)
{
    struct stack *handler = shadow->stack;

    shadow->last.next = 0;
    shadow->left_signal = true;
    channel_lock();
    struct stack *outer = handler->origin == STACK_OF_SIGNAL ? stack_outer(handler) : NULL;
    if (outer) {
        shadow->last.pc = outer->top->address;
        shadow->sp = handler->interrupted_sp;
        parking_remove(outer);
        switch_to(shadow, outer, true);
        outer->top--;
        shadow->adrift = outer->was_adrift;
        outer->was_adrift = false;
    }
    channel_unlock();
}
