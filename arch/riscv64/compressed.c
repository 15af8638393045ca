/* Expands the instructions of the C and Zcb extensions. */
#include "arch/riscv64/encoding.h"
#include "arch/riscv64/registers.h"

enum {
    WORD = 2, /* funct3 of a load or a store */
    DOUBLEWORD = 3,
    UNSIGNED = 4,
    ALTERNATE = 0x400, /* turns add into sub, and srl into sra */
};

/* Bits high to low, moved to start at position. */
static int32_t field(uint16_t half, unsigned high, unsigned low, unsigned position)
{
    return (int32_t)(lift_bits(half, high, low) << position);
}

/* Bit 12 is the sign of every signed immediate. */
static int32_t sign(uint16_t half, unsigned position)
{
    return -field(half, 12, 12, position);
}

/* A three-bit register field names x8 to x15. */
static unsigned short_register(uint16_t half, unsigned low)
{
    return 8 + field(half, low + 2, low, 0);
}

static uint32_t i_type(enum rv_opcode opcode, unsigned funct3, unsigned rd, unsigned rs1,
                       uint32_t upper)
{
    return RV_PATTERN(opcode, funct3, upper) | rd << 7 | rs1 << 15;
}

static uint32_t s_type(enum rv_opcode opcode, unsigned funct3, unsigned rs2, unsigned rs1,
                       uint32_t offset)
{
    return i_type(opcode, funct3, offset & 31, rs1, (offset & ~31U) | rs2);
}

/* Quadrants 0 and 2 choose among their loads and stores in the same way. */
static uint32_t load_or_store(uint16_t half, unsigned reg, unsigned base, uint32_t offset)
{
    unsigned kind = field(half, 14, 13, 0), funct3 = kind == 2 ? WORD : DOUBLEWORD;

    if (half >> 15)
        return s_type(kind == 1 ? RV_STORE_FP : RV_STORE, funct3, reg, base, offset);
    return i_type(kind == 1 ? RV_LOAD_FP : RV_LOAD, funct3, reg, base, offset);
}

static uint32_t narrow_load_or_store(uint16_t half, unsigned reg, unsigned base)
{
    unsigned low_bit = field(half, 6, 6, 0), offset = field(half, 5, 5, 1);

    switch (field(half, 12, 10, 0)) {
    case 0: /* c.lbu */
        return i_type(RV_LOAD, UNSIGNED, reg, base, offset | low_bit);
    case 1: /* c.lh, c.lhu */
        return i_type(RV_LOAD, low_bit ? 1 : 1 | UNSIGNED, reg, base, offset);
    case 2: /* c.sb */
        return s_type(RV_STORE, 0, reg, base, offset | low_bit);
    case 3: /* c.sh */
        return low_bit ? 0 : s_type(RV_STORE, 1, reg, base, offset);
    default:
        return 0;
    }
}

static uint32_t expand_quadrant_0(uint16_t half)
{
    unsigned reg = short_register(half, 2), base = short_register(half, 7);
    uint32_t offset = field(half, 12, 10, 3);

    switch (half >> 13) {
    case 0: /* c.addi4spn */
        offset = field(half, 12, 11, 4) | field(half, 10, 7, 6) | field(half, 6, 6, 2) |
                 field(half, 5, 5, 3);
        return offset ? i_type(RV_OP_IMM, 0, reg, RV_SP, offset) : 0;
    case 2:
    case 6:
        return load_or_store(half, reg, base, offset | field(half, 6, 6, 2) | field(half, 5, 5, 6));
    case 4:
        return narrow_load_or_store(half, reg, base);
    default:
        return load_or_store(half, reg, base, offset | field(half, 6, 5, 6));
    }
}

static uint32_t expand_arithmetic(uint16_t half, int32_t immediate)
{
    static const uint32_t binary[] = {
        RV_PATTERN(RV_OP, 0, ALTERNATE),    /* sub */
        RV_PATTERN(RV_OP, 4, 0),            /* xor */
        RV_PATTERN(RV_OP, 6, 0),            /* or */
        RV_PATTERN(RV_OP, 7, 0),            /* and */
        RV_PATTERN(RV_OP_32, 0, ALTERNATE), /* subw */
        RV_PATTERN(RV_OP_32, 0, 0),         /* addw */
        RV_PATTERN(RV_OP, 0, 0x020),        /* mul */
    };
    static const uint32_t unary[] = {
        RV_PATTERN(RV_OP_IMM, 7, 0x0ff), /* zext.b */
        RV_PATTERN(RV_OP_IMM, 1, 0x604), /* sext.b */
        RV_PATTERN(RV_OP_32, 4, 0x080),  /* zext.h */
        RV_PATTERN(RV_OP_IMM, 1, 0x605), /* sext.h */
        RV_PATTERN(RV_OP_32, 0, 0x080),  /* zext.w */
        RV_PATTERN(RV_OP_IMM, 4, 0xfff), /* not */
    };
    unsigned rd = short_register(half, 7), registers = rd << 7 | rd << 15;
    unsigned choice = field(half, 12, 12, 2) | field(half, 6, 5, 0), rs2 = field(half, 4, 2, 0);

    switch (field(half, 11, 10, 0)) {
    case 0: /* c.srli */
        return i_type(RV_OP_IMM, 5, rd, rd, immediate & 63);
    case 1: /* c.srai */
        return i_type(RV_OP_IMM, 5, rd, rd, (immediate & 63) | ALTERNATE);
    case 2: /* c.andi */
        return i_type(RV_OP_IMM, 7, rd, rd, immediate);
    default:
        if (choice < 7)
            return binary[choice] | registers | short_register(half, 2) << 20;
        return rs2 < 6 ? unary[rs2] | registers : 0;
    }
}

static uint32_t expand_jump(uint16_t half)
{
    uint32_t offset = sign(half, 11) | field(half, 11, 11, 4) | field(half, 10, 9, 8) |
                      field(half, 8, 8, 10) | field(half, 7, 7, 6) | field(half, 6, 6, 7) |
                      field(half, 5, 3, 1) | field(half, 2, 2, 5);
    return RV_JAL | (offset & 0x800ff000) | (offset & 0x7fe) << 20 | (offset & 0x800) << 9;
}

static uint32_t expand_branch(uint16_t half)
{
    uint32_t offset = sign(half, 8) | field(half, 11, 10, 3) | field(half, 6, 5, 6) |
                      field(half, 4, 3, 1) | field(half, 2, 2, 5);
    /* A branch is laid out like a store, but for bit 11, which takes the place of bit 0. */
    return s_type(RV_BRANCH, half >> 13 & 1, 0, short_register(half, 7), offset | offset >> 31);
}

static uint32_t expand_quadrant_1(uint16_t half)
{
    unsigned rd = field(half, 11, 7, 0);
    int32_t immediate = sign(half, 5) | field(half, 6, 2, 0);

    switch (half >> 13) {
    case 0: /* c.addi */
        return i_type(RV_OP_IMM, 0, rd, rd, immediate);
    case 1: /* c.addiw */
        return rd ? i_type(RV_OP_IMM_32, 0, rd, rd, immediate) : 0;
    case 2: /* c.li */
        return i_type(RV_OP_IMM, 0, rd, 0, immediate);
    case 3: /* c.lui, c.addi16sp */
        if (immediate == 0)
            return 0;
        if (rd != RV_SP)
            return RV_LUI | rd << 7 | (uint32_t)immediate << 12;
        return i_type(RV_OP_IMM, 0, rd, rd,
                      sign(half, 9) | field(half, 6, 6, 4) | field(half, 5, 5, 6) |
                          field(half, 4, 3, 7) | field(half, 2, 2, 5));
    case 4:
        return expand_arithmetic(half, immediate);
    case 5:
        return expand_jump(half);
    default:
        return expand_branch(half);
    }
}

static uint32_t expand_quadrant_2(uint16_t half)
{
    unsigned rd = field(half, 11, 7, 0), rs2 = field(half, 6, 2, 0), high = field(half, 12, 12, 5);

    switch (half >> 13) {
    case 0: /* c.slli */
        return i_type(RV_OP_IMM, 1, rd, rd, high | rs2);
    case 1:
    case 3:
        return load_or_store(half, rd, RV_SP, high | field(half, 6, 5, 3) | field(half, 4, 2, 6));
    case 2:
        return load_or_store(half, rd, RV_SP, high | field(half, 6, 4, 2) | field(half, 3, 2, 6));
    case 4:
        if (rs2) /* c.add, c.mv */
            return i_type(RV_OP, 0, rd, high ? rd : 0, rs2);
        if (rd) /* c.jalr, c.jr */
            return i_type(RV_JALR, 0, high ? RV_RA : 0, rd, 0);
        return high ? RV_EBREAK : 0;
    case 6:
        return load_or_store(half, rs2, RV_SP, field(half, 12, 9, 2) | field(half, 8, 7, 6));
    default:
        return load_or_store(half, rs2, RV_SP, field(half, 12, 10, 3) | field(half, 9, 7, 6));
    }
}

uint32_t rv_expand(uint16_t half)
{
    if (half == 0)
        return RV_UNIMP;
    if (half % 4 == 0)
        return expand_quadrant_0(half);
    return half % 4 == 1 ? expand_quadrant_1(half) : expand_quadrant_2(half);
}
