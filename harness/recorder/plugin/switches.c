#include "harness/recorder/plugin/switches.h"

#include "harness/recorder/plugin/functions.h"
#include "harness/recorder/plugin/landing.h"
#include "harness/recorder/plugin/parking.h"
#include "harness/recorder/plugin/regions.h"

enum {
    /* On a stack whose size is not known, a larger fall may be to the next stack down. */
    LARGE_FRAME = 4096,
    SWITCHER_PROBES = 64,
};

/* The set of instructions that have been seen to change stacks. Two stacks may be close together,
 * and then nothing else tells a switch to the lower one from alloca. It is asked about every large
 * frame, so it takes no lock. */
static _Atomic uint64_t switchers[4096];

/* The slot that holds pc, or else a free one, or else one to give up for it. */
static _Atomic uint64_t *switcher_slot(uint64_t pc)
{
    uint64_t hash = mix(1, pc);
    _Atomic uint64_t *slot = NULL;

    for (unsigned i = 0; i < SWITCHER_PROBES; i++) {
        slot = &switchers[(hash + i) % G_N_ELEMENTS(switchers)];
        if (*slot == pc || !*slot)
            break;
    }
    return slot;
}

void switch_to(struct shadow *shadow, struct stack *stack, bool has_ended)
{
    if (has_ended)
        stack_unref(shadow->stack);
    else
        parking_add(shadow->stack);
    shadow->stack = stack;
    shadow->adrift = shadow->frame_released = shadow->fell_far = shadow->is_first_function = false;
    shadow->undecided.pc = 0;
}

static void learn_switcher(const struct shadow *shadow)
{
    *switcher_slot(shadow->stack->left_pc) = shadow->stack->left_pc;
}

static void set_adrift(struct shadow *shadow)
{
    shadow->adrift = true;
    shadow->stack->left_pc = shadow->last.pc;
    shadow->stack->left_sp = shadow->sp;
}

static struct range bounds_from(uint64_t base)
{
    return (struct range){region_around(base - 1).start, base + COPIED_ABOVE_BASE};
}

/* With the lock held. */
static void land(struct shadow *shadow, struct landing landing, uint64_t sp)
{
    struct stack *present = shadow->stack, *stack = landing.stack;

    if (stack != present) {
        bool has_returned = stack_outer(present) == stack && !stack_depth(present);
        learn_switcher(shadow);
        parking_remove(stack);
        switch_to(shadow, stack,
                  has_returned || stack_is_ended_handler(present) ||
                      present->origin == STACK_UNKNOWN);
    }
    if (landing.fit == FIT_MOVED) {
        stack_shift(stack, sp - stack->top->sp);
        stack->bounds = bounds_from(stack->base);
    }
    stack->top = landing.top;
    stack->was_adrift = shadow->adrift = shadow->frame_released = shadow->fell_far = false;
    shadow->undecided.pc = 0;
}

/* With the lock held: the running or the thread's own stack that has sp among its frames. */
static const struct stack *find_container(const struct shadow *shadow, uint64_t sp)
{
    struct stack *around[MAX_NESTED_STACKS];
    unsigned count = parking_around(sp, around);

    if (sp > shadow->stack->left_sp && sp < shadow->stack->base)
        return shadow->stack;
    for (unsigned i = 0; i < count; i++)
        if (around[i]->origin == STACK_OF_THREAD)
            return around[i];
    return NULL;
}

/* With the lock held. A stack that is a local array ends at the next call that was made below it.
 */
static struct stack *new_stack(const struct shadow *shadow, enum stack_origin origin, uint64_t sp)
{
    const struct stack *container = find_container(shadow, sp);
    struct range bounds = bounds_from(sp);

    if (container && origin == STACK_JUMPED_TO) {
        bounds.start = stack_sp_at(container, stack_call_below(container, sp - 1));
        if (sp - bounds.start < SMALLEST_STACK)
            origin = STACK_UNKNOWN;
    }
    return stack_new(origin, sp, bounds);
}

/* With the lock held. */
static void start_stack(struct shadow *shadow, struct arrival arrival, bool is_fresh)
{
    struct stack *stack = new_stack(shadow, is_fresh ? STACK_JUMPED_TO : STACK_UNKNOWN, arrival.sp);

    if (stack->origin == STACK_JUMPED_TO)
        learn_switcher(shadow);
    switch_to(shadow, stack, shadow->stack->origin == STACK_UNKNOWN);
    if (stack->origin != STACK_JUMPED_TO)
        return;
    shadow->is_first_function = true;
    if (arrival.return_address && arrival.return_address < ADDRESS_LIMIT)
        shadow_push(shadow, arrival.return_address, arrival.sp + pushed_by_call(), FRAME_PLANTED);
}

/* Where a call pushes nothing, a stack in a local array can begin at the very stack pointer of an
 * outer call. A function's entry differs from a landing pad in that it goes on to make a frame. */
static bool may_be_entry(struct landing landing, bool is_known_site)
{
    return guest.link && landing.fit == FIT_CALL_SP && !is_known_site &&
           landing.top[1].sp - stack_sp_at(landing.stack, landing.top + 2) >= SMALLEST_STACK;
}

/* How a thread came to a place that its frames do not explain. */
enum passage {
    BY_BRANCH, /* probably within the function that moved the stack pointer */
    BY_JUMP,
    BY_KERNEL,
};

/* A place that fits no frames is a new stack's first function, unless it seems to continue calls
 * that we have lost or never saw. */
static bool is_entry(const struct shadow *shadow, struct arrival arrival, enum passage passage)
{
    const struct stack *stack = shadow->stack;
    bool may_be_returning = stack->origin == STACK_UNKNOWN ||
                            (stack->origin == STACK_JUMPED_TO &&
                             (!stack_depth(stack) || stack->top->kind == FRAME_PLANTED));

    return passage == BY_JUMP && !parking_waiting_at(arrival.pc) &&
           (!may_be_returning || arrival.sp - stack->left_sp > MAX_STACK_SIZE);
}

/* With the lock held: whether a jump leads into the function whose frame the stack pointer is in.
 */
static bool enters_own_frame(const struct shadow *shadow, const struct state *state)
{
    struct landing landing =
        landing_find(shadow, state, (struct arrival){state->pc, state->sp, 0}, true);

    return landing.fit && landing.top < landing.stack->top &&
           jump_enters_caller(shadow->last.pc, state->pc, landing.top[1].address);
}

static void arrive(struct shadow *shadow, const struct state *state, enum passage passage)
{
    struct arrival arrival = {state->pc, state->sp, state_return_address(state)};
    /* What follows a call that never returns may be another function. */
    bool is_known_site = !shadow->at_entry && seen_has(RETURN_SITE, state->pc);

    channel_lock();
    bool is_landing = (!is_known_site || passage == BY_BRANCH) && enters_own_frame(shadow, state);
    if (is_landing) {
        is_known_site = true;
        passage = BY_JUMP;
    }

    struct landing landing = landing_find(shadow, state, arrival, is_known_site);
    if (landing.fit < FIT_MOVED) {
        struct landing moved = landing_on_copy(shadow, state);
        landing = moved.fit ? moved : landing;
    }
    if (passage != BY_BRANCH || landing.fit == FIT_RETURN || landing.fit == FIT_MOVED) {
        /* No landing pad is the very first instruction of a function. */
        if (may_be_entry(landing, is_known_site) && shadow->at_entry)
            start_stack(shadow, arrival, true);
        else if (may_be_entry(landing, is_known_site))
            shadow->undecided = arrival;
        else if (landing.fit)
            land(shadow, landing, state->sp);
        else
            start_stack(shadow, arrival, !is_known_site && is_entry(shadow, arrival, passage));
    }
    channel_unlock();
    if (is_landing || (landing.fit == FIT_WITHIN && passage != BY_BRANCH && !shadow->at_entry))
        seen_add(&shadow->recent, RETURN_SITE, state->pc);
}

static void decide(struct shadow *shadow, const struct state *state, bool made_frame)
{
    struct arrival arrival = shadow->undecided;

    channel_lock();
    struct landing landing = landing_find(shadow, state, arrival, false);
    if (!made_frame && landing.fit == FIT_CALL_SP &&
        distance(arrival.pc, landing.top[1].address) < LARGE_FUNCTION)
        land(shadow, landing, arrival.sp);
    else
        start_stack(shadow, arrival, made_frame);
    channel_unlock();
}

void switch_by_jump(struct shadow *shadow, const struct state *state)
{
    bool is_branch = distance(state->pc, shadow->last.pc) < LOCAL_HOP && state->sp == shadow->sp &&
                     !state_holds(state, state->pc);

    if (!shadow->undecided.pc)
        arrive(shadow, state, is_branch ? BY_BRANCH : BY_JUMP);
}

void switch_by_kernel(struct shadow *shadow, const struct state *state)
{
    if (!shadow->adrift)
        set_adrift(shadow);
    arrive(shadow, state, BY_KERNEL);
}

void switch_by_call(struct shadow *shadow, const struct state *state)
{
    struct stack *outer = shadow->stack;

    if (shadow->undecided.pc) {
        decide(shadow, state, false);
        return;
    }
    channel_lock();
    struct landing landing =
        landing_find(shadow, state, (struct arrival){shadow->last.pc, shadow->sp, 0}, false);
    if (landing.fit == FIT_WITHIN) {
        land(shadow, landing, shadow->sp);
    } else {
        /* Among the stack's own frames, this is more likely a landing that went unnoticed. */
        bool doubtful = landing.fit && landing.stack == outer;
        bool has_lost_callers =
            outer->origin == STACK_CALLED_ON && !stack_depth(outer) && !stack_outer(outer);
        struct stack *stack = new_stack(shadow, STACK_CALLED_ON, shadow->sp);
        stack_link(stack, outer);
        stack->top->doubtful |= doubtful || has_lost_callers;
        switch_to(shadow, stack, false);
    }
    channel_unlock();
}

void switch_suspected(struct shadow *shadow, const struct state *state)
{
    if (looks_like_return(shadow, state)) {
        if (!shadow->fell_far)
            set_adrift(shadow);
        shadow->adrift = true;
        arrive(shadow, state, BY_JUMP);
    } else if (state_holds(state, state->pc)) {
        shadow->stack->top->doubtful = true;
    }
}

/* A parked stack that reaches up to where the thread was has ended: this one has its memory. */
static bool falls_to_parked(uint64_t from, uint64_t sp)
{
    struct stack *around[MAX_NESTED_STACKS];

    channel_lock();
    bool found = parking_around(sp, around) && around[0]->origin != STACK_OF_SIGNAL &&
                 around[0]->frames->sp < from &&
                 sp == stack_sp_at(around[0], stack_call_below(around[0], sp));
    channel_unlock();
    return found;
}

static bool leaves_frames(struct shadow *shadow, uint64_t sp)
{
    struct stack *stack = shadow->stack;

    if (sp > stack->frames->sp || sp < stack->bounds.start)
        *switcher_slot(shadow->last.pc) = shadow->last.pc;
    if (sp > stack->top->sp || *switcher_slot(shadow->last.pc) == shadow->last.pc ||
        (stack->origin == STACK_CALLED_ON && !stack_depth(stack)))
        return true;
    if (sp > shadow->sp || stack->origin == STACK_OF_THREAD)
        return false;
    if (shadow->sp - sp > LARGE_FRAME && stack->origin != STACK_OF_SIGNAL) {
        shadow->fell_far = true;
        stack->left_pc = shadow->last.pc;
        stack->left_sp = shadow->sp;
    }
    return falls_to_parked(shadow->sp, sp);
}

/* A function that made a call on another stack takes its own stack pointer back. */
static void try_outer(struct shadow *shadow, uint64_t sp)
{
    if (shadow->stack->origin != STACK_CALLED_ON || stack_depth(shadow->stack))
        return;
    channel_lock();
    struct stack *outer = stack_outer(shadow->stack);
    if (outer && sp + ARGUMENT_SLACK >= outer->left_sp && sp <= outer->top->sp)
        land(shadow, (struct landing){FIT_WITHIN, outer, outer->top}, sp);
    channel_unlock();
}

void switch_by_move(struct shadow *shadow, const struct state *state)
{
    if (shadow->undecided.pc)
        decide(shadow, state, state->sp < shadow->sp);
    else if (shadow->adrift)
        shadow->adrift = !stack_has_in_top_frame(shadow->stack, state->sp);
    else if (leaves_frames(shadow, state->sp))
        set_adrift(shadow);
    if (shadow->adrift)
        try_outer(shadow, state->sp);
}
