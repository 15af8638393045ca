/*
 * Follows the values that unwinding needs (the stack pointer, the return address and the saved
 * registers) through neutral operations, in terms of the registers at the point where it started.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_TRACKER_H
#define PLUMBLINE_ENGINE_UNWIND_TRACKER_H

#include "arch/unwinding.h"
#include "engine/flow/calls.h"
#include "engine/unwind/rule.h"

/* Besides a register, a value's root may be one of these. */
enum {
    ROOT_UNKNOWN = PL_NO_REG,
    ROOT_CONSTANT = PL_REG_LIMIT,
    ROOT_SPENT,  /* what a call has left in the link register */
    ROOT_OPAQUE, /* a stack pointer that was aligned, or moved by an amount known only at run time
                  */
};

enum {
    MAX_LOADS = 2,
    MAX_SLOTS = 48
};

/* root + offsets[0] + vectors times the register of vector length; then, for each of loads, the
 * word at that address plus the next offset. */
struct tracked {
    uint8_t root;
    uint8_t loads;
    int16_t vectors;
    int32_t offsets[MAX_LOADS + 1];
};

struct stack_slot {
    struct tracked address, value;
};

struct frame_tracker {
    struct pl_image *image;
    const struct pl_arch *arch;
    struct tracked values[PL_REG_LIMIT];
    bool keeps_any_store; /* and not only those through a register that may point at the frame */
    bool may_have_popped; /* it has just passed over a conditional pop, as if that did not run */
    struct tracked from_hook; /* what a profiling hook has popped into the link register */
    unsigned slot_count;
    struct stack_slot slots[MAX_SLOTS];
};

static inline struct tracked tracked_start(pl_reg reg)
{
    return (struct tracked){.root = reg};
}

static inline bool tracked_equal(struct tracked a, struct tracked b)
{
    return memcmp(&a, &b, sizeof(a)) == 0;
}

/* Whether value is what a register started with, plus offsets[0]. */
static inline bool tracked_is_near(struct tracked value, pl_reg reg)
{
    return value.root == reg && !value.loads && !value.vectors;
}

/* Whether a caller may depend on a register. The lazy resolver keeps a hook's link for it. */
static inline bool is_worth_recovering(const struct pl_arch *arch, pl_reg reg)
{
    return arch->registers[reg].role == PL_ROLE_PRESERVED || reg == arch->unwinding->hook_link;
}

void pl_tracker_init(struct frame_tracker *tracker, struct pl_image *image);

/* Runs an instruction's operations but for its transfer; a call, though, is made and comes back.
 * taken says whether the condition of a conditional transfer, and all that shares it, holds. */
void pl_tracker_run(struct frame_tracker *tracker, uint64_t address, const struct pl_op *ops,
                    unsigned count, bool taken);

/* Runs a call whose callee has not come back yet. What the callee may change is lost, and the stack
 * pointer is as it was before the call, which is how a caller's frame is seen from inside. */
void pl_tracker_enter_call(struct frame_tracker *tracker, uint64_t address, const struct pl_op *ops,
                           unsigned count);

/* Brings a new tracker from that view of a frame to the return address at pointer. */
void pl_tracker_resume(struct frame_tracker *tracker, uint64_t pointer);

struct tracked pl_tracker_operand(const struct frame_tracker *tracker, struct pl_operand operand);

/* The word at an address. */
struct tracked pl_tracker_load(const struct frame_tracker *tracker, struct tracked address);

/* Keeps in into only what other says too. Returns whether that changed it. */
bool pl_tracker_join(struct frame_tracker *into, const struct frame_tracker *other);

#endif
