/* A64 branches, exceptions and system instructions. */
#include "arch/aarch64/lifter.h"

#include <glib.h>

/* System registers, by bits 20 to 5 of mrs and msr. */
enum {
    SYSTEM_RNDR = 0xd920,
    SYSTEM_RNDRRS = 0xd921,
    SYSTEM_NZCV = 0xda10,
    SYSTEM_TPIDR_EL0 = 0xde82,
    SYSTEM_TPIDR_EL1 = 0xc684,
};

static void transfer_by(struct lift *lift, enum pl_op_kind kind, int64_t instructions)
{
    arm_transfer_to(lift, kind, lift->out->address + 4 * instructions);
}

static void link_next(struct lift *lift)
{
    lift_copy(lift, 8, A64_LR, lift_address(lift_next(lift)));
}

static void lift_branch(struct lift *lift, uint32_t word)
{
    transfer_by(lift, PL_OP_BRANCH, lift_signed_bits(word, 25, 0));
}

static void lift_call(struct lift *lift, uint32_t word)
{
    link_next(lift);
    transfer_by(lift, PL_OP_CALL, lift_signed_bits(word, 25, 0));
}

static void lift_branch_on_flags(struct lift *lift, uint32_t word)
{
    lift_when(lift, arm_condition(lift_bits(word, 3, 0)), PL_FLAGS);
    transfer_by(lift, PL_OP_BRANCH, lift_signed_bits(word, 23, 5));
}

static enum pl_condition zero_or_not(uint32_t word)
{
    return arm_bit(word, 24) ? PL_IF_NOT_EQUAL : PL_IF_EQUAL;
}

static void lift_branch_on_zero(struct lift *lift, uint32_t word)
{
    arm_when_zero(lift, zero_or_not(word), a64_width(word), a64_read(word, A64_RT));
    transfer_by(lift, PL_OP_BRANCH, lift_signed_bits(word, 23, 5));
}

static void lift_branch_on_bit(struct lift *lift, uint32_t word)
{
    unsigned width = a64_width(word);
    uint64_t mask = UINT64_C(1) << (32 * arm_bit(word, 31) + lift_bits(word, 23, 19));

    arm_when_zero(lift, zero_or_not(word), width,
                  lift_value(lift, PL_OP_AND, width, a64_read(word, A64_RT), lift_constant(mask)));
    transfer_by(lift, PL_OP_BRANCH, lift_signed_bits(word, 18, 5));
}

static void lift_indirect_branch(struct lift *lift, uint32_t word)
{
    lift_transfer(lift, PL_OP_BRANCH, a64_read(word, A64_RN));
}

static void lift_indirect_call(struct lift *lift, uint32_t word)
{
    struct pl_operand target = a64_read(word, A64_RN);

    if (target.reg == A64_LR)
        target = lift_extend(lift, 8, PL_FILL_ZERO, target);
    link_next(lift);
    lift_transfer(lift, PL_OP_CALL, target);
}

static void lift_return(struct lift *lift, uint32_t word)
{
    bool authenticates = arm_bit(word, 11);

    lift_transfer(lift, PL_OP_RETURN,
                  authenticates ? lift_register(A64_LR) : a64_read(word, A64_RN));
}

static void lift_system_call(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    lift_clobber(lift, A64_X0);
    lift_transfer(lift, PL_OP_SYSCALL, lift_register(A64_X0 + 8));
}

/* The SMC Calling Convention lets firmware answer in x0 to x17. */
static void lift_firmware_call(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    for (unsigned i = 0; i <= 17; i++)
        lift_clobber(lift, A64_X0 + i);
}

static void lift_link_authentication(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    a64_change_signature(lift, A64_LR, A64_LR);
}

static void lift_x17_authentication(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    a64_change_signature(lift, A64_X0 + 17, A64_X0 + 17);
}

/* The block's size is the processor's choice. */
static void lift_zero_block(struct lift *lift, uint32_t word)
{
    lift_store(lift, (struct pl_memory){.base = a64_register(word, A64_RT)}, lift_constant(0));
}

static void lift_system_register(struct lift *lift, uint32_t word)
{
    unsigned name = lift_bits(word, 20, 5);
    pl_reg followed = name == SYSTEM_TPIDR_EL0   ? A64_TPIDR_EL0
                      : name == SYSTEM_TPIDR_EL1 ? A64_TPIDR_EL1
                                                 : PL_NO_REG;
    bool reads = arm_bit(word, 21);

    if (reads)
        lift_copy(lift, 8, a64_register(word, A64_RT), lift_register(followed));
    else
        lift_copy(lift, 8, followed, a64_read(word, A64_RT));
    if (reads ? name == SYSTEM_RNDR || name == SYSTEM_RNDRRS : name == SYSTEM_NZCV)
        lift_clobber(lift, PL_FLAGS);
}

static const struct arm_form forms[] = {
    {0xfc000000, 0x14000000, lift_branch},
    {0xfc000000, 0x94000000, lift_call},
    {0xff000000, 0x54000000, lift_branch_on_flags},
    {0x7e000000, 0x34000000, lift_branch_on_zero},
    {0x7e000000, 0x36000000, lift_branch_on_bit},
    {0xfee00000, 0xd6000000, lift_indirect_branch},
    {0xfee00000, 0xd6200000, lift_indirect_call},
    {0xffe00000, 0xd6400000, lift_return},
    {0xffc00000, 0xd6800000, arm_lift_exception_return},
    {0xffe0001f, 0xd4000001, lift_system_call},
    {0xffe0001e, 0xd4000002, lift_firmware_call},
    {0xff000000, 0xd4000000, arm_lift_trap},            /* brk, hlt */
    {0xffffff1f, 0xd503231f, lift_link_authentication}, /* paciasp, autiasp and their kin */
    {0xffffffff, 0xd50320ff, lift_link_authentication}, /* xpaclri */
    {0xffffff3f, 0xd503211f, lift_x17_authentication},  /* pacia1716 and its kin */
    {0xffffffdf, 0xd500401f, arm_lift_flags_clobber},   /* cfinv, xaflag */
    {0xffffffff, 0xd500405f, arm_lift_flags_clobber},   /* axflag */
    {0xffffffe0, 0xd50b7420, lift_zero_block},          /* dc zva */
    {0xffffffe0, 0xd50b7480, lift_zero_block},          /* dc gzva */
    /* Hints, barriers and cache maintenance name no register that is followed. */
    {0xffc00000, 0xd5000000, lift_system_register},
    {0, 0, NULL},
};

void a64_lift_control(struct lift *lift, uint32_t word)
{
    arm_lift_form(lift, forms, word);
}
