/* The meaning of the neutral operations. */
#include "arch/ops.h"

static uint64_t compute(enum pl_op_kind kind, unsigned width, uint64_t a, uint64_t b)
{
    switch (kind) {
    case PL_OP_ADD:
        return a + b;
    case PL_OP_SUBTRACT:
        return a - b;
    case PL_OP_MULTIPLY:
        return a * b;
    case PL_OP_MULTIPLY_HIGH:
        return (unsigned __int128)a * b >> 8 * width;
    case PL_OP_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case PL_OP_SHIFT_RIGHT:
        return b < 64 ? a >> b : 0;
    case PL_OP_SHIFT_RIGHT_SIGNED:
        return pl_cut_signed(a, width) >> (b < 64 ? b : 63);
    case PL_OP_AND:
        return a & b;
    case PL_OP_OR:
        return a | b;
    case PL_OP_XOR:
        return a ^ b;
    default:
        return a;
    }
}

uint64_t pl_op_compute(const struct pl_op *op, uint64_t a, uint64_t b)
{
    unsigned width = op->width;
    return pl_cut(compute(op->kind, width, pl_cut(a, width), pl_cut(b, width)), width);
}

uint64_t pl_op_widen(const struct pl_op *op, uint64_t result, uint64_t old)
{
    if (op->fill == PL_FILL_SIGN)
        return pl_cut_signed(result, op->width);
    uint64_t kept = op->fill == PL_FILL_KEEP ? old - pl_cut(old, op->width) : 0;
    return kept | pl_cut(result, op->width);
}

bool pl_condition_holds(enum pl_condition condition, const struct pl_op *compare, uint64_t a,
                        uint64_t b)
{
    unsigned width = compare->width;
    bool equal = pl_cut(a, width) == pl_cut(b, width);
    bool less = compare->kind == PL_OP_COMPARE_UNSIGNED || condition >= PL_IF_BELOW
                    ? pl_cut(a, width) < pl_cut(b, width)
                    : pl_cut_signed(a, width) < pl_cut_signed(b, width);

    switch (condition) {
    case PL_IF_EQUAL:
        return equal;
    case PL_IF_NOT_EQUAL:
        return !equal;
    case PL_IF_LESS:
    case PL_IF_BELOW:
        return less;
    case PL_IF_GREATER_EQUAL:
    case PL_IF_ABOVE_EQUAL:
        return !less;
    case PL_IF_GREATER:
    case PL_IF_ABOVE:
        return !less && !equal;
    case PL_IF_LESS_EQUAL:
    case PL_IF_BELOW_EQUAL:
        return less || equal;
    default:
        return true;
    }
}

static bool same_operand(struct pl_operand a, struct pl_operand b)
{
    return a.kind == b.kind && a.reg == b.reg && a.value == b.value;
}

static bool same_memory(struct pl_memory a, struct pl_memory b)
{
    return a.segment == b.segment && a.base == b.base && a.index == b.index && a.scale == b.scale &&
           a.pc_relative == b.pc_relative && a.partial == b.partial && a.size == b.size &&
           a.displacement == b.displacement;
}

bool pl_op_equal(const struct pl_op *a, const struct pl_op *b)
{
    return a->kind == b->kind && a->condition == b->condition && a->flags == b->flags &&
           a->dst == b->dst && a->width == b->width && a->fill == b->fill &&
           same_operand(a->a, b->a) && same_operand(a->b, b->b) &&
           same_memory(a->memory, b->memory);
}
