/*
 * The parts of arm's lifter. a32.c, thumb16.c and thumb32.c take encodings apart, and hand the
 * fields to data.c, memory.c and control.c. Registers pass between them by number, 0 to 15.
 *
 * Every operation of a conditional instruction carries its condition, so one that sets the flags
 * does that last.
 */
#ifndef PLUMBLINE_ARCH_ARM_LIFTER_H
#define PLUMBLINE_ARCH_ARM_LIFTER_H

#include "arch/arm/family.h"
#include "arch/arm/registers.h"

enum {
    A32_NUMBER_SP = 13,
    A32_NUMBER_LR,
    A32_NUMBER_PC,
};

/* A context holds the Thumb bit, and above it the eight bits of the processor's IT state. */
enum {
    A32_IT_SHIFT = 1
};

static inline bool a32_is_thumb(const struct lift *lift)
{
    return lift->context & 1;
}

/* The four-bit register field that starts at a bit. */
static inline unsigned a32_number(uint32_t word, unsigned low)
{
    return word >> low & 15;
}

/* What the pc reads as. */
static inline uint32_t a32_pc(const struct lift *lift)
{
    return lift->out->address + (a32_is_thumb(lift) ? 4 : 8);
}

/* The same for literals, adr and blx. */
static inline uint32_t a32_aligned_pc(const struct lift *lift)
{
    return a32_pc(lift) & ~3U;
}

static inline struct pl_operand a32_read(const struct lift *lift, unsigned number)
{
    return number == A32_NUMBER_PC ? lift_address(a32_pc(lift)) : lift_register(A32_R0 + number);
}

/* For a result that may not go to the pc. The architecture leaves that case unpredictable. */
static inline pl_reg a32_destination(unsigned number)
{
    return number == A32_NUMBER_PC ? PL_NO_REG : A32_R0 + number;
}

void a32_lift_arm(struct lift *lift, uint32_t word);
void a32_lift_thumb16(struct lift *lift, uint32_t word);
/* The first halfword is the high one. */
void a32_lift_thumb32(struct lift *lift, uint32_t word);

/* Whether a 16-bit instruction is one of those that set the flags only outside an IT block. */
bool a32_thumb16_sets_flags(uint32_t word);

/* data.c */

/* In the order of ARM's opcodes. Only Thumb has the last. */
enum a32_operation {
    A32_AND,
    A32_EOR,
    A32_SUB,
    A32_RSB,
    A32_ADD,
    A32_ADC,
    A32_SBC,
    A32_RSC,
    A32_TST,
    A32_TEQ,
    A32_CMP,
    A32_CMN,
    A32_ORR,
    A32_MOV,
    A32_BIC,
    A32_MVN,
    A32_ORN,
};

/* A second operand or an offset. Without a count, it is not shifted. */
struct a32_shifted {
    struct pl_operand value;
    enum arm_shift shift;
    struct pl_operand count;
};

static inline struct a32_shifted a32_plain(struct pl_operand value)
{
    return (struct a32_shifted){value, ARM_LSL, lift_constant(0)};
}

static inline struct a32_shifted a32_constant(uint32_t value)
{
    return a32_plain(lift_constant(value));
}

/* The count is as encoded: 0 may stand for 32, or for a rotation through the carry. */
struct a32_shifted a32_shift_by_constant(struct lift *lift, unsigned rm, enum arm_shift shift,
                                         unsigned count);
struct a32_shifted a32_shift_by_register(struct lift *lift, unsigned rm, enum arm_shift shift,
                                         unsigned rs);
struct pl_operand a32_evaluate(struct lift *lift, struct a32_shifted operand);

/* A result that goes to the pc is a branch. */
void a32_operate(struct lift *lift, enum a32_operation operation, bool sets_flags, unsigned rd,
                 unsigned rn, struct a32_shifted second);

/* rd = rn + the size bytes of rm from the given byte on. An rn of 15 adds nothing. */
void a32_extend(struct lift *lift, unsigned rd, unsigned rn, unsigned rm, unsigned byte,
                unsigned size, enum pl_fill fill);

void a32_move_top(struct lift *lift, unsigned rd, unsigned value);

/* Sets bits low to high of rd from rn. An rn of 15 clears them. */
void a32_insert(struct lift *lift, unsigned rd, unsigned rn, unsigned low, unsigned high);

/* rd = ra + rn * rm, of their signed lower halves. An ra of 15 counts as zero. */
void a32_multiply_halves(struct lift *lift, unsigned rd, unsigned ra, unsigned rn, unsigned rm);

/* rd = ra + rn * rm, or ra - rn * rm, by kind. An ra of 15 counts as zero. */
void a32_multiply(struct lift *lift, enum pl_op_kind kind, unsigned rd, unsigned ra, unsigned rn,
                  unsigned rm);
void a32_multiply_long(struct lift *lift, enum pl_fill fill, bool accumulates, unsigned low,
                       unsigned high, unsigned rn, unsigned rm);

/* memory.c */

struct a32_address {
    unsigned rn;
    struct a32_shifted offset;
    bool subtracts;
    bool post_indexed; /* which implies writes_back */
    bool writes_back;
};

struct a32_access {
    bool load;
    uint8_t size; /* 8 for a pair of registers */
    enum pl_fill fill;
    unsigned rt;
    unsigned rt2;
};

static inline struct a32_address a32_at(unsigned rn, unsigned offset)
{
    return (struct a32_address){.rn = rn, .offset = a32_constant(offset)};
}

/* Bits 24, 23 and 21 say how the offset applies in most 32-bit encodings of either set. */
static inline struct a32_address a32_indexed(uint32_t word, struct a32_shifted offset)
{
    return (struct a32_address){a32_number(word, 16), offset, !arm_bit(word, 23),
                                !arm_bit(word, 24), arm_bit(word, 21)};
}

struct pl_memory a32_memory(const struct lift *lift, unsigned rn, int64_t displacement,
                            unsigned size);
void a32_advance(struct lift *lift, unsigned rn, struct pl_operand offset);

void a32_access(struct lift *lift, struct a32_access access, struct a32_address address);

/* A store leaves in rd whether it failed. */
void a32_access_exclusive(struct lift *lift, struct a32_access access, unsigned rn, unsigned offset,
                          unsigned rd);

/* ldm and stm, which ARM and Thumb encode alike. */
void a32_lift_multiple(struct lift *lift, uint32_t word);

/* coprocessor.c: these too are encoded alike, but for their top bits. */

void a32_lift_coprocessor(struct lift *lift, uint32_t word);
void a32_lift_vector_structures(struct lift *lift, uint32_t word);

/* control.c */

/* To an offset from the pc, in the same instruction set. */
void a32_branch(struct lift *lift, int64_t offset);
void a32_call(struct lift *lift, int64_t offset, bool changes_set);
void a32_branch_to_register(struct lift *lift, unsigned rm);
void a32_call_register(struct lift *lift, unsigned rm);
void a32_lift_system_call(struct lift *lift, uint32_t word);
void a32_lift_firmware_call(struct lift *lift, uint32_t word);

#endif
