#include "arch/arm/family.h"

#include <glib.h>
#include <inttypes.h>

void arm_lift_form(struct lift *lift, const struct arm_form *forms, uint32_t word)
{
    while ((word & forms->mask) != forms->value)
        forms++;
    if (forms->lift)
        forms->lift(lift, word);
}

enum pl_condition arm_condition(unsigned code)
{
    static const enum pl_condition conditions[16] = {
        PL_IF_EQUAL,   PL_IF_NOT_EQUAL,   PL_IF_ABOVE_EQUAL,   PL_IF_BELOW, /* eq ne hs lo */
        PL_IF_OTHER,   PL_IF_OTHER,       PL_IF_OTHER,         PL_IF_OTHER, /* mi pl vs vc */
        PL_IF_ABOVE,   PL_IF_BELOW_EQUAL, PL_IF_GREATER_EQUAL, PL_IF_LESS,  /* hi ls ge lt */
        PL_IF_GREATER, PL_IF_LESS_EQUAL,  PL_ALWAYS,           PL_ALWAYS,   /* gt le al nv */
    };
    return conditions[code];
}

static bool is_zero(struct pl_operand operand)
{
    return operand.kind == PL_OPERAND_CONSTANT && operand.value == 0;
}

/* Whether the result is an operand that needs no computing. */
static bool simplify(enum pl_op_kind kind, unsigned width, struct pl_operand a, struct pl_operand b,
                     struct pl_operand *result)
{
    bool displaces = a.kind == PL_OPERAND_ADDRESS && (kind == PL_OP_ADD || kind == PL_OP_SUBTRACT);

    if (b.kind == PL_OPERAND_CONSTANT && (a.kind == PL_OPERAND_CONSTANT || displaces)) {
        struct pl_op op = {.kind = kind, .width = width};
        *result = a;
        result->value = (int64_t)pl_op_compute(&op, a.value, b.value);
        return true;
    }
    if (is_zero(b) && kind != PL_OP_AND && kind != PL_OP_MULTIPLY) {
        *result = a;
        return true;
    }
    *result = b;
    return is_zero(a) && (kind == PL_OP_ADD || kind == PL_OP_OR || kind == PL_OP_XOR);
}

void arm_compute(struct lift *lift, enum pl_op_kind kind, unsigned width, pl_reg dst,
                 struct pl_operand a, struct pl_operand b)
{
    struct pl_operand result;

    if (simplify(kind, width, a, b, &result))
        lift_copy(lift, width, dst, result);
    else
        lift_compute(lift, kind, width, dst, a, b);
}

struct pl_operand arm_value(struct lift *lift, enum pl_op_kind kind, unsigned width,
                            struct pl_operand a, struct pl_operand b)
{
    struct pl_operand result;

    return simplify(kind, width, a, b, &result) ? result : lift_value(lift, kind, width, a, b);
}

void arm_shift(struct lift *lift, enum arm_shift shift, unsigned width, pl_reg dst,
               struct pl_operand a, struct pl_operand count)
{
    static const enum pl_op_kind kinds[] = {
        [ARM_LSL] = PL_OP_SHIFT_LEFT,
        [ARM_LSR] = PL_OP_SHIFT_RIGHT,
        [ARM_ASR] = PL_OP_SHIFT_RIGHT_SIGNED,
    };

    if (shift != ARM_ROR) {
        arm_compute(lift, kinds[shift], width, dst, a, count);
        return;
    }
    struct pl_operand rest =
        arm_value(lift, PL_OP_SUBTRACT, width, lift_constant(8 * width), count);
    struct pl_operand low = arm_value(lift, PL_OP_SHIFT_RIGHT, width, a, count);
    struct pl_operand high = arm_value(lift, PL_OP_SHIFT_LEFT, width, a, rest);
    arm_compute(lift, PL_OP_OR, width, dst, low, high);
}

struct pl_operand arm_shifted(struct lift *lift, enum arm_shift shift, unsigned width,
                              struct pl_operand a, struct pl_operand count)
{
    if (is_zero(count))
        return a;
    pl_reg result = lift_temp(lift);
    arm_shift(lift, shift, width, result, a, count);
    return lift_register(result);
}

static uint64_t ones(unsigned count)
{
    return UINT64_MAX >> (64 - count);
}

void arm_extract(struct lift *lift, pl_reg dst, struct pl_operand a, struct arm_field field,
                 enum pl_fill fill)
{
    unsigned width = field.width, bits = 8 * width;
    bool sign = fill == PL_FILL_SIGN;
    struct pl_operand low = lift_constant(field.low);

    if (field.low + field.length >= bits) {
        arm_shift(lift, sign ? ARM_ASR : ARM_LSR, width, dst, a, low);
    } else if (field.length == 8 || field.length == 16 || field.length == 32) {
        a = arm_shifted(lift, ARM_LSR, width, a, low);
        if (sign && width < lift->arch->word_size)
            lift_copy(lift, width, dst, lift_extend(lift, field.length / 8, fill, a));
        else
            lift_copy(lift, field.length / 8, dst, a)->fill = fill;
    } else if (sign) {
        a = arm_shifted(lift, ARM_LSL, width, a, lift_constant(bits - field.low - field.length));
        arm_shift(lift, ARM_ASR, width, dst, a, lift_constant(bits - field.length));
    } else {
        a = arm_shifted(lift, ARM_LSR, width, a, low);
        arm_compute(lift, PL_OP_AND, width, dst, a, lift_constant(ones(field.length)));
    }
}

void arm_insert(struct lift *lift, pl_reg dst, struct pl_operand a, struct arm_field field)
{
    unsigned width = field.width;
    uint64_t mask = ones(field.length);

    a = arm_value(lift, PL_OP_AND, width, a, lift_constant(mask));
    a = arm_value(lift, PL_OP_SHIFT_LEFT, width, a, lift_constant(field.low));
    lift_compute(lift, PL_OP_AND, width, dst, lift_register(dst),
                 lift_constant(pl_cut(~(mask << field.low), width)));
    if (!is_zero(a))
        lift_compute(lift, PL_OP_OR, width, dst, lift_register(dst), a);
}

void arm_set_flags(struct lift *lift, enum pl_op_kind kind, unsigned width, struct pl_operand a,
                   struct pl_operand b)
{
    /* Adding a constant sets the flags as subtracting its negation does, unless it is its own
     * negation: then the carry or the overflow differs. */
    if (kind == PL_OP_SUBTRACT)
        lift_compute(lift, PL_OP_COMPARE, width, PL_FLAGS, a, b);
    else if (b.kind == PL_OPERAND_CONSTANT && pl_cut((uint64_t)b.value << 1, width) != 0)
        lift_compute(lift, PL_OP_COMPARE, width, PL_FLAGS, a, lift_constant(-b.value));
    else
        lift_clobber(lift, PL_FLAGS);
}

void arm_compute_with_carry(struct lift *lift, enum pl_op_kind kind, unsigned width, pl_reg dst,
                            struct pl_operand a, struct pl_operand b)
{
    /* An operation has room for one condition. */
    if (lift->condition != PL_ALWAYS) {
        lift_clobber(lift, dst);
        return;
    }
    arm_compute(lift, kind, width, dst, a, b);
    lift_when(lift, kind == PL_OP_ADD ? PL_IF_ABOVE_EQUAL : PL_IF_BELOW, PL_FLAGS);
    lift_compute(lift, kind, width, dst, lift_register(dst), lift_constant(1));
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
}

void arm_load_each(struct lift *lift, const pl_reg *registers, unsigned count,
                   struct pl_memory memory, enum pl_fill fill)
{
    pl_reg held = PL_NO_REG, holder = PL_NO_REG;

    /* Only a pair can have an index, so at most one register has to wait. */
    for (unsigned i = 0; i < count; i++, memory.displacement += memory.size) {
        pl_reg dst = registers[i];
        if (dst && i + 1 < count && (dst == memory.base || dst == memory.index)) {
            held = dst;
            dst = holder = lift_temp(lift);
        }
        lift_load(lift, dst, memory)->fill = fill;
    }
    lift_copy(lift, lift->arch->word_size, held, lift_register(holder));
}

void arm_store_each(struct lift *lift, const struct pl_operand *values, unsigned count,
                    struct pl_memory memory)
{
    for (unsigned i = 0; i < count; i++, memory.displacement += memory.size)
        lift_store(lift, memory, values[i]);
}

void arm_store_exclusive(struct lift *lift, const struct pl_operand *values, unsigned count,
                         struct pl_memory memory, pl_reg status)
{
    memory.partial = true;
    arm_store_each(lift, values, count, memory);
    lift_clobber(lift, status);
}

void arm_access(struct lift *lift, bool load, struct pl_memory memory)
{
    if (load)
        lift_load(lift, PL_NO_REG, memory);
    else
        lift_store(lift, memory, lift_unknown());
}

void arm_when_zero(struct lift *lift, enum pl_condition condition, unsigned width,
                   struct pl_operand a)
{
    lift_when(lift, condition, lift_value(lift, PL_OP_COMPARE, width, a, lift_constant(0)).reg);
}

void arm_transfer_to(struct lift *lift, enum pl_op_kind kind, uint64_t pointer)
{
    char *text = lift->out->text;
    char *operand = strrchr(text, ' ');

    pointer &= pl_word_mask(lift->arch);
    lift_transfer(lift, kind, lift_address(pointer));
    /* capstone prints a small target in decimal. */
    if (operand)
        g_snprintf(operand, sizeof(lift->out->text) - (operand - text), " #0x%" PRIx64,
                   pointer & ~(uint64_t)lift->arch->mode_mask);
}

void arm_lift_trap(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    lift_transfer(lift, PL_OP_TRAP, lift_unknown());
}

void arm_lift_flags_clobber(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    lift_clobber(lift, PL_FLAGS);
}

void arm_lift_exception_return(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    lift_clobber(lift, PL_FLAGS);
    lift_transfer(lift, PL_OP_BRANCH, lift_unknown());
}
