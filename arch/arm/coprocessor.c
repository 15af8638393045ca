/* What VFP, NEON and other coprocessors' instructions do outside their own registers. */
#include "arch/arm/lifter.h"

#include <glib.h>

enum {
    COPROCESSOR_HALF = 9,
    COPROCESSOR_SINGLE,
    COPROCESSOR_DOUBLE,
    VFP_REGISTER_COUNT = 32,
};

static void lift_access(struct lift *lift, uint32_t word)
{
    unsigned coprocessor = lift_bits(word, 11, 8), rn = a32_number(word, 16);
    bool before = arm_bit(word, 24), up = arm_bit(word, 23), writes_back = arm_bit(word, 21);
    bool is_vfp = coprocessor >= COPROCESSOR_HALF && coprocessor <= COPROCESSOR_DOUBLE;
    unsigned size = is_vfp ? 2 << (coprocessor - COPROCESSOR_HALF) : 0;
    unsigned bytes = lift_bits(word, 7, 0) * (size == 2 ? 2 : 4);
    int64_t offset = up ? bytes : -(int64_t)bytes;
    struct pl_memory memory = a32_memory(lift, rn, before ? offset : 0, size);
    bool is_multiple = is_vfp && (writes_back || !before);
    unsigned count = is_multiple ? MIN(bytes / size, VFP_REGISTER_COUNT) : 1;

    for (unsigned i = 0; i < count; i++, memory.displacement += size)
        arm_access(lift, arm_bit(word, 20), memory);
    if (writes_back)
        a32_advance(lift, rn, lift_constant(offset));
}

static void lift_read_pair(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(a32_number(word, 12)));
    lift_clobber(lift, a32_destination(a32_number(word, 16)));
}

static void lift_read(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a32_destination(a32_number(word, 12)));
}

static void lift_read_thread_pointer(struct lift *lift, uint32_t word)
{
    lift_copy(lift, 4, a32_destination(a32_number(word, 12)), lift_register(A32_TPIDRURO));
}

static void lift_write_thread_pointer(struct lift *lift, uint32_t word)
{
    lift_copy(lift, 4, A32_TPIDRURO, a32_read(lift, a32_number(word, 12)));
}

static const struct arm_form forms[] = {
    {0xfc000c00, 0xfc000800, NULL}, /* vsel, vrint, dot products and other later additions */
    {0xfc000e00, 0xfc000c00, NULL},
    {0x0ff00000, 0x0c400000, NULL}, /* mcrr, vmov from a pair */
    {0x0ff00000, 0x0c500000, lift_read_pair},
    {0x0e000000, 0x0c000000, lift_access},
    {0x0f10f010, 0x0e10f010, arm_lift_flags_clobber}, /* vmrs APSR_nzcv */
    {0x0fff0fff, 0x0e1d0f70, lift_read_thread_pointer},
    {0x0fff0fff, 0x0e0d0f70, lift_write_thread_pointer},
    {0x0f100010, 0x0e100010, lift_read}, /* mrc, vmov, vmrs */
    {0, 0, NULL},
};

void a32_lift_coprocessor(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}

static unsigned structures_size(uint32_t word)
{
    static const uint8_t whole_registers[16] = {4, 4, 4, 4, 3, 3, 3, 1, 2, 2, 2};
    unsigned scale = lift_bits(word, 11, 10);

    if (!arm_bit(word, 23))
        return 8 * whole_registers[lift_bits(word, 11, 8)];
    if (scale == 3) /* to all lanes */
        scale = MIN(lift_bits(word, 7, 6), 2);
    return (lift_bits(word, 9, 8) + 1) << scale;
}

/* vld1 to vld4 and vst1 to vst4. An Rm of 13 steps over the data, and one of 15 does not step. */
void a32_lift_vector_structures(struct lift *lift, uint32_t word)
{
    unsigned rn = a32_number(word, 16), rm = a32_number(word, 0), size = structures_size(word);

    arm_access(lift, arm_bit(word, 21), a32_memory(lift, rn, 0, size));
    if (rm != A32_NUMBER_PC)
        a32_advance(lift, rn, rm == A32_NUMBER_SP ? lift_constant(size) : a32_read(lift, rm));
}
