#include "harness/recorder/plugin/switches.h"

#include "harness/recorder/plugin/functions.h"
#include "harness/recorder/plugin/parking.h"
#include "harness/recorder/plugin/regions.h"

enum {
    /* On a stack whose size is not known, a larger fall may be to the next stack down. */
    LARGE_FRAME = 4096,
    /* So many frames of a parked stack are compared with its memory when it is resumed in place. */
    COMPARED_FRAMES = 8,
    /* So many parked stacks are compared with one that turns up in a new place. */
    COMPARED_STACKS = 1024,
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

/* How well a place fits a stack's frames, from worst to best. */
enum stack_fit {
    FIT_NONE,
    FIT_KNOWN_SITE, /* a call was made there before, as with setjmp followed by alloca */
    FIT_CALL_SP,    /* a function made a call with this stack pointer: a landing pad, or setjmp */
    FIT_MOVED,      /* a return, but on a copy of the stack */
    FIT_WITHIN,     /* in the function that left the stack */
    FIT_RETURN,
};

struct landing {
    enum stack_fit fit;
    struct stack *stack;
    struct shadow_frame *top; /* of the frames that remain */
};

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

static bool is_in_top_frame(const struct stack *stack, uint64_t sp)
{
    return sp >= stack->left_sp && sp + pushed_by_call() <= stack->top->sp;
}

static bool is_local(uint64_t pc, uint64_t other)
{
    if (distance(pc, other) >= LOCAL_HOP)
        return false;

    struct range function = function_around(pc);
    return !function.end || range_holds(function, other) || !function_around(other).end;
}

/* The first function of a stack that was called on is only a guest there, and the memory may be
 * that of some other function's frame. Go's mcall uses the one where a thread's scheduler began. */
static bool may_land_in(const struct stack *stack, const struct shadow_frame *call, uint64_t pc)
{
    if (stack->origin != STACK_CALLED_ON || call != stack->frames + 1 || call > stack->top)
        return true;

    struct range function = function_around(call->address - 1);
    return !function.end || range_holds(function, pc);
}

/* Either the function that left the stack goes on, or another does as if by a tail call, which is
 * what Boost.Context's ontop does. A function that a signal interrupted has no such frame. */
static bool goes_on_in_top_frame(const struct stack *stack, struct arrival arrival)
{
    if (stack->top->kind == FRAME_INTERRUPTED)
        return false;
    if (stack_depth(stack) && arrival.return_address == stack->top->address &&
        arrival.sp + pushed_by_call() == stack->top->sp)
        return true;
    return is_in_top_frame(stack, arrival.sp) && !stack->was_adrift && arrival.sp < stack->base &&
           is_local(arrival.pc, stack->left_pc);
}

/* setjmp returns with its arguments still pushed, which may be below a later call's stack pointer.
 * It returns as deep in its caller's frame as it was called. */
static struct shadow_frame *call_of_lander(const struct stack *stack, struct shadow_frame *below,
                                           struct arrival arrival)
{
    for (struct shadow_frame *call = below;
         call > stack->frames && (call == below || call->sp - arrival.sp <= ARGUMENT_SLACK); call--)
        if (seen_holds(call_depth_context(call - 1, arrival.sp), arrival.pc))
            return call;
    return below;
}

static struct landing fit_of(struct stack *stack, struct arrival arrival, bool is_present,
                             bool is_known_site)
{
    bool may_be_lower =
        is_known_site && !guest.arguments[0] && stack->top->kind == FRAME_INTERRUPTED;

    if (arrival.sp + (may_be_lower ? ARGUMENT_SLACK : 0) < stack->left_sp ||
        arrival.sp > stack->frames->sp)
        return (struct landing){0};

    struct shadow_frame *below = stack_call_below(stack, arrival.sp);
    for (struct shadow_frame *call = below;
         call <= stack->top && arrival.sp - call->sp <= ARGUMENT_SLACK; call++)
        /* A new fiber may start at the very address that was planted for a parked one. */
        if (call->address == arrival.pc &&
            (is_present || call->kind != FRAME_PLANTED || call == stack->top))
            return (struct landing){FIT_RETURN, stack, call - 1};
    if (!is_present && goes_on_in_top_frame(stack, arrival))
        return (struct landing){FIT_WITHIN, stack, stack->top};
    /* A function without a frame makes its calls with its caller's stack pointer. */
    while (below < stack->top && below[1].sp == below->sp &&
           distance(arrival.pc, below[1].address) < distance(arrival.pc, below->address))
        below++;
    if (is_known_site && !guest.arguments[0])
        below = call_of_lander(stack, below, arrival);
    if (!may_land_in(stack, below, arrival.pc))
        return (struct landing){0};
    /* A parked stack may have ended long ago, so it has to fit more closely. */
    if (below <= stack->top && below->kind != FRAME_PLANTED &&
        (is_present || is_known_site ? distance(arrival.sp, below->sp) <= ARGUMENT_SLACK
                                     : arrival.sp == below->sp && arrival.sp < stack->base))
        return (struct landing){FIT_CALL_SP, stack, below - 1};
    return (struct landing){is_known_site ? FIT_KNOWN_SITE : FIT_NONE, stack, below - 1};
}

/* Go copies a stack to make it larger or smaller. Stacks with equal frames need no telling apart.
 */
static struct landing find_moved(const struct shadow *shadow, const struct state *state)
{
    const GQueue *queue = parking_waiting_at(state->pc);
    struct stack *outer = stack_outer(shadow->stack);
    GList likeliest = {.data = outer, .next = queue ? queue->head : NULL};
    const GList *link = outer && outer->waiting.data ? &likeliest : likeliest.next;

    for (unsigned i = 0; link && i < COMPARED_STACKS; link = link->next, i++) {
        struct stack *stack = link->data;
        if (stack->top->address == state->pc && stack_may_move(stack) &&
            stack_is_in_memory(stack, stack->top - 1, state->sp - stack->top->sp, SIZE_MAX, state))
            return (struct landing){FIT_MOVED, stack, stack->top - 1};
    }
    return (struct landing){0};
}

/* A handler is over once what it interrupted has run again, as after siglongjmp. */
static bool is_ended_handler(const struct stack *stack)
{
    while (stack && stack->origin == STACK_OF_SIGNAL)
        stack = stack_outer(stack);
    return !stack;
}

/* Coroutines that share one stack copy their frames in and out of it, so a parked stack counts only
 * if its return addresses are still there. Where others stopped at the same call, one of them may
 * have been copied over it, and differ only in its outermost frames. */
static bool is_in_place(struct landing landing, const struct state *state)
{
    const struct stack *stack = landing.stack;
    bool has_likes = stack->waiting.prev || stack->waiting.next || stack->displaced.data;

    return stack_is_in_memory(stack, landing.top - (landing.fit == FIT_WITHIN), 0,
                              has_likes ? SIZE_MAX : COMPARED_FRAMES, state);
}

static bool goes_on_where_left(struct landing landing)
{
    return landing.fit == FIT_WITHIN ||
           (landing.fit >= FIT_CALL_SP && landing.top[1].sp == landing.stack->top->sp);
}

/* With the lock held. */
static struct landing find_landing(const struct shadow *shadow, const struct state *state,
                                   struct arrival arrival, bool is_known_site)
{
    struct landing best = fit_of(shadow->stack, arrival, true, is_known_site);
    struct stack *around[MAX_NESTED_STACKS + 1], *outer = stack_outer(shadow->stack);
    unsigned count = best.fit == FIT_RETURN ? 0 : parking_around(arrival.sp, around);

    if (outer && shadow->stack->origin == STACK_OF_SIGNAL && arrival.sp < outer->left_sp)
        around[count++] = outer;
    for (unsigned i = 0; i < count; i++) {
        struct landing other = fit_of(around[i], arrival, false, is_known_site);
        if (other.fit > best.fit && !is_ended_handler(other.stack) && is_in_place(other, state))
            best = other;
    }
    if (best.fit >= FIT_WITHIN || shadow->at_entry)
        return best;
    for (const GList *link = parking_displaced()->tail; link; link = link->prev) {
        struct landing other = fit_of(link->data, arrival, false, is_known_site);
        if (other.fit > best.fit && goes_on_where_left(other) && is_in_place(other, state))
            return other;
    }
    return best;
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
                  has_returned || is_ended_handler(present) || present->origin == STACK_UNKNOWN);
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
        find_landing(shadow, state, (struct arrival){state->pc, state->sp, 0}, true);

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

    struct landing landing = find_landing(shadow, state, arrival, is_known_site);
    if (landing.fit < FIT_MOVED) {
        struct landing moved = find_moved(shadow, state);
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
    struct landing landing = find_landing(shadow, state, arrival, false);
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
        find_landing(shadow, state, (struct arrival){shadow->last.pc, shadow->sp, 0}, false);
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
        shadow->adrift = !is_in_top_frame(shadow->stack, state->sp);
    else if (leaves_frames(shadow, state->sp))
        set_adrift(shadow);
    if (shadow->adrift)
        try_outer(shadow, state->sp);
}
