/* Reading and writing the operands of an x86 instruction. */
#ifndef PLUMBLINE_ARCH_X86_OPERANDS_H
#define PLUMBLINE_ARCH_X86_OPERANDS_H

#include "arch/lift.h"
#include "arch/x86/encoding.h"
#include "arch/x86/registers.h"

/* The direction flag, as a comparison that is unequal while string instructions run downwards. */
enum {
    X86_DIRECTION = PL_FLAGS + 1
};

/* One instruction being lifted. */
struct x86 {
    struct lift *lift;
    struct x86_encoding encoding;
    unsigned word_size;
    int64_t immediate; /* all the bytes after the other fields, sign-extended */
};

/* Where an operand is: in a register, or else in memory. */
struct x86_place {
    unsigned width;
    pl_reg reg;
    bool high_byte;
    struct pl_memory memory;
};

/* The width of an instruction whose opcode's lowest bit is clear in its byte form. */
unsigned x86_width(const struct x86 *x86);

/* The width of a push or a pop. */
unsigned x86_stack_width(const struct x86 *x86);

/* Completes a memory operand, going through a temporary if the address size is not the word's. */
struct pl_memory x86_memory(struct x86 *x86, struct pl_memory memory, unsigned size);

/* Writes base + index * scale + displacement to a register, in as few operations as will do. */
void x86_sum_address(struct x86 *x86, struct x86_place to, struct pl_memory memory);

struct x86_place x86_fixed(pl_reg reg, unsigned width);
struct x86_place x86_at(struct pl_memory memory);
struct x86_place x86_register(const struct x86 *x86, unsigned width);
struct x86_place x86_rm(struct x86 *x86, unsigned width);

bool x86_same_register(struct x86_place a, struct x86_place b);

/* The result is a register or a temporary, whose bytes above the width mean nothing. */
struct pl_operand x86_read(struct x86 *x86, struct x86_place from);

/* An unknown value clobbers the register, or stores something. */
void x86_write(struct x86 *x86, struct x86_place to, struct pl_operand value);

/* Widens by fill, if the source is the narrower. */
void x86_move(struct x86 *x86, struct x86_place to, struct x86_place from, enum pl_fill fill);

/* Writes the result of an operation, and returns where it can be read. */
struct pl_operand x86_compute(struct x86 *x86, enum pl_op_kind kind, struct x86_place to,
                              struct pl_operand a, struct pl_operand b);

/* Loads the ModRM operand, if it is in memory, for a use that is not followed. */
void x86_consume(struct x86 *x86, unsigned size);

void x86_adjust(struct x86 *x86, pl_reg reg, int64_t amount);
void x86_push(struct x86 *x86, unsigned width, struct pl_operand value);
void x86_pop(struct x86 *x86, struct x86_place to);

/* The condition in the low bits of a jcc, setcc or cmovcc opcode. */
enum pl_condition x86_condition(const struct x86 *x86);

#endif
