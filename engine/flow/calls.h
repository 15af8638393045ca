/*
 * What a call does, worked out once from the callee's code. The graph, the unwinder and the type
 * engine each apply it to values of their own.
 */
#ifndef PLUMBLINE_ENGINE_FLOW_CALLS_H
#define PLUMBLINE_ENGINE_FLOW_CALLS_H

#include "engine/flow/graph.h"

enum {
    MAX_HELPER_INSTRUCTIONS = 64,
    MAX_JUMP_DISTANCE = 64, /* of a call that is taken for a jump */
};

struct call_effect {
    /* A bit for each register that may come back changed, but for the stack pointer and the one
     * that the call links through. */
    uint64_t changed;
    bool is_leaf; /* all its code was read, so changed holds only what it really writes */
    /* How much higher the stack pointer is after the call than before. It is below 0 where the
     * callee builds its caller's frame, and 0 where it is not known. */
    int32_t popped;
    bool may_pop;      /* its return was not found, and callees may pop their arguments */
    bool pops_link;    /* the word that it pops goes into the link register */
    pl_reg fetches_pc; /* the register in which it gives its own return address, if it does */
    /* It drops or replaces its return address, as the inner call of a retpoline does, or takes
     * down its caller's frame and returns for it. So the call is only a jump that leaves an
     * address. */
    bool is_jump;
    /* A helper is straight code that does part of its caller's work, outside the calling
     * convention: it saves or restores the caller's registers, moves the stack pointer, or returns
     * through a register of its own. Its instructions are listed in the order in which they run. */
    unsigned helper_length;
    const struct flow_instruction *helper;
};

/* For a call to a code pointer, which is 0 if it is not known. The result is never NULL, and lives
 * as long as the image. */
const struct call_effect *pl_call_effect(struct pl_image *image, uint64_t pointer);

/* The same for one call, whose surroundings may show what the callee's code does not. */
const struct call_effect *pl_effect_of_call(struct pl_image *image, uint64_t target,
                                            uint64_t return_pointer);

/* Makes a branch of a call whose effect is_jump. */
void pl_expose_jump(struct pl_image *image, struct pl_instruction *instruction);

/* Whether a call is sure never to return: by the callee's name, through a PLT stub too, or by its
 * code. This may read far more code than pl_call_effect() does, so it is asked apart. */
bool pl_never_returns(struct pl_image *image, uint64_t pointer);

/* The same for a call through the word at an address. */
bool pl_slot_never_returns(struct pl_image *image, uint64_t slot);

/* The operation by which a call puts its return address in a register, or NULL. */
static inline const struct pl_op *linking_op(const struct pl_arch *arch, const struct pl_op *ops,
                                             unsigned count)
{
    while (arch->link && count-- > 0)
        if (ops[count].kind == PL_OP_COPY && ops[count].a.kind == PL_OPERAND_ADDRESS &&
            ops[count].dst < PL_FLAGS)
            return &ops[count];
    return NULL;
}

/* The register in which a call leaves its return address, or PL_NO_REG if it pushes that. */
static inline pl_reg call_link(const struct pl_arch *arch, const struct pl_op *ops, unsigned count)
{
    const struct pl_op *op = linking_op(arch, ops, count);
    return op ? op->dst : arch->link;
}

/* Bytes by which the call instruction itself lowers the stack pointer. */
static inline int32_t pushed_by_call(const struct pl_arch *arch)
{
    return arch->link ? 0 : arch->word_size;
}

struct made_call {
    uint64_t address;
    uint64_t target, slot; /* as in struct flow_instruction */
    pl_reg link;
};

/* The call that returns to a code pointer, judging by the last two instructions. */
bool pl_call_before(struct pl_image *image, uint64_t pointer, struct made_call *call);

/* For the instruction before a return: whether it makes that a jump through a pointer. */
static inline bool replaces_return_address(const struct pl_arch *arch, const struct pl_op *ops,
                                           unsigned count)
{
    return !arch->link && count == 1 && ops->kind == PL_OP_STORE && ops->memory.base == arch->sp &&
           !ops->memory.displacement;
}

#endif
