/* What floating-point, Advanced SIMD, SVE and SME instructions do outside their own registers. */
#include "arch/aarch64/lifter.h"

#include <string.h>

/* The result is in Rd. Whether that is a general register is scattered over the encodings, but
 * plain in the text. */
static void lift_computation(struct lift *lift, uint32_t word)
{
    const char *first = lift->insn->op_str;

    if (first[0] == 'x' || first[0] == 'w' || (first[0] == 's' && first[1] == 'p'))
        lift_clobber(lift, first[0] == 's' ? A64_SP : a64_register(word, A64_RD));
}

/* An amount that depends on the vector length, or differs from lane to lane. */
static pl_reg run_time_amount(struct lift *lift)
{
    return lift_clobber(lift, lift_temp(lift))->dst;
}

/* The predicate decides which bytes are touched. Stores have all of bits 31 to 29 set. */
static void access_scalable(struct lift *lift, uint32_t word, struct pl_memory memory)
{
    bool matrix = !arm_bit(word, 26);

    memory.partial = true;
    arm_access(lift, matrix ? !arm_bit(word, 21) : lift_bits(word, 31, 29) != 7, memory);
}

static struct pl_memory at_base(uint32_t word)
{
    return (struct pl_memory){.base = a64_register_or_sp(word, A64_RN)};
}

static void access_vectors_away(struct lift *lift, uint32_t word, unsigned vectors)
{
    struct pl_memory memory = at_base(word);

    if (vectors)
        memory.index = run_time_amount(lift);
    access_scalable(lift, word, memory);
}

static void lift_vector_offset(struct lift *lift, uint32_t word)
{
    access_vectors_away(lift, word, lift_bits(word, 19, 16));
}

static void lift_spill(struct lift *lift, uint32_t word)
{
    access_vectors_away(lift, word, lift_bits(word, 21, 16) | lift_bits(word, 12, 10));
}

static void lift_matrix_spill(struct lift *lift, uint32_t word)
{
    access_vectors_away(lift, word, lift_bits(word, 3, 0));
}

static void access_elements_away(struct lift *lift, uint32_t word, unsigned element, unsigned size)
{
    struct pl_memory memory = at_base(word);

    memory.index = a64_register(word, A64_RM);
    memory.scale = element;
    memory.size = size;
    access_scalable(lift, word, memory);
}

/* The size in memory of an element, by the type field of a load that may extend it. */
static const uint8_t element_sizes[16] = {1, 1, 1, 1, 4, 2, 2, 2, 2, 2, 4, 4, 1, 1, 1, 8};

static void lift_extending_index(struct lift *lift, uint32_t word)
{
    access_elements_away(lift, word, element_sizes[lift_bits(word, 24, 21)], 0);
}

static void lift_index(struct lift *lift, uint32_t word)
{
    access_elements_away(lift, word, 1U << lift_bits(word, 24, 23), 0);
}

static void lift_matrix_index(struct lift *lift, uint32_t word)
{
    access_elements_away(lift, word, arm_bit(word, 24) ? 16 : 1U << lift_bits(word, 23, 22), 0);
}

static void access_fixed(struct lift *lift, uint32_t word, unsigned size, int64_t count)
{
    struct pl_memory memory = at_base(word);

    memory.size = size;
    memory.displacement = count * size;
    access_scalable(lift, word, memory);
}

static void lift_repeated_element(struct lift *lift, uint32_t word)
{
    unsigned type = lift_bits(word, 24, 23) << 2 | lift_bits(word, 14, 13);

    access_fixed(lift, word, element_sizes[type], lift_bits(word, 21, 16));
}

static void lift_repeated_block(struct lift *lift, uint32_t word)
{
    unsigned size = 16 << arm_bit(word, 21);

    if (arm_bit(word, 13))
        access_fixed(lift, word, size, lift_signed_bits(word, 19, 16));
    else
        access_elements_away(lift, word, 1U << lift_bits(word, 24, 23), size);
}

/* Gathers and scatters have a vector of offsets or a vector of bases. */
static void lift_scattered(struct lift *lift, uint32_t word)
{
    const char *address = strchr(lift->insn->op_str, '[');
    struct pl_memory memory = {.index = run_time_amount(lift)};

    if (address && address[1] != 'z')
        memory.base = a64_register_or_sp(word, A64_RN);
    access_scalable(lift, word, memory);
}

static const struct arm_form memory_forms[] = {
    {0xffc0a000, 0x85800000, lift_spill},
    {0xffc0a000, 0xe5800000, lift_spill},
    {0xfe408000, 0x84408000, lift_repeated_element},
    {0xfe00c000, 0xa4000000, lift_repeated_block},
    {0xfe00c000, 0xa4004000, lift_extending_index},
    {0xfe00e000, 0xa400c000, lift_index},
    {0xfe00c000, 0xe4004000, lift_index},
    {0xfe00a000, 0xa400a000, lift_vector_offset},
    {0xfe00e000, 0xe400e000, lift_vector_offset},
    {0xffc00000, 0xe1000000, lift_matrix_spill},
    {0xfe000000, 0xe0000000, lift_matrix_index},
    {0, 0, lift_scattered},
};

static void lift_memory(struct lift *lift, uint32_t word)
{
    if (strncmp(lift->insn->mnemonic, "prf", 3) != 0)
        arm_lift_form(lift, memory_forms, word);
}

static void lift_javascript_conversion(struct lift *lift, uint32_t word)
{
    lift_clobber(lift, a64_register(word, A64_RD));
    lift_clobber(lift, PL_FLAGS);
}

static struct pl_operand vector_lengths(struct lift *lift, int64_t factor)
{
    return lift_value(lift, PL_OP_MULTIPLY, 8, lift_register(A64_VG), lift_constant(factor));
}

/* A vector has 8 bytes for each that a predicate has. */
static void lift_add_length(struct lift *lift, uint32_t word)
{
    int64_t factor = lift_signed_bits(word, 10, 5) * (arm_bit(word, 22) ? 1 : 8);

    lift_compute(lift, PL_OP_ADD, 8, a64_register_or_sp(word, A64_RD),
                 lift_register(a64_register_or_sp(word, A64_RM)), vector_lengths(lift, factor));
}

static void lift_read_length(struct lift *lift, uint32_t word)
{
    lift_copy(lift, 8, a64_register(word, A64_RD),
              vector_lengths(lift, 8 * lift_signed_bits(word, 10, 5)));
}

static void lift_count_elements(struct lift *lift, uint32_t word)
{
    int64_t factor = (int64_t)(lift_bits(word, 19, 16) + 1) * (8 >> lift_bits(word, 23, 22));

    lift_copy(lift, 8, a64_register(word, A64_RD), vector_lengths(lift, factor));
}

static const struct arm_form forms[] = {
    {0xffa0f800, 0x04205000, lift_add_length},        /* addvl, addpl */
    {0xfffff800, 0x04bf5000, lift_read_length},       /* rdvl */
    {0xff30ffe0, 0x0420e3e0, lift_count_elements},    /* cntb to cntd, of all */
    {0xff203c00, 0x1e202000, arm_lift_flags_clobber}, /* fcmp */
    {0xff200c00, 0x1e200400, arm_lift_flags_clobber}, /* fccmp */
    {0xfffffc00, 0x1e7e0000, lift_javascript_conversion},
    {0x9e000000, 0x84000000, lift_memory},
    {0xfe000000, 0xe0000000, lift_memory},
    {0xff000000, 0x24000000, arm_lift_flags_clobber}, /* compares of vectors */
    {0xff204000, 0x25000000, arm_lift_flags_clobber}, /* compares with a signed constant */
    {0xff3ffc00, 0x2518e000, NULL},                   /* ptrue */
    {0xff3ffc00, 0x2519e000, arm_lift_flags_clobber}, /* ptrues */
    {0xff3ffe00, 0x2519c400, arm_lift_flags_clobber}, /* pnext */
    {0xff604000, 0x25404000, arm_lift_flags_clobber}, /* ptest, and predicate logic with an s */
    {0xff20c000, 0x25200000, arm_lift_flags_clobber}, /* while, cterm */
    {0xff20e000, 0x45208000, arm_lift_flags_clobber}, /* match */
    {0, 0, lift_computation},
};

void a64_lift_vector(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
