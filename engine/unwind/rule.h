/*
 * An unwind rule: how to get a caller's registers from its callee's, at one instruction.
 *
 * Every source (CFI, a signal frame, the instructions themselves) derives the same kind of rule,
 * once. Running it needs nothing but the registers and the copy of the stack.
 */
#ifndef PLUMBLINE_ENGINE_UNWIND_RULE_H
#define PLUMBLINE_ENGINE_UNWIND_RULE_H

#include "arch/arch.h"
#include "engine/base/cursor.h"
#include "engine/plumbline.h"

/* As a recipe's base, the slot of no register stands for the frame address. */
enum {
    FRAME_ADDRESS = PL_NO_REG
};

enum __attribute__((packed)) recipe_kind {
    RECIPE_SUM,  /* base + offset */
    RECIPE_LOAD, /* the word at base + offset */
    RECIPE_EXPRESSION,
    RECIPE_LOAD_EXPRESSION,
};

struct recipe {
    pl_reg target;
    enum recipe_kind kind;
    pl_reg base;
    /* If its slot is below the stack pointer, an epilogue has popped it into this register. */
    pl_reg restored_to;
    int32_t offset; /* or the size of the expression */
    union {
        const uint8_t *expression;
        int64_t vectors; /* the offset also has this many times the register of vector length */
    };
};

struct rule {
    enum pl_via via;
    bool is_outermost;    /* there is no caller, and nothing else is set */
    bool is_stack_switch; /* with is_outermost: there may be a caller, but not on this stack */
    bool is_signal_frame; /* the caller was interrupted, and its pc is no return address */
    bool loses_pc;        /* the recipe for the pc means nothing; see lost_return.h */
    bool sp_is_bound;     /* the stack pointer that it gives is only the least that it can be */
    uint16_t pushed_arguments; /* bytes that an exception drops from the stack on landing here */
    uint64_t lost;             /* registers without a recipe keep their value, but for these */
    struct recipe frame;
    uint64_t frame_since; /* in CFI: the address from which the frame has this recipe */
    /* Set by pl_rule_keep() for the usual kind of rule: the frame address is a sum, the second
     * recipe is a sum from it and gives the stack pointer, and the others, the first of which gives
     * the pc, load words from between these offsets. */
    bool is_plain;
    int32_t lowest, highest;
    uint64_t targets;
    uint8_t count;
    struct recipe recipes[PL_MAX_REGS]; /* those of the pc and the stack pointer are among them */
};

struct registers {
    uint64_t known;
    uint64_t values[PL_MAX_REGS];
};

struct stack_copy {
    const struct pl_arch *arch;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    pl_memory_reader *read; /* for what lies outside the copy; may be NULL */
    void *data;
};

enum rule_outcome {
    RULE_OK,
    RULE_ABOVE_COPY,
    RULE_BELOW_COPY,
    RULE_NO_REGISTER,
    RULE_MALFORMED,
};

static inline uint64_t register_bit(pl_reg reg)
{
    return UINT64_C(1) << reg;
}

static inline void rule_add(struct rule *rule, pl_reg target, enum recipe_kind kind, pl_reg base,
                            int32_t offset)
{
    rule->recipes[rule->count++] =
        (struct recipe){.target = target, .kind = kind, .base = base, .offset = offset};
}

/* NULL if the rule has none. */
static inline const struct recipe *rule_recipe(const struct rule *rule, pl_reg target)
{
    for (unsigned i = 0; i < rule->count; i++)
        if (rule->recipes[i].target == target)
            return &rule->recipes[i];
    return NULL;
}

/* A copy, to be freed, with room for no more recipes than it has. */
struct rule *pl_rule_keep(const struct pl_arch *arch, const struct rule *rule);

enum rule_outcome pl_stack_read_outside(const struct stack_copy *stack, uint64_t address,
                                        unsigned size, uint64_t *value);

static inline enum rule_outcome stack_read(const struct stack_copy *stack, uint64_t address,
                                           unsigned size, uint64_t *value)
{
    uint64_t offset = address - stack->address;
    bool big_endian = stack->arch->big_endian;

    if (offset >= stack->size || stack->size - offset < size)
        return pl_stack_read_outside(stack, address, size, value);
    *value = size == 8   ? load_number(stack->bytes + offset, 8, big_endian)
             : size == 4 ? load_number(stack->bytes + offset, 4, big_endian)
                         : load_number(stack->bytes + offset, size, big_endian);
    return RULE_OK;
}

/* The caller's values of the registers that a rule changes. */
struct unwound {
    uint64_t pc, sp;
    uint64_t known;
    uint64_t values[PL_MAX_REGS]; /* in the order of the recipes */
};

/* Fails only if the caller's pc or stack pointer cannot be had. Nothing changes but the frame
 * address, so that a caller can be doubted and another rule tried. */
enum rule_outcome pl_rule_run(const struct rule *rule, struct registers *registers,
                              const struct stack_copy *stack, struct unwound *unwound);

/* The same with one check of bounds, for a plain rule on a little-endian stack of 64-bit words.
 * Returns false, having changed nothing, where that does not do. */
static inline bool rule_run_plain(const struct rule *rule, const struct registers *registers,
                                  const struct stack_copy *stack, struct unwound *unwound)
{
    uint64_t frame = registers->values[rule->frame.base] + rule->frame.offset,
             at = frame - stack->address;
    unsigned count = rule->count;

    if (!rule->is_plain || !(registers->known & register_bit(rule->frame.base)) ||
        at + rule->lowest >= stack->size || at + rule->highest + sizeof(uint64_t) > stack->size)
        return false;

    const uint8_t *bytes = stack->bytes;
    unwound->known = (registers->known & ~rule->lost) | rule->targets;
    unwound->values[0] = unwound->pc =
        load_number(bytes + (at + rule->recipes[0].offset), 8, false);
    unwound->values[1] = unwound->sp = frame + rule->recipes[1].offset;
    for (unsigned i = 2; i < count; i++)
        unwound->values[i] = load_number(bytes + (at + rule->recipes[i].offset), 8, false);
    return true;
}

/* Makes the registers the caller's. */
static inline void rule_commit(const struct rule *rule, const struct unwound *unwound,
                               struct registers *registers)
{
    for (unsigned i = 0, count = rule->count; i < count; i++)
        registers->values[rule->recipes[i].target] = unwound->values[i];
    registers->known = unwound->known;
}

/* Runs a DWARF expression, with the frame address on its stack if that is known. */
enum rule_outcome pl_expression_run(struct cursor expression, const struct registers *registers,
                                    const struct stack_copy *stack, uint64_t *result);

#endif
