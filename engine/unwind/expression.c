/* Runs the DWARF expressions of unwind tables (DWARF 5, section 2.5). libdw decodes expressions,
 * but has no public way to run one on given registers and memory. */
#include "arch/ops.h"
#include "engine/unwind/rule.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 64,
    MAX_STEPS = 1000
};

struct evaluator {
    const struct registers *registers;
    const struct stack_copy *stack;
    const uint8_t *start;
    struct cursor code;
    uint64_t values[MAX_DEPTH];
    unsigned depth;
    enum rule_outcome outcome;
};

static uint64_t fail(struct evaluator *evaluator, enum rule_outcome outcome)
{
    if (evaluator->outcome == RULE_OK)
        evaluator->outcome = outcome;
    return 0;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == MAX_DEPTH)
        fail(evaluator, RULE_MALFORMED);
    else
        evaluator->values[evaluator->depth++] = value & pl_word_mask(evaluator->stack->arch);
}

static uint64_t pick(struct evaluator *evaluator, unsigned index)
{
    return index < evaluator->depth ? evaluator->values[evaluator->depth - 1 - index]
                                    : fail(evaluator, RULE_MALFORMED);
}

static uint64_t pop(struct evaluator *evaluator)
{
    return evaluator->depth ? evaluator->values[--evaluator->depth]
                            : fail(evaluator, RULE_MALFORMED);
}

static uint64_t read_register(struct evaluator *evaluator, uint64_t number)
{
    pl_reg reg = pl_reg_by_dwarf(evaluator->stack->arch, number);

    if (!reg || !(evaluator->registers->known & register_bit(reg)))
        return fail(evaluator, RULE_NO_REGISTER);
    return evaluator->registers->values[reg];
}

static uint64_t read_memory(struct evaluator *evaluator, uint64_t address, unsigned size)
{
    uint64_t value = 0;

    fail(evaluator,
         size - 1 < 8 ? stack_read(evaluator->stack, address, size, &value) : RULE_MALFORMED);
    return value;
}

static void jump(struct evaluator *evaluator, bool taken)
{
    int64_t distance = cursor_signed(&evaluator->code, 2);

    if (!taken)
        return;
    if (distance < evaluator->start - evaluator->code.at ||
        distance > (int64_t)cursor_left(&evaluator->code))
        fail(evaluator, RULE_MALFORMED);
    else
        evaluator->code.at += distance;
}

static uint64_t binary(struct evaluator *evaluator, uint8_t opcode)
{
    unsigned size = evaluator->stack->arch->word_size;
    uint64_t b = pop(evaluator), a = pop(evaluator);
    int64_t signed_a = pl_cut_signed(a, size), signed_b = pl_cut_signed(b, size);

    // clang-format off
    switch (opcode) {
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_div: return !b ? fail(evaluator, RULE_MALFORMED) : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod: return b ? a % b : fail(evaluator, RULE_MALFORMED);
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> MIN(b, 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: return fail(evaluator, RULE_MALFORMED);
    }
    // clang-format on
}

/* The value that an operation pushes. */
static uint64_t compute(struct evaluator *evaluator, uint8_t opcode)
{
    struct cursor *code = &evaluator->code;
    unsigned word_size = evaluator->stack->arch->word_size;
    uint64_t value;

    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s: {
        unsigned index = opcode - DW_OP_const1u, size = 1U << index / 2;
        return index % 2 ? (uint64_t)cursor_signed(code, size) : cursor_number(code, size);
    }
    case DW_OP_constu:
    case DW_OP_consts:
        return cursor_leb128(code, opcode == DW_OP_consts);
    case DW_OP_reg0 ... DW_OP_reg31:
        return read_register(evaluator, opcode - DW_OP_reg0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(evaluator, opcode - DW_OP_breg0) + cursor_sleb(code);
    case DW_OP_bregx:
        value = read_register(evaluator, cursor_uleb(code));
        return value + cursor_sleb(code);
    case DW_OP_dup:
    case DW_OP_over:
        return pick(evaluator, opcode == DW_OP_over);
    case DW_OP_pick:
        return pick(evaluator, cursor_u8(code));
    case DW_OP_deref:
    case DW_OP_deref_size:
        return read_memory(evaluator, pop(evaluator),
                           opcode == DW_OP_deref ? word_size : cursor_u8(code));
    case DW_OP_plus_uconst:
        return pop(evaluator) + cursor_uleb(code);
    case DW_OP_neg:
        return -pop(evaluator);
    case DW_OP_not:
        return ~pop(evaluator);
    case DW_OP_abs:
        value = pop(evaluator);
        return pl_cut_signed(value, word_size) < 0 ? -value : value;
    default:
        return binary(evaluator, opcode);
    }
}

/* Moves the top of the stack down by count - 1 places. */
static void rotate(struct evaluator *evaluator, unsigned count)
{
    uint64_t top = pick(evaluator, 0);

    pick(evaluator, count - 1);
    if (evaluator->outcome != RULE_OK)
        return;
    uint64_t *first = evaluator->values + evaluator->depth - count;
    memmove(first + 1, first, (count - 1) * sizeof(*first));
    *first = top;
}

enum rule_outcome pl_expression_run(struct cursor expression, const struct registers *registers,
                                    const struct stack_copy *stack, uint64_t *result)
{
    struct evaluator evaluator = {
        .registers = registers, .stack = stack, .start = expression.at, .code = expression};

    if (registers->known & register_bit(FRAME_ADDRESS))
        push(&evaluator, registers->values[FRAME_ADDRESS]);
    for (unsigned steps = 0; cursor_left(&evaluator.code) && evaluator.outcome == RULE_OK;
         steps++) {
        uint8_t opcode = cursor_u8(&evaluator.code);

        if (opcode == DW_OP_drop)
            pop(&evaluator);
        else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
            rotate(&evaluator, opcode == DW_OP_swap ? 2 : 3);
        else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
            jump(&evaluator, opcode == DW_OP_skip || pop(&evaluator) != 0);
        else if (opcode != DW_OP_nop)
            push(&evaluator, compute(&evaluator, opcode));
        if (steps == MAX_STEPS || evaluator.code.failed)
            return RULE_MALFORMED;
    }
    *result = pop(&evaluator);
    return evaluator.outcome;
}
