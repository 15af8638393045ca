/* s390x's branches, calls and traps. */
#include "arch/s390x/instruction.h"

enum {
    LINK = 14,
};

/* Where a branch goes. Unknown for register 0, which means not to branch. */
static struct pl_operand target_of(const struct s390_instruction *in)
{
    if (in->source == IN_IMMEDIATE)
        return lift_address(s390_relative(in, in->immediate));
    if (in->source == IN_STORAGE)
        return s390_address(in);
    return in->r2 ? s390_read(in->r2) : lift_unknown();
}

/* An operand that will outlast a write to the first operand's register. */
static struct pl_operand preserve(const struct s390_instruction *in, struct pl_operand operand)
{
    if (operand.reg != s390_general(in->r1))
        return operand;
    return lift_extend(in->lift, 8, PL_FILL_ZERO, operand);
}

static void go_to(const struct s390_instruction *in, struct pl_operand target)
{
    struct lift *lift = in->lift;

    /* Compilers trap by jumping into the jump's own offset, which is no instruction. */
    if (target.kind == PL_OPERAND_ADDRESS && (uint64_t)target.value == lift->out->address + 2)
        lift_transfer(lift, PL_OP_TRAP, lift_unknown());
    else if (target.kind != PL_OPERAND_UNKNOWN)
        lift_transfer(lift, target.reg == s390_general(LINK) ? PL_OP_RETURN : PL_OP_BRANCH, target);
}

static void branch_on_condition(const struct s390_instruction *in)
{
    if (in->r1 == 0)
        return;

    struct pl_operand target = target_of(in);
    s390_when(in, in->r1, PL_FLAGS);
    go_to(in, target);
}

static void branch_through_storage(const struct s390_instruction *in)
{
    if (s390_when(in, in->r1, PL_FLAGS))
        go_to(in, s390_second(in));
}

static void branch_and_save(const struct s390_instruction *in)
{
    struct lift *lift = in->lift;
    struct pl_operand target = preserve(in, target_of(in)), next = lift_address(lift_next(lift));
    /* Hooks such as __fentry__ are called through other registers. The short forms only skip over
     * constants. */
    bool is_call = in->r1 == LINK || in->opcode == Z_BRASL;

    lift_copy(lift, 8, s390_general(in->r1), next);
    if (target.kind != PL_OPERAND_UNKNOWN &&
        (target.kind != next.kind || target.value != next.value))
        lift_transfer(lift, is_call ? PL_OP_CALL : PL_OP_BRANCH, target);
}

static void branch_on_count(const struct s390_instruction *in)
{
    struct pl_operand target = preserve(in, target_of(in));

    s390_result(in, PL_OP_ADD, s390_first(in, in->r1), lift_constant(-1));
    if (target.kind == PL_OPERAND_UNKNOWN)
        return;

    struct pl_operand outcome = lift_value(in->lift, PL_OP_COMPARE, in->family->width,
                                           s390_first(in, in->r1), lift_constant(0));
    lift_when(in->lift, PL_IF_NOT_EQUAL, outcome.reg);
    go_to(in, target);
}

/* The lowest bit of the opcode tells "low or equal" from "high". */
static void branch_on_index(const struct s390_instruction *in)
{
    struct pl_operand target = preserve(in, target_of(in));
    struct pl_operand limit = preserve(in, s390_read(in->r3 | 1));

    s390_result(in, PL_OP_ADD, s390_read(in->r1), s390_read(in->r3));
    struct pl_operand outcome =
        lift_value(in->lift, PL_OP_COMPARE, in->family->width, s390_read(in->r1), limit);
    lift_when(in->lift, in->opcode & 1 ? PL_IF_LESS_EQUAL : PL_IF_GREATER, outcome.reg);
    go_to(in, target);
}

/* Compares the first operand, leaving the condition code alone, and goes on as s390_when(). */
static bool when_compared(const struct s390_instruction *in, struct pl_operand second,
                          unsigned mask)
{
    const struct s390_family *family = in->family;

    mask &= 14;
    if (mask == 0 || mask == 14)
        return mask;
    return s390_when(
        in, mask, lift_value(in->lift, family->kind, family->width, s390_read(in->r1), second).reg);
}

/* In the opcode, 0x08 selects an immediate, and 0x80 a target with a base register. */
static void compare_and_branch(const struct s390_instruction *in)
{
    bool immediate = in->opcode & 0x08;
    int64_t value =
        in->family->kind == PL_OP_COMPARE ? s390_signed_field(in, 32, 8) : s390_field(in, 32, 8);
    struct pl_operand target = in->opcode & 0x80 ? s390_address(in) : target_of(in);

    if (when_compared(in, immediate ? lift_constant(value) : s390_read(in->r2),
                      s390_field(in, immediate ? 12 : 32, 4)))
        go_to(in, target);
}

static void compare_and_trap(const struct s390_instruction *in)
{
    unsigned mask = in->source == IN_IMMEDIATE ? s390_field(in, 32, 4) : in->r3;

    if (when_compared(in, s390_second(in), mask))
        lift_transfer(in->lift, PL_OP_TRAP, lift_unknown());
}

static void trap(const struct s390_instruction *in)
{
    lift_transfer(in->lift, PL_OP_TRAP, lift_unknown());
}

/* Linux takes a number that does not fit the instruction from r1, and changes only r2. */
static void supervisor_call(const struct s390_instruction *in)
{
    unsigned number = s390_field(in, 8, 8);

    lift_clobber(in->lift, s390_general(2));
    lift_transfer(in->lift, PL_OP_SYSCALL, number ? lift_constant(number) : s390_read(1));
}

static void load_status_word(const struct s390_instruction *in)
{
    s390_lift_effects(in);
    lift_transfer(in->lift, PL_OP_BRANCH, lift_unknown());
}

// clang-format off
const struct s390_family s390_branch_families[] = {
    {branch_on_condition, 0, 8, 0, 0, OPCODES(Z_BCR, Z_BC, Z_BRC, Z_BRCL)},
    {branch_through_storage, 0, 8, 8, 0, OPCODES(Z_BIC)},
    {branch_and_save, 0, 8, 0, 0, OPCODES(Z_BASR, Z_BAS, Z_BRAS, Z_BRASL, Z_BALR, Z_BAL)},
    {branch_on_count, 0, 8, 0, 0, OPCODES(Z_BCTGR, Z_BCTG, Z_BRCTG)},
    {branch_on_count, 0, 4, 0, 0, OPCODES(Z_BCTR, Z_BCT, Z_BRCT)},
    {branch_on_count, 0, 4, 0, HIGH, OPCODES(Z_BRCTH)},
    {branch_on_index, 0, 8, 0, 0, OPCODES(Z_BXHG, Z_BXLEG, Z_BRXHG, Z_BRXLG)},
    {branch_on_index, 0, 4, 0, 0, OPCODES(Z_BXH, Z_BXLE, Z_BRXH, Z_BRXLE)},
    {compare_and_branch, PL_OP_COMPARE, 8, 0, 0, OPCODES(Z_CGRJ, Z_CGIJ, Z_CGRB, Z_CGIB)},
    {compare_and_branch, PL_OP_COMPARE, 4, 0, 0, OPCODES(Z_CRJ, Z_CIJ, Z_CRB, Z_CIB)},
    {compare_and_branch, PL_OP_COMPARE_UNSIGNED, 8, 0, 0,
     OPCODES(Z_CLGRJ, Z_CLGIJ, Z_CLGRB, Z_CLGIB)},
    {compare_and_branch, PL_OP_COMPARE_UNSIGNED, 4, 0, 0, OPCODES(Z_CLRJ, Z_CLIJ, Z_CLRB, Z_CLIB)},
    {compare_and_trap, PL_OP_COMPARE, 8, 8, SIGNED, OPCODES(Z_CGRT, Z_CGIT)},
    {compare_and_trap, PL_OP_COMPARE, 4, 4, SIGNED, OPCODES(Z_CRT, Z_CIT)},
    {compare_and_trap, PL_OP_COMPARE_UNSIGNED, 8, 8, 0, OPCODES(Z_CLGRT, Z_CLGT)},
    {compare_and_trap, PL_OP_COMPARE_UNSIGNED, 4, 4, 0, OPCODES(Z_CLRT, Z_CLT)},
    {compare_and_trap, PL_OP_COMPARE_UNSIGNED, 8, 2, 0, OPCODES(Z_CLGIT)},
    {compare_and_trap, PL_OP_COMPARE_UNSIGNED, 4, 2, 0, OPCODES(Z_CLFIT)},
    {trap, 0, 0, 0, 0, OPCODES(Z_TRAP2, Z_TRAP4, Z_TABORT)},
    {supervisor_call, 0, 0, 0, 0, OPCODES(Z_SVC)},
    {load_status_word, 0, 0, 8, LOADS | CC, OPCODES(Z_LPSW)},
    {load_status_word, 0, 0, 16, LOADS | CC, OPCODES(Z_LPSWE, Z_LPSWEY)},
    {0},
};
// clang-format on
