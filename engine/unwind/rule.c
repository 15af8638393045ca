#include "engine/unwind/rule.h"

#include "arch/unwinding.h"

enum {
    DEAD_STACK_SIZE = 1024
};

static bool summarize(const struct pl_arch *arch, struct rule *rule)
{
    if (arch->word_size != 8 || arch->big_endian || rule->count < 2 ||
        rule->frame.kind != RECIPE_SUM || rule->frame.vectors ||
        rule->recipes[0].target != arch->pc || rule->recipes[1].target != arch->sp)
        return false;
    rule->lowest = rule->highest = rule->recipes[0].offset;
    for (unsigned i = 0; i < rule->count; i++) {
        const struct recipe *recipe = &rule->recipes[i];
        if (recipe->base != FRAME_ADDRESS || recipe->vectors ||
            recipe->kind != (i == 1 ? RECIPE_SUM : RECIPE_LOAD))
            return false;
        rule->targets |= register_bit(recipe->target);
        if (i != 1) {
            rule->lowest = MIN(rule->lowest, recipe->offset);
            rule->highest = MAX(rule->highest, recipe->offset);
        }
    }
    return true;
}

struct rule *pl_rule_keep(const struct pl_arch *arch, const struct rule *rule)
{
    struct rule *kept =
        g_memdup2(rule, offsetof(struct rule, recipes) + rule->count * sizeof(struct recipe));

    kept->is_plain = summarize(arch, kept);
    return kept;
}

/* What is just below the stack pointer may have been overwritten by the delivery of a signal, so it
 * counts as unreadable. What is far below it is another stack. */
enum rule_outcome pl_stack_read_outside(const struct stack_copy *stack, uint64_t address,
                                        unsigned size, uint64_t *value)
{
    bool is_below = address < stack->address;
    uint8_t bytes[sizeof(*value)];

    if (!stack->read || (is_below && stack->address - address <= DEAD_STACK_SIZE) ||
        !stack->read(stack->data, address, bytes, size))
        return is_below ? RULE_BELOW_COPY : RULE_ABOVE_COPY;
    *value = load_number(bytes, size, stack->arch->big_endian);
    return RULE_OK;
}

static inline enum rule_outcome evaluate(const struct recipe *recipe,
                                         const struct registers *registers,
                                         const struct stack_copy *stack, uint64_t *value)
{
    const struct pl_arch *arch = stack->arch;

    if (G_LIKELY(recipe->kind <= RECIPE_LOAD)) {
        if (!(registers->known & register_bit(recipe->base)))
            return RULE_NO_REGISTER;
        *value = (registers->values[recipe->base] + recipe->offset) & pl_word_mask(arch);
        if (G_UNLIKELY(recipe->vectors)) {
            pl_reg length = arch->unwinding->vector_length;
            if (!(registers->known & register_bit(length)) || !registers->values[length])
                return RULE_NO_REGISTER;
            *value += recipe->vectors * registers->values[length];
        }
        if (recipe->kind == RECIPE_SUM)
            return RULE_OK;
    } else {
        enum rule_outcome outcome =
            pl_expression_run(cursor_over(recipe->expression, recipe->offset, arch->big_endian),
                              registers, stack, value);
        if (outcome != RULE_OK || recipe->kind == RECIPE_EXPRESSION)
            return outcome;
    }
    return stack_read(stack, *value, arch->word_size, value);
}

enum rule_outcome pl_rule_run(const struct rule *rule, struct registers *registers,
                              const struct stack_copy *stack, struct unwound *unwound)
{
    const pl_reg pc = stack->arch->pc, sp = stack->arch->sp;
    uint64_t frame_address;

    registers->known &= ~register_bit(FRAME_ADDRESS);
    enum rule_outcome outcome = evaluate(&rule->frame, registers, stack, &frame_address);
    if (outcome != RULE_OK)
        return outcome;
    registers->values[FRAME_ADDRESS] = frame_address;
    registers->known |= register_bit(FRAME_ADDRESS);

    uint64_t known = registers->known & ~rule->lost;
    for (unsigned i = 0; i < rule->count; i++) {
        const struct recipe *recipe = &rule->recipes[i];
        uint64_t value = 0, bit = register_bit(recipe->target);

        outcome = evaluate(recipe, registers, stack, &value);
        if (G_UNLIKELY(outcome == RULE_BELOW_COPY) && recipe->restored_to &&
            registers->known & register_bit(recipe->restored_to)) {
            value = registers->values[recipe->restored_to];
            outcome = RULE_OK;
        }
        if (recipe->target == pc)
            unwound->pc = value;
        else if (recipe->target == sp)
            unwound->sp = value;
        if (G_LIKELY(outcome == RULE_OK))
            known |= bit;
        else if (recipe->target == pc || recipe->target == sp)
            return outcome;
        else
            known &= ~bit;
        unwound->values[i] = value;
    }
    unwound->known = known;
    return RULE_OK;
}
