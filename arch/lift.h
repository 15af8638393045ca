/* What a lifter provides, and the calls with which it writes operations. For arch/ only. */
#ifndef PLUMBLINE_ARCH_LIFT_H
#define PLUMBLINE_ARCH_LIFT_H

#include "arch/ops.h"

#include <capstone/capstone.h>

/* One instruction being lifted. */
struct lift {
    const struct pl_arch *arch;
    const uint8_t *code;
    size_t available; /* bytes at code */
    pl_context context;
    const cs_insn *insn;        /* with details; NULL if capstone could not decode it */
    struct pl_instruction *out; /* address, size and text are filled in if insn is there */
    /* Operations are emitted under this condition; see lift_when(). */
    enum pl_condition condition;
    pl_reg flags;
    uint8_t temps;
};

struct pl_lifter {
    cs_arch capstone;
    cs_mode modes[2];    /* for each value of the context's mode bits */
    cs_opt_value syntax; /* 0 for capstone's default */
    void (*lift)(struct lift *lift);
    /* Lifts an instruction without capstone, and sets its size but not its text; or returns false.
     * May be NULL. */
    bool (*lift_common)(struct lift *lift);
    /* The size of an instruction that capstone could not decode. NULL: instruction_alignment. */
    unsigned (*measure)(const struct lift *lift);
    /* Lifts such an instruction, setting its size and text, or returns false. May be NULL. */
    bool (*rescue)(struct lift *lift);
    /* Whether the instruction leaves state in capstone that would change how the next one decodes.
     * The decoder then starts capstone afresh. May be NULL. */
    bool (*taints_capstone)(const cs_insn *insn);
};

static inline struct pl_operand lift_unknown(void)
{
    return (struct pl_operand){.kind = PL_OPERAND_UNKNOWN};
}

static inline struct pl_operand lift_constant(int64_t value)
{
    return (struct pl_operand){.kind = PL_OPERAND_CONSTANT, .value = value};
}

static inline struct pl_operand lift_address(uint64_t address)
{
    return (struct pl_operand){.kind = PL_OPERAND_ADDRESS, .value = (int64_t)address};
}

/* PL_NO_REG, a register that is not followed, gives an unknown operand. */
static inline struct pl_operand lift_register(pl_reg reg)
{
    return reg ? (struct pl_operand){.kind = PL_OPERAND_REGISTER, .reg = reg} : lift_unknown();
}

/* Bits high down to low of an encoding. */
static inline uint64_t lift_bits(uint64_t encoding, unsigned high, unsigned low)
{
    return encoding >> low & (UINT64_MAX >> (63 - (high - low)));
}

static inline int64_t lift_signed_bits(uint64_t encoding, unsigned high, unsigned low)
{
    return (int64_t)(encoding << (63 - high)) >> (63 - (high - low));
}

/* The first size bytes of the instruction, as a number in the architecture's byte order. */
uint64_t lift_encoding(const struct lift *lift, unsigned size);

/* The address of the next instruction. */
uint64_t lift_next(const struct lift *lift);

pl_reg lift_temp(struct lift *lift);

/* Puts the operations that follow under a condition, until the next call. PL_ALWAYS ends it. */
void lift_when(struct lift *lift, enum pl_condition condition, pl_reg flags);

/*
 * Each of these emits one operation and returns it, for the caller to adjust (its fill is
 * PL_FILL_ZERO). One that would only write PL_NO_REG is dropped, and one that computes from an
 * unknown operand becomes a clobber.
 */
struct pl_op *lift_compute(struct lift *lift, enum pl_op_kind kind, unsigned width, pl_reg dst,
                           struct pl_operand a, struct pl_operand b);
struct pl_op *lift_copy(struct lift *lift, unsigned width, pl_reg dst, struct pl_operand a);
struct pl_op *lift_clobber(struct lift *lift, pl_reg dst);
struct pl_op *lift_load(struct lift *lift, pl_reg dst, struct pl_memory memory);
struct pl_op *lift_store(struct lift *lift, struct pl_memory memory, struct pl_operand a);
struct pl_op *lift_transfer(struct lift *lift, enum pl_op_kind kind, struct pl_operand a);

/* Computes into a new temporary, and returns that as an operand. */
struct pl_operand lift_value(struct lift *lift, enum pl_op_kind kind, unsigned width,
                             struct pl_operand a, struct pl_operand b);

/* The low width bytes of a, widened by fill, in a new temporary. */
struct pl_operand lift_extend(struct lift *lift, unsigned width, enum pl_fill fill,
                              struct pl_operand a);

/* Clobbers every general register but the stack pointer, and the flags. */
void lift_clobber_all(struct lift *lift);

#endif
