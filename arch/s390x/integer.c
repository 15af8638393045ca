/* s390x's instructions that compute in general registers. */
#include "arch/rotate.h"
#include "arch/s390x/instruction.h"

/* What follows from the result, by the family's traits. */
static void conclude(const struct s390_instruction *in)
{
    struct lift *lift = in->lift;
    const struct s390_family *family = in->family;

    if (family->traits & CC)
        lift_clobber(lift, PL_FLAGS);
    if (family->traits & TESTS)
        lift_compute(lift, PL_OP_COMPARE, family->width, PL_FLAGS, s390_read(in->r1),
                     lift_constant(0));
    if (family->traits & TRAPS) {
        struct pl_operand outcome = lift_value(lift, PL_OP_COMPARE, family->width,
                                               s390_first(in, in->r1), lift_constant(0));
        lift_when(lift, PL_IF_EQUAL, outcome.reg);
        lift_transfer(lift, PL_OP_TRAP, lift_unknown());
    }
}

static void load(const struct s390_instruction *in)
{
    const struct s390_family *family = in->family;
    pl_reg dst = s390_general(in->r1);
    bool widens_twice = family->size < family->width && family->width < 8;

    if (in->source == IN_IMMEDIATE || widens_twice || family->traits & HIGH) {
        s390_result(in, PL_OP_COPY, s390_second(in), lift_unknown());
    } else if (in->source == IN_STORAGE || in->r1 != in->r2 || family->size < family->width) {
        struct pl_op *op = in->source == IN_STORAGE
                               ? lift_load(in->lift, dst, in->storage)
                               : lift_copy(in->lift, family->size, dst, s390_read(in->r2));
        if (family->size == family->width)
            s390_keep(op);
        else if (family->traits & SIGNED)
            op->fill = PL_FILL_SIGN;
    }
    conclude(in);
}

static void load_31_bits(const struct s390_instruction *in)
{
    s390_result(in, PL_OP_AND, s390_second(in), lift_constant(INT32_MAX));
    conclude(in);
}

static void load_without_low_byte(const struct s390_instruction *in)
{
    s390_result(in, PL_OP_AND, s390_second(in), lift_constant(~0xff));
}

static void load_address(const struct s390_instruction *in)
{
    if (in->source == IN_IMMEDIATE)
        lift_copy(in->lift, 8, s390_general(in->r1),
                  lift_address(s390_relative(in, in->immediate)));
    else
        s390_load_address(in, s390_general(in->r1));
}

static void load_on_condition(const struct s390_instruction *in)
{
    struct pl_memory memory = in->storage;
    struct pl_operand value;

    /* A processor may fetch the operand whether or not the condition holds. */
    memory.partial = true;
    if (in->source == IN_STORAGE)
        value = s390_fetch(in, memory);
    else
        value = in->source == IN_REGISTER ? s390_first(in, in->r2) : s390_second(in);
    if (s390_when(in, in->r3, PL_FLAGS))
        s390_result(in, PL_OP_COPY, value, lift_unknown());
}

static void select_register(const struct s390_instruction *in)
{
    unsigned mask = s390_field(in, 20, 4), chosen = in->r2;

    if (in->r1 == in->r2) {
        mask ^= 15;
        chosen = in->r3;
    } else if (in->r1 != in->r3) {
        s390_result(in, PL_OP_COPY, s390_first(in, in->r3), lift_unknown());
    }
    struct pl_operand value = s390_first(in, chosen);
    if (s390_when(in, mask, PL_FLAGS))
        s390_result(in, PL_OP_COPY, value, lift_unknown());
}

static void two_operands(const struct s390_instruction *in)
{
    enum pl_op_kind kind = in->family->kind;
    struct pl_operand second = s390_second(in);

    if ((kind == PL_OP_XOR || kind == PL_OP_SUBTRACT) && second.reg == s390_general(in->r1))
        s390_result(in, PL_OP_COPY, lift_constant(0), lift_unknown());
    else
        s390_result(in, kind, s390_first(in, in->r1), second);
    conclude(in);
}

static void three_operands(const struct s390_instruction *in)
{
    if (in->source == IN_IMMEDIATE)
        s390_result(in, in->family->kind, s390_read(in->r3), lift_constant(in->immediate));
    else
        s390_result(in, in->family->kind, s390_read(in->r2), s390_read(in->r3));
    conclude(in);
}

static void complement_operand(const struct s390_instruction *in)
{
    struct pl_operand complement =
        lift_value(in->lift, PL_OP_XOR, in->family->width, s390_read(in->r3), lift_constant(-1));

    s390_result(in, in->family->kind, s390_read(in->r2), complement);
    conclude(in);
}

static void complement_result(const struct s390_instruction *in)
{
    struct pl_operand result = lift_value(in->lift, in->family->kind, in->family->width,
                                          s390_read(in->r2), s390_read(in->r3));

    s390_result(in, PL_OP_XOR, result, lift_constant(-1));
    conclude(in);
}

static void negate(const struct s390_instruction *in)
{
    s390_result(in, PL_OP_SUBTRACT, lift_constant(0), s390_second(in));
    conclude(in);
}

/* The lowest bit of the opcode tells "load negative" from "load positive". */
static void force_sign(const struct s390_instruction *in)
{
    struct pl_operand value = s390_second(in), zero = lift_constant(0);
    struct pl_operand sign = lift_value(in->lift, PL_OP_COMPARE, in->family->width, value, zero);

    s390_result(in, PL_OP_COPY, value, lift_unknown());
    conclude(in);
    lift_when(in->lift, in->opcode & 1 ? PL_IF_GREATER : PL_IF_LESS, sign.reg);
    s390_result(in, PL_OP_SUBTRACT, zero, s390_read(in->r1));
}

/* Moves a value to the halfword or word of a register that an immediate stands for. Which one that
 * is, counted from the highest, is in the low bits of the opcode. */
static uint64_t in_part(const struct s390_instruction *in, int64_t value)
{
    unsigned size = in->family->size;
    return pl_cut(value, size) << 8 * size * (~in->opcode & (8 / size - 1));
}

static void load_part(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, s390_general(in->r1), lift_constant(in_part(in, in->immediate)));
}

static void insert_part(const struct s390_instruction *in)
{
    lift_insert(in->lift, s390_general(in->r1), lift_constant(in_part(in, in->immediate)),
                in_part(in, -1));
}

static void combine_part(const struct s390_instruction *in)
{
    uint64_t rest = in->family->kind == PL_OP_AND ? ~in_part(in, -1) : 0;

    s390_result(in, in->family->kind, s390_read(in->r1),
                lift_constant(in_part(in, in->immediate) | rest));
    conclude(in);
}

static void compare(const struct s390_instruction *in)
{
    struct pl_operand second = s390_second(in);

    lift_compute(in->lift, in->family->kind, in->family->width, PL_FLAGS, s390_first(in, in->r1),
                 second);
}

static struct pl_operand shift_count(const struct s390_instruction *in)
{
    if (!in->storage.base)
        return lift_constant(in->storage.displacement & 63);
    return lift_value(in->lift, PL_OP_AND, 8, s390_address(in), lift_constant(63));
}

/* The short forms shift in place. */
static void shift(const struct s390_instruction *in)
{
    unsigned from = in->lift->out->size == 4 ? in->r1 : in->r3;

    s390_result(in, in->family->kind, s390_read(from), shift_count(in));
    conclude(in);
}

static void rotate(const struct s390_instruction *in)
{
    unsigned width = in->family->width;
    pl_reg dst = s390_general(in->r1);

    if (in->storage.base) {
        s390_keep(lift_rotate_by(in->lift, width, dst, s390_read(in->r3), s390_address(in)));
        return;
    }
    lift_rotate(in->lift, width, dst, s390_read(in->r3), in->storage.displacement & (8 * width - 1),
                pl_cut(UINT64_MAX, width));
    s390_keep(&in->lift->out->ops[in->lift->out->op_count - 1]);
}

/* The bits that a rotate-then instruction selects. A family of width 4 counts within one half. */
static uint64_t selected_bits(const struct s390_instruction *in)
{
    unsigned width = in->family->width, last = 8 * width - 1;
    uint64_t mask =
        lift_mask_between(width, s390_field(in, 16, 8) & last, s390_field(in, 24, 8) & last);

    return in->family->traits & HIGH ? mask << 32 : mask;
}

static struct pl_operand rotate_and_select(const struct s390_instruction *in, pl_reg dst)
{
    lift_rotate(in->lift, 8, dst, s390_read(in->r2), s390_field(in, 34, 6), selected_bits(in));
    return lift_register(dst);
}

static void rotate_then_insert(const struct s390_instruction *in)
{
    uint64_t whole = pl_cut(UINT64_MAX, in->family->width) << (in->family->traits & HIGH ? 32 : 0);
    uint64_t replaced = s390_field(in, 24, 1) ? whole : selected_bits(in);
    pl_reg dst = s390_general(in->r1);

    if (replaced == UINT64_MAX)
        rotate_and_select(in, dst);
    else
        lift_insert(in->lift, dst, rotate_and_select(in, lift_temp(in->lift)), replaced);
    conclude(in);
}

static void rotate_then_combine(const struct s390_instruction *in)
{
    bool only_tests = s390_field(in, 16, 1);

    if (!only_tests) {
        struct pl_operand bits = rotate_and_select(in, lift_temp(in->lift));
        if (in->family->kind == PL_OP_AND)
            bits = lift_value(in->lift, PL_OP_OR, 8, bits, lift_constant(~selected_bits(in)));
        s390_result(in, in->family->kind, s390_read(in->r1), bits);
    }
    conclude(in);
}

// clang-format off
const struct s390_family s390_integer_families[] = {
    {load, 0, 8, 8, 0, OPCODES(Z_LGR, Z_LG, Z_LGRL, Z_LGG)},
    {load, 0, 8, 4, SIGNED, OPCODES(Z_LGFR, Z_LGF, Z_LGFRL, Z_LGFI)},
    {load, 0, 8, 2, SIGNED, OPCODES(Z_LGHR, Z_LGH, Z_LGHRL, Z_LGHI)},
    {load, 0, 8, 1, SIGNED, OPCODES(Z_LGBR, Z_LGB)},
    {load, 0, 8, 4, 0, OPCODES(Z_LLGFR, Z_LLGF, Z_LLGFRL)},
    {load, 0, 8, 2, 0, OPCODES(Z_LLGHR, Z_LLGH, Z_LLGHRL)},
    {load, 0, 8, 1, 0, OPCODES(Z_LLGCR, Z_LLGC)},
    {load, 0, 4, 4, 0, OPCODES(Z_LR, Z_L, Z_LY, Z_LRL, Z_IILF)},
    {load, 0, 4, 2, SIGNED, OPCODES(Z_LHR, Z_LH, Z_LHY, Z_LHRL, Z_LHI)},
    {load, 0, 4, 1, SIGNED, OPCODES(Z_LBR, Z_LB)},
    {load, 0, 4, 2, 0, OPCODES(Z_LLHR, Z_LLH, Z_LLHRL)},
    {load, 0, 4, 1, 0, OPCODES(Z_LLCR, Z_LLC)},
    {load, 0, 1, 1, 0, OPCODES(Z_IC, Z_ICY)},
    {load, 0, 4, 4, HIGH, OPCODES(Z_LFH)},
    {load, 0, 4, 2, HIGH | SIGNED, OPCODES(Z_LHH)},
    {load, 0, 4, 1, HIGH | SIGNED, OPCODES(Z_LBH)},
    {load, 0, 4, 2, HIGH, OPCODES(Z_LLHH)},
    {load, 0, 4, 1, HIGH, OPCODES(Z_LLCH)},
    {load, 0, 8, 8, TESTS, OPCODES(Z_LTGR, Z_LTG)},
    {load, 0, 8, 4, TESTS | SIGNED, OPCODES(Z_LTGFR, Z_LTGF)},
    {load, 0, 4, 4, TESTS, OPCODES(Z_LTR, Z_LT)},
    {load, 0, 8, 8, TRAPS, OPCODES(Z_LGAT)},
    {load, 0, 8, 4, TRAPS, OPCODES(Z_LLGFAT)},
    {load, 0, 4, 4, TRAPS, OPCODES(Z_LAT)},
    {load, 0, 4, 4, TRAPS | HIGH, OPCODES(Z_LFHAT)},
    {load_31_bits, 0, 8, 4, 0, OPCODES(Z_LLGTR, Z_LLGT)},
    {load_31_bits, 0, 8, 4, TRAPS, OPCODES(Z_LLGTAT)},
    {load_without_low_byte, 0, 8, 8, 0, OPCODES(Z_LZRG)},
    {load_without_low_byte, 0, 8, 4, 0, OPCODES(Z_LLZRGF)},
    {load_without_low_byte, 0, 4, 4, 0, OPCODES(Z_LZRF)},
    {load_address, 0, 8, 0, 0, OPCODES(Z_LA, Z_LAY, Z_LARL)},
    {load_on_condition, 0, 8, 8, SIGNED, OPCODES(Z_LOCGR, Z_LOCG, Z_LOCGHI)},
    {load_on_condition, 0, 4, 4, SIGNED, OPCODES(Z_LOCR, Z_LOC, Z_LOCHI)},
    {load_on_condition, 0, 4, 4, SIGNED | HIGH, OPCODES(Z_LOCFHR, Z_LOCFH, Z_LOCHHI)},
    {select_register, 0, 8, 8, 0, OPCODES(Z_SELGR)},
    {select_register, 0, 4, 4, 0, OPCODES(Z_SELR)},
    {select_register, 0, 4, 4, HIGH, OPCODES(Z_SELFHR)},

    {two_operands, PL_OP_ADD, 8, 8, CC, OPCODES(Z_AGR, Z_AG, Z_ALGR, Z_ALG)},
    {two_operands, PL_OP_ADD, 8, 4, CC | SIGNED, OPCODES(Z_AGFR, Z_AGF, Z_AGFI)},
    {two_operands, PL_OP_ADD, 8, 2, CC | SIGNED, OPCODES(Z_AGH, Z_AGHI)},
    {two_operands, PL_OP_ADD, 8, 4, CC, OPCODES(Z_ALGFR, Z_ALGF, Z_ALGFI)},
    {two_operands, PL_OP_ADD, 4, 4, CC | SIGNED,
     OPCODES(Z_AR, Z_A, Z_AY, Z_AFI, Z_ALR, Z_AL, Z_ALY, Z_ALFI)},
    {two_operands, PL_OP_ADD, 4, 2, CC | SIGNED, OPCODES(Z_AH, Z_AHY, Z_AHI)},
    {two_operands, PL_OP_ADD, 4, 4, CC | SIGNED | HIGH, OPCODES(Z_AIH, Z_ALSIH)},
    {two_operands, PL_OP_ADD, 4, 4, SIGNED | HIGH, OPCODES(Z_ALSIHN)},
    {two_operands, PL_OP_SUBTRACT, 8, 8, CC, OPCODES(Z_SGR, Z_SG, Z_SLGR, Z_SLG)},
    {two_operands, PL_OP_SUBTRACT, 8, 4, CC | SIGNED, OPCODES(Z_SGFR, Z_SGF)},
    {two_operands, PL_OP_SUBTRACT, 8, 2, CC | SIGNED, OPCODES(Z_SGH)},
    {two_operands, PL_OP_SUBTRACT, 8, 4, CC, OPCODES(Z_SLGFR, Z_SLGF, Z_SLGFI)},
    {two_operands, PL_OP_SUBTRACT, 4, 4, CC, OPCODES(Z_SR, Z_S, Z_SY, Z_SLR, Z_SL, Z_SLY, Z_SLFI)},
    {two_operands, PL_OP_SUBTRACT, 4, 2, CC | SIGNED, OPCODES(Z_SH, Z_SHY)},
    {two_operands, PL_OP_MULTIPLY, 8, 8, 0, OPCODES(Z_MSGR, Z_MSG)},
    {two_operands, PL_OP_MULTIPLY, 8, 8, CC, OPCODES(Z_MSGC)},
    {two_operands, PL_OP_MULTIPLY, 8, 4, SIGNED, OPCODES(Z_MSGFR, Z_MSGF, Z_MSGFI)},
    {two_operands, PL_OP_MULTIPLY, 8, 2, SIGNED, OPCODES(Z_MGH, Z_MGHI)},
    {two_operands, PL_OP_MULTIPLY, 4, 4, SIGNED, OPCODES(Z_MSR, Z_MS, Z_MSY, Z_MSFI)},
    {two_operands, PL_OP_MULTIPLY, 4, 4, CC, OPCODES(Z_MSC)},
    {two_operands, PL_OP_MULTIPLY, 4, 2, SIGNED, OPCODES(Z_MH, Z_MHY, Z_MHI)},
    {two_operands, PL_OP_AND, 8, 8, CC, OPCODES(Z_NGR, Z_NG)},
    {two_operands, PL_OP_AND, 4, 4, CC, OPCODES(Z_NR, Z_N, Z_NY, Z_NILF)},
    {two_operands, PL_OP_OR, 8, 8, CC, OPCODES(Z_OGR, Z_OG)},
    {two_operands, PL_OP_OR, 4, 4, CC, OPCODES(Z_OR, Z_O, Z_OY, Z_OILF)},
    {two_operands, PL_OP_XOR, 8, 8, CC, OPCODES(Z_XGR, Z_XG)},
    {two_operands, PL_OP_XOR, 4, 4, CC, OPCODES(Z_XR, Z_X, Z_XY, Z_XILF)},

    {three_operands, PL_OP_ADD, 8, 8, CC, OPCODES(Z_AGRK, Z_ALGRK, Z_AGHIK, Z_ALGHSIK)},
    {three_operands, PL_OP_ADD, 4, 4, CC, OPCODES(Z_ARK, Z_ALRK, Z_AHIK, Z_ALHSIK)},
    {three_operands, PL_OP_SUBTRACT, 8, 8, CC, OPCODES(Z_SGRK, Z_SLGRK)},
    {three_operands, PL_OP_SUBTRACT, 4, 4, CC, OPCODES(Z_SRK, Z_SLRK)},
    {three_operands, PL_OP_MULTIPLY, 8, 8, CC, OPCODES(Z_MSGRKC)},
    {three_operands, PL_OP_MULTIPLY, 4, 4, CC, OPCODES(Z_MSRKC)},
    {three_operands, PL_OP_AND, 8, 8, CC, OPCODES(Z_NGRK)},
    {three_operands, PL_OP_AND, 4, 4, CC, OPCODES(Z_NRK)},
    {three_operands, PL_OP_OR, 8, 8, CC, OPCODES(Z_OGRK)},
    {three_operands, PL_OP_OR, 4, 4, CC, OPCODES(Z_ORK)},
    {three_operands, PL_OP_XOR, 8, 8, CC, OPCODES(Z_XGRK)},
    {three_operands, PL_OP_XOR, 4, 4, CC, OPCODES(Z_XRK)},
    {complement_operand, PL_OP_AND, 8, 8, CC, OPCODES(Z_NCGRK)},
    {complement_operand, PL_OP_AND, 4, 4, CC, OPCODES(Z_NCRK)},
    {complement_operand, PL_OP_OR, 8, 8, CC, OPCODES(Z_OCGRK)},
    {complement_operand, PL_OP_OR, 4, 4, CC, OPCODES(Z_OCRK)},
    {complement_result, PL_OP_AND, 8, 8, CC, OPCODES(Z_NNGRK)},
    {complement_result, PL_OP_AND, 4, 4, CC, OPCODES(Z_NNRK)},
    {complement_result, PL_OP_OR, 8, 8, CC, OPCODES(Z_NOGRK)},
    {complement_result, PL_OP_OR, 4, 4, CC, OPCODES(Z_NORK)},
    {complement_result, PL_OP_XOR, 8, 8, CC, OPCODES(Z_NXGRK)},
    {complement_result, PL_OP_XOR, 4, 4, CC, OPCODES(Z_NXRK)},
    {negate, 0, 8, 8, CC, OPCODES(Z_LCGR)},
    {negate, 0, 8, 4, CC | SIGNED, OPCODES(Z_LCGFR)},
    {negate, 0, 4, 4, CC, OPCODES(Z_LCR)},
    {force_sign, 0, 8, 8, CC, OPCODES(Z_LPGR, Z_LNGR)},
    {force_sign, 0, 8, 4, CC | SIGNED, OPCODES(Z_LPGFR, Z_LNGFR)},
    {force_sign, 0, 4, 4, CC, OPCODES(Z_LPR, Z_LNR)},

    {load_part, 0, 8, 2, 0, OPCODES(Z_LLIHH, Z_LLIHL, Z_LLILH, Z_LLILL)},
    {load_part, 0, 8, 4, 0, OPCODES(Z_LLIHF, Z_LLILF)},
    {insert_part, 0, 8, 2, 0, OPCODES(Z_IIHH, Z_IIHL, Z_IILH, Z_IILL)},
    {insert_part, 0, 8, 4, 0, OPCODES(Z_IIHF)},
    {combine_part, PL_OP_AND, 8, 2, CC, OPCODES(Z_NIHH, Z_NIHL, Z_NILH, Z_NILL)},
    {combine_part, PL_OP_AND, 8, 4, CC, OPCODES(Z_NIHF)},
    {combine_part, PL_OP_OR, 8, 2, CC, OPCODES(Z_OIHH, Z_OIHL, Z_OILH, Z_OILL)},
    {combine_part, PL_OP_OR, 8, 4, CC, OPCODES(Z_OIHF)},
    {combine_part, PL_OP_XOR, 8, 4, CC, OPCODES(Z_XIHF)},

    {compare, PL_OP_COMPARE, 8, 8, 0, OPCODES(Z_CGR, Z_CG, Z_CGRL)},
    {compare, PL_OP_COMPARE, 8, 4, SIGNED, OPCODES(Z_CGFR, Z_CGF, Z_CGFRL, Z_CGFI)},
    {compare, PL_OP_COMPARE, 8, 2, SIGNED, OPCODES(Z_CGH, Z_CGHRL, Z_CGHI)},
    {compare, PL_OP_COMPARE, 4, 4, SIGNED, OPCODES(Z_CR, Z_C, Z_CY, Z_CRL, Z_CFI)},
    {compare, PL_OP_COMPARE, 4, 2, SIGNED, OPCODES(Z_CH, Z_CHY, Z_CHRL, Z_CHI)},
    {compare, PL_OP_COMPARE, 4, 4, SIGNED | HIGH, OPCODES(Z_CHLR, Z_CHF, Z_CIH)},
    {compare, PL_OP_COMPARE_UNSIGNED, 8, 8, 0, OPCODES(Z_CLGR, Z_CLG, Z_CLGRL)},
    {compare, PL_OP_COMPARE_UNSIGNED, 8, 4, 0, OPCODES(Z_CLGFR, Z_CLGF, Z_CLGFRL, Z_CLGFI)},
    {compare, PL_OP_COMPARE_UNSIGNED, 8, 2, 0, OPCODES(Z_CLGHRL)},
    {compare, PL_OP_COMPARE_UNSIGNED, 4, 4, 0, OPCODES(Z_CLR, Z_CL, Z_CLY, Z_CLRL, Z_CLFI)},
    {compare, PL_OP_COMPARE_UNSIGNED, 4, 2, 0, OPCODES(Z_CLHRL)},
    {compare, PL_OP_COMPARE_UNSIGNED, 4, 4, HIGH, OPCODES(Z_CLHLR, Z_CLHF, Z_CLIH)},

    {shift, PL_OP_SHIFT_LEFT, 8, 0, 0, OPCODES(Z_SLLG)},
    {shift, PL_OP_SHIFT_LEFT, 4, 0, 0, OPCODES(Z_SLL, Z_SLLK)},
    {shift, PL_OP_SHIFT_RIGHT, 8, 0, 0, OPCODES(Z_SRLG)},
    {shift, PL_OP_SHIFT_RIGHT, 4, 0, 0, OPCODES(Z_SRL, Z_SRLK)},
    {shift, PL_OP_SHIFT_RIGHT_SIGNED, 8, 0, TESTS, OPCODES(Z_SRAG)},
    {shift, PL_OP_SHIFT_RIGHT_SIGNED, 4, 0, TESTS, OPCODES(Z_SRA, Z_SRAK)},
    {rotate, 0, 8, 0, 0, OPCODES(Z_RLLG)},
    {rotate, 0, 4, 0, 0, OPCODES(Z_RLL)},
    {rotate_then_insert, 0, 8, 0, TESTS, OPCODES(Z_RISBG)},
    {rotate_then_insert, 0, 8, 0, 0, OPCODES(Z_RISBGN)},
    {rotate_then_insert, 0, 4, 0, 0, OPCODES(Z_RISBLG)},
    {rotate_then_insert, 0, 4, 0, HIGH, OPCODES(Z_RISBHG)},
    {rotate_then_combine, PL_OP_AND, 8, 0, CC, OPCODES(Z_RNSBG)},
    {rotate_then_combine, PL_OP_OR, 8, 0, CC, OPCODES(Z_ROSBG)},
    {rotate_then_combine, PL_OP_XOR, 8, 0, CC, OPCODES(Z_RXSBG)},

    /* No operation says what these compute: wide products, quotients, carries, bit counts. */
    {s390_lift_effects, 0, 0, 0, R1 | PAIRS,
     OPCODES(Z_MR, Z_MLR, Z_MLGR, Z_MGRK, Z_DR, Z_DLR, Z_DLGR, Z_DSGR, Z_DSGFR, Z_SLDL, Z_SRDL)},
    {s390_lift_effects, 0, 0, 4, LOADS | R1 | PAIRS, OPCODES(Z_M, Z_MFY, Z_ML, Z_D, Z_DL, Z_DSGF)},
    {s390_lift_effects, 0, 0, 8, LOADS | R1 | PAIRS, OPCODES(Z_MG, Z_MLG, Z_DLG, Z_DSG)},
    {s390_lift_effects, 0, 0, 0, R1 | PAIRS | CC, OPCODES(Z_FLOGR, Z_SLDA, Z_SRDA)},
    {s390_lift_effects, 0, 0, 0, R1 | CC,
     OPCODES(Z_ALCR, Z_ALCGR, Z_SLBR, Z_SLBGR, Z_POPCNT, Z_SLA, Z_SLAK, Z_SLAG, Z_AHHHR, Z_AHHLR,
             Z_ALHHHR, Z_ALHHLR, Z_SHHHR, Z_SHHLR, Z_SLHHHR, Z_SLHHLR)},
    {s390_lift_effects, 0, 0, 4, LOADS | R1 | CC, OPCODES(Z_ALC, Z_SLB)},
    {s390_lift_effects, 0, 0, 8, LOADS | R1 | CC, OPCODES(Z_ALCG, Z_SLBG)},
    {s390_lift_effects, 0, 0, 0, R1, OPCODES(Z_LRVR, Z_LRVGR, Z_IPM)},
    {s390_lift_effects, 0, 0, 2, LOADS | R1, OPCODES(Z_LRVH)},
    {s390_lift_effects, 0, 0, 4, LOADS | R1, OPCODES(Z_LRV, Z_LLGFSG)},
    {s390_lift_effects, 0, 0, 8, LOADS | R1, OPCODES(Z_LRVG, Z_CVB, Z_CVBY)},
    {s390_lift_effects, 0, 0, 16, LOADS | R1, OPCODES(Z_CVBG)},
    {s390_lift_effects, 0, 0, 0, CC,
     OPCODES(Z_TMHH, Z_TMHL, Z_TMLH, Z_TMLL, Z_CHHR, Z_CLHHR, Z_SPM)},
    {0},
};
// clang-format on
