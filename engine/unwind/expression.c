/* The DWARF expressions that call frame information may hold: DWARF 5, sections 2.5 and 6.4.2. */
#include "arch/ops.h"
#include "engine/unwind/rule.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 64,
    MAX_STEPS = 1000
};

struct machine {
    const struct registers *registers;
    const struct stack_copy *stack;
    const uint8_t *start;
    struct cursor code;
    uint64_t values[MAX_DEPTH];
    unsigned depth;
    enum rule_outcome outcome;
};

static uint64_t fail(struct machine *machine, enum rule_outcome outcome)
{
    if (machine->outcome == RULE_OK)
        machine->outcome = outcome;
    return 0;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        fail(machine, RULE_MALFORMED);
    else
        machine->values[machine->depth++] = value & pl_word_mask(machine->stack->arch);
}

static uint64_t pick(struct machine *machine, unsigned index)
{
    return index < machine->depth ? machine->values[machine->depth - 1 - index]
                                  : fail(machine, RULE_MALFORMED);
}

static uint64_t pop(struct machine *machine)
{
    return machine->depth ? machine->values[--machine->depth] : fail(machine, RULE_MALFORMED);
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
    pl_reg reg = pl_reg_by_dwarf(machine->stack->arch, number);

    if (!reg || !(machine->registers->known & register_bit(reg)))
        return fail(machine, RULE_NO_REGISTER);
    return machine->registers->values[reg];
}

static uint64_t read_memory(struct machine *machine, uint64_t address, unsigned size)
{
    uint64_t value = 0;

    fail(machine,
         size - 1 < 8 ? stack_read(machine->stack, address, size, &value) : RULE_MALFORMED);
    return value;
}

static void jump(struct machine *machine, bool taken)
{
    int64_t distance = cursor_signed(&machine->code, 2);

    if (!taken)
        return;
    if (distance < machine->start - machine->code.at ||
        distance > (int64_t)cursor_left(&machine->code))
        fail(machine, RULE_MALFORMED);
    else
        machine->code.at += distance;
}

static uint64_t binary(struct machine *machine, uint8_t opcode)
{
    unsigned size = machine->stack->arch->word_size;
    uint64_t b = pop(machine), a = pop(machine);
    int64_t signed_a = pl_cut_signed(a, size), signed_b = pl_cut_signed(b, size);

    // clang-format off
    switch (opcode) {
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_div: return !b ? fail(machine, RULE_MALFORMED) : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod: return b ? a % b : fail(machine, RULE_MALFORMED);
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return signed_a >> MIN(b, 63);
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return signed_a < signed_b;
    case DW_OP_le: return signed_a <= signed_b;
    case DW_OP_gt: return signed_a > signed_b;
    case DW_OP_ge: return signed_a >= signed_b;
    default: return fail(machine, RULE_MALFORMED);
    }
    // clang-format on
}

/* The value that an operation pushes. */
static uint64_t compute(struct machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;
    unsigned word_size = machine->stack->arch->word_size;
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
        return read_register(machine, opcode - DW_OP_reg0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(machine, opcode - DW_OP_breg0) + cursor_sleb(code);
    case DW_OP_bregx:
        value = read_register(machine, cursor_uleb(code));
        return value + cursor_sleb(code);
    case DW_OP_dup:
    case DW_OP_over:
        return pick(machine, opcode == DW_OP_over);
    case DW_OP_pick:
        return pick(machine, cursor_u8(code));
    case DW_OP_deref:
    case DW_OP_deref_size:
        return read_memory(machine, pop(machine),
                           opcode == DW_OP_deref ? word_size : cursor_u8(code));
    case DW_OP_plus_uconst:
        return pop(machine) + cursor_uleb(code);
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_abs:
        value = pop(machine);
        return pl_cut_signed(value, word_size) < 0 ? -value : value;
    default:
        return binary(machine, opcode);
    }
}

/* Moves the top of the stack down by count - 1 places. */
static void rotate(struct machine *machine, unsigned count)
{
    uint64_t top = pick(machine, 0);

    pick(machine, count - 1);
    if (machine->outcome != RULE_OK)
        return;
    uint64_t *first = machine->values + machine->depth - count;
    memmove(first + 1, first, (count - 1) * sizeof(*first));
    *first = top;
}

enum rule_outcome pl_expression_run(struct cursor expression, const struct registers *registers,
                                    const struct stack_copy *stack, uint64_t *result)
{
    struct machine machine = {
        .registers = registers, .stack = stack, .start = expression.at, .code = expression};

    if (registers->known & register_bit(FRAME_ADDRESS))
        push(&machine, registers->values[FRAME_ADDRESS]);
    for (unsigned steps = 0; cursor_left(&machine.code) && machine.outcome == RULE_OK; steps++) {
        uint8_t opcode = cursor_u8(&machine.code);

        if (opcode == DW_OP_drop)
            pop(&machine);
        else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
            rotate(&machine, opcode == DW_OP_swap ? 2 : 3);
        else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
            jump(&machine, opcode == DW_OP_skip || pop(&machine) != 0);
        else if (opcode != DW_OP_nop)
            push(&machine, compute(&machine, opcode));
        if (steps == MAX_STEPS || machine.code.failed)
            return RULE_MALFORMED;
    }
    *result = pop(&machine);
    return machine.outcome;
}
