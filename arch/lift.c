#include "arch/lift.h"

#include <glib.h>

uint64_t lift_encoding(const struct lift *lift, unsigned size)
{
    uint64_t encoding = 0;
    for (unsigned i = 0; i < size && i < lift->available; i++)
        encoding |= (uint64_t)lift->code[i] << 8 * (lift->arch->big_endian ? size - 1 - i : i);
    return encoding;
}

uint64_t lift_next(const struct lift *lift)
{
    return (lift->out->address + lift->out->size) & pl_word_mask(lift->arch);
}

pl_reg lift_temp(struct lift *lift)
{
    g_assert(lift->temps < PL_TEMP_COUNT);
    return PL_TEMP + lift->temps++;
}

void lift_when(struct lift *lift, enum pl_condition condition, pl_reg flags)
{
    lift->condition = condition;
    lift->flags = condition == PL_ALWAYS ? PL_NO_REG : flags;
}

/* A dropped operation is written to the next free slot, but not counted. */
static struct pl_op *emit(struct lift *lift, bool keep, struct pl_op op)
{
    struct pl_instruction *out = lift->out;

    g_assert(out->op_count < PL_MAX_OPS);
    op.condition = lift->condition;
    op.flags = lift->flags;
    struct pl_op *slot = &out->ops[out->op_count];
    *slot = op;
    out->op_count += keep;
    return slot;
}

struct pl_op *lift_compute(struct lift *lift, enum pl_op_kind kind, unsigned width, pl_reg dst,
                           struct pl_operand a, struct pl_operand b)
{
    if (a.kind == PL_OPERAND_UNKNOWN || (kind != PL_OP_COPY && b.kind == PL_OPERAND_UNKNOWN))
        return lift_clobber(lift, dst);
    return emit(lift, dst != PL_NO_REG,
                (struct pl_op){.kind = kind, .dst = dst, .width = width, .a = a, .b = b});
}

struct pl_op *lift_copy(struct lift *lift, unsigned width, pl_reg dst, struct pl_operand a)
{
    return lift_compute(lift, PL_OP_COPY, width, dst, a, lift_unknown());
}

struct pl_op *lift_clobber(struct lift *lift, pl_reg dst)
{
    return emit(lift, dst != PL_NO_REG,
                (struct pl_op){.kind = PL_OP_CLOBBER, .dst = dst, .width = lift->arch->word_size});
}

static struct pl_op access_op(enum pl_op_kind kind, struct pl_memory memory)
{
    memory.scale = memory.index ? MAX(memory.scale, 1) : 0;
    return (struct pl_op){
        .kind = kind, .width = memory.size ? MIN(memory.size, 8) : 8, .memory = memory};
}

struct pl_op *lift_load(struct lift *lift, pl_reg dst, struct pl_memory memory)
{
    struct pl_op op = access_op(PL_OP_LOAD, memory);
    op.dst = dst;
    return emit(lift, true, op);
}

struct pl_op *lift_store(struct lift *lift, struct pl_memory memory, struct pl_operand a)
{
    struct pl_op op = access_op(PL_OP_STORE, memory);
    op.a = a;
    return emit(lift, true, op);
}

struct pl_op *lift_transfer(struct lift *lift, enum pl_op_kind kind, struct pl_operand a)
{
    return emit(lift, true, (struct pl_op){.kind = kind, .width = lift->arch->word_size, .a = a});
}

struct pl_operand lift_value(struct lift *lift, enum pl_op_kind kind, unsigned width,
                             struct pl_operand a, struct pl_operand b)
{
    return lift_register(lift_compute(lift, kind, width, lift_temp(lift), a, b)->dst);
}

struct pl_operand lift_extend(struct lift *lift, unsigned width, enum pl_fill fill,
                              struct pl_operand a)
{
    struct pl_op *op = lift_copy(lift, width, lift_temp(lift), a);
    op->fill = fill;
    return lift_register(op->dst);
}

void lift_clobber_all(struct lift *lift)
{
    const struct pl_arch *arch = lift->arch;

    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].role <= PL_ROLE_PRESERVED && reg != arch->sp)
            lift_clobber(lift, reg);
    for (unsigned i = 0; i < PL_FLAGS_COUNT; i++)
        lift_clobber(lift, PL_FLAGS + i);
}
