/*
 * The fields of a Power instruction. The lifter goes by the encoding alone, since capstone gives
 * every extended mnemonic an id of its own. Fields are named, and bits numbered from the highest,
 * as in the Power ISA, version 3.1.
 */
#ifndef PLUMBLINE_ARCH_PPC64LE_INSTRUCTION_H
#define PLUMBLINE_ARCH_PPC64LE_INSTRUCTION_H

#include "arch/lift.h"
#include "arch/ppc64le/registers.h"

enum power_prefix {
    POWER_NO_PREFIX,
    POWER_PREFIX_8LS, /* a load or store with opcodes of its own */
    POWER_PREFIX_8RR, /* a vector operation */
    POWER_PREFIX_MLS, /* an ordinary load, store or addi, with a longer displacement */
    POWER_PREFIX_MRR, /* a masked matrix operation, or pnop */
};

/* The bits of a conditional branch's BO field. */
enum {
    POWER_IGNORES_BIT = 16,
    POWER_IF_SET = 8,
    POWER_IGNORES_COUNT = 4,
    POWER_IF_ZERO = 2,
};

struct power_instruction {
    struct lift *lift;
    enum power_prefix prefix;
    uint32_t prefix_word;
    uint32_t word;
    unsigned opcode;   /* the primary one */
    unsigned extended; /* bits 21 to 30, as in the X form */
    unsigned rt;       /* also RS, BO and TO */
    unsigned ra;       /* also BI */
    unsigned rb;
    int64_t immediate; /* signed, with a prefix's part */
    bool pc_relative;  /* the immediate counts from the instruction */
};

static inline unsigned power_field(const struct power_instruction *in, unsigned first,
                                   unsigned last)
{
    return lift_bits(in->word, 31 - first, 31 - last);
}

static inline pl_reg power_general(unsigned number)
{
    return POWER_R0 + number;
}

static inline struct pl_operand power_read(unsigned number)
{
    return lift_register(power_general(number));
}

/* Where an address or a sum starts from, register 0 stands for zero. */
static inline struct pl_operand power_read_or_zero(unsigned number)
{
    return number ? power_read(number) : lift_constant(0);
}

/* The condition register field that holds a bit. For a field named in bits 6 to 8, pass rt. */
static inline pl_reg power_flags(unsigned bit)
{
    return PL_FLAGS + bit / 4;
}

/* Each lifts the instruction if it is of that kind, and otherwise emits nothing. */
bool power_lift_integer(const struct power_instruction *in);
bool power_lift_access(const struct power_instruction *in);
bool power_lift_branch(const struct power_instruction *in);
bool power_lift_other(const struct power_instruction *in);

/* The condition that a bit of the condition register is set, to be read of its field. */
enum pl_condition power_condition(unsigned bit);

/* Writes the text of an instruction that capstone lacks, or returns false. */
bool power_describe(const struct power_instruction *in);

/* Writes the text of b, bc, bclr or bcctr. The target is shown if it is fixed. */
void power_describe_branch(const struct power_instruction *in, struct pl_operand target);

#endif
