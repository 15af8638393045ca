/* The calls that are under way on one stack: a thread's, a fiber's or a signal handler's. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_STACK_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_STACK_H

#include "harness/recorder/plugin/state.h"

enum {
    /* A function's stack pointer varies by this much around its calls, as it pushes and pops
     * arguments. A larger move may be to another stack. */
    ARGUMENT_SLACK = 256,
    /* A frame with less room than this has no stack in a local array. */
    SMALLEST_STACK = 1024,
};

enum frame_kind {
    FRAME_CALL,
    FRAME_SIDE_CALL,   /* links through another register, and may return with a lower sp */
    FRAME_INTERRUPTED, /* by a signal: the address is no return address */
    /* A profiler may give the rest, or leave them out. */
    FRAME_DECOY,   /* looks like a call, but probably only fetches the pc or guards a retpoline */
    FRAME_BY_HAND, /* a function gave another a place to return to, and jumped to it */
    FRAME_PLANTED, /* where a stack's first function would return, though nothing called it */
};

struct shadow_frame {
    uint64_t address; /* where the caller goes on */
    uint64_t sp;      /* the caller's stack pointer there */
    uint64_t context; /* a hash of this address and the outer ones that belong to the context */
    enum frame_kind kind;
    bool doubtful; /* this frame, or one further out, may be false */
};

enum stack_origin {
    STACK_OF_THREAD,
    STACK_JUMPED_TO, /* a fiber's or a goroutine's */
    STACK_CALLED_ON, /* a function moved the stack pointer here, and then made a call */
    STACK_OF_SIGNAL, /* a handler's, even where it lies just below the interrupted frames */
    STACK_UNKNOWN,   /* the thread came here in the middle of calls that we did not see */
};

struct stack {
    /* frames[0] stands for no call. Its sp is the highest that belongs to the stack. */
    struct shadow_frame *frames, *top;
    unsigned capacity;
    enum stack_origin origin;
    uint64_t base;       /* the stack pointer that it began with */
    struct range bounds; /* how far down it can grow, and where a copy of it should end */

    /* The stack that called on this one or was interrupted. Its frames continue these for as long
     * as it has not run since, which its turn shows. */
    struct stack *outer;
    unsigned outer_turn;
    unsigned turn;
    uint64_t interrupted_sp; /* for a signal handler: the stack pointer that the kernel saved */

    /* The last instruction that ran with the stack pointer here. */
    uint64_t left_pc, left_sp;
    bool was_adrift;          /* a signal came after the stack pointer had left */
    GList waiting, displaced; /* see parking.c */
};

/* Stacks are counted references. All but a thread's present one need the channel's lock. */
struct stack *stack_new(enum stack_origin origin, uint64_t base, struct range bounds);
struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);

/* Makes the frames of outer, which has been parked, the continuation of a new stack's. */
void stack_link(struct stack *stack, struct stack *outer);

static inline struct stack *stack_outer(const struct stack *stack)
{
    return stack->outer && stack->outer->turn == stack->outer_turn ? stack->outer : NULL;
}

static inline size_t stack_depth(const struct stack *stack)
{
    return stack->top - stack->frames;
}

/* A handler is over once what it interrupted has run again, as after siglongjmp. */
static inline bool stack_is_ended_handler(const struct stack *stack)
{
    while (stack && stack->origin == STACK_OF_SIGNAL)
        stack = stack_outer(stack);
    return !stack;
}

static inline bool stack_has_in_top_frame(const struct stack *stack, uint64_t sp)
{
    return sp >= stack->left_sp && sp + pushed_by_call() <= stack->top->sp;
}

/* Whether a copy of it would be known again. One that was called on needs a frame to be known by,
 * besides the one that is returned to. */
static inline bool stack_may_move(const struct stack *stack)
{
    return stack->origin == STACK_JUMPED_TO ||
           (stack->origin == STACK_CALLED_ON && stack_depth(stack) > 1);
}

static inline bool frame_is_optional(const struct shadow_frame *frame)
{
    return frame->kind >= FRAME_DECOY;
}

void stack_push(struct stack *stack, uint64_t address, uint64_t sp, enum frame_kind kind);

/* The outermost call that was made at or below sp, or the place after the top if there is none. */
struct shadow_frame *stack_call_below(const struct stack *stack, uint64_t sp);

/* The stack pointer of a call, which may be the place after the top. */
static inline uint64_t stack_sp_at(const struct stack *stack, const struct shadow_frame *call)
{
    return call <= stack->top ? call->sp : stack->left_sp;
}

/* Whether the memory, shift bytes from where the stack was, has its innermost return addresses. */
bool stack_is_in_memory(const struct stack *stack, const struct shadow_frame *top, uint64_t shift,
                        size_t max_frames, const struct state *state);

/* The program has copied the stack to another place. */
void stack_shift(struct stack *stack, uint64_t shift);

#endif
