/*
 * The shadow stack: a thread's true callers, learnt by watching its registers. Of a file it knows
 * only where the functions begin and end. docs/recorder.md gives the rules.
 *
 * shadow.c follows calls and returns, switches.c follows the stack pointer to other frames and
 * other stacks, which landing.c finds, and signals.c follows signals.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SHADOW_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SHADOW_H

#include "harness/recorder/plugin/seen.h"
#include "harness/recorder/plugin/stack.h"

enum {
    /* A branch that goes no further than this probably stays in its function. */
    LOCAL_HOP = 512,
    /* For seen.h: the return addresses of the calls that have been made. */
    RETURN_SITE = 0x7265,
    /* A function, with its cold parts, is seldom longer. */
    LARGE_FUNCTION = 32768,
};

/* For seen.h, where arguments are pushed: how far below its caller's frame a call was made. */
static inline uint64_t call_depth_context(const struct shadow_frame *outer, uint64_t sp)
{
    return mix(RETURN_SITE, outer->sp - sp);
}

struct instruction {
    uint64_t pc;
    uint64_t next;      /* 0 if this instruction does not lead to the one that runs after it */
    bool may_side_call; /* see side_calls in arch/emulation.h */
    bool is_entry;      /* a function starts here */
};

/* Where a jump has led, at a stack pointer that its frames do not explain. */
struct arrival {
    uint64_t pc, sp, return_address;
};

struct shadow {
    struct instruction last;
    uint64_t sp; /* before the last instruction */
    /* A hash of the callers that make two runs of an instruction different samples. */
    uint64_t context;
    uint64_t salt; /* sets its contexts apart from other programs', or other threads' */
    /* A hash of the frames that were last added, until whoever samples clears it. */
    uint64_t added;

    struct stack *stack;
    /* The stack pointer has left the stack's frames, and it is not yet known what for. */
    bool adrift;
    struct arrival undecided; /* its pc is 0 if there is none */
    bool frame_released;      /* since the last jump, the stack pointer rose to the caller's */
    bool fell_far;            /* since the last call, it fell far enough to be on another stack */
    bool is_first_function;   /* the stack was jumped to, and no call has been made on it */
    bool just_called;         /* the last jump was a call */
    bool at_entry;            /* the step that is being followed leads to a function's start */
    bool left_signal;
    struct range alternate; /* the alternate signal stack */
    struct recent_lines recent;
};

/* To be called once, with the path of the program. */
void shadows_start(const char *program);

/* The shadow must be zeroed. is_first says that this is the first thread of its program. */
void shadow_init(struct shadow *shadow, uint64_t sp, bool is_first);
void shadow_clear(struct shadow *shadow);

/* The loader has handed over to the program. However it did so, its calls are over. */
void shadow_start_over(struct shadow *shadow);

/* If nothing happened on the way to an instruction, follows the thread there and returns true. */
static inline bool shadow_runs_on(struct shadow *shadow, struct instruction instruction,
                                  uint64_t sp)
{
    if (instruction.pc != shadow->last.next || sp != shadow->sp || shadow->adrift ||
        instruction.is_entry)
        return false;
    shadow->last = instruction;
    return true;
}

/* Follows the thread to the instruction that it is about to run. Returns false if a signal or a
 * return from one led there. */
bool shadow_step(struct shadow *shadow, struct guest_registers *registers,
                 struct instruction instruction, uint64_t sp);

/* Whether the frames are the truth at this moment. */
static inline bool shadow_is_settled(const struct shadow *shadow)
{
    const struct stack *stack = shadow->stack;

    return !shadow->adrift && !stack->top->doubtful &&
           (stack->origin != STACK_CALLED_ON || stack_depth(stack));
}

/* With the lock held: whether a function with no frame, such as setcontext, keeps its return
 * address nowhere. It has dropped it from the stack, or put another call's in the link register. */
bool shadow_has_let_go(const struct shadow *shadow, struct guest_registers *registers);

/* Goes through the callers, innermost first, and on into the stacks that they were called from. It
 * needs the channel's lock. */
struct caller_walk {
    const struct stack *stack;
    const struct shadow_frame *frame; /* NULL at the end */
    bool is_broken; /* it ended at a signal, after which the interrupted stack has run on */
};

struct caller_walk shadow_callers(const struct shadow *shadow);
void shadow_next_caller(struct caller_walk *walk);

/* For signals.c: follows the thread from its last instruction to a state that no signal made. */
void shadow_advance(struct shadow *shadow, const struct state *state);
void shadow_push(struct shadow *shadow, uint64_t address, uint64_t sp, enum frame_kind kind);

#endif
