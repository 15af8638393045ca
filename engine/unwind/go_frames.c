/* Go's calling convention is the same on every architecture: a call keeps no register, and where
 * calls link, a function that has a frame keeps its return address at the bottom of it. */
#include "engine/unwind/go_frames.h"

#include "arch/unwinding.h"
#include "engine/flow/code.h"
#include "engine/image/go_table.h"

enum {
    MAX_SCANNED = 1024 /* instructions; only short ones in assembly switch stacks */
};

static bool is_named(const struct go_function *function, const char *name)
{
    return strcmp(function->name, name) == 0;
}

static bool has_op(const struct pl_instruction *instruction, enum pl_op_kind kind)
{
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].kind == kind)
            return true;
    return false;
}

static bool sets_sp(const struct pl_arch *arch, const struct pl_instruction *instruction)
{
    for (unsigned i = 0; !pl_instruction_transfer(instruction) && i < instruction->op_count; i++)
        if (instruction->ops[i].dst == arch->sp)
            return true;
    return false;
}

/* Whether an instruction before address sets the stack pointer in a way that the table does not
 * count. A new thread gets its stack from the system call itself. */
static bool may_have_switched(struct pl_image *image, const struct go_table *table,
                              const struct go_function *function, uint64_t address)
{
    bool starts_thread = is_named(function, "runtime.clone");
    struct pl_instruction instruction;
    uint64_t at = function->entry;
    int32_t before, after;

    for (unsigned i = 0; function->writes_sp || starts_thread; i++, at += instruction.size) {
        if (i == MAX_SCANNED || !pl_image_decode(image, at, 0, &instruction))
            return true;
        if (at + instruction.size > address)
            return false;
        pl_go_frame_size(table, function, at, &before);
        pl_go_frame_size(table, function, at + instruction.size, &after);
        if ((before == after && sets_sp(image->arch, &instruction)) ||
            (starts_thread && has_op(&instruction, PL_OP_SYSCALL)))
            return true;
    }
    return false;
}

/* Go marks its signal handler as outermost too, but a signal frame lies beyond that. */
static bool is_outermost(const struct go_function *function)
{
    return (function->is_outermost && !strstr(function->name, "sigtramp")) ||
           (g_str_has_prefix(function->name, "_rt0_") && !strstr(function->name, "_lib"));
}

/* The signal handler makes it look as if the interrupted instruction had called one of these. */
static bool is_injected(const struct go_function *function)
{
    return is_named(function, "runtime.asyncPreempt") || is_named(function, "runtime.sigpanic") ||
           is_named(function, "runtime.sigpanic0") || is_named(function, "runtime.debugCallV2");
}

static void describe_frame(const struct pl_arch *arch, int32_t size, struct rule *rule)
{
    rule->frame = (struct recipe){.kind = RECIPE_SUM, .base = arch->sp, .offset = size};
    rule->lost = UINT64_MAX;
    if (!arch->link) {
        rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, 0);
        rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS, arch->word_size);
        return;
    }
    if (size)
        rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, -size);
    else
        rule_add(rule, arch->pc, RECIPE_SUM, arch->link, 0);

    /* To inject a call, the handler first saves the link register in a frame of its own. */
    rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS,
             rule->is_signal_frame ? arch->unwinding->smallest_go_frame ?: arch->word_size : 0);
    if (rule->is_signal_frame)
        rule_add(rule, arch->link, RECIPE_LOAD, FRAME_ADDRESS, 0);
}

bool pl_go_rule(struct pl_image *image, uint64_t address, struct rule *rule)
{
    const struct go_table *table = pl_image_go_table(image);
    struct go_function function;
    int32_t size;

    if (!table || !pl_go_function_at(table, address, &function) || !function.frame_map)
        return false;
    *rule = (struct rule){.via = PL_VIA_GO, .is_outermost = true};
    if (is_outermost(&function))
        return true;
    rule->is_stack_switch = !pl_go_frame_size(table, &function, address, &size) ||
                            may_have_switched(image, table, &function, address);
    if (rule->is_stack_switch)
        return true;
    rule->is_outermost = false;
    rule->is_signal_frame = is_injected(&function);
    describe_frame(image->arch, size, rule);
    return true;
}
