/* Power's instructions that compute in general registers. */
#include "arch/ppc64le/instruction.h"
#include "arch/rotate.h"

static void record(const struct power_instruction *in, unsigned number)
{
    lift_compute(in->lift, PL_OP_COMPARE, 8, PL_FLAGS, power_read(number), lift_constant(0));
}

static void record_if_asked(const struct power_instruction *in, unsigned number)
{
    if (power_field(in, 31, 31))
        record(in, number);
}

static struct pl_op *compute(const struct power_instruction *in, enum pl_op_kind kind, unsigned dst,
                             struct pl_operand a, struct pl_operand b)
{
    return lift_compute(in->lift, kind, 8, power_general(dst), a, b);
}

static void copy(const struct power_instruction *in, unsigned dst, struct pl_operand a)
{
    if (a.reg != power_general(dst))
        lift_copy(in->lift, 8, power_general(dst), a);
}

/* For an operation that a zero leaves without effect. */
static void with_constant(const struct power_instruction *in, enum pl_op_kind kind, unsigned dst,
                          struct pl_operand a, int64_t value)
{
    if (value == 0)
        copy(in, dst, a);
    else
        compute(in, kind, dst, a, lift_constant(value));
}

static void add_immediate(const struct power_instruction *in, int64_t value)
{
    if (in->pc_relative)
        copy(in, in->rt, lift_address(in->lift->out->address + value));
    else if (in->ra == 0)
        copy(in, in->rt, lift_constant(value));
    else
        with_constant(in, PL_OP_ADD, in->rt, power_read(in->ra), value);
}

static void add_to_pc(const struct power_instruction *in)
{
    int16_t high = power_field(in, 16, 25) << 6 | in->ra << 1 | power_field(in, 31, 31);
    copy(in, in->rt, lift_address(lift_next(in->lift) + (int64_t)high * 65536));
}

static void compare(const struct power_instruction *in, enum pl_op_kind kind, struct pl_operand b)
{
    lift_compute(in->lift, kind, power_field(in, 10, 10) ? 8 : 4, power_flags(in->rt),
                 power_read(in->ra), b);
}

/* A word is rotated as two copies side by side, which shows only under a mask that wraps around. */
static void rotate_word(const struct power_instruction *in, pl_reg dst, uint64_t mask)
{
    struct lift *lift = in->lift;
    bool by_register = in->opcode == 23;

    if (!by_register && mask <= UINT32_MAX) {
        lift_rotate(lift, 4, dst, power_read(in->rt), in->rb, mask);
        return;
    }

    pl_reg word = mask == UINT32_MAX ? dst : lift_temp(lift);
    if (by_register)
        lift_rotate_by(lift, 4, word, power_read(in->rt), power_read(in->rb));
    else
        lift_rotate(lift, 4, word, power_read(in->rt), in->rb, UINT32_MAX);

    struct pl_operand rotated = lift_register(word);
    if (mask > UINT32_MAX)
        rotated = lift_value(lift, PL_OP_OR, 8, rotated,
                             lift_value(lift, PL_OP_SHIFT_LEFT, 8, rotated, lift_constant(32)));
    if (word != dst)
        lift_mask(lift, dst, rotated, mask);
}

/* rlwimi, rlwinm and rlwnm */
static void rotate_word_and_mask(const struct power_instruction *in)
{
    uint64_t mask =
        lift_mask_between(8, 32 + power_field(in, 21, 25), 32 + power_field(in, 26, 30));
    bool inserts = in->opcode == 20;
    pl_reg field = inserts ? lift_temp(in->lift) : power_general(in->ra);

    rotate_word(in, field, mask);
    if (inserts)
        lift_insert(in->lift, power_general(in->ra), lift_register(field), mask);
    record_if_asked(in, in->ra);
}

static unsigned long_shift(const struct power_instruction *in)
{
    return power_field(in, 30, 30) << 5 | in->rb;
}

static bool rotate_doubleword_and_mask(const struct power_instruction *in)
{
    struct lift *lift = in->lift;
    unsigned count = long_shift(in), edge = power_field(in, 26, 26) << 5 | power_field(in, 21, 25);
    uint64_t from_edge = lift_mask_between(8, edge, 63), to_edge = lift_mask_between(8, 0, edge);
    uint64_t between = lift_mask_between(8, edge, 63 - count);
    struct pl_operand source = power_read(in->rt);
    pl_reg dst = power_general(in->ra), field;

    switch (power_field(in, 27, 29)) {
    case 0: /* rldicl */
        lift_rotate(lift, 8, dst, source, count, from_edge);
        break;
    case 1: /* rldicr */
        lift_rotate(lift, 8, dst, source, count, to_edge);
        break;
    case 2: /* rldic */
        lift_rotate(lift, 8, dst, source, count, between);
        break;
    case 3: /* rldimi */
        field = lift_temp(lift);
        lift_rotate(lift, 8, field, source, count, between);
        lift_insert(lift, dst, lift_register(field), between);
        break;
    case 4: /* rldcl and rldcr */
        field = lift_rotate_by(lift, 8, lift_temp(lift), source, power_read(in->rb))->dst;
        lift_mask(lift, dst, lift_register(field), power_field(in, 30, 30) ? to_edge : from_edge);
        break;
    default:
        return false;
    }
    record_if_asked(in, in->ra);
    return true;
}

static void select_register(const struct power_instruction *in)
{
    unsigned bit = power_field(in, 21, 25);
    struct pl_operand chosen = power_read_or_zero(in->ra);
    enum pl_condition condition = power_condition(bit);

    if (chosen.reg == power_general(in->rt)) {
        chosen = power_read(in->rb);
        condition = pl_condition_negate(condition);
    } else {
        copy(in, in->rt, power_read(in->rb));
    }
    lift_when(in->lift, condition, power_flags(bit));
    copy(in, in->rt, chosen);
}

/* setbc, setbcr, setnbc and setnbcr */
static void set_from_bit(const struct power_instruction *in)
{
    int64_t value = power_field(in, 24, 24) ? -1 : 1;
    bool reversed = power_field(in, 25, 25);

    copy(in, in->rt, lift_constant(reversed ? value : 0));
    lift_when(in->lift, power_condition(in->ra), power_flags(in->ra));
    copy(in, in->rt, lift_constant(reversed ? 0 : value));
}

/* The count has one more bit than it needs, with which it shifts everything out. */
static struct pl_op *shift(const struct power_instruction *in, enum pl_op_kind kind, unsigned width)
{
    return lift_compute(
        in->lift, kind, width, power_general(in->ra), power_read(in->rt),
        lift_value(in->lift, PL_OP_AND, 8, power_read(in->rb), lift_constant(16 * width - 1)));
}

static void extend(const struct power_instruction *in, unsigned width)
{
    lift_copy(in->lift, width, power_general(in->ra), power_read(in->rt))->fill = PL_FILL_SIGN;
}

static struct pl_operand complement(const struct power_instruction *in, unsigned number)
{
    return lift_value(in->lift, PL_OP_XOR, 8, power_read(number), lift_constant(-1));
}

static void complement_result(const struct power_instruction *in, enum pl_op_kind kind)
{
    struct pl_operand result = power_read(in->rt);

    if (in->rt != in->rb || kind == PL_OP_XOR)
        result = lift_value(in->lift, kind, 8, result, power_read(in->rb));
    compute(in, PL_OP_XOR, in->ra, result, lift_constant(-1));
}

/* Those of primary opcode 31 whose result goes to RA. */
static bool lift_logical(const struct power_instruction *in)
{
    struct lift *lift = in->lift;
    struct pl_operand s = power_read(in->rt), b = power_read(in->rb);

    switch (in->extended) {
    case 28: /* and */
        compute(in, PL_OP_AND, in->ra, s, b);
        break;
    case 444: /* or */
        if (in->rt == in->rb)
            copy(in, in->ra, s);
        else
            compute(in, PL_OP_OR, in->ra, s, b);
        break;
    case 316: /* xor */
        compute(in, PL_OP_XOR, in->ra, s, b);
        break;
    case 60: /* andc */
        compute(in, PL_OP_AND, in->ra, s, complement(in, in->rb));
        break;
    case 412: /* orc */
        compute(in, PL_OP_OR, in->ra, s, complement(in, in->rb));
        break;
    case 476: /* nand */
        complement_result(in, PL_OP_AND);
        break;
    case 124: /* nor */
        complement_result(in, PL_OP_OR);
        break;
    case 284: /* eqv */
        complement_result(in, PL_OP_XOR);
        break;
    case 954: /* extsb */
        extend(in, 1);
        break;
    case 922: /* extsh */
        extend(in, 2);
        break;
    case 986: /* extsw */
        extend(in, 4);
        break;
    case 890 ... 891: /* extswsli */
        compute(in, PL_OP_SHIFT_LEFT, in->ra, lift_extend(lift, 4, PL_FILL_SIGN, s),
                lift_constant(long_shift(in)));
        break;
    case 24: /* slw */
        shift(in, PL_OP_SHIFT_LEFT, 4);
        break;
    case 27: /* sld */
        shift(in, PL_OP_SHIFT_LEFT, 8);
        break;
    case 536: /* srw */
        shift(in, PL_OP_SHIFT_RIGHT, 4);
        break;
    case 539: /* srd */
        shift(in, PL_OP_SHIFT_RIGHT, 8);
        break;
    case 792: /* sraw */
        shift(in, PL_OP_SHIFT_RIGHT_SIGNED, 4)->fill = PL_FILL_SIGN;
        break;
    case 794: /* srad */
        shift(in, PL_OP_SHIFT_RIGHT_SIGNED, 8);
        break;
    case 824: /* srawi */
        lift_compute(lift, PL_OP_SHIFT_RIGHT_SIGNED, 4, power_general(in->ra), s,
                     lift_constant(in->rb))
            ->fill = PL_FILL_SIGN;
        break;
    case 826 ... 827: /* sradi */
        compute(in, PL_OP_SHIFT_RIGHT_SIGNED, in->ra, s, lift_constant(long_shift(in)));
        break;
    case 26:  /* cntlzw */
    case 58:  /* cntlzd */
    case 59:  /* cntlzdm */
    case 538: /* cnttzw */
    case 570: /* cnttzd */
    case 571: /* cnttzdm */
    case 122: /* popcntb */
    case 378: /* popcntw */
    case 506: /* popcntd */
    case 154: /* prtyw */
    case 186: /* prtyd */
    case 219: /* brh */
    case 155: /* brw */
    case 187: /* brd */
    case 156: /* pdepd */
    case 188: /* pextd */
    case 220: /* cfuged */
    case 252: /* bpermd */
    case 282: /* cdtbcd */
    case 314: /* cbcdtd */
    case 508: /* cmpb */
    case 51:  /* mfvsrd */
    case 115: /* mfvsrwz */
    case 307: /* mfvsrld */
        lift_clobber(lift, power_general(in->ra));
        break;
    default:
        return false;
    }
    /* In the moves from a vector register, the last bit is part of its number. */
    if (in->extended != 51 && in->extended != 115 && in->extended != 307)
        record_if_asked(in, in->ra);
    return true;
}

/* Those whose result goes to RT. Bit 21 only asks for overflow to be noted. */
static bool lift_arithmetic(const struct power_instruction *in)
{
    struct pl_operand a = power_read(in->ra), b = power_read(in->rb);

    switch (power_field(in, 22, 30)) {
    case 266: /* add */
    case 10:  /* addc */
        compute(in, PL_OP_ADD, in->rt, a, b);
        break;
    case 40: /* subf */
    case 8:  /* subfc */
        compute(in, PL_OP_SUBTRACT, in->rt, b, a);
        break;
    case 104: /* neg */
        compute(in, PL_OP_SUBTRACT, in->rt, lift_constant(0), a);
        break;
    case 235: /* mullw */
        a = lift_extend(in->lift, 4, PL_FILL_SIGN, a);
        compute(in, PL_OP_MULTIPLY, in->rt, a, lift_extend(in->lift, 4, PL_FILL_SIGN, b));
        break;
    case 233: /* mulld */
        compute(in, PL_OP_MULTIPLY, in->rt, a, b);
        break;
    case 138: /* adde */
    case 170: /* addex */
    case 202: /* addze */
    case 234: /* addme */
    case 136: /* subfe */
    case 200: /* subfze */
    case 232: /* subfme */
    case 74:  /* addg6s */
    case 9:   /* mulhdu */
    case 11:  /* mulhwu */
    case 73:  /* mulhd */
    case 75:  /* mulhw */
    case 265: /* modud and modsd */
    case 267: /* moduw and modsw */
    case 393: /* divdeu */
    case 395: /* divweu */
    case 425: /* divde */
    case 427: /* divwe */
    case 457: /* divdu */
    case 459: /* divwu */
    case 489: /* divd */
    case 491: /* divw */
        lift_clobber(in->lift, power_general(in->rt));
        break;
    default:
        return false;
    }
    record_if_asked(in, in->rt);
    return true;
}

static bool lift_register_form(const struct power_instruction *in)
{
    if (power_field(in, 26, 30) == 15)
        select_register(in);
    else if (in->extended == 0)
        compare(in, PL_OP_COMPARE, power_read(in->rb));
    else if (in->extended == 32)
        compare(in, PL_OP_COMPARE_UNSIGNED, power_read(in->rb));
    else if ((in->extended & ~0x60U) == 384)
        set_from_bit(in);
    else
        return lift_logical(in) || lift_arithmetic(in);
    return true;
}

/* ori, xori and andi., each followed by the form that shifts its immediate. */
static void logical_immediate(const struct power_instruction *in)
{
    uint64_t value = (uint64_t)power_field(in, 16, 31) << (in->opcode & 1 ? 16 : 0);

    if (in->opcode < 28) {
        with_constant(in, in->opcode < 26 ? PL_OP_OR : PL_OP_XOR, in->ra, power_read(in->rt),
                      value);
        return;
    }
    lift_mask(in->lift, power_general(in->ra), power_read(in->rt), value);
    record(in, in->ra);
}

bool power_lift_integer(const struct power_instruction *in)
{
    struct pl_operand a = power_read(in->ra), immediate = lift_constant(in->immediate);

    if (in->prefix && (in->prefix != POWER_PREFIX_MLS || in->opcode != 14))
        return false;
    switch (in->opcode) {
    case 4: /* maddld */
        if (power_field(in, 26, 31) != 51)
            return false;
        compute(in, PL_OP_ADD, in->rt,
                lift_value(in->lift, PL_OP_MULTIPLY, 8, a, power_read(in->rb)),
                power_read(power_field(in, 21, 25)));
        return true;
    case 7: /* mulli */
        compute(in, PL_OP_MULTIPLY, in->rt, a, immediate);
        return true;
    case 8: /* subfic */
        compute(in, PL_OP_SUBTRACT, in->rt, immediate, a);
        return true;
    case 10: /* cmpli */
        compare(in, PL_OP_COMPARE_UNSIGNED, lift_constant(power_field(in, 16, 31)));
        return true;
    case 11: /* cmpi */
        compare(in, PL_OP_COMPARE, immediate);
        return true;
    case 12 ... 13: /* addic and addic. */
        with_constant(in, PL_OP_ADD, in->rt, a, in->immediate);
        if (in->opcode == 13)
            record(in, in->rt);
        return true;
    case 14: /* addi */
        add_immediate(in, in->immediate);
        return true;
    case 15: /* addis */
        add_immediate(in, in->immediate * 65536);
        return true;
    case 19: /* addpcis */
        if (power_field(in, 26, 30) != 2)
            return false;
        add_to_pc(in);
        return true;
    case 20 ... 21:
    case 23:
        rotate_word_and_mask(in);
        return true;
    case 24 ... 29:
        logical_immediate(in);
        return true;
    case 30:
        return rotate_doubleword_and_mask(in);
    case 31:
        return lift_register_form(in);
    default:
        return false;
    }
}
