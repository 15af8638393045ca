#include "engine/unwind/helper.h"

struct helper_run {
    const struct pl_arch *arch;
    struct patched_stack *stack;
    bool known[PL_REG_LIMIT];
    uint64_t values[PL_REG_LIMIT];
};

static bool read_word(const struct patched_stack *stack, uint64_t address, unsigned size,
                      uint64_t *value)
{
    for (unsigned i = stack->count; i-- > 0 && size == stack->view.arch->word_size;)
        if (stack->words[i].address == address) {
            *value = stack->words[i].value;
            return true;
        }
    return stack_read(stack->sampled, address, size, value) == RULE_OK;
}

static bool read_patched(void *data, uint64_t address, void *buffer, size_t size)
{
    const struct patched_stack *stack = data;
    uint64_t value;

    if (!read_word(stack, address, size, &value))
        return false;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)buffer)[stack->view.arch->big_endian ? size - 1 - i : i] = value >> 8 * i;
    return true;
}

/* An address that was computed from the pc is a link-time one, and so is of no use. */
static bool operand_value(const struct helper_run *self, struct pl_operand operand, uint64_t *value)
{
    *value =
        operand.kind == PL_OPERAND_REGISTER ? self->values[operand.reg] : (uint64_t)operand.value;
    return operand.kind == PL_OPERAND_REGISTER ? self->known[operand.reg]
                                               : operand.kind == PL_OPERAND_CONSTANT;
}

static bool memory_address(const struct helper_run *self, const struct pl_memory *memory,
                           uint64_t *address)
{
    *address = (self->values[memory->base] + memory->displacement) & pl_word_mask(self->arch);
    return memory->base && self->known[memory->base] && !memory->index && !memory->segment &&
           memory->size == self->arch->word_size;
}

static void emulate(struct helper_run *self, const struct pl_op *op)
{
    struct patched_stack *stack = self->stack;
    uint64_t a, b, address, result = 0;
    bool has_a = operand_value(self, op->a, &a), has_b = operand_value(self, op->b, &b);
    bool known = op->condition == PL_ALWAYS && op->fill != PL_FILL_KEEP;

    if (op->kind == PL_OP_STORE && known && has_a && memory_address(self, &op->memory, &address) &&
        stack->count < G_N_ELEMENTS(stack->words)) {
        stack->words[stack->count].address = address;
        stack->words[stack->count++].value = a;
    }
    if (!op->dst)
        return;
    if (op->kind == PL_OP_LOAD)
        known = known && memory_address(self, &op->memory, &address) &&
                read_word(stack, address, op->memory.size, &result);
    else if (op->kind <= PL_OP_XOR && (known = known && has_a && (has_b || op->kind == PL_OP_COPY)))
        result = pl_op_compute(op, a, b);
    else
        known = false;
    self->known[op->dst] = known;
    self->values[op->dst] = pl_op_widen(op, result, 0) & pl_word_mask(self->arch);
}

bool pl_finish_helper(const struct call_effect *effect, uint64_t address,
                      struct registers *registers, const struct stack_copy *stack,
                      struct patched_stack *patched)
{
    const struct pl_arch *arch = stack->arch;
    const struct flow_instruction *at = effect->helper, *end = at + effect->helper_length;
    struct helper_run self = {.arch = arch, .stack = patched};

    while (at < end && at->address != address)
        at++;
    if (at == end)
        return false;
    patched->view = (struct stack_copy){.arch = arch, .read = read_patched, .data = patched};
    patched->sampled = stack;
    patched->count = 0;
    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if ((self.known[reg] = registers->known & register_bit(reg)))
            self.values[reg] = registers->values[reg];
    for (; at < end; at++)
        for (unsigned i = 0; i < at->op_count; i++)
            emulate(&self, &at->ops[i]);
    if (!self.known[arch->sp])
        return false;

    patched->view.address = self.values[arch->sp];
    registers->known = 0;
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        registers->values[reg] = self.values[reg];
        registers->known |= self.known[reg] ? register_bit(reg) : 0;
    }
    return true;
}
