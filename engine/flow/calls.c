#include "engine/flow/calls.h"

#include "arch/unwinding.h"
#include "engine/flow/code.h"
#include "engine/flow/machine.h"
#include "engine/flow/popping_hooks.h"
#include "engine/flow/returns.h"
#include "engine/flow/stubs.h"

enum {
    MAX_LEAF_INSTRUCTIONS = 256,
    MAX_JUMP_INSTRUCTIONS = 3,
};

/* Stands for the return address while a callee is run. No code is there. */
static const uint64_t return_mark = 0x7ffffff1;

struct stored_effect {
    struct call_effect public, as_hook;
    GArray *body; /* struct flow_instruction, each with operations of its own; NULL if no helper */
};

static uint64_t bit(pl_reg reg)
{
    return reg && reg < PL_MAX_REGS ? UINT64_C(1) << reg : 0;
}

static uint64_t registers_with(const struct pl_arch *arch, enum pl_register_role role)
{
    uint64_t registers = 0;

    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].role == role && reg != arch->sp)
            registers |= bit(reg);
    return registers;
}

static void instruction_clear(void *element)
{
    g_free((void *)((struct flow_instruction *)element)->ops);
}

static void append_copy(GArray *body, const struct pl_instruction *instruction)
{
    struct flow_instruction copy = flow_view(instruction);

    /* A copy of none would be NULL, which not even 0 may be added to. */
    copy.ops = g_memdup2(copy.ops, MAX(copy.op_count, 1) * sizeof(*copy.ops));
    copy.text = "";
    g_array_append_val(body, copy);
}

/* Reads all the code that a pointer leads to, and fails if any of it calls or jumps out of sight.
 * If there is only one path, and a short one, body gets its instructions. */
static bool read_leaf(struct pl_image *image, uint64_t pointer, uint64_t *written, GArray *body)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t pending[MAX_LEAF_INSTRUCTIONS + 1] = {pointer};
    struct pl_instruction instruction;
    bool is_straight = true, returns = false;

    for (unsigned count = 1; count > 0;) {
        uint64_t address = pl_code_address(image->arch, pending[--count]);
        pl_context context = pending[count] & image->arch->mode_mask;

        while (g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
            if (g_hash_table_size(seen) > MAX_LEAF_INSTRUCTIONS ||
                !pl_image_decode(image, address, context, &instruction) || !instruction.decoded)
                return false;

            const struct pl_op *transfer = pl_instruction_transfer(&instruction);
            if (transfer && (transfer->kind == PL_OP_CALL ||
                             (transfer->kind == PL_OP_BRANCH && !pl_operand_is_fixed(transfer->a))))
                return false;
            for (unsigned i = 0; i < instruction.op_count; i++)
                *written |= bit(instruction.ops[i].dst);
            is_straight &=
                body->len < MAX_HELPER_INSTRUCTIONS &&
                (!transfer || (transfer->condition == PL_ALWAYS && transfer->kind <= PL_OP_RETURN));
            if (is_straight)
                append_copy(body, &instruction);
            returns |= transfer && transfer->kind == PL_OP_RETURN;
            if (transfer && transfer->kind == PL_OP_BRANCH)
                pending[count++] = transfer->a.value;
            if (transfer && transfer->condition == PL_ALWAYS && transfer->kind != PL_OP_SYSCALL)
                break;
            address += instruction.size;
            context = instruction.next_context;
        }
    }
    if (!is_straight || !returns)
        g_array_set_size(body, 0);
    return returns;
}

static bool is_argument(const struct pl_arch *arch, pl_reg reg)
{
    return memchr(arch->arguments, reg, sizeof(arch->arguments));
}

/* A function saves only what it goes on to change. What it stores and leaves alone, it saves for
 * its caller. */
static bool saves_for_caller(const struct pl_arch *arch, const GArray *body, uint64_t written)
{
    for (unsigned i = 0; i < body->len; i++) {
        const struct flow_instruction *at = &g_array_index(body, struct flow_instruction, i);

        for (const struct pl_op *op = at->ops; op < at->ops + at->op_count; op++) {
            pl_reg reg = op->a.reg;
            if (op->kind == PL_OP_STORE && bit(reg) & ~written && reg != arch->sp &&
                (arch->registers[reg].role == PL_ROLE_PRESERVED ||
                 (arch->link && op->memory.base == arch->sp && !is_argument(arch, reg))))
                return true;
        }
    }
    return false;
}

static bool is_mark(const struct flow_value *value)
{
    return value_is_constant(value) && (uint64_t)value->offset == return_mark;
}

/* Runs straight code as a call would, and returns where it goes at the end. */
static struct flow_value run_body(const struct flow_machine *machine, const GArray *body,
                                  struct flow_state *state)
{
    const struct pl_arch *arch = machine->arch;
    const struct pl_op push = {.kind = PL_OP_STORE,
                               .width = arch->word_size,
                               .a = {PL_OPERAND_ADDRESS, PL_NO_REG, (int64_t)return_mark},
                               .memory = {.base = arch->sp, .size = arch->word_size}};
    struct flow_value target = {0};

    flow_state_init(machine, state);
    if (!arch->link)
        flow_step(machine, state, &(struct flow_instruction){.ops = &push, .op_count = 1}, 0);
    for (unsigned i = 0; i < body->len; i++)
        target = flow_step(machine, state, &g_array_index(body, struct flow_instruction, i), i + 1);
    return target;
}

static bool holds_start_of(const struct flow_value *value, pl_reg reg)
{
    return value_is_bare(value) && value->name == reg;
}

/* Returns whether straight code is a helper. A switch of stacks is none: it does come back, later,
 * as an ordinary function would. */
static bool describe_straight(const struct flow_machine *machine, const GArray *body,
                              uint64_t written, struct call_effect *effect)
{
    const struct pl_arch *arch = machine->arch;
    struct flow_state state;
    struct flow_value target = run_body(machine, body, &state);
    const struct flow_value *sp = &state.registers[arch->sp];

    if (sp->name != arch->sp || sp->scale != 1 || sp->offset != (int16_t)sp->offset)
        return false;
    if (arch->link ? !value_is_bare(&target) || target.name >= arch->register_count
                   : !is_mark(&target)) {
        effect->is_jump = arch->link ? sp->offset > 0 : body->len <= MAX_JUMP_INSTRUCTIONS;
        effect->is_leaf = false;
        return false;
    }
    effect->popped = (int32_t)sp->offset - pushed_by_call(arch);
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (written & bit(reg) && reg != machine->global_pointer &&
            !holds_start_of(&state.registers[reg], reg))
            effect->changed |= bit(reg) & registers_with(arch, PL_ROLE_PRESERVED);
        if (is_mark(&state.registers[reg]))
            effect->fetches_pc = reg;
    }
    return arch->link && (effect->popped || target.name != arch->link ||
                          effect->changed & registers_with(arch, PL_ROLE_PRESERVED) ||
                          saves_for_caller(arch, body, written));
}

static void describe(struct pl_image *image, uint64_t pointer, struct stored_effect *stored)
{
    const struct pl_arch *arch = image->arch;
    struct call_effect *effect = &stored->public;
    g_autoptr(GArray) body = g_array_new(FALSE, FALSE, sizeof(struct flow_instruction));
    uint64_t written = 0, scratch = registers_with(arch, PL_ROLE_SCRATCH);

    g_array_set_clear_func(body, instruction_clear);
    effect->is_leaf = pointer && read_leaf(image, pointer, &written, body);
    if (effect->is_leaf && body->len) {
        struct flow_machine machine;

        flow_machine_init(&machine, image);
        if (describe_straight(&machine, body, written, effect)) {
            effect->helper = (const struct flow_instruction *)body->data;
            effect->helper_length = body->len;
            stored->body = g_steal_pointer(&body);
        }
        flow_machine_clear(&machine);
    } else if (!arch->arguments[0]) {
        effect->may_pop = !flow_bytes_popped(image, pointer, &effect->popped);
    }
    effect->changed |= effect->is_leaf ? written & scratch : scratch;
}

static void effect_free(void *data)
{
    struct stored_effect *stored = data;

    g_clear_pointer(&stored->body, g_array_unref);
    g_free(stored);
}

static void *effects_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, effect_free);
}

const struct call_effect *pl_call_effect(struct pl_image *image, uint64_t pointer)
{
    static const struct image_part part = {effects_new, (GDestroyNotify)g_hash_table_unref};
    GHashTable *effects = pl_image_part(image, &part);
    struct stored_effect *stored = g_hash_table_lookup(effects, GSIZE_TO_POINTER(pointer));

    if (!stored) {
        stored = g_new0(struct stored_effect, 1);
        g_hash_table_insert(effects, GSIZE_TO_POINTER(pointer), stored);
        describe(image, pointer, stored);
    }
    return &stored->public;
}

const struct call_effect *pl_effect_of_call(struct pl_image *image, uint64_t target,
                                            uint64_t return_pointer)
{
    const struct call_effect *effect = pl_call_effect(image, target);

    if (!image->arch->unwinding->has_popping_hooks || !target || effect->is_leaf ||
        !pl_calls_popping_hook(image, target, return_pointer))
        return effect;

    struct stored_effect *stored = (struct stored_effect *)effect;
    stored->as_hook = (struct call_effect){
        .changed = effect->changed, .popped = image->arch->word_size, .pops_link = true};
    return &stored->as_hook;
}

void pl_expose_jump(struct pl_image *image, struct pl_instruction *instruction)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);

    if (transfer && transfer->kind == PL_OP_CALL && pl_operand_is_fixed(transfer->a) &&
        transfer->a.value - instruction->address <= MAX_JUMP_DISTANCE &&
        pl_call_effect(image, transfer->a.value)->is_jump)
        instruction->ops[instruction->op_count - 1].kind = PL_OP_BRANCH;
}

bool pl_call_before(struct pl_image *image, uint64_t pointer, struct made_call *call)
{
    enum {
        BUILDER_SIZE = 4 /* of an instruction that makes the upper part of an address */
    };
    static const uint8_t likely_sizes[] = {4, 5, 2, 6, 3, 7, 8, 9};
    const struct pl_arch *arch = image->arch;
    uint64_t address = pl_code_address(arch, pointer);
    pl_context mode = pointer & arch->mode_mask;
    struct pl_instruction instruction, before = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(likely_sizes); i++) {
        call->address = address - likely_sizes[i];
        if (call->address % arch->instruction_alignment ||
            !pl_image_decode(image, call->address, mode, &instruction) ||
            instruction.size != likely_sizes[i])
            continue;

        const struct pl_op *transfer = pl_instruction_transfer(&instruction);
        if (!transfer || transfer->kind != PL_OP_CALL)
            continue;
        if (!arch->link || pl_operand_is_fixed(transfer->a) ||
            !pl_image_decode(image, call->address - BUILDER_SIZE, mode, &before) ||
            before.size != BUILDER_SIZE || pl_instruction_transfer(&before))
            before.op_count = 0;
        call->target = flow_built_target(image, &before, &instruction, &call->slot);
        call->link = call_link(arch, instruction.ops, instruction.op_count);
        return true;
    }
    return false;
}
