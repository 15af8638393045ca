/* Jumps, calls, returns, system calls and traps. */
#include "arch/x86/families.h"

enum {
    LINUX_SYSCALL_VECTOR = 0x80,
    LINUX_ARCH_PRCTL = 158,
};

static struct pl_operand relative_target(const struct x86 *x86)
{
    return lift_address((lift_next(x86->lift) + x86->immediate) & pl_word_mask(x86->lift->arch));
}

static void branch_if(struct x86 *x86, enum pl_condition condition, pl_reg flags)
{
    lift_when(x86->lift, condition, flags);
    lift_transfer(x86->lift, PL_OP_BRANCH, relative_target(x86));
}

static void call(struct x86 *x86, struct pl_operand target)
{
    struct pl_operand next = lift_address(lift_next(x86->lift));

    if (target.reg == X86_SP)
        target = lift_extend(x86->lift, x86->word_size, PL_FILL_ZERO, target);
    x86_push(x86, x86->word_size, next);
    /* A call to the next instruction only fetches the pc. */
    if (target.kind != PL_OPERAND_ADDRESS || target.value != next.value)
        lift_transfer(x86->lift, PL_OP_CALL, target);
}

static void return_near(struct x86 *x86)
{
    struct pl_memory top = {.base = X86_SP, .size = x86->word_size};
    struct pl_operand target = x86_read(x86, x86_at(top));

    x86_adjust(x86, X86_SP, x86->word_size + (x86->immediate & 0xffff));
    lift_transfer(x86->lift, PL_OP_RETURN, target);
}

/* The rest of the frame, and the stack that is returned to, depend on the privilege level. */
static void return_far(struct x86 *x86)
{
    struct pl_memory top = {.base = X86_SP, .size = x86->encoding.operand_size};
    struct pl_operand target = x86_read(x86, x86_at(top));

    lift_load(x86->lift, PL_NO_REG, (struct pl_memory){.base = X86_SP, .displacement = top.size});
    lift_clobber(x86->lift, X86_SP);
    lift_clobber(x86->lift, PL_FLAGS);
    lift_clobber(x86->lift, X86_DIRECTION);
    lift_transfer(x86->lift, PL_OP_RETURN, target);
}

/* The target is in a segment whose base is not known. */
static void transfer_far(struct x86 *x86, enum pl_op_kind kind)
{
    unsigned width = x86->encoding.operand_size;

    x86_consume(x86, width + 2);
    if (kind == PL_OP_CALL) {
        x86_push(x86, width, lift_unknown());
        x86_push(x86, width, lift_address(lift_next(x86->lift)));
    }
    lift_transfer(x86->lift, kind, lift_unknown());
}

/* loopne, loope, loop and jrcxz. */
static void branch_on_counter(struct x86 *x86)
{
    struct lift *lift = x86->lift;
    struct x86_place counter = x86_fixed(X86_CX, x86->encoding.address_size);
    unsigned opcode = x86->encoding.opcode;

    if (opcode != 0xe3)
        x86_compute(x86, PL_OP_ADD, counter, lift_register(X86_CX), lift_constant(-1));
    if (opcode < 0xe2) {
        branch_if(x86, PL_IF_OTHER, PL_FLAGS);
        return;
    }
    struct pl_operand outcome =
        lift_value(lift, PL_OP_COMPARE, counter.width, lift_register(X86_CX), lift_constant(0));
    branch_if(x86, opcode == 0xe3 ? PL_IF_EQUAL : PL_IF_NOT_EQUAL, outcome.reg);
}

static void system_call(struct x86 *x86)
{
    struct lift *lift = x86->lift;
    struct pl_operand number = lift_extend(lift, 4, PL_FILL_ZERO, lift_register(X86_AX));
    bool fast = x86->encoding.opcode >= X86_0F;

    lift_clobber(lift, X86_AX);
    if (fast) {
        lift_clobber(lift, X86_CX);
        lift_clobber(lift, x86->word_size == 8 ? x86_general(11) : X86_DX);
    }
    if (fast && x86->word_size == 8) {
        struct pl_operand outcome =
            lift_value(lift, PL_OP_COMPARE, 4, number, lift_constant(LINUX_ARCH_PRCTL));
        lift_when(lift, PL_IF_EQUAL, outcome.reg);
        lift_clobber(lift, X86_FS);
        lift_clobber(lift, X86_GS);
        lift_when(lift, PL_ALWAYS, PL_NO_REG);
    }
    lift_transfer(lift, PL_OP_SYSCALL, number);
}

static bool lift_indirect(struct x86 *x86)
{
    switch (x86->encoding.extension) {
    case 2:
        call(x86, x86_read(x86, x86_rm(x86, x86->word_size)));
        return true;
    case 4:
        lift_transfer(x86->lift, PL_OP_BRANCH, x86_read(x86, x86_rm(x86, x86->word_size)));
        return true;
    case 3:
    case 5:
        transfer_far(x86, x86->encoding.extension == 3 ? PL_OP_CALL : PL_OP_BRANCH);
        return true;
    default:
        return false;
    }
}

bool x86_lift_control(struct x86 *x86)
{
    struct lift *lift = x86->lift;
    unsigned opcode = x86->encoding.opcode;

    switch (opcode) {
    case 0x70 ... 0x7f:
    case X86_0F + 0x80 ... X86_0F + 0x8f:
        branch_if(x86, x86_condition(x86), PL_FLAGS);
        return true;
    case 0x9a:
    case 0xea:
        transfer_far(x86, opcode == 0x9a ? PL_OP_CALL : PL_OP_BRANCH);
        return true;
    case 0xc2:
    case 0xc3:
        return_near(x86);
        return true;
    case 0xc7: /* xbegin: an abort resumes at its target, with the reason in eax */
        lift_when(lift, PL_IF_OTHER, PL_FLAGS);
        lift_clobber(lift, X86_AX);
        branch_if(x86, PL_IF_OTHER, PL_FLAGS);
        return true;
    case 0xca:
    case 0xcb:
    case 0xcf:
        return_far(x86);
        return true;
    case 0xe0 ... 0xe3:
        branch_on_counter(x86);
        return true;
    case 0xe8:
        call(x86, relative_target(x86));
        return true;
    case 0xe9:
    case 0xeb:
        branch_if(x86, PL_ALWAYS, PL_NO_REG);
        return true;
    case 0xff:
        return lift_indirect(x86);
    case X86_0F + 0x05: /* syscall */
    case X86_0F + 0x34: /* sysenter */
        system_call(x86);
        return true;
    case X86_0F + 0x07: /* sysret */
        lift_clobber(lift, PL_FLAGS);
        lift_transfer(lift, PL_OP_RETURN, lift_register(X86_CX));
        return true;
    case X86_0F + 0x35: /* sysexit */
        lift_copy(lift, x86->word_size, X86_SP, lift_register(X86_CX));
        lift_transfer(lift, PL_OP_RETURN, lift_register(X86_DX));
        return true;
    case 0xcd:
        if ((uint8_t)x86->immediate == LINUX_SYSCALL_VECTOR) {
            system_call(x86);
            return true;
        }
        /* fall through */
    case 0xcc:          /* int3 */
    case 0xf1:          /* int1 */
    case 0xf4:          /* hlt */
    case X86_0F + 0x0b: /* ud2 */
    case X86_0F + 0xb9: /* ud1 */
    case X86_0F + 0xff: /* ud0 */
        lift_transfer(lift, PL_OP_TRAP, lift_unknown());
        return true;
    default:
        return false;
    }
}
