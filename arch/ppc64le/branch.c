/* Power's branches, calls and traps. */
#include "arch/ppc64le/instruction.h"

enum pl_condition power_condition(unsigned bit)
{
    static const enum pl_condition conditions[] = {PL_IF_LESS, PL_IF_GREATER, PL_IF_EQUAL,
                                                   PL_IF_OTHER};
    return conditions[bit % 4];
}

static struct pl_operand direct_target(const struct power_instruction *in, unsigned highest_bit)
{
    int64_t offset = lift_signed_bits(in->word, highest_bit, 2) * 4;
    bool absolute = power_field(in, 30, 30);

    return absolute ? lift_constant(offset) : lift_address(in->lift->out->address + offset);
}

/* Counts down if the options say so, and puts what follows under the branch's condition. */
static void when_taken(const struct power_instruction *in, unsigned options)
{
    struct lift *lift = in->lift;
    struct pl_operand count = lift_register(POWER_CTR);
    enum pl_condition if_set = power_condition(in->ra);

    if (!(options & POWER_IGNORES_COUNT))
        lift_compute(lift, PL_OP_ADD, 8, POWER_CTR, count, lift_constant(-1));
    switch (options & (POWER_IGNORES_BIT | POWER_IGNORES_COUNT)) {
    case POWER_IGNORES_BIT:
        lift_when(lift, options & POWER_IF_ZERO ? PL_IF_EQUAL : PL_IF_NOT_EQUAL,
                  lift_value(lift, PL_OP_COMPARE, 8, count, lift_constant(0)).reg);
        break;
    case POWER_IGNORES_COUNT:
        lift_when(lift, options & POWER_IF_SET ? if_set : pl_condition_negate(if_set),
                  power_flags(in->ra));
        break;
    case 0:
        lift_when(lift, PL_IF_OTHER, power_flags(in->ra));
        break;
    default:
        break;
    }
}

/* The link register is written whether or not the branch is taken. */
static void branch(const struct power_instruction *in, unsigned options, struct pl_operand target)
{
    struct lift *lift = in->lift;
    struct pl_operand next = lift_address(lift_next(lift));
    bool links = power_field(in, 31, 31);

    power_describe_branch(in, target);
    if (!links) {
        when_taken(in, options);
        lift_transfer(lift, target.reg == POWER_LR ? PL_OP_RETURN : PL_OP_BRANCH, target);
        return;
    }
    if (target.reg == POWER_LR)
        target = lift_extend(lift, 8, PL_FILL_ZERO, target);
    lift_copy(lift, 8, POWER_LR, next);
    when_taken(in, options);
    if (target.kind != next.kind || target.value != next.value)
        lift_transfer(lift, PL_OP_CALL, target);
}

static void trap(const struct power_instruction *in, unsigned width, struct pl_operand b)
{
    /* By the TO field, whose bits are less, greater, equal, below and above. */
    static const enum pl_condition conditions[32] = {
        [1] = PL_IF_ABOVE,       [2] = PL_IF_BELOW,          [3] = PL_IF_NOT_EQUAL,
        [4] = PL_IF_EQUAL,       [5] = PL_IF_ABOVE_EQUAL,    [6] = PL_IF_BELOW_EQUAL,
        [8] = PL_IF_GREATER,     [12] = PL_IF_GREATER_EQUAL, [16] = PL_IF_LESS,
        [20] = PL_IF_LESS_EQUAL, [24] = PL_IF_NOT_EQUAL,
    };
    struct pl_operand a = power_read(in->ra);
    bool always = (in->rt & 28) == 28 || (in->rt & 7) == 7 || (in->rt & 4 && a.reg == b.reg);

    if (in->rt == 0)
        return;
    if (!always)
        lift_when(in->lift, conditions[in->rt] ? conditions[in->rt] : PL_IF_OTHER,
                  lift_value(in->lift, PL_OP_COMPARE, width, a, b).reg);
    lift_transfer(in->lift, PL_OP_TRAP, lift_unknown());
}

/* Linux may change what a call may, except that sc keeps the link register and all but cr0. */
static void system_call(const struct power_instruction *in)
{
    struct lift *lift = in->lift;
    struct pl_operand number = lift_extend(lift, 8, PL_FILL_ZERO, power_read(0));
    bool vectored = !power_field(in, 30, 30);

    lift_clobber(lift, power_general(0));
    for (unsigned i = 3; i <= 12; i++)
        lift_clobber(lift, power_general(i));
    lift_clobber(lift, POWER_CTR);
    lift_clobber(lift, PL_FLAGS);
    if (vectored) {
        lift_clobber(lift, POWER_LR);
        lift_clobber(lift, PL_FLAGS + 1);
        for (unsigned i = 5; i <= 7; i++)
            lift_clobber(lift, PL_FLAGS + i);
    }
    lift_transfer(lift, PL_OP_SYSCALL, number);
}

static bool branch_through_register(const struct power_instruction *in)
{
    switch (in->extended) {
    case 16: /* bclr */
        branch(in, in->rt, lift_register(POWER_LR));
        return true;
    case 528: /* bcctr */
        branch(in, in->rt | POWER_IGNORES_COUNT, lift_register(POWER_CTR));
        return true;
    case 560: /* bctar */
        branch(in, in->rt, lift_unknown());
        return true;
    case 18:  /* rfid */
    case 82:  /* rfscv */
    case 146: /* rfebb */
    case 274: /* hrfid */
    case 306: /* urfid */
        lift_transfer(in->lift, PL_OP_BRANCH, lift_unknown());
        return true;
    default:
        return false;
    }
}

bool power_lift_branch(const struct power_instruction *in)
{
    if (in->prefix)
        return false;
    switch (in->opcode) {
    case 0: /* no instruction but attn, which stops the processor; abort() uses a zero word */
        lift_transfer(in->lift, PL_OP_TRAP, lift_unknown());
        return true;
    case 2 ... 3: /* tdi and twi */
        trap(in, in->opcode == 2 ? 8 : 4, lift_constant(in->immediate));
        return true;
    case 16: /* bc */
        branch(in, in->rt, direct_target(in, 15));
        return true;
    case 17:
        system_call(in);
        return true;
    case 18: /* b */
        branch(in, POWER_IGNORES_BIT | POWER_IGNORES_COUNT, direct_target(in, 25));
        return true;
    case 19:
        return branch_through_register(in);
    case 31: /* td and tw */
        if (in->extended != 68 && in->extended != 4)
            return false;
        trap(in, in->extended == 68 ? 8 : 4, power_read(in->rb));
        return true;
    default:
        return false;
    }
}
