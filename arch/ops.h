/*
 * Neutral operations: what an instruction does, in terms that hold on every architecture. Control
 * flow, type tracking and unwinding without tables are written over these alone.
 *
 * An instruction is a list of operations that run in order. The list is complete: a register that
 * no operation writes keeps its value, and memory that no operation touches is not touched. Vector
 * and floating-point registers are left out, but for those in the architecture's table.
 */
#ifndef PLUMBLINE_ARCH_OPS_H
#define PLUMBLINE_ARCH_OPS_H

#include "arch/arch.h"

enum {
    /* Each holds the outcome of a comparison. Most architectures use only the first. */
    PL_FLAGS = PL_MAX_REGS,
    PL_FLAGS_COUNT = 8,
    /* Temporaries live until the end of their instruction, and can hold a comparison too. */
    PL_TEMP = PL_FLAGS + PL_FLAGS_COUNT,
    PL_TEMP_COUNT = 8,
    PL_REG_LIMIT = PL_TEMP + PL_TEMP_COUNT,

    PL_MAX_OPS = 72,
    PL_MAX_INSTRUCTION_SIZE = 16,
};

enum __attribute__((packed)) pl_op_kind {
    PL_OP_LOAD,  /* dst = memory; no dst if the value goes where it is not followed */
    PL_OP_STORE, /* memory = a */
    PL_OP_COPY,  /* dst = a; this is also a constant, an extension or, with a condition, a select */
    PL_OP_ADD,   /* dst = a + b, and so on */
    PL_OP_SUBTRACT,
    PL_OP_MULTIPLY,
    PL_OP_MULTIPLY_HIGH, /* the upper half of the unsigned product */
    PL_OP_SHIFT_LEFT,    /* by b; a count of 8 * width or more shifts everything out */
    PL_OP_SHIFT_RIGHT,
    PL_OP_SHIFT_RIGHT_SIGNED,
    PL_OP_AND,
    PL_OP_OR,
    PL_OP_XOR,
    PL_OP_COMPARE,          /* dst = how a compares with b */
    PL_OP_COMPARE_UNSIGNED, /* the same, but every ordering condition reads it as unsigned */
    PL_OP_CLOBBER,          /* dst = something */
    /* The rest pass control on, and are the last operation of their instruction. Each goes to the
     * code pointer a. What a call or a return does to the link register or the stack is spelled
     * out in the operations before it. */
    PL_OP_BRANCH,
    PL_OP_CALL,
    PL_OP_RETURN,
    PL_OP_SYSCALL, /* a is the call's number; it goes on at the next instruction */
    PL_OP_TRAP,    /* it does not go on */
};

/* What a result narrower than its register does to the bytes above it. */
enum __attribute__((packed)) pl_fill {
    PL_FILL_ZERO,
    PL_FILL_SIGN,
    PL_FILL_KEEP,
};

enum __attribute__((packed)) pl_condition {
    PL_ALWAYS,
    PL_IF_EQUAL,
    PL_IF_NOT_EQUAL,
    PL_IF_LESS,
    PL_IF_GREATER_EQUAL,
    PL_IF_GREATER,
    PL_IF_LESS_EQUAL,
    PL_IF_BELOW, /* these four are unsigned */
    PL_IF_ABOVE_EQUAL,
    PL_IF_ABOVE,
    PL_IF_BELOW_EQUAL,
    PL_IF_OTHER, /* sometimes: on overflow, parity, the success of a store, ... */
};

enum __attribute__((packed)) pl_operand_kind {
    PL_OPERAND_UNKNOWN, /* a value that is not followed, such as a vector register's */
    PL_OPERAND_REGISTER,
    PL_OPERAND_CONSTANT,
    PL_OPERAND_ADDRESS, /* a constant that was computed from the pc, and so moves with the code */
};

/* The pc is never read as a register: it is known, so it appears as a PL_OPERAND_ADDRESS. */
struct pl_operand {
    enum pl_operand_kind kind;
    pl_reg reg;
    int64_t value;
};

/* The address is segment + base + index * scale + displacement, wrapped to the word size. An index
 * that is extended or negated first goes through a temporary. Write-back is an operation apart. */
struct pl_memory {
    pl_reg segment;
    pl_reg base;
    pl_reg index;
    uint8_t scale;
    bool pc_relative; /* the displacement is an address that moves with the code */
    bool partial;     /* masked or of run-time length: any of the bytes may be left untouched */
    uint16_t size;    /* 0 if only known at run time: the access starts at the address */
    int64_t displacement;
};

struct pl_op {
    enum pl_op_kind kind;
    /* The operation takes effect only if the condition holds of the comparison in flags. */
    enum pl_condition condition;
    pl_reg flags;
    pl_reg dst;
    /* Operands are cut to width bytes, and so is the result, which fill then widens. A load or a
     * store has the size of its access as width, or 8 if that is less. */
    uint8_t width;
    enum pl_fill fill;
    struct pl_operand a;
    struct pl_operand b;
    struct pl_memory memory;
};

/*
 * What decoding needs to know besides the bytes. The bits of the architecture's mode_mask select
 * the instruction set, as they do in a code pointer, and are all that a jump target needs. Higher
 * bits are the lifter's own, and pass from an instruction to the one after it.
 */
typedef uint32_t pl_context;

struct pl_instruction {
    uint64_t address;
    uint8_t size;
    bool decoded; /* if not, the text shows the bytes, and every register is clobbered */
    pl_context next_context;
    char text[200];
    uint8_t op_count;
    struct pl_op ops[PL_MAX_OPS];
};

/* A decoder serves one thread at a time. */
struct pl_decoder;

struct pl_decoder *pl_decoder_new(const struct pl_arch *arch);
void pl_decoder_free(struct pl_decoder *decoder);

/* Decodes and lifts the instruction in the first bytes of code, of which there is at least one.
 * The result depends on the arguments alone, and its size is never 0. */
void pl_decode(struct pl_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
               pl_context context, struct pl_instruction *instruction);

/* The same, but quicker, and the text of an instruction that does something may be left empty. */
void pl_lift(struct pl_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
             pl_context context, struct pl_instruction *instruction);

/* The operation by which the instruction passes control on, or NULL if it just falls through. */
static inline const struct pl_op *pl_instruction_transfer(const struct pl_instruction *instruction)
{
    if (instruction->op_count == 0)
        return NULL;
    const struct pl_op *last = &instruction->ops[instruction->op_count - 1];
    return last->kind >= PL_OP_BRANCH ? last : NULL;
}

static inline bool pl_operand_is_fixed(struct pl_operand operand)
{
    return operand.kind == PL_OPERAND_CONSTANT || operand.kind == PL_OPERAND_ADDRESS;
}

static inline enum pl_condition pl_condition_negate(enum pl_condition condition)
{
    if (condition == PL_ALWAYS || condition == PL_IF_OTHER)
        return PL_IF_OTHER;
    return condition % 2 ? condition + 1 : condition - 1;
}

/* The low width bytes of value, widened with zeros or with their sign. */
static inline uint64_t pl_cut(uint64_t value, unsigned width)
{
    return width >= 8 ? value : value & ((UINT64_C(1) << 8 * width) - 1);
}

static inline int64_t pl_cut_signed(uint64_t value, unsigned width)
{
    unsigned shift = width >= 8 ? 0 : 64 - 8 * width;
    return (int64_t)(value << shift) >> shift;
}

bool pl_op_equal(const struct pl_op *a, const struct pl_op *b);

/* The result of an operation from PL_OP_COPY to PL_OP_XOR, cut to its width and not yet widened. */
uint64_t pl_op_compute(const struct pl_op *op, uint64_t a, uint64_t b);

/* What op->dst holds once result is written over old. */
uint64_t pl_op_widen(const struct pl_op *op, uint64_t result, uint64_t old);

/* Whether a condition other than PL_IF_OTHER holds after compare has run on a and b. */
bool pl_condition_holds(enum pl_condition condition, const struct pl_op *compare, uint64_t a,
                        uint64_t b);

#endif
