#include "arch/x86/operands.h"

unsigned x86_width(const struct x86 *x86)
{
    return x86->encoding.opcode & 1 ? x86->encoding.operand_size : 1;
}

unsigned x86_stack_width(const struct x86 *x86)
{
    return x86->encoding.operand_size == 2 ? 2 : x86->word_size;
}

struct pl_memory x86_memory(struct x86 *x86, struct pl_memory memory, unsigned size)
{
    unsigned address_size = x86->encoding.address_size;

    if (address_size != x86->word_size) {
        pl_reg address = lift_temp(x86->lift);
        x86_sum_address(x86, x86_fixed(address, address_size), memory);
        memory = (struct pl_memory){.segment = memory.segment, .base = address};
    }
    memory.size = size;
    return memory;
}

void x86_sum_address(struct x86 *x86, struct x86_place to, struct pl_memory memory)
{
    struct pl_operand sum = lift_register(memory.base), index = lift_register(memory.index);
    struct pl_operand displacement =
        memory.pc_relative ? lift_address(memory.displacement) : lift_constant(memory.displacement);
    uint8_t temps = x86->lift->temps;

    if (!memory.base && !memory.index) {
        x86_write(x86, to, displacement);
        return;
    }
    if (memory.index) {
        struct x86_place partial =
            memory.displacement ? x86_fixed(lift_temp(x86->lift), to.width) : to;
        if (!memory.base || memory.base == memory.index) {
            sum = x86_compute(x86, PL_OP_MULTIPLY, partial, index,
                              lift_constant(memory.scale + (memory.base ? 1 : 0)));
        } else {
            if (memory.scale > 1)
                index = lift_value(x86->lift, PL_OP_MULTIPLY, to.width, index,
                                   lift_constant(memory.scale));
            sum = x86_compute(x86, PL_OP_ADD, partial, sum, index);
        }
    }
    if (memory.displacement)
        x86_compute(x86, PL_OP_ADD, to, sum, displacement);
    else if (!memory.index)
        x86_move(x86, to, x86_fixed(memory.base, to.width), PL_FILL_ZERO);
    /* The partial sums are dead, and the rest of the instruction may need their temporaries. */
    x86->lift->temps = temps;
}

struct x86_place x86_fixed(pl_reg reg, unsigned width)
{
    return (struct x86_place){.width = width, .reg = reg};
}

struct x86_place x86_at(struct pl_memory memory)
{
    return (struct x86_place){.width = memory.size, .memory = memory};
}

static struct x86_place numbered(const struct x86 *x86, unsigned number, unsigned width)
{
    bool high_byte = width == 1 && !x86->encoding.has_rex && number >= 4 && number < 8;
    return (struct x86_place){.width = width,
                              .reg = x86_general(high_byte ? number - 4 : number),
                              .high_byte = high_byte};
}

struct x86_place x86_register(const struct x86 *x86, unsigned width)
{
    return numbered(x86, x86->encoding.reg, width);
}

struct x86_place x86_rm(struct x86 *x86, unsigned width)
{
    if (x86->encoding.has_memory)
        return x86_at(x86_memory(x86, x86->encoding.memory, width));
    return numbered(x86, x86->encoding.rm, width);
}

bool x86_same_register(struct x86_place a, struct x86_place b)
{
    return a.reg && a.reg == b.reg && a.high_byte == b.high_byte && a.width == b.width;
}

struct pl_operand x86_read(struct x86 *x86, struct x86_place from)
{
    struct lift *lift = x86->lift;

    if (!from.reg)
        return lift_register(lift_load(lift, lift_temp(lift), from.memory)->dst);
    if (from.high_byte)
        return lift_value(lift, PL_OP_SHIFT_RIGHT, 2, lift_register(from.reg), lift_constant(8));
    return lift_register(from.reg);
}

/* Whether one operation can write the place. */
static bool is_direct(struct x86_place place)
{
    return place.reg && !place.high_byte;
}

/* A write to 8 or 16 bits of a general register leaves the rest; one to 32 bits clears it. */
static enum pl_fill fill_of(struct x86_place place)
{
    return place.width < 4 && place.reg < PL_FLAGS ? PL_FILL_KEEP : PL_FILL_ZERO;
}

static void write_high_byte(struct lift *lift, pl_reg reg, struct pl_operand value)
{
    struct pl_operand whole = lift_register(reg);
    struct pl_operand shifted = lift_value(lift, PL_OP_SHIFT_LEFT, 2, value, lift_constant(8));

    lift_compute(lift, PL_OP_AND, 2, reg, whole, lift_constant(0xff))->fill = PL_FILL_KEEP;
    lift_compute(lift, PL_OP_OR, 2, reg, whole, shifted)->fill = PL_FILL_KEEP;
}

void x86_write(struct x86 *x86, struct x86_place to, struct pl_operand value)
{
    if (!to.reg)
        lift_store(x86->lift, to.memory, value);
    else if (value.kind == PL_OPERAND_UNKNOWN)
        lift_clobber(x86->lift, to.reg);
    else if (to.high_byte)
        write_high_byte(x86->lift, to.reg, value);
    else
        lift_copy(x86->lift, to.width, to.reg, value)->fill = fill_of(to);
}

void x86_move(struct x86 *x86, struct x86_place to, struct x86_place from, enum pl_fill fill)
{
    struct lift *lift = x86->lift;
    bool widens = from.width < to.width;

    if (x86_same_register(to, from) && (to.width == x86->word_size || to.width < 4))
        return;
    if (!widens && (from.reg || !is_direct(to))) {
        x86_write(x86, to, x86_read(x86, from));
        return;
    }
    /* A fill reaches the top of the register, so one that must stop short takes a second step. */
    bool one_step =
        !widens || to.width == x86->word_size || (to.width == 4 && fill == PL_FILL_ZERO);
    pl_reg dst = one_step ? to.reg : lift_temp(lift);
    struct pl_op *op = from.reg ? lift_copy(lift, from.width, dst, x86_read(x86, from))
                                : lift_load(lift, dst, from.memory);
    op->fill = widens ? fill : fill_of(to);
    if (!one_step)
        x86_write(x86, to, lift_register(dst));
}

struct pl_operand x86_compute(struct x86 *x86, enum pl_op_kind kind, struct x86_place to,
                              struct pl_operand a, struct pl_operand b)
{
    if (is_direct(to)) {
        lift_compute(x86->lift, kind, to.width, to.reg, a, b)->fill = fill_of(to);
        return lift_register(to.reg);
    }
    struct pl_operand result = lift_value(x86->lift, kind, to.width, a, b);
    x86_write(x86, to, result);
    return result;
}

void x86_consume(struct x86 *x86, unsigned size)
{
    if (x86->encoding.has_memory)
        lift_load(x86->lift, PL_NO_REG, x86_rm(x86, size).memory);
}

void x86_adjust(struct x86 *x86, pl_reg reg, int64_t amount)
{
    lift_compute(x86->lift, PL_OP_ADD, x86->word_size, reg, lift_register(reg),
                 lift_constant(amount));
}

void x86_push(struct x86 *x86, unsigned width, struct pl_operand value)
{
    struct pl_memory slot = {.base = X86_SP, .size = width, .displacement = -(int64_t)width};

    lift_store(x86->lift, slot, value);
    x86_adjust(x86, X86_SP, slot.displacement);
}

void x86_pop(struct x86 *x86, struct x86_place to)
{
    x86_move(x86, to, x86_at((struct pl_memory){.base = X86_SP, .size = to.width}), PL_FILL_ZERO);
    if (to.reg != X86_SP)
        x86_adjust(x86, X86_SP, to.width);
}

enum pl_condition x86_condition(const struct x86 *x86)
{
    /* The sign of a difference is not its order where it overflows, so js and jns do not map. */
    static const enum pl_condition conditions[] = {
        PL_IF_OTHER, PL_IF_BELOW, PL_IF_EQUAL, PL_IF_BELOW_EQUAL,
        PL_IF_OTHER, PL_IF_OTHER, PL_IF_LESS,  PL_IF_LESS_EQUAL,
    };
    unsigned code = x86->encoding.opcode & 15;

    return code & 1 ? pl_condition_negate(conditions[code / 2]) : conditions[code / 2];
}
