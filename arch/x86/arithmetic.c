/*
 * Integer arithmetic and logic. The flags are a comparison only where every condition reads as it
 * would after a cmp: a subtraction compares its operands, and a logical operation, which clears
 * carry and overflow, compares its result with 0.
 */
#include "arch/x86/families.h"

/* In encoding order. */
enum operation {
    ADD,
    OR,
    ADD_WITH_CARRY,
    SUBTRACT_WITH_BORROW,
    AND,
    SUBTRACT,
    XOR,
    COMPARE,
};

static const enum pl_op_kind kinds[] = {
    [ADD] = PL_OP_ADD,
    [OR] = PL_OP_OR,
    [ADD_WITH_CARRY] = PL_OP_ADD,
    [SUBTRACT_WITH_BORROW] = PL_OP_SUBTRACT,
    [AND] = PL_OP_AND,
    [SUBTRACT] = PL_OP_SUBTRACT,
    [XOR] = PL_OP_XOR,
};

static void compare(struct x86 *x86, unsigned width, struct pl_operand a, struct pl_operand b)
{
    lift_compute(x86->lift, PL_OP_COMPARE, width, PL_FLAGS, a, b);
}

static struct pl_operand plus_carry(struct lift *lift, unsigned width, struct pl_operand value)
{
    struct pl_operand sum = lift_extend(lift, width, PL_FILL_ZERO, value);

    lift_when(lift, PL_IF_BELOW, PL_FLAGS);
    lift_compute(lift, PL_OP_ADD, width, sum.reg, sum, lift_constant(1));
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
    return sum;
}

static void apply(struct x86 *x86, enum operation operation, struct x86_place to,
                  struct pl_operand a, struct pl_operand b)
{
    switch (operation) {
    case COMPARE:
        compare(x86, to.width, a, b);
        break;
    case SUBTRACT:
        compare(x86, to.width, a, b);
        x86_compute(x86, PL_OP_SUBTRACT, to, a, b);
        break;
    case OR:
    case AND:
    case XOR:
        compare(x86, to.width, x86_compute(x86, kinds[operation], to, a, b), lift_constant(0));
        break;
    case ADD_WITH_CARRY:
    case SUBTRACT_WITH_BORROW:
        b = plus_carry(x86->lift, to.width, b);
        /* fall through */
    case ADD:
        x86_compute(x86, kinds[operation], to, a, b);
        lift_clobber(x86->lift, PL_FLAGS);
        break;
    }
}

static void apply_immediate(struct x86 *x86, enum operation operation, struct x86_place to)
{
    apply(x86, operation, to, x86_read(x86, to), lift_constant(x86->immediate));
}

static void apply_with_modrm(struct x86 *x86, enum operation operation)
{
    struct x86_place reg = x86_register(x86, x86_width(x86)), rm = x86_rm(x86, reg.width);
    bool to_reg = x86->encoding.opcode & 2, same = x86_same_register(reg, rm);
    struct pl_operand zero = lift_constant(0);

    /* The result of these does not depend on the register. */
    if (same && (operation == XOR || operation == SUBTRACT)) {
        x86_write(x86, reg, zero);
        compare(x86, reg.width, zero, zero);
    } else if (same && operation == SUBTRACT_WITH_BORROW) {
        apply(x86, operation, reg, zero, zero);
    } else {
        struct pl_operand a = x86_read(x86, to_reg ? reg : rm);
        apply(x86, operation, to_reg ? reg : rm, a, x86_read(x86, to_reg ? rm : reg));
    }
}

static void test(struct x86 *x86, struct x86_place place, struct pl_operand mask)
{
    struct pl_operand value = x86_read(x86, place);

    if (mask.kind != PL_OPERAND_REGISTER || mask.reg != value.reg)
        value = lift_value(x86->lift, PL_OP_AND, place.width, value, mask);
    compare(x86, place.width, value, lift_constant(0));
}

static void step(struct x86 *x86, unsigned width, bool down)
{
    struct x86_place place = x86_rm(x86, width);
    apply(x86, ADD, place, x86_read(x86, place), lift_constant(down ? -1 : 1));
}

static void multiply(struct x86 *x86, struct pl_operand factor)
{
    struct x86_place to = x86_register(x86, x86->encoding.operand_size);

    x86_compute(x86, PL_OP_MULTIPLY, to, x86_read(x86, x86_rm(x86, to.width)), factor);
    lift_clobber(x86->lift, PL_FLAGS);
}

/* The product is twice as wide as the factors, and its upper half is in dx or ah. */
static void multiply_long(struct x86 *x86, struct x86_place by, enum pl_fill fill)
{
    struct lift *lift = x86->lift;
    struct pl_operand a = lift_register(X86_AX), b = x86_read(x86, by);

    if (by.width == 1) {
        a = lift_extend(lift, 1, fill, a);
        b = lift_extend(lift, 1, fill, b);
    }
    x86_compute(x86, PL_OP_MULTIPLY, x86_fixed(X86_AX, by.width == 1 ? 2 : by.width), a, b);
    if (by.width > 1)
        lift_clobber(lift, X86_DX);
    lift_clobber(lift, PL_FLAGS);
}

static void divide(struct x86 *x86, unsigned width)
{
    x86_consume(x86, width);
    lift_clobber(x86->lift, X86_AX);
    if (width > 1)
        lift_clobber(x86->lift, X86_DX);
    lift_clobber(x86->lift, PL_FLAGS);
}

static void lift_unary(struct x86 *x86)
{
    unsigned extension = x86->encoding.extension;

    if (extension >= 6) {
        divide(x86, x86_width(x86));
        return;
    }
    struct x86_place place = x86_rm(x86, x86_width(x86));
    if (extension < 2)
        test(x86, place, lift_constant(x86->immediate));
    else if (extension == 2) /* not */
        x86_compute(x86, PL_OP_XOR, place, x86_read(x86, place), lift_constant(-1));
    else if (extension == 3) /* neg */
        apply(x86, SUBTRACT, place, lift_constant(0), x86_read(x86, place));
    else
        multiply_long(x86, place, extension == 5 ? PL_FILL_SIGN : PL_FILL_ZERO);
}

bool x86_lift_arithmetic(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;
    unsigned opcode = encoding->opcode, width = x86_width(x86);

    switch (opcode) {
    case 0x00 ... 0x3f:
        if (opcode % 8 >= 6)
            return false;
        if (opcode % 8 >= 4)
            apply_immediate(x86, opcode / 8, x86_fixed(X86_AX, width));
        else
            apply_with_modrm(x86, opcode / 8);
        return true;
    case 0x40 ... 0x4f:
        step(x86, encoding->operand_size, opcode & 8);
        return true;
    case 0x69:
    case 0x6b:
        multiply(x86, lift_constant(x86->immediate));
        return true;
    case 0x80 ... 0x83:
        apply_immediate(x86, encoding->extension, x86_rm(x86, width));
        return true;
    case 0x84:
    case 0x85: {
        struct pl_operand mask = x86_read(x86, x86_register(x86, width));
        test(x86, x86_rm(x86, width), mask);
        return true;
    }
    case 0xa8:
    case 0xa9:
        test(x86, x86_fixed(X86_AX, width), lift_constant(x86->immediate));
        return true;
    case 0xf6:
    case 0xf7:
        lift_unary(x86);
        return true;
    case 0xfe:
    case 0xff:
        if (encoding->extension > 1)
            return false;
        step(x86, width, encoding->extension == 1);
        return true;
    case X86_0F + 0xaf:
        multiply(x86, lift_register(x86_general(encoding->reg)));
        return true;
    default:
        return false;
    }
}
