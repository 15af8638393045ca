#include "harness/recorder/plugin/landing.h"

#include "harness/recorder/plugin/functions.h"
#include "harness/recorder/plugin/parking.h"

enum {
    /* So many frames of a parked stack are compared with its memory when it is resumed in place. */
    COMPARED_FRAMES = 8,
    /* So many parked stacks are compared with one that turns up in a new place. */
    COMPARED_STACKS = 1024,
};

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
    return stack_has_in_top_frame(stack, arrival.sp) && !stack->was_adrift &&
           arrival.sp < stack->base && is_local(arrival.pc, stack->left_pc);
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

/* Stacks with equal frames need no telling apart. */
struct landing landing_on_copy(const struct shadow *shadow, const struct state *state)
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

struct landing landing_find(const struct shadow *shadow, const struct state *state,
                            struct arrival arrival, bool is_known_site)
{
    struct landing best = fit_of(shadow->stack, arrival, true, is_known_site);
    struct stack *around[MAX_NESTED_STACKS + 1], *outer = stack_outer(shadow->stack);
    unsigned count = best.fit == FIT_RETURN ? 0 : parking_around(arrival.sp, around);

    if (outer && shadow->stack->origin == STACK_OF_SIGNAL && arrival.sp < outer->left_sp)
        around[count++] = outer;
    for (unsigned i = 0; i < count; i++) {
        struct landing other = fit_of(around[i], arrival, false, is_known_site);
        if (other.fit > best.fit && !stack_is_ended_handler(other.stack) &&
            is_in_place(other, state))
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
