#include "harness/recorder/plugin/shadow.h"

#include "harness/recorder/plugin/functions.h"
#include "harness/recorder/plugin/mappings.h"
#include "harness/recorder/plugin/parking.h"
#include "harness/recorder/plugin/signals.h"
#include "harness/recorder/plugin/switches.h"

#include <sys/stat.h>

enum {
    /* A retpoline's call only steps over its trap, and perhaps some padding. */
    RETPOLINE_HOP = 32,
    MAX_PLANTED = 3,
};

/*
 * To see whether the next Thumb instruction straddles a page, QEMU reads its first halfword, and
 * counts that in the size of this one. Telling which it was would take decoding, so both will do.
 */
static bool follows_last(const struct shadow *shadow, uint64_t address)
{
    enum {
        SMALLEST_PAGE = 1024,
        HALFWORD = 2
    };
    const struct instruction *last = &shadow->last;

    return address == last->next || (guest.mode_mask && last->next % SMALLEST_PAGE == 0 &&
                                     address == last->next - HALFWORD && address != last->pc);
}

void shadow_push(struct shadow *shadow, uint64_t address, uint64_t sp, enum frame_kind kind)
{
    stack_push(shadow->stack, address, sp, kind);
    shadow->added = mix(shadow->added, address);
    shadow->frame_released = shadow->fell_far = false;
}

/* A recursion's base case can jump to the return address with a lower stack pointer, and that is no
 * return. A helper that builds its caller's frame does return so. It links through another
 * register, or else it is one straight run of code that lies beyond the call. */
static bool may_lower_sp(const struct shadow *shadow, const struct shadow_frame *frame)
{
    return guest.link &&
           (frame->kind != FRAME_CALL || (shadow->just_called && shadow->last.pc > frame->address));
}

/* A trampoline may give a fiber's function a place to return to, and then jump to it. */
static void plant_again(struct shadow *shadow, const struct state *state)
{
    uint64_t address = state_return_address(state), sp = state->sp + pushed_by_call();

    if (address != shadow->stack->top->address && stack_depth(shadow->stack) < MAX_PLANTED &&
        sp <= shadow->stack->top->sp && mappings_is_code(address))
        shadow_push(shadow, address, sp, FRAME_PLANTED);
}

static bool try_return(struct shadow *shadow, const struct state *state, struct shadow_frame *frame)
{
    if (state->pc != frame->address || frame == shadow->stack->frames)
        return false;
    if (distance(state->sp, frame->sp) > ARGUMENT_SLACK ||
        (state->sp < frame->sp && !may_lower_sp(shadow, frame)))
        return false;
    shadow->stack->top = frame - 1;
    shadow->frame_released = shadow->fell_far = shadow->just_called = false;
    if (frame->kind != FRAME_PLANTED)
        return true;
    shadow->is_first_function = true;
    /* Nothing tells a profiler that this function was not called, and its link register is stale.
     */
    if (guest.link && state_return_address(state) != state->pc)
        plant_again(shadow, state);
    return true;
}

static bool is_speculation_trap(uint64_t address)
{
    uint8_t bytes[2];

    return memory_read(address, bytes, sizeof(bytes)) == sizeof(bytes) &&
           guest_opcode_is(bytes, guest.emulation.speculation_traps,
                           G_N_ELEMENTS(guest.emulation.speculation_traps));
}

/* Such a call may be made only for the address that it leaves, as makecontext's is on ppc64le. */
static bool is_within_function(uint64_t from, uint64_t to)
{
    channel_lock();
    bool is_within = range_holds(function_around(from), to);
    channel_unlock();
    return is_within;
}

/* If the last instruction was a call, gives its frame's address and kind. */
static bool was_call(const struct shadow *shadow, const struct state *state,
                     struct shadow_frame *frame)
{
    uint64_t hop = state->pc - shadow->last.next;

    if (state->sp != shadow->sp - pushed_by_call())
        return false;
    frame->kind = FRAME_CALL;
    frame->address = guest.link ? state_return_address(state)
                                : guest_number(memory_at(state->sp), guest.word_size);
    if (follows_last(shadow, frame->address)) {
        if (hop <= RETPOLINE_HOP && !guest.link && (!hop || is_speculation_trap(frame->address)))
            frame->kind = FRAME_DECOY;
        else if (guest.link && hop < LOCAL_HOP && !shadow->at_entry &&
                 is_within_function(shadow->last.pc, state->pc))
            frame->kind = FRAME_BY_HAND;
        return true;
    }
    /* A short hop may only be over some constants, to learn their address. */
    frame->kind = hop < LOCAL_HOP && !shadow->at_entry ? FRAME_DECOY : FRAME_SIDE_CALL;
    frame->address = shadow->last.next;
    return shadow->last.may_side_call && state_holds(state, frame->address);
}

static void follow_call(struct shadow *shadow, const struct state *state,
                        const struct shadow_frame *frame)
{
    if (shadow->adrift)
        switch_by_call(shadow, state);

    struct stack *stack = shadow->stack;
    if (guest.link && stack->top->kind == FRAME_DECOY)
        stack->top--;
    /* The call has overwritten a return address that was popped. */
    if (!guest.link && stack_depth(stack) && stack->top->sp == shadow->sp &&
        !state_holds(state, stack->top->address))
        stack->top--;
    shadow->is_first_function = false;
    shadow->just_called = true;
    shadow_push(shadow, frame->address, shadow->sp, frame->kind);
    if (frame->kind != FRAME_DECOY)
        seen_add(&shadow->recent, RETURN_SITE, frame->address);
    if (!guest.arguments[0])
        seen_add(&shadow->recent, call_depth_context(stack->top - 1, shadow->sp), frame->address);
}

static bool is_in_caller_save_area(const struct shadow_frame *frame)
{
    for (unsigned at = 0; at < guest.caller_save_area; at += guest.word_size)
        if (memory_word(frame->sp + at) == frame->address)
            return true;
    return false;
}

/* As __builtin_longjmp does, or a nested function's goto. Few jumps do, so those that do not are
 * remembered. */
static bool jumps_into_caller(struct shadow *shadow, const struct state *state)
{
    uint64_t return_address = shadow->stack->top->address;

    if (distance(state->pc, return_address) > LARGE_FUNCTION ||
        seen_lately(&shadow->recent, mix(1, return_address), state->pc))
        return false;
    channel_lock();
    bool enters = jump_enters_caller(shadow->last.pc, state->pc, return_address);
    channel_unlock();
    if (!enters)
        seen_add_own(&shadow->recent, mix(1, return_address), state->pc);
    return enters;
}

/* At a jump to another function's start. A return address that a real call left behind is stale. */
static void follow_call_by_hand(struct shadow *shadow, const struct state *state)
{
    uint64_t sp = state->sp + pushed_by_call();

    if (!guest.link && sp >= shadow->stack->top->sp)
        return;

    uint64_t address = state_return_address(state);
    if (address == shadow->stack->top->address || address == state->pc ||
        distance(address, shadow->last.pc) > LARGE_FUNCTION || seen_has(RETURN_SITE, address))
        return;
    channel_lock();
    struct range function = function_around(shadow->last.pc);
    channel_unlock();
    if (range_holds(function, address) && address != function.start &&
        !range_holds(function, state->pc))
        shadow_push(shadow, address, sp, FRAME_BY_HAND);
}

/* A jump with the stack pointer that the caller had is a tail call, or is within a function without
 * a frame, as long as the return address is kept somewhere. Otherwise the call is over. */
static void jump_without_frame(struct shadow *shadow, const struct state *state)
{
    struct shadow_frame *top = shadow->stack->top;
    bool returns = looks_like_return(shadow, state);

    if (!guest.link) {
        if (returns || !state_holds(state, top->address))
            shadow->stack->top--;
    } else if (top->kind == FRAME_CALL && jumps_into_caller(shadow, state)) {
        shadow->stack->top--;
    } else if ((returns || shadow->frame_released) && !frame_is_optional(top) &&
               !state_holds(state, top->address) && (returns || !is_in_caller_save_area(top))) {
        if (returns)
            shadow->stack->top--;
        else
            top->doubtful = true;
    }
}

/* A function that made calls on another stack returns without having been seen to switch back. */
static bool leaves_borrowed_stack(const struct shadow *shadow, const struct state *state)
{
    return shadow->stack->origin == STACK_CALLED_ON && !stack_depth(shadow->stack) &&
           looks_like_return(shadow, state);
}

/* The function that a fiber began with has made its calls, and now jumps to another. */
static bool leaves_trampoline(const struct shadow *shadow)
{
    const struct stack *stack = shadow->stack;

    return guest.link && shadow->at_entry && stack->origin == STACK_JUMPED_TO &&
           (!stack_depth(stack) || stack->top->kind == FRAME_PLANTED);
}

static void follow_jump(struct shadow *shadow, const struct state *state)
{
    struct stack *stack = shadow->stack;

    for (struct shadow_frame *frame = stack->top; frame_is_optional(frame); frame--)
        if (try_return(shadow, state, frame - 1))
            return;
    if (state->sp == stack->top->sp && stack_depth(stack))
        jump_without_frame(shadow, state);
    else if (shadow->fell_far || (stack->origin == STACK_UNKNOWN && !stack_depth(stack)) ||
             leaves_borrowed_stack(shadow, state))
        switch_suspected(shadow, state);
    if (stack == shadow->stack && (shadow->is_first_function || leaves_trampoline(shadow)))
        plant_again(shadow, state);
    if (shadow->at_entry && stack == shadow->stack && !shadow->is_first_function)
        follow_call_by_hand(shadow, state);
    shadow->frame_released = shadow->just_called = false;
}

static void follow_move(struct shadow *shadow, const struct state *state)
{
    struct stack *stack = shadow->stack;

    while (!shadow->adrift && stack->top->kind == FRAME_DECOY &&
           state->sp + pushed_by_call() > stack->top->sp && state->sp <= stack->top[-1].sp)
        stack->top--;
    shadow->frame_released = state->sp == stack->top->sp;
    if (shadow->adrift || state->sp > stack->top->sp ||
        distance(state->sp, shadow->sp) > ARGUMENT_SLACK)
        switch_by_move(shadow, state);
}

void shadow_advance(struct shadow *shadow, const struct state *state)
{
    bool moved = state->sp != shadow->sp;
    /* An instruction that faults, repeats or restarts stays where it is. */
    bool jumped = !follows_last(shadow, state->pc) && (state->pc != shadow->last.pc || moved);
    const struct stack *before = shadow->stack;
    size_t depth = stack_depth(before);
    struct shadow_frame call;

    if (jumped && !shadow->adrift && try_return(shadow, state, shadow->stack->top))
        return;
    /* A call that never returns may lead to the very next instruction. */
    if ((jumped || (guest.link ? shadow->at_entry && !shadow->adrift : moved)) &&
        was_call(shadow, state, &call)) {
        follow_call(shadow, state, &call);
        return;
    }
    /* A return that leads to the very next instruction is seen only by its other marks. */
    jumped |= shadow->adrift && looks_like_return(shadow, state);
    if (moved)
        follow_move(shadow, state);
    if (jumped && shadow->adrift)
        switch_by_jump(shadow, state);
    else if (jumped && (before != shadow->stack || depth == stack_depth(before)) &&
             !try_return(shadow, state, shadow->stack->top))
        follow_jump(shadow, state);
    /* A function that pops its arguments makes a retpoline's call above its own frame. */
    else if (jumped && before == shadow->stack && leaves_borrowed_stack(shadow, state))
        switch_suspected(shadow, state);
}

static void update_context(struct shadow *shadow)
{
    shadow->context = shadow->stack->top->context ^ shadow->salt;
    if (!shadow_is_settled(shadow))
        shadow->context = ~shadow->context;
}

bool shadow_step(struct shadow *shadow, struct guest_registers *registers,
                 struct instruction instruction, uint64_t sp)
{
    struct state state = {instruction.pc, sp, registers, 0};
    bool direct = shadow->last.next && !signal_may_lead_to(state.pc);

    shadow->at_entry = instruction.is_entry;
    if (direct)
        shadow_advance(shadow, &state);
    else
        direct = signal_follow(shadow, &state);
    shadow->last = instruction;
    shadow->sp = state.sp;
    update_context(shadow);
    return direct;
}

bool shadow_has_let_go(const struct shadow *shadow, struct guest_registers *registers)
{
    const struct shadow_frame *top = shadow->stack->top;
    struct state state = {shadow->last.pc, shadow->sp, registers, 0};

    if (!stack_depth(shadow->stack) || top->kind != FRAME_CALL || top->sp != shadow->sp ||
        state_holds(&state, top->address))
        return false;
    if (!guest.link)
        return true;

    /* The save area may have a copy that the lazy resolver left. */
    uint64_t link = state_return_address(&state);
    return distance(link, state.pc) >= LOCAL_HOP && seen_holds(RETURN_SITE, link) &&
           (!is_in_caller_save_area(top) || jump_enters_caller(state.pc, link, top->address));
}

static void skip_ended_stacks(struct caller_walk *walk)
{
    while (walk->frame == walk->stack->frames) {
        const struct stack *outer = stack_outer(walk->stack);
        if (!outer) {
            walk->is_broken = walk->stack->origin == STACK_OF_SIGNAL;
            walk->frame = NULL;
            return;
        }
        *walk = (struct caller_walk){outer, outer->top, false};
    }
}

struct caller_walk shadow_callers(const struct shadow *shadow)
{
    struct caller_walk walk = {shadow->stack, shadow->stack->top, false};

    skip_ended_stacks(&walk);
    return walk;
}

void shadow_next_caller(struct caller_walk *walk)
{
    walk->frame--;
    skip_ended_stacks(walk);
}

/* With the lock held. */
static struct stack *new_thread_stack(uint64_t sp, bool is_first)
{
    struct stack *stack = stack_new(STACK_OF_THREAD, sp, region_around(sp - 1));

    /* Only the arguments are above the first stack pointer, and a loader may drop some. */
    if (is_first)
        stack->frames->sp = stack->bounds.end;
    if (channel->mode == RECORD_DISTINCT)
        stack->bounds.end = MIN(stack->bounds.end, sp + COPIED_ABOVE_BASE);
    return stack;
}

static uint64_t program_hash;

void shadows_start(const char *program)
{
    struct stat status = {0};

    stat(program, &status);
    program_hash =
        mix(mix(mix(1, g_str_hash(program)), status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
}

void shadow_init(struct shadow *shadow, uint64_t sp, bool is_first)
{
    static unsigned threads;

    channel_lock();
    shadow->stack = new_thread_stack(sp, is_first);
    shadow->sp = sp;
    shadow->salt = channel->context == CONTEXT_ALL ? mix(1, ++threads) : program_hash;
    channel_unlock();
}

void shadow_start_over(struct shadow *shadow)
{
    channel_lock();
    parking_forget(region_around(shadow->sp - 1));
    switch_to(shadow, new_thread_stack(shadow->sp, true), true);
    channel_unlock();
    update_context(shadow);
}

void shadow_clear(struct shadow *shadow)
{
    channel_lock();
    stack_unref(shadow->stack);
    channel_unlock();
}
