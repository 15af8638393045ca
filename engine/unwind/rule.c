#include "engine/unwind/rule.h"

struct rule *pl_rule_keep(const struct rule *rule)
{
    return g_memdup2(rule, offsetof(struct rule, recipes) + rule->count * sizeof(struct recipe));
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
        if (G_UNLIKELY(outcome == RULE_BELOW_COPY) && recipe->restored && registers->known & bit) {
            value = registers->values[recipe->target];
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
