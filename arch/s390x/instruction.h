/*
 * An s390x instruction taken apart, and the tables that say how to lift it. The lifter goes by the
 * encoding alone; capstone supplies the text. Fields are named, and bits numbered from the highest,
 * as in the z/Architecture Principles of Operation.
 */
#ifndef PLUMBLINE_ARCH_S390X_INSTRUCTION_H
#define PLUMBLINE_ARCH_S390X_INSTRUCTION_H

#include "arch/lift.h"
#include "arch/s390x/opcodes.h"
#include "arch/s390x/registers.h"

enum s390_trait {
    SIGNED = 1 << 0, /* the second operand is widened with its sign */
    HIGH = 1 << 1,   /* the first operand is the high half of its register */
    CC = 1 << 2,     /* the condition code changes, and holds no comparison */
    TESTS = 1 << 3,  /* the condition code says how the result compares with zero */
    TRAPS = 1 << 4,  /* a result of zero is a trap */

    /* What s390_lift_effects() says besides CC. */
    LOADS = 1 << 5, /* the storage operand, of the family's size */
    STORES = 1 << 6,
    PARTIAL = 1 << 7,
    ANYWHERE = 1 << 8, /* the accesses are not at the storage operand, but at no known place */
    R1 = 1 << 9,       /* registers that change */
    R2 = 1 << 10,
    R3 = 1 << 11,
    F1 = 1 << 12,
    PAIRS = 1 << 13, /* and with each, the other of its pair */
};

struct s390_instruction;

/* Instructions that differ only in where their operands are. */
struct s390_family {
    void (*lift)(const struct s390_instruction *in);
    enum pl_op_kind kind;
    uint8_t width;   /* of the operation */
    uint16_t size;   /* of the second operand */
    unsigned traits; /* enum s390_trait */
    const uint16_t *opcodes;
};

#define OPCODES(...) ((const uint16_t[]){__VA_ARGS__, 0})

/* Each ends with an empty entry. */
extern const struct s390_family s390_integer_families[];
extern const struct s390_family s390_branch_families[];
extern const struct s390_family s390_storage_families[];
extern const struct s390_family s390_floating_families[];
extern const struct s390_family s390_vector_families[];
extern const struct s390_family s390_system_families[];

enum s390_source {
    IN_REGISTER,
    IN_IMMEDIATE,
    IN_STORAGE,
};

struct s390_instruction {
    struct lift *lift;
    uint64_t bits; /* bit 0 of the instruction is the highest */
    unsigned opcode;
    const struct s390_family *family;
    /* Fields, from where the opcode's format has them. r3 is a mask in some formats. */
    unsigned r1, r2, r3;
    int64_t immediate;
    struct pl_memory storage; /* of the family's size */
    enum s390_source source;  /* which of r2, immediate and storage is the second operand */
};

static inline unsigned s390_field(const struct s390_instruction *in, unsigned first, unsigned count)
{
    return lift_bits(in->bits, 63 - first, 64 - first - count);
}

static inline int64_t s390_signed_field(const struct s390_instruction *in, unsigned first,
                                        unsigned count)
{
    return lift_signed_bits(in->bits, 63 - first, 64 - first - count);
}

static inline pl_reg s390_general(unsigned number)
{
    return S390_R0 + number;
}

static inline struct pl_operand s390_read(unsigned number)
{
    return lift_register(s390_general(number));
}

/* The floating-point registers are the high halves of the first 16 vector registers. */
static inline pl_reg s390_floating(unsigned number)
{
    return number < 16 ? S390_F0 + number : PL_NO_REG;
}

/* The vector register whose low four bits are at first: 8, 12, 16 or 32. */
static inline unsigned s390_vector_field(const struct s390_instruction *in, unsigned first)
{
    return s390_field(in, first == 32 ? 39 : 34 + first / 4, 1) << 4 | s390_field(in, first, 4);
}

/* Makes a result narrower than its register leave the rest alone. */
static inline void s390_keep(struct pl_op *op)
{
    op->fill = op->width < 8 ? PL_FILL_KEEP : PL_FILL_ZERO;
}

/* A base register at bit first, and the 12-bit displacement after it. */
struct pl_memory s390_storage_at(const struct s390_instruction *in, unsigned first, unsigned size);

/* The same at bit 16, with the index register before it. An index alone serves as the base. */
struct pl_memory s390_indexed(const struct s390_instruction *in, unsigned size);

/* The address that a count of halfwords from the instruction leads to. It replaces the last
 * operand of the text, where capstone shows high addresses as negative. */
uint64_t s390_relative(const struct s390_instruction *in, int64_t halfwords);

/* The address of the storage operand: computed into dst, or as an operand. */
void s390_load_address(const struct s390_instruction *in, pl_reg dst);
struct pl_operand s390_address(const struct s390_instruction *in);

/* Loads into a new temporary. */
struct pl_operand s390_fetch(const struct s390_instruction *in, struct pl_memory memory);

/* General register number, or its high half if the family says so. */
struct pl_operand s390_first(const struct s390_instruction *in, unsigned number);

/* The second operand, widened to the family's width. */
struct pl_operand s390_second(const struct s390_instruction *in);

/* Computes, in the family's width, into the first operand. */
void s390_result(const struct s390_instruction *in, enum pl_op_kind kind, struct pl_operand a,
                 struct pl_operand b);

/* Puts what follows under a mask of condition codes. Returns false if it can never happen. */
bool s390_when(const struct s390_instruction *in, unsigned mask, pl_reg flags);

/* Lifts an instruction whose results are not followed, from its family's traits. */
void s390_lift_effects(const struct s390_instruction *in);

/* Writes the text of an instruction that capstone lacks, or returns false. */
bool s390_describe(const struct s390_instruction *in);

#endif
