/*
 * The fields of an x86 instruction. capstone gives its size and text; everything else is read from
 * the bytes, because capstone's operand lists omit implicit operands and misstate sizes.
 */
#ifndef PLUMBLINE_ARCH_X86_ENCODING_H
#define PLUMBLINE_ARCH_X86_ENCODING_H

#include "arch/ops.h"

/* Added to an opcode byte, each says which map it is in. */
enum {
    X86_0F = 0x100,
    X86_0F38 = 0x200,
    X86_0F3A = 0x300,
};

/* The values of these two are bits, so that a table can hold a set of them. */
enum x86_scheme {
    X86_LEGACY = 1,
    X86_VEX = 2,
    X86_EVEX = 4,
};

/* The prefix that tells apart the instructions of one opcode. */
enum x86_selector {
    X86_PLAIN = 1,
    X86_66 = 2,
    X86_F3 = 4,
    X86_F2 = 8,
};

struct x86_encoding {
    enum x86_scheme scheme;
    enum x86_selector selector;
    unsigned opcode;
    bool has_rex;
    bool wide;             /* the W bit */
    unsigned operand_size; /* of an integer instruction that has no byte or 64-bit default */
    unsigned address_size;

    /* Registers go by their number in the encoding, with its extension bit. */
    unsigned reg;
    unsigned rm;        /* without a ModRM byte, the register in the opcode's low bits */
    unsigned vvvv;      /* VEX's further operand */
    unsigned extension; /* ModRM's reg field as part of the opcode */

    bool has_memory;
    /* Without a size. A pc-relative displacement still counts from the next instruction. */
    struct pl_memory memory;
    bool short_displacement; /* of one byte, which EVEX scales */

    unsigned vector_size;
    bool masked;
    bool broadcast;

    unsigned immediate_offset;
};

/* Returns false if the fields do not fit in size bytes, or are in AMD's XOP scheme. */
bool x86_parse(const uint8_t *code, size_t size, unsigned word_size, struct x86_encoding *encoding);

/* The table index of the general register with a number from 0 to 15. */
pl_reg x86_general(unsigned number);

#endif
