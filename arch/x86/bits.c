/* Shifts, rotations, single bits, counts, and the BMI instructions. */
#include "arch/x86/families.h"

/* In encoding order. */
enum shift {
    ROTATE_LEFT,
    ROTATE_RIGHT,
    ROTATE_LEFT_WITH_CARRY,
    ROTATE_RIGHT_WITH_CARRY,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_LEFT_SIGNED,
    SHIFT_RIGHT_SIGNED,
};

/* Like lift_value(), but folds constants. */
static struct pl_operand fold(struct lift *lift, enum pl_op_kind kind, unsigned width,
                              struct pl_operand a, struct pl_operand b)
{
    if (a.kind != PL_OPERAND_CONSTANT || b.kind != PL_OPERAND_CONSTANT)
        return lift_value(lift, kind, width, a, b);
    struct pl_op op = {.kind = kind, .width = width};
    return lift_constant((int64_t)pl_op_compute(&op, a.value, b.value));
}

static struct pl_operand modulo_bits(struct lift *lift, struct pl_operand count, unsigned width)
{
    return fold(lift, PL_OP_AND, 1, count, lift_constant(8 * width - 1));
}

/* Shifts value, and fills the bits that this vacates from the far end of filler. */
static void funnel(struct x86 *x86, struct x86_place to, bool left, struct pl_operand value,
                   struct pl_operand filler, struct pl_operand count)
{
    struct lift *lift = x86->lift;

    count = modulo_bits(lift, count, to.width);
    struct pl_operand rest = fold(lift, PL_OP_SUBTRACT, 1, lift_constant(8 * to.width), count);
    value = lift_value(lift, left ? PL_OP_SHIFT_LEFT : PL_OP_SHIFT_RIGHT, to.width, value, count);
    filler = lift_value(lift, left ? PL_OP_SHIFT_RIGHT : PL_OP_SHIFT_LEFT, to.width, filler, rest);
    x86_compute(x86, PL_OP_OR, to, value, filler);
}

static void shift(struct x86 *x86, enum shift how, struct x86_place to, struct pl_operand value,
                  struct pl_operand count)
{
    static const enum pl_op_kind kinds[] = {
        [SHIFT_LEFT] = PL_OP_SHIFT_LEFT,
        [SHIFT_RIGHT] = PL_OP_SHIFT_RIGHT,
        [SHIFT_LEFT_SIGNED] = PL_OP_SHIFT_LEFT,
        [SHIFT_RIGHT_SIGNED] = PL_OP_SHIFT_RIGHT_SIGNED,
    };

    if (how <= ROTATE_RIGHT)
        funnel(x86, to, how == ROTATE_LEFT, value, value, count);
    else if (how <= ROTATE_RIGHT_WITH_CARRY)
        x86_write(x86, to, lift_unknown());
    else
        x86_compute(x86, kinds[how], to, value,
                    modulo_bits(x86->lift, count, to.width == 8 ? 8 : 4));
}

static void shift_in_place(struct x86 *x86, struct pl_operand count)
{
    struct x86_place place = x86_rm(x86, x86_width(x86));
    shift(x86, x86->encoding.extension, place, x86_read(x86, place), count);
}

static void shift_double(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;
    struct x86_place place = x86_rm(x86, encoding->operand_size);
    struct pl_operand value = x86_read(x86, place);

    /* The count of the 16-bit form may exceed its width, which leaves the result undefined. */
    if (place.width == 2)
        x86_write(x86, place, lift_unknown());
    else
        funnel(x86, place, !(encoding->opcode & 8), value,
               x86_read(x86, x86_register(x86, place.width)),
               encoding->opcode & 1 ? lift_register(X86_CX) : lift_constant(x86->immediate));
}

/* Action 0 is bt, then come bts, btr and btc. */
static void test_bit(struct x86 *x86, unsigned action, struct pl_operand number)
{
    static const enum pl_op_kind kinds[] = {[1] = PL_OP_OR, PL_OP_AND, PL_OP_XOR};
    struct lift *lift = x86->lift;
    unsigned width = x86->encoding.operand_size;
    struct x86_place place = x86_rm(x86, width);

    /* A number in a register reaches past the operand, into an array of them. */
    if (!place.reg && number.kind == PL_OPERAND_REGISTER) {
        pl_reg index = lift_temp(lift);
        lift_compute(lift, PL_OP_SHIFT_RIGHT_SIGNED, width, index, number,
                     lift_constant(__builtin_ctz(8 * width)))
            ->fill = PL_FILL_SIGN;
        if (place.memory.index) {
            pl_reg base = lift_temp(lift);
            x86_sum_address(x86, x86_fixed(base, x86->word_size), place.memory);
            place.memory.base = base;
            place.memory.displacement = 0;
        }
        place.memory.index = index;
        place.memory.scale = width;
    }
    struct pl_operand value = x86_read(x86, place);
    if (action == 0)
        return;
    struct pl_operand mask =
        fold(lift, PL_OP_SHIFT_LEFT, width, lift_constant(1), modulo_bits(lift, number, width));
    if (kinds[action] == PL_OP_AND && mask.kind == PL_OPERAND_CONSTANT)
        mask.value = ~mask.value;
    else if (kinds[action] == PL_OP_AND)
        lift_compute(lift, PL_OP_XOR, width, mask.reg, mask, lift_constant(-1));
    x86_compute(x86, kinds[action], place, value, mask);
}

/* For a result that the neutral operations cannot express. */
static void derive_reg(struct x86 *x86, unsigned source_size)
{
    x86_consume(x86, source_size);
    lift_clobber(x86->lift, x86_general(x86->encoding.reg));
}

static bool lift_without_flags(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;

    switch (encoding->opcode) {
    case X86_0F + 0xc8 ... X86_0F + 0xcf: /* bswap */
        lift_clobber(x86->lift, x86_general(encoding->rm));
        return true;
    case X86_0F38 + 0xf0:
    case X86_0F38 + 0xf1:
        if (encoding->selector == X86_F2) /* crc32 */
            derive_reg(x86, x86_width(x86));
        else if (encoding->opcode & 1) /* movbe */
            x86_write(x86, x86_rm(x86, encoding->operand_size), lift_unknown());
        else
            derive_reg(x86, encoding->operand_size);
        return true;
    default:
        return false;
    }
}

bool x86_lift_bits(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;

    switch (encoding->opcode) {
    case 0xc0:
    case 0xc1:
        shift_in_place(x86, lift_constant(x86->immediate));
        break;
    case 0xd0 ... 0xd3:
        shift_in_place(x86, encoding->opcode & 2 ? lift_register(X86_CX) : lift_constant(1));
        break;
    case X86_0F + 0xa3:
    case X86_0F + 0xab:
    case X86_0F + 0xb3:
    case X86_0F + 0xbb:
        test_bit(x86, encoding->opcode >> 3 & 3, lift_register(x86_general(encoding->reg)));
        break;
    case X86_0F + 0xba:
        test_bit(x86, encoding->extension & 3, lift_constant(x86->immediate));
        break;
    case X86_0F + 0xa4:
    case X86_0F + 0xa5:
    case X86_0F + 0xac:
    case X86_0F + 0xad:
        shift_double(x86);
        break;
    case X86_0F + 0xb8: /* popcnt */
    case X86_0F + 0xbc: /* bsf, tzcnt */
    case X86_0F + 0xbd: /* bsr, lzcnt */
        derive_reg(x86, encoding->operand_size);
        break;
    case X86_0F38 + 0xf6: /* adcx and adox; without a prefix, wrss */
        if (encoding->selector == X86_PLAIN)
            return false;
        derive_reg(x86, encoding->wide ? 8 : 4);
        break;
    default:
        return lift_without_flags(x86);
    }
    lift_clobber(x86->lift, PL_FLAGS);
    return true;
}

/* blsr, blsmsk and blsi, by their extensions 1 to 3. */
static void lowest_bit(struct x86 *x86, struct x86_place to, struct pl_operand value)
{
    unsigned extension = x86->encoding.extension;
    struct pl_operand other =
        extension == 3 ? lift_value(x86->lift, PL_OP_SUBTRACT, to.width, lift_constant(0), value)
                       : lift_value(x86->lift, PL_OP_ADD, to.width, value, lift_constant(-1));

    x86_compute(x86, extension == 2 ? PL_OP_XOR : PL_OP_AND, to, value, other);
}

/* The low count bits of value. */
static void keep_low_bits(struct x86 *x86, struct x86_place to, struct pl_operand value,
                          struct pl_operand count)
{
    struct lift *lift = x86->lift;
    struct pl_operand mask = lift_value(lift, PL_OP_SHIFT_LEFT, to.width, lift_constant(1), count);

    lift_compute(lift, PL_OP_ADD, to.width, mask.reg, mask, lift_constant(-1));
    x86_compute(x86, PL_OP_AND, to, value, mask);
}

static void extract_field(struct x86 *x86, struct x86_place to, struct pl_operand value,
                          struct pl_operand control)
{
    struct lift *lift = x86->lift;
    struct pl_operand start = lift_extend(lift, 1, PL_FILL_ZERO, control);
    struct pl_operand length = lift_value(lift, PL_OP_SHIFT_RIGHT, 2, control, lift_constant(8));

    keep_low_bits(x86, to, lift_value(lift, PL_OP_SHIFT_RIGHT, to.width, value, start), length);
}

bool x86_lift_bmi(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;
    struct lift *lift = x86->lift;
    unsigned opcode = encoding->opcode, width = encoding->operand_size == 8 ? 8 : 4;

    if (opcode != X86_0F3A + 0xf0 && (opcode < X86_0F38 + 0xf2 || opcode > X86_0F38 + 0xf7))
        return false;
    struct x86_place to = x86_register(x86, width);
    struct pl_operand value = x86_read(x86, x86_rm(x86, width));
    struct pl_operand other = lift_register(x86_general(encoding->vvvv));
    bool plain = encoding->selector == X86_PLAIN;

    switch (opcode) {
    case X86_0F38 + 0xf2: /* andn */
        x86_compute(x86, PL_OP_AND, to, value,
                    lift_value(lift, PL_OP_XOR, width, other, lift_constant(-1)));
        break;
    case X86_0F38 + 0xf3:
        lowest_bit(x86, x86_fixed(other.reg, width), value);
        break;
    case X86_0F38 + 0xf5: /* bzhi; with a prefix, pdep and pext */
        if (plain)
            keep_low_bits(x86, to, value, lift_extend(lift, 1, PL_FILL_ZERO, other));
        else
            lift_clobber(lift, to.reg);
        break;
    case X86_0F38 + 0xf6: /* mulx */
        lift_compute(lift, PL_OP_MULTIPLY, width, other.reg, lift_register(X86_DX), value);
        lift_clobber(lift, to.reg);
        break;
    case X86_0F38 + 0xf7: /* bextr; with a prefix, shlx, sarx and shrx */
        if (plain)
            extract_field(x86, to, value, other);
        else if (encoding->selector == X86_66)
            shift(x86, SHIFT_LEFT, to, value, other);
        else
            shift(x86, encoding->selector == X86_F3 ? SHIFT_RIGHT_SIGNED : SHIFT_RIGHT, to, value,
                  other);
        break;
    default: /* rorx */
        shift(x86, ROTATE_RIGHT, to, value, lift_constant(x86->immediate));
        break;
    }
    if (plain)
        lift_clobber(lift, PL_FLAGS);
    return true;
}
