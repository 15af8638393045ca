/* Loads and stores of general registers, for ARM and Thumb alike. */
#include "arch/arm/lifter.h"

struct pl_memory a32_memory(const struct lift *lift, unsigned rn, int64_t displacement,
                            unsigned size)
{
    if (rn != A32_NUMBER_PC)
        return (struct pl_memory){.base = A32_R0 + rn, .size = size, .displacement = displacement};
    return (struct pl_memory){.pc_relative = true,
                              .size = size,
                              .displacement = (uint32_t)(a32_aligned_pc(lift) + displacement)};
}

void a32_advance(struct lift *lift, unsigned rn, struct pl_operand offset)
{
    lift_compute(lift, PL_OP_ADD, 4, a32_destination(rn), a32_read(lift, rn), offset);
}

static struct pl_operand signed_offset(struct lift *lift, struct a32_address address)
{
    struct pl_operand offset = a32_evaluate(lift, address.offset);

    if (!address.subtracts)
        return offset;
    if (offset.kind == PL_OPERAND_CONSTANT)
        return lift_constant(-offset.value);
    return lift_value(lift, PL_OP_SUBTRACT, 4, lift_constant(0), offset);
}

static struct pl_memory offset_memory(struct lift *lift, struct a32_address address, unsigned size)
{
    struct pl_memory memory = a32_memory(lift, address.rn, 0, size);
    struct a32_shifted offset = address.offset;

    if (offset.value.reg && offset.shift == ARM_LSL && offset.count.value < 8 &&
        !address.subtracts) {
        memory.index = offset.value.reg;
        memory.scale = 1U << offset.count.value;
        return memory;
    }

    struct pl_operand amount = signed_offset(lift, address);
    if (amount.kind == PL_OPERAND_CONSTANT)
        return a32_memory(lift, address.rn, amount.value, size);
    memory.index = amount.reg ? amount.reg : lift_extend(lift, 4, PL_FILL_ZERO, amount).reg;
    return memory;
}

/* A load of the pc goes to a temporary, for the transfer that ends the instruction. */
static pl_reg load_destination(struct lift *lift, unsigned number)
{
    return number == A32_NUMBER_PC ? lift_temp(lift) : A32_R0 + number;
}

static void follow_loaded_pc(struct lift *lift, pl_reg loaded, bool pops)
{
    if (loaded >= PL_TEMP)
        lift_transfer(lift, pops ? PL_OP_RETURN : PL_OP_BRANCH, lift_register(loaded));
}

void a32_access(struct lift *lift, struct a32_access access, struct a32_address address)
{
    unsigned count = access.size == 8 ? 2 : 1, size = access.size / count;
    bool writes_back = address.writes_back || address.post_indexed;
    struct pl_memory memory = address.post_indexed ? a32_memory(lift, address.rn, 0, size)
                                                   : offset_memory(lift, address, size);
    struct pl_operand offset = memory.index >= PL_TEMP ? lift_register(memory.index)
                               : writes_back           ? signed_offset(lift, address)
                                                       : lift_unknown();
    pl_reg registers[] = {PL_NO_REG, a32_destination(access.rt2)};
    struct pl_operand values[] = {a32_read(lift, access.rt), a32_read(lift, access.rt2)};

    if (access.load) {
        registers[0] = load_destination(lift, access.rt);
        if (offset.reg == registers[0])
            offset = lift_extend(lift, 4, PL_FILL_ZERO, offset);
        arm_load_each(lift, registers, count, memory, access.fill);
    } else {
        arm_store_each(lift, values, count, memory);
    }
    if (writes_back)
        a32_advance(lift, address.rn, offset);
    follow_loaded_pc(lift, registers[0], writes_back && address.rn == A32_NUMBER_SP);
}

void a32_access_exclusive(struct lift *lift, struct a32_access access, unsigned rn, unsigned offset,
                          unsigned rd)
{
    unsigned count = access.size == 8 ? 2 : 1;
    struct pl_operand values[] = {a32_read(lift, access.rt), a32_read(lift, access.rt2)};

    if (access.load)
        a32_access(lift, access, a32_at(rn, offset));
    else
        arm_store_exclusive(lift, values, count, a32_memory(lift, rn, offset, access.size / count),
                            a32_destination(rd));
}

void a32_lift_multiple(struct lift *lift, uint32_t word)
{
    bool before = arm_bit(word, 24), up = arm_bit(word, 23), load = arm_bit(word, 20);
    unsigned rn = a32_number(word, 16), count = 0;
    bool writes_back = arm_bit(word, 21) && !(load && arm_bit(word, rn));
    /* The kernel's form with a ^ moves user mode's sp and lr, unless it loads the pc. */
    bool banked = arm_bit(word, 22) && !(load && arm_bit(word, A32_NUMBER_PC));
    pl_reg registers[16] = {PL_NO_REG};
    struct pl_operand values[16];

    for (unsigned number = 0; number < 16; number++) {
        bool followed = !banked || number < A32_NUMBER_SP;
        if (!arm_bit(word, number))
            continue;
        registers[count] = load && followed ? load_destination(lift, number) : PL_NO_REG;
        values[count++] = followed ? a32_read(lift, number) : lift_unknown();
    }

    int64_t change = (up ? 4 : -4) * (int64_t)count;
    struct pl_memory memory = a32_memory(lift, rn, (up ? 0 : change) + (before == up ? 4 : 0), 4);
    if (load)
        arm_load_each(lift, registers, count, memory, PL_FILL_ZERO);
    else
        arm_store_each(lift, values, count, memory);
    if (writes_back)
        a32_advance(lift, rn, lift_constant(change));
    /* An APCS frame is popped by loading sp along with the pc. */
    if (count)
        follow_loaded_pc(lift, registers[count - 1],
                         (writes_back && rn == A32_NUMBER_SP) || arm_bit(word, A32_NUMBER_SP));
}
