/* Branches, calls and exceptions, for ARM and Thumb alike. */
#include "arch/arm/lifter.h"

#include <glib.h>

static void link_next(struct lift *lift)
{
    lift_copy(lift, 4, A32_LR, lift_address(lift_next(lift) | a32_is_thumb(lift)));
}

void a32_branch(struct lift *lift, int64_t offset)
{
    arm_transfer_to(lift, PL_OP_BRANCH, (a32_pc(lift) + offset) | a32_is_thumb(lift));
}

void a32_call(struct lift *lift, int64_t offset, bool changes_set)
{
    uint32_t pc = changes_set ? a32_aligned_pc(lift) : a32_pc(lift);

    link_next(lift);
    arm_transfer_to(lift, PL_OP_CALL, (pc + offset) | (a32_is_thumb(lift) != changes_set));
}

/* Going through a temporary keeps "bx pc" apart from direct branches, whose text has a target. */
static struct pl_operand held(struct lift *lift, unsigned rm)
{
    return lift_extend(lift, 4, PL_FILL_ZERO, a32_read(lift, rm));
}

void a32_branch_to_register(struct lift *lift, unsigned rm)
{
    lift_transfer(lift, rm == A32_NUMBER_LR ? PL_OP_RETURN : PL_OP_BRANCH,
                  rm == A32_NUMBER_PC ? held(lift, rm) : a32_read(lift, rm));
}

void a32_call_register(struct lift *lift, unsigned rm)
{
    struct pl_operand target = rm >= A32_NUMBER_LR ? held(lift, rm) : a32_read(lift, rm);

    link_next(lift);
    lift_transfer(lift, PL_OP_CALL, target);
}

void a32_lift_system_call(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    enum {
        LINUX_SET_TLS = 0xf0005
    };
    struct pl_operand number = lift_register(A32_R0 + 7);
    enum pl_condition condition = lift->condition;
    pl_reg flags = lift->flags;

    lift_clobber(lift, A32_R0);
    if (condition == PL_ALWAYS)
        lift_when(lift, PL_IF_EQUAL,
                  lift_value(lift, PL_OP_COMPARE, 4, number, lift_constant(LINUX_SET_TLS)).reg);
    lift_clobber(lift, A32_TPIDRURO);
    lift_when(lift, condition, flags);
    lift_transfer(lift, PL_OP_SYSCALL, number);
}

/* The SMC Calling Convention lets firmware answer in r0 to r7. */
void a32_lift_firmware_call(struct lift *lift, uint32_t word G_GNUC_UNUSED)
{
    for (unsigned i = 0; i <= 7; i++)
        lift_clobber(lift, A32_R0 + i);
}
