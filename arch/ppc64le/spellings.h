/* The Power instructions that capstone 5 lacks, which are mostly those of POWER10. */
#ifndef PLUMBLINE_ARCH_PPC64LE_SPELLINGS_H
#define PLUMBLINE_ARCH_PPC64LE_SPELLINGS_H

#include <stdint.h>

struct power_spelling {
    const char *mnemonic;
    uint32_t pattern; /* the instruction with every operand zero */
};

/*
 * Instructions with the same operands. An operand is a letter and the bit at which its field
 * starts. A number or a displacement of several bits also has the one at which it ends.
 *
 *   r f v    a general, floating-point or vector register
 *   x p      a vector-scalar register, or a pair of them
 *   y z      a vector-scalar register whose highest bit is bit 5, or bit 15
 *   c a      a condition register field, or an accumulator
 *   u        a number
 *   d        a displacement, with RA
 *   h        RA and the displacement of a return address's hash
 *   i m      the immediate that a prefix and its instruction share, or the prefix's own
 *   .        no operand, but the bit that asks to record the outcome
 */
struct power_shape {
    const char *operands;
    const struct power_spelling *spellings; /* ends with an empty entry */
};

/* By enum power_prefix. Each list ends with an empty entry. */
extern const struct power_shape *const power_shapes[];

#endif
