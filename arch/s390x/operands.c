/* Reads and writes the operands that s390x's families have in common. */
#include "arch/rotate.h"
#include "arch/s390x/instruction.h"

#include <glib.h>
#include <inttypes.h>

struct pl_memory s390_storage_at(const struct s390_instruction *in, unsigned first, unsigned size)
{
    unsigned base = s390_field(in, first, 4);

    return (struct pl_memory){.base = base ? s390_general(base) : PL_NO_REG,
                              .size = size,
                              .displacement = s390_field(in, first + 4, 12)};
}

struct pl_memory s390_indexed(const struct s390_instruction *in, unsigned size)
{
    struct pl_memory memory = s390_storage_at(in, 16, size);
    unsigned index = s390_field(in, 12, 4);

    if (index)
        *(memory.base ? &memory.index : &memory.base) = s390_general(index);
    return memory;
}

uint64_t s390_relative(const struct s390_instruction *in, int64_t halfwords)
{
    struct pl_instruction *out = in->lift->out;
    uint64_t target = out->address + 2 * halfwords;
    char *last = strrchr(out->text, ' ');

    if (last)
        g_snprintf(last, out->text + sizeof(out->text) - last, " 0x%" PRIx64, target);
    return target;
}

void s390_load_address(const struct s390_instruction *in, pl_reg dst)
{
    struct lift *lift = in->lift;
    struct pl_operand base = lift_register(in->storage.base);
    struct pl_operand index = lift_register(in->storage.index);
    struct pl_operand displacement = lift_constant(in->storage.displacement);

    if (!in->storage.base)
        lift_copy(lift, 8, dst, displacement);
    else if (!in->storage.index && !displacement.value)
        lift_copy(lift, 8, dst, base);
    else if (!in->storage.index || !displacement.value)
        lift_compute(lift, PL_OP_ADD, 8, dst, base, in->storage.index ? index : displacement);
    else
        lift_compute(lift, PL_OP_ADD, 8, dst, lift_value(lift, PL_OP_ADD, 8, base, index),
                     displacement);
}

struct pl_operand s390_address(const struct s390_instruction *in)
{
    if (!in->storage.base)
        return lift_constant(in->storage.displacement);
    if (!in->storage.index && !in->storage.displacement)
        return lift_register(in->storage.base);

    pl_reg address = lift_temp(in->lift);
    s390_load_address(in, address);
    return lift_register(address);
}

struct pl_operand s390_fetch(const struct s390_instruction *in, struct pl_memory memory)
{
    struct pl_op *load = lift_load(in->lift, lift_temp(in->lift), memory);

    if (in->family->traits & SIGNED && memory.size < in->family->width)
        load->fill = PL_FILL_SIGN;
    return lift_register(load->dst);
}

struct pl_operand s390_first(const struct s390_instruction *in, unsigned number)
{
    if (in->family->traits & HIGH)
        return lift_value(in->lift, PL_OP_SHIFT_RIGHT, 8, s390_read(number), lift_constant(32));
    return s390_read(number);
}

struct pl_operand s390_second(const struct s390_instruction *in)
{
    unsigned size = in->family->size;
    bool is_signed = in->family->traits & SIGNED;

    if (in->source == IN_STORAGE)
        return s390_fetch(in, in->storage);
    if (in->source == IN_IMMEDIATE)
        return lift_constant(is_signed ? in->immediate : (int64_t)pl_cut(in->immediate, size));
    if (size < in->family->width)
        return lift_extend(in->lift, size, is_signed ? PL_FILL_SIGN : PL_FILL_ZERO,
                           s390_read(in->r2));
    return s390_read(in->r2);
}

void s390_result(const struct s390_instruction *in, enum pl_op_kind kind, struct pl_operand a,
                 struct pl_operand b)
{
    struct lift *lift = in->lift;
    pl_reg dst = s390_general(in->r1);

    if (!(in->family->traits & HIGH)) {
        s390_keep(lift_compute(lift, kind, in->family->width, dst, a, b));
        return;
    }
    if (kind != PL_OP_COPY)
        a = lift_value(lift, kind, 4, a, b);
    lift_insert(lift, dst, lift_value(lift, PL_OP_SHIFT_LEFT, 8, a, lift_constant(32)),
                ~(uint64_t)UINT32_MAX);
}

bool s390_when(const struct s390_instruction *in, unsigned mask, pl_reg flags)
{
    /* The mask's bits are equal, low, high, and a fourth code that no comparison yields. */
    static const enum pl_condition conditions[] = {
        PL_IF_OTHER, PL_IF_GREATER,       PL_IF_LESS,       PL_IF_NOT_EQUAL,
        PL_IF_EQUAL, PL_IF_GREATER_EQUAL, PL_IF_LESS_EQUAL, PL_IF_OTHER,
    };

    if (mask)
        lift_when(in->lift, mask == 15 ? PL_ALWAYS : conditions[mask >> 1], flags);
    return mask;
}

static void clobber_general(const struct s390_instruction *in, unsigned number)
{
    lift_clobber(in->lift, s390_general(number));
    if (in->family->traits & PAIRS)
        lift_clobber(in->lift, s390_general(number ^ 1));
}

void s390_lift_effects(const struct s390_instruction *in)
{
    struct lift *lift = in->lift;
    unsigned traits = in->family->traits;
    struct pl_memory memory = in->storage;

    if (traits & ANYWHERE)
        memory = (struct pl_memory){.base = lift_clobber(lift, lift_temp(lift))->dst};
    memory.partial = traits & PARTIAL;
    if (traits & LOADS)
        lift_load(lift, PL_NO_REG, memory);
    if (traits & STORES)
        lift_store(lift, memory, lift_unknown());
    if (traits & R1)
        clobber_general(in, in->r1);
    if (traits & R2)
        clobber_general(in, in->r2);
    if (traits & R3)
        clobber_general(in, in->r3);
    if (traits & F1)
        lift_clobber(lift, s390_floating(in->r1));
    if (traits & F1 && traits & PAIRS)
        lift_clobber(lift, s390_floating(in->r1 ^ 2));
    if (traits & CC)
        lift_clobber(lift, PL_FLAGS);
}
