/*
 * The fields of a 32-bit RISC-V instruction, by the unprivileged ISA manual. Lifting reads only
 * these: a compressed instruction is first expanded to the one that it stands for.
 */
#ifndef PLUMBLINE_ARCH_RISCV64_ENCODING_H
#define PLUMBLINE_ARCH_RISCV64_ENCODING_H

#include "arch/lift.h"

enum rv_opcode {
    RV_LOAD = 0x03,
    RV_LOAD_FP = 0x07,
    RV_MISC_MEM = 0x0f,
    RV_OP_IMM = 0x13,
    RV_AUIPC = 0x17,
    RV_OP_IMM_32 = 0x1b,
    RV_STORE = 0x23,
    RV_STORE_FP = 0x27,
    RV_AMO = 0x2f,
    RV_OP = 0x33,
    RV_LUI = 0x37,
    RV_OP_32 = 0x3b,
    RV_MADD = 0x43,
    RV_MSUB = 0x47,
    RV_NMSUB = 0x4b,
    RV_NMADD = 0x4f,
    RV_OP_FP = 0x53,
    RV_OP_V = 0x57,
    RV_BRANCH = 0x63,
    RV_JALR = 0x67,
    RV_JAL = 0x6f,
    RV_SYSTEM = 0x73,
};

/* The fixed bits of an instruction. upper is bits 31 to 20: funct7 and rs2, or an immediate. */
#define RV_PATTERN(opcode, funct3, upper) ((opcode) | (funct3) << 12 | (uint32_t)(upper) << 20)

#define RV_EBREAK RV_PATTERN(RV_SYSTEM, 0, 1)
#define RV_UNIMP RV_PATTERN(RV_SYSTEM, 1, 0xc00)

static inline enum rv_opcode rv_opcode(uint32_t word)
{
    return lift_bits(word, 6, 0);
}

static inline unsigned rv_funct3(uint32_t word)
{
    return lift_bits(word, 14, 12);
}

/* x0 comes out as PL_NO_REG, so that a write to it is dropped and as a base it adds nothing. */
static inline pl_reg rv_rd(uint32_t word)
{
    return lift_bits(word, 11, 7);
}

static inline pl_reg rv_rs1(uint32_t word)
{
    return lift_bits(word, 19, 15);
}

static inline pl_reg rv_rs2(uint32_t word)
{
    return lift_bits(word, 24, 20);
}

static inline struct pl_operand rv_source(pl_reg reg)
{
    return reg ? lift_register(reg) : lift_constant(0);
}

static inline int64_t rv_immediate(uint32_t word)
{
    return lift_signed_bits(word, 31, 20);
}

static inline int64_t rv_store_offset(uint32_t word)
{
    return lift_signed_bits(word, 31, 25) * 32 + rv_rd(word);
}

/* The 32-bit form of a compressed instruction, or 0 if its encoding is reserved. */
uint32_t rv_expand(uint16_t half);

#endif
