/* A64 loads, stores and atomic operations. */
#include "arch/aarch64/lifter.h"

/* As the pair, unscaled and tag forms encode it. The other two values leave the base alone. */
enum index_mode {
    OFFSET = 0,
    POST_INDEX = 1,
    PRE_INDEX = 3,
};

static struct pl_memory at_base(uint32_t word, unsigned size)
{
    return (struct pl_memory){.base = a64_register_or_sp(word, A64_RN), .size = size};
}

static struct pl_memory indexed(uint32_t word, unsigned size, enum index_mode indexing,
                                int64_t offset)
{
    struct pl_memory memory = at_base(word, size);

    memory.displacement = indexing == POST_INDEX ? 0 : offset;
    return memory;
}

static void advance_base(struct lift *lift, uint32_t word, struct pl_operand offset)
{
    pl_reg base = a64_register_or_sp(word, A64_RN);

    lift_compute(lift, PL_OP_ADD, 8, base, lift_register(base), offset);
}

static void write_back(struct lift *lift, uint32_t word, enum index_mode indexing, int64_t offset)
{
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        advance_base(lift, word, lift_constant(offset));
}

static bool is_vector(uint32_t word)
{
    return arm_bit(word, 26);
}

static unsigned integer_size(uint32_t word)
{
    return 1U << lift_bits(word, 31, 30);
}

static unsigned single_size(uint32_t word)
{
    return is_vector(word) && arm_bit(word, 23) ? 16 : integer_size(word);
}

static void access_single(struct lift *lift, uint32_t word, struct pl_memory memory)
{
    enum {
        STORE,
        LOAD,
        LOAD_SIGNED_X,
        LOAD_SIGNED_W
    } operation = lift_bits(word, 23, 22);
    pl_reg reg = a64_register(word, A64_RT);

    if (is_vector(word))
        arm_access(lift, arm_bit(word, 22), memory);
    else if (operation == STORE)
        lift_store(lift, memory, a64_operand(reg));
    else
        lift_load(lift, reg, memory)->fill = operation == LOAD ? PL_FILL_ZERO : PL_FILL_SIGN;
    if (!is_vector(word) && operation == LOAD_SIGNED_W)
        lift_copy(lift, 4, reg, lift_register(reg));
}

static void lift_scaled_offset(struct lift *lift, uint32_t word)
{
    unsigned size = single_size(word);

    access_single(lift, word, indexed(word, size, OFFSET, lift_bits(word, 21, 10) * size));
}

static void lift_unscaled_offset(struct lift *lift, uint32_t word)
{
    enum index_mode indexing = lift_bits(word, 11, 10);
    int64_t offset = lift_signed_bits(word, 20, 12);

    access_single(lift, word, indexed(word, single_size(word), indexing, offset));
    write_back(lift, word, indexing, offset);
}

static void lift_register_offset(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = at_base(word, single_size(word));

    memory.index = a64_extended(lift, word, 8).reg;
    memory.scale = arm_bit(word, 12) ? memory.size : 1;
    access_single(lift, word, memory);
}

static void lift_literal(struct lift *lift, uint32_t word)
{
    unsigned form = lift_bits(word, 31, 30);
    bool sign = !is_vector(word) && form == 2;
    struct pl_memory memory = {
        .pc_relative = true,
        .size = sign ? 4 : 4 << form,
        .displacement = lift->out->address + 4 * lift_signed_bits(word, 23, 5),
    };

    lift_load(lift, is_vector(word) ? PL_NO_REG : a64_register(word, A64_RT), memory)->fill =
        sign ? PL_FILL_SIGN : PL_FILL_ZERO;
}

static void lift_authenticated_load(struct lift *lift, uint32_t word)
{
    int64_t offset = 8 * (lift_signed_bits(word, 22, 22) * 512 + lift_bits(word, 20, 12));
    pl_reg base = a64_register_or_sp(word, A64_RN);
    struct pl_memory memory = {.base = lift_temp(lift), .size = 8, .displacement = offset};

    a64_change_signature(lift, memory.base, base);
    lift_load(lift, a64_register(word, A64_RT), memory);
    if (arm_bit(word, 11))
        lift_compute(lift, PL_OP_ADD, 8, base, lift_register(memory.base), lift_constant(offset));
}

static void lift_pair(struct lift *lift, uint32_t word)
{
    unsigned form = lift_bits(word, 31, 30);
    bool load = arm_bit(word, 22);
    bool special = !is_vector(word) && form == 1; /* ldpsw, or stgp, which counts in granules */
    bool tags = special && !load;
    unsigned size = tags ? 8 : 4 << (is_vector(word) ? form : form / 2);
    enum index_mode indexing = lift_bits(word, 24, 23);
    int64_t offset = lift_signed_bits(word, 21, 15) * (tags ? 16 : size);
    struct pl_memory memory = indexed(word, size, indexing, offset);
    pl_reg registers[2] = {PL_NO_REG, PL_NO_REG};
    struct pl_operand values[2] = {lift_unknown(), lift_unknown()};

    for (unsigned i = 0; i < 2 && !is_vector(word); i++) {
        registers[i] = a64_register(word, i ? A64_RT2 : A64_RT);
        values[i] = a64_operand(registers[i]);
    }
    if (load)
        arm_load_each(lift, registers, 2, memory, special ? PL_FILL_SIGN : PL_FILL_ZERO);
    else
        arm_store_each(lift, values, 2, memory);
    write_back(lift, word, indexing, offset);
}

static void lift_exclusive_or_ordered(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = at_base(word, integer_size(word));
    pl_reg registers[] = {a64_register(word, A64_RT), a64_register(word, A64_RT2)};
    struct pl_operand values[] = {a64_operand(registers[0]), a64_operand(registers[1])};
    unsigned count = 1 + arm_bit(word, 21);

    if (arm_bit(word, 22))
        arm_load_each(lift, registers, count, memory, PL_FILL_ZERO);
    else if (arm_bit(word, 23))
        lift_store(lift, memory, values[0]);
    else
        arm_store_exclusive(lift, values, count, memory, a64_register(word, A64_RS));
}

static struct pl_operand load_old_value(struct lift *lift, struct pl_memory memory)
{
    return lift_register(lift_load(lift, lift_temp(lift), memory)->dst);
}

/* The old value, or the replacement if the condition holds of the old value and the other. */
static struct pl_operand replace_if(struct lift *lift, unsigned width, struct pl_operand old,
                                    enum pl_condition condition, struct pl_operand other,
                                    struct pl_operand replacement)
{
    struct pl_operand result = lift_extend(lift, width, PL_FILL_ZERO, old);

    lift_when(lift, condition, lift_value(lift, PL_OP_COMPARE, width, old, other).reg);
    lift_copy(lift, width, result.reg, replacement);
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
    return result;
}

/* When the comparison fails, the processor may write the old value back or write nothing. */
static void lift_compare_and_swap(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = at_base(word, integer_size(word));
    struct pl_operand old = load_old_value(lift, memory);

    memory.partial = true;
    lift_store(lift, memory,
               replace_if(lift, memory.size, old, PL_IF_EQUAL, a64_read(word, A64_RS),
                          a64_read(word, A64_RT)));
    lift_copy(lift, 8, a64_register(word, A64_RS), old);
}

static void lift_compare_and_swap_pair(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = at_base(word, 4 << arm_bit(word, 30));
    pl_reg old[] = {lift_temp(lift), lift_temp(lift)};
    struct pl_operand values[] = {lift_unknown(), lift_unknown()};

    arm_load_each(lift, old, 2, memory, PL_FILL_ZERO);
    memory.partial = true;
    arm_store_each(lift, values, 2, memory);
    for (unsigned i = 0; i < 2; i++)
        lift_copy(lift, 8, a64_register(word + (i << A64_RS), A64_RS), lift_register(old[i]));
}

static void lift_atomic(struct lift *lift, uint32_t word)
{
    enum {
        ADD,
        CLEAR,
        XOR,
        SET,
        MAXIMUM,
        SWAP = 8
    } operation = lift_bits(word, 15, 12);
    static const enum pl_op_kind kinds[] = {
        [ADD] = PL_OP_ADD, [CLEAR] = PL_OP_AND, [XOR] = PL_OP_XOR, [SET] = PL_OP_OR};
    /* When smax, smin, umax and umin replace the old value. */
    static const enum pl_condition conditions[] = {PL_IF_LESS, PL_IF_GREATER, PL_IF_BELOW,
                                                   PL_IF_ABOVE};
    struct pl_memory memory = at_base(word, integer_size(word));
    struct pl_operand old = load_old_value(lift, memory), value = a64_read(word, A64_RS);

    if (operation == CLEAR)
        value = arm_value(lift, PL_OP_XOR, memory.size, value, lift_constant(-1));
    if (operation < MAXIMUM)
        value = arm_value(lift, kinds[operation], memory.size, old, value);
    else if (operation < SWAP)
        value = replace_if(lift, memory.size, old, conditions[operation - MAXIMUM], value, value);
    lift_store(lift, memory, value);
    lift_copy(lift, 8, a64_register(word, A64_RT), old);
}

static void lift_load_acquire(struct lift *lift, uint32_t word)
{
    lift_load(lift, a64_register(word, A64_RT), at_base(word, integer_size(word)));
}

static void lift_64_bytes(struct lift *lift, uint32_t word)
{
    pl_reg registers[8];
    struct pl_operand values[8];

    for (unsigned i = 0; i < 8; i++) {
        registers[i] = a64_register(word + i, A64_RT);
        values[i] = a64_operand(registers[i]);
    }
    if (arm_bit(word, 14))
        arm_load_each(lift, registers, 8, at_base(word, 8), PL_FILL_ZERO);
    else
        arm_store_each(lift, values, 8, at_base(word, 8));
    lift_clobber(lift, a64_register(word, A64_RS));
}

static void access_structures(struct lift *lift, uint32_t word, unsigned size)
{
    pl_reg step = a64_register(word, A64_RM);

    arm_access(lift, arm_bit(word, 22), at_base(word, size));
    if (arm_bit(word, 23))
        advance_base(lift, word, step ? lift_register(step) : lift_constant(size));
}

static void lift_whole_vectors(struct lift *lift, uint32_t word)
{
    static const uint8_t counts[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};

    access_structures(lift, word, counts[lift_bits(word, 15, 12)] * (8 << arm_bit(word, 30)));
}

static void lift_vector_lanes(struct lift *lift, uint32_t word)
{
    unsigned count = 1 + 2 * arm_bit(word, 13) + arm_bit(word, 21);
    unsigned scale = lift_bits(word, 15, 14);

    if (scale == 3) /* to all lanes */
        scale = lift_bits(word, 11, 10);
    else if (scale == 2)
        scale += arm_bit(word, 10);
    access_structures(lift, word, count << scale);
}

/* Tags are not memory that a program addresses, but stzg and stz2g also zero the data. */
static void lift_store_tag(struct lift *lift, uint32_t word)
{
    enum index_mode indexing = lift_bits(word, 11, 10);
    int64_t offset = 16 * lift_signed_bits(word, 20, 12);

    if (arm_bit(word, 22))
        lift_store(lift, indexed(word, 16 << arm_bit(word, 23), indexing, offset),
                   lift_constant(0));
    write_back(lift, word, indexing, offset);
}

static void lift_load_tag(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a64_register(word, A64_RT));
}

static void lift_zero_tagged_block(struct lift *lift, uint32_t word)
{
    lift_store(lift, at_base(word, 0), lift_constant(0));
}

static void lift_copy_or_set(struct lift *lift, uint32_t word)
{
    pl_reg source = a64_register(word, A64_RS), destination = a64_register(word, A64_RD);
    bool copies = lift_bits(word, 23, 22) != 3;

    if (copies)
        arm_access(lift, true, (struct pl_memory){.base = source});
    arm_access(lift, false, (struct pl_memory){.base = destination});
    lift_clobber(lift, copies ? source : PL_NO_REG);
    lift_clobber(lift, destination);
    lift_clobber(lift, a64_register(word, A64_RN));
    lift_clobber(lift, PL_FLAGS);
}

static const struct arm_form forms[] = {
    {0xffc00000, 0xf9800000, NULL}, /* prfm */
    {0xffe00c00, 0xf8800000, NULL}, /* prfum */
    {0xffe00c00, 0xf8a00800, NULL}, /* prfm with a register offset */
    {0xff000000, 0xd8000000, NULL}, /* prfm of a literal */
    {0x3b000000, 0x39000000, lift_scaled_offset},
    {0x3a000000, 0x28000000, lift_pair},
    {0x3b200000, 0x38000000, lift_unscaled_offset},
    {0x3f200c00, 0x19000000, lift_unscaled_offset}, /* ldapur, stlur */
    {0x3b200c00, 0x38200800, lift_register_offset},
    {0x3b000000, 0x18000000, lift_literal},
    {0xff200400, 0xf8200400, lift_authenticated_load},
    {0xbfa00000, 0x08200000, lift_compare_and_swap_pair},
    {0x3fa00000, 0x08a00000, lift_compare_and_swap},
    {0x3f000000, 0x08000000, lift_exclusive_or_ordered},
    {0x3f208c00, 0x38200000, lift_atomic},
    {0x3f20fc00, 0x38208000, lift_atomic}, /* swp */
    {0x3f20fc00, 0x3820c000, lift_load_acquire},
    {0xffe08c00, 0xf8208000, lift_64_bytes},
    {0xbf000000, 0x0c000000, lift_whole_vectors},
    {0xbf000000, 0x0d000000, lift_vector_lanes},
    {0xff600c00, 0xd9600000, lift_load_tag},
    {0xffe00c00, 0xd9200000, lift_zero_tagged_block},
    {0xff200000, 0xd9200000, lift_store_tag},
    {0x3b200c00, 0x19000400, lift_copy_or_set},
    {0, 0, NULL},
};

void a64_lift_memory(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
