/* What each operation does to the state. */
#include "engine/types/values/state.h"

#include "engine/image/relocations.h"
#include "engine/unwind/cfi.h"

enum {
    MAX_STORE_SLOTS = 64,
    DETACHED_AREAS = 256,
};

static struct value fresh(struct value_state *state, enum origin_kind kind)
{
    return pl_value_new(state->dataflow, kind, state->at);
}

static struct value *register_place(struct value_state *state, pl_reg reg)
{
    return reg < PL_MAX_REGS ? &state->places[reg] : &state->temporaries[reg - PL_MAX_REGS];
}

struct value pl_state_read(struct value_state *state, pl_reg reg)
{
    struct value *place = register_place(state, reg);

    if (!place->origin)
        *place = fresh(state, ORIGIN_OPAQUE);
    return *place;
}

static const struct guard *guard_for(const struct value_state *state, const struct pl_op *op,
                                     pl_reg reg)
{
    bool applies = op->condition != PL_ALWAYS && op->condition != PL_IF_OTHER &&
                   reg < PL_MAX_REGS && state->guarded >> reg & 1 &&
                   state->guards[reg].flags == op->flags;
    return applies ? &state->guards[reg] : NULL;
}

/* What a register holds, given that op takes effect. */
static struct value read_register(struct value_state *state, const struct pl_op *op, pl_reg reg)
{
    const struct guard *guard = guard_for(state, op, reg);

    if (guard && guard->condition == op->condition)
        return guard->taken;
    if (guard && guard->condition == pl_condition_negate(op->condition) && guard->skipped.origin)
        return guard->skipped;
    return pl_state_read(state, reg);
}

void pl_state_assume(const struct value_state *state, const struct pl_op *branch, bool is_taken,
                     struct value *places)
{
    for (pl_reg reg = 1; reg < state->dataflow->arch->register_count; reg++) {
        const struct guard *guard = guard_for(state, branch, reg);

        if (!guard)
            continue;
        enum pl_condition holds =
            is_taken ? branch->condition : pl_condition_negate(branch->condition);
        if (guard->condition == holds)
            places[reg] = guard->taken;
        else if (guard->condition == pl_condition_negate(holds) && guard->skipped.origin)
            places[reg] = guard->skipped;
    }
}

static void count_frame_base(struct value_state *state, pl_reg reg, struct value value)
{
    if (reg != state->dataflow->variables.frame_register || value.origin != ORIGIN_FRAME)
        return;
    void *key = GSIZE_TO_POINTER(value.offset);
    size_t uses = GPOINTER_TO_SIZE(g_hash_table_lookup(state->frame_bases, key));
    g_hash_table_insert(state->frame_bases, key, GSIZE_TO_POINTER(uses + 1));
}

static struct value read_operand(struct value_state *state, const struct pl_op *op,
                                 struct pl_operand operand)
{
    if (operand.kind == PL_OPERAND_REGISTER)
        return read_register(state, op, operand.reg);
    if (operand.kind == PL_OPERAND_UNKNOWN)
        return fresh(state, ORIGIN_OPAQUE);
    return (struct value){pl_cut_signed(operand.value, state->dataflow->arch->word_size),
                          operand.kind == PL_OPERAND_ADDRESS ? ORIGIN_IMAGE : ORIGIN_NUMBER};
}

static struct value guard_write(struct value_state *state, const struct pl_op *op,
                                struct value value)
{
    const struct guard *guard = guard_for(state, op, op->dst);
    struct value skipped = state->places[op->dst];

    if (guard && guard->condition == op->condition)
        skipped = guard->skipped;
    else if (guard && guard->condition == pl_condition_negate(op->condition))
        skipped = guard->taken;
    state->guards[op->dst] = (struct guard){op->condition, op->flags, value, skipped};
    state->guarded |= UINT64_C(1) << op->dst;
    return pl_value_choice(state->dataflow, value, skipped, state->at);
}

/* Whether all of an instruction is under op's condition, so that its temporaries are too. */
static bool is_predicated(const struct value_state *state, const struct pl_op *op)
{
    return state->dataflow->graph->instructions[state->at].ops->condition == op->condition;
}

static void write_result(struct value_state *state, const struct pl_op *op, struct value value)
{
    struct dataflow *dataflow = state->dataflow;
    const struct pl_arch *arch = dataflow->arch;
    const struct pl_op *transfer = flow_transfer(&dataflow->graph->instructions[state->at]);
    pl_reg reg = op->dst;

    if (!reg || reg == state->runtime->global_pointer)
        return;
    if (reg >= PL_MAX_REGS) {
        struct value *place = register_place(state, reg);
        if (reg < PL_TEMP)
            state->guarded = 0;
        *place = op->condition == PL_ALWAYS || is_predicated(state, op)
                     ? value
                     : pl_value_choice(dataflow, value, *place, state->at);
        return;
    }
    /* The path that goes on after a conditional return is the one that did not take it. */
    if (op->condition != PL_ALWAYS && transfer && transfer->kind == PL_OP_RETURN)
        return;
    if (reg == arch->sp && value.origin != ORIGIN_FRAME)
        value = (struct value){2 * DETACHED_STACK - state->at % DETACHED_AREAS * DETACHED_SPAN,
                               ORIGIN_FRAME};
    if (op->condition == PL_ALWAYS)
        state->guarded &= ~(UINT64_C(1) << reg);
    else if (reg != arch->sp)
        value = guard_write(state, op, value);
    else
        return;
    state->places[reg] = value;
}

static struct value address_of(struct value_state *state, const struct pl_op *op)
{
    struct dataflow *dataflow = state->dataflow;
    const struct pl_memory *memory = &op->memory;
    struct value address = {memory->displacement,
                            memory->pc_relative ? ORIGIN_IMAGE : ORIGIN_NUMBER};
    const pl_reg parts[] = {memory->base, memory->index, memory->segment};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!parts[i])
            continue;
        struct value part = read_register(state, op, parts[i]);
        if (i == 1)
            part = pl_value_scale(dataflow, part, memory->scale, state->at);
        address = pl_value_add(dataflow, address, part, state->at);
    }
    address.offset = pl_cut_signed(address.offset, dataflow->arch->word_size);
    return address;
}

/* NULL unless the word at address is a slot that is followed. With adopt, it becomes one. */
static struct value *slot_place(struct value_state *state, struct value address, bool adopt)
{
    const struct dataflow *dataflow = state->dataflow;

    if (address.origin != ORIGIN_FRAME || address.offset % dataflow->arch->word_size)
        return NULL;

    void *key = GSIZE_TO_POINTER(address.offset);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(state->slot_numbers, key));
    if (!number && adopt && state->slot_count < state->slot_limit) {
        state->slots[state->slot_count++] = (struct frame_word){address.offset, false};
        g_hash_table_insert(state->slot_numbers, key, GUINT_TO_POINTER(state->slot_count));
    }
    unsigned place = dataflow->arch->register_count + number - 1;
    return number && place < dataflow->place_count ? &state->places[place] : NULL;
}

struct value pl_state_slot(struct value_state *state, struct value address)
{
    struct value *slot = slot_place(state, address, false);

    if (slot && slot->origin == ORIGIN_CHANGED)
        *slot = fresh(state, ORIGIN_OPAQUE);
    return slot ? *slot : (struct value){0, ORIGIN_NOTHING};
}

static void note_escape(struct value_state *state, struct value value)
{
    if (value.origin == ORIGIN_FRAME)
        g_hash_table_add(state->escaped, GSIZE_TO_POINTER(value.offset));
}

static struct value import(struct value_state *state, const char *symbol, int64_t addend,
                           bool is_thread_local)
{
    struct value value = fresh(state, ORIGIN_IMPORT);
    struct origin *origin = origin_of(state->dataflow, value.origin);

    origin->symbol = symbol;
    origin->is_thread_local = is_thread_local;
    return value_plus(value, addend);
}

static struct value thread_local_word(struct value_state *state, struct word word)
{
    return word.symbol ? import(state, word.symbol, word.addend, true)
                       : (struct value){word.addend, ORIGIN_BLOCK};
}

/* A word of the GOT, or of a literal pool. */
static struct value load_constant(struct value_state *state, uint64_t address)
{
    const struct dataflow *dataflow = state->dataflow;
    struct word word = pl_image_word(dataflow->image, address);
    int64_t value = pl_cut_signed(word.value, dataflow->arch->word_size);

    if (!word.is_constant || word.kind == WORD_UNKNOWN || word.kind == WORD_INDIRECT)
        return (struct value){0, ORIGIN_NOTHING};
    if (word.kind == WORD_THREAD)
        return thread_local_word(state, word);
    if (word.kind == WORD_SYMBOL && !word.value)
        return import(state, word.symbol, word.addend, false);
    return (struct value){value, word.kind == WORD_PLAIN ? ORIGIN_NUMBER : ORIGIN_IMAGE};
}

/* Whether address is that of a variable in the image, or of an element of it. */
static bool is_variable(const struct value_state *state, struct value address, uint64_t variable)
{
    return variable && ((uint64_t)address.offset & pl_word_mask(state->dataflow->arch)) == variable;
}

static bool is_canary(const struct value_state *state, struct value address)
{
    const struct origin *origin = origin_of(state->dataflow, address.origin);
    int32_t offset = state->dataflow->arch->thread.canary;

    if (address.origin == ORIGIN_THREAD || address.origin == ORIGIN_CPU)
        return offset && address.offset == offset &&
               (address.origin == ORIGIN_THREAD || state->runtime->this_cpu_offset);
    if (origin->kind == ORIGIN_IMPORT)
        return origin->symbol && g_str_has_prefix(origin->symbol, pl_canary_symbol);
    return address.origin <= ORIGIN_IMAGE && is_variable(state, address, state->runtime->canary);
}

/* ORIGIN_NOTHING unless the word is one that means something to the analysis itself. */
static struct value load_known(struct value_state *state, struct value address)
{
    const struct dataflow *dataflow = state->dataflow;
    const struct runtime *runtime = state->runtime;

    if (is_canary(state, address))
        return (struct value){0, ORIGIN_CANARY};
    if (address.origin == ORIGIN_THREAD && !address.offset && dataflow->arch->thread.below)
        return address; /* the word there points to itself */
    if (is_variable(state, address, runtime->this_cpu_offset) ||
        is_variable(state, address, runtime->cpu_offsets))
        return (struct value){0, ORIGIN_CPU};
    if (address.origin == ORIGIN_IMAGE || address.origin == ORIGIN_NUMBER) {
        uint64_t place = address.offset & pl_word_mask(dataflow->arch);
        if (address.origin == ORIGIN_IMAGE || pl_is_absolute_address(dataflow->image, place))
            return load_constant(state, place);
    }
    return (struct value){0, ORIGIN_NOTHING};
}

static struct value load_word(struct value_state *state, struct value address)
{
    struct value *slot = slot_place(state, address, true);

    if (!slot) {
        struct value known = load_known(state, address);
        return known.origin ? known : fresh(state, ORIGIN_LOAD);
    }
    /* A null that was stored where other pointers lead may well have been replaced. */
    unsigned number = slot - state->places - state->dataflow->arch->register_count;
    if (!slot->origin || slot->origin == ORIGIN_CHANGED ||
        (slot->origin == ORIGIN_NUMBER && state->slots[number].escapes))
        *slot = fresh(state, ORIGIN_LOAD);
    return *slot;
}

static void store(struct value_state *state, const struct pl_op *op, struct value address,
                  struct value value)
{
    unsigned word = state->dataflow->arch->word_size;
    struct value *slot = op->memory.size == word ? slot_place(state, address, true) : NULL;

    note_escape(state, value);
    if (slot) {
        *slot = op->condition == PL_ALWAYS
                    ? value
                    : pl_value_choice(state->dataflow, value, *slot, state->at);
        return;
    }
    if (address.origin != ORIGIN_FRAME)
        return;

    unsigned skew = address.offset & (word - 1);
    for (unsigned done = 0; done < skew + MAX(op->memory.size, 1) && done < MAX_STORE_SLOTS * word;
         done += word)
        if ((slot = slot_place(state, value_plus(address, (int64_t)done - skew), false)))
            *slot = fresh(state, ORIGIN_OPAQUE);
}

static void add_effect(struct value_state *state, const struct pl_op *op, struct value address,
                       struct value value, uint32_t arguments)
{
    struct effect effect = {.op = op,
                            .instruction = state->at,
                            .arguments = arguments,
                            .address = address,
                            .value = value};
    g_array_append_val(state->dataflow->effects, effect);
}

static void run_access(struct value_state *state, const struct pl_op *op)
{
    struct value address = address_of(state, op), value = {0, ORIGIN_NOTHING};
    bool is_word = op->memory.size == state->dataflow->arch->word_size;

    if (op->kind == PL_OP_STORE) {
        value = read_operand(state, op, op->a);
        store(state, op, address, value);
    } else {
        if (is_word)
            value = load_word(state, address);
        write_result(state, op, value);
    }
    add_effect(state, op, address, value, 0);
}

void pl_state_find_frame(struct value_state *state, uint64_t address)
{
    const struct dataflow *dataflow = state->dataflow;
    struct frame_description description;
    struct rule rule;

    if (pl_image_frame_description(dataflow->image, address, &description) &&
        pl_cfi_rule(dataflow->arch, &description, address, &rule) && !rule.is_outermost &&
        rule.frame.kind == RECIPE_SUM &&
        (rule.frame.base == dataflow->arch->sp || !state->places[rule.frame.base].origin))
        state->places[rule.frame.base] =
            (struct value){frame_address_offset(dataflow->arch) - rule.frame.offset, ORIGIN_FRAME};
}

/* Keeps the registers at a call, and then its stack words. Returns where they are. */
static uint32_t keep_arguments(struct value_state *state, const struct pl_op *op)
{
    struct dataflow *dataflow = state->dataflow;
    const struct pl_arch *arch = dataflow->arch;
    uint32_t first = dataflow->values->len;

    g_array_append_vals(dataflow->values, state->places, arch->register_count);
    for (unsigned i = 0; i < G_N_ELEMENTS(arch->arguments) && arch->arguments[i]; i++)
        if (op->kind == PL_OP_CALL)
            note_escape(state, state->places[arch->arguments[i]]);
    for (unsigned i = 0; !arch->arguments[0] && i < MAX_STACK_ARGUMENTS; i++) {
        struct value address = value_plus(state->places[arch->sp], (i + 1) * arch->word_size);
        struct value value = pl_state_slot(state, address);
        g_array_append_val(dataflow->values, value);
    }
    return first;
}

static bool is_thread_local_getter(const struct callee *callee)
{
    return callee->name && strstr(callee->name, "__tls_get_");
}

/* Where the GOT words are given by their offset, the GOT's address is in some other register. */
static struct value add_got_address(const struct value_state *state, struct value offset)
{
    const struct dataflow *dataflow = state->dataflow;

    for (pl_reg reg = 1; reg < dataflow->arch->register_count; reg++) {
        struct value sum = value_plus(state->places[reg], offset.offset);
        if (sum.origin == ORIGIN_IMAGE &&
            dataflow->arch->registers[reg].role == PL_ROLE_PRESERVED &&
            pl_image_word(dataflow->image, sum.offset).kind == WORD_THREAD)
            return sum;
    }
    return offset;
}

/* The dynamic models of thread-local data pass a pair of GOT words to a function: a module and an
 * offset in it, or a descriptor. Returns ORIGIN_NOTHING for any other call. */
static struct value thread_local_result(struct value_state *state, const struct callee *callee)
{
    const struct dataflow *dataflow = state->dataflow;
    const struct pl_arch *arch = dataflow->arch;
    const pl_reg carriers[] = {arch->result, arch->arguments[0]};
    bool is_named = is_thread_local_getter(callee);

    if (callee->name && g_strcmp0(callee->name, arch->thread.getter) == 0)
        return (struct value){0, ORIGIN_THREAD};
    for (size_t i = 0; i < G_N_ELEMENTS(carriers) && (is_named || !callee->is_local); i++) {
        struct value pair = state->places[carriers[i]];
        if (is_named && pair.origin == ORIGIN_NUMBER)
            pair = add_got_address(state, pair);
        if (pair.origin != ORIGIN_IMAGE)
            continue;
        struct word first = pl_image_word(dataflow->image, pair.offset);
        if (first.kind != WORD_THREAD)
            continue;
        struct word second = pl_image_word(dataflow->image, pair.offset + arch->word_size);
        if (first.symbol || !is_named)
            return thread_local_word(state, first);
        if (second.kind == WORD_THREAD)
            return thread_local_word(state, second);
        return (struct value){
            pl_cut_signed(second.value, arch->word_size) + arch->thread.module_bias, ORIGIN_BLOCK};
    }
    return (struct value){0, ORIGIN_NOTHING};
}

static void lose_at_call(struct value_state *state, uint64_t lost)
{
    const struct pl_arch *arch = state->dataflow->arch;

    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (lost >> reg & 1)
            state->places[reg] = (struct value){0, ORIGIN_NOTHING};
    for (unsigned place = arch->register_count; place < state->dataflow->place_count; place++)
        if (state->slots[place - arch->register_count].escapes)
            state->places[place] = (struct value){0, ORIGIN_CHANGED};
    state->guarded = 0;
}

static void run_call(struct value_state *state, const struct pl_op *op)
{
    struct dataflow *dataflow = state->dataflow;
    const struct pl_arch *arch = dataflow->arch;
    const struct flow_instruction *instruction = &dataflow->graph->instructions[state->at];
    const struct callee *callee = pl_callee(dataflow->image, instruction);
    uint64_t next = instruction->address + instruction->size;
    struct value target = read_operand(state, op, op->a);
    uint32_t arguments = keep_arguments(state, op);
    struct value result = thread_local_result(state, callee);

    const struct call_effect *does = callee->effect;
    state->places[arch->sp] =
        value_plus(state->places[arch->sp], pushed_by_call(arch) + does->popped);
    if (does->fetches_pc) {
        state->places[does->fetches_pc] = (struct value){next, ORIGIN_IMAGE};
        return;
    }
    /* The function of a thread-local descriptor changes nothing but its result. */
    lose_at_call(state, result.origin && !is_thread_local_getter(callee)
                            ? 0
                            : does->changed & ~callee->kept);
    if (callee->returns_argument)
        state->places[arch->result] =
            g_array_index(dataflow->values, struct value,
                          arguments + (arch->arguments[0] ?: arch->register_count));
    else if (!(callee->kept >> arch->result & 1))
        result = state->places[arch->result] = result.origin ? result : fresh(state, ORIGIN_RESULT);
    add_effect(state, op, target, result, arguments);
    if (does->may_pop && dataflow->graph->blocks[instruction->block].exit != EXIT_NORETURN_CALL)
        pl_state_find_frame(state, next);
}

/* Unlike an operand that is read, a register that holds nothing known is left so. */
static void note_comparison(struct value_state *state, const struct pl_op *op)
{
    if (op->a.kind != PL_OPERAND_REGISTER || op->b.kind != PL_OPERAND_REGISTER)
        return;

    struct value values[] = {*register_place(state, op->a.reg), *register_place(state, op->b.reg)};
    for (int i = 0; i < 2; i++) {
        struct origin *origin = origin_of(state->dataflow, values[i].origin);

        if (!origin->comparison && values[!i].origin != ORIGIN_NUMBER &&
            values[!i].origin != values[i].origin) {
            origin->comparison = state->at + 1;
            origin->compared = (int32_t)values[i].offset;
        }
    }
}

static void run_operation(struct value_state *state, const struct pl_op *op)
{
    struct dataflow *dataflow = state->dataflow;
    const struct flow_instruction *instruction = &dataflow->graph->instructions[state->at];
    struct value none = {0, ORIGIN_NOTHING};

    switch (op->kind) {
    case PL_OP_LOAD:
    case PL_OP_STORE:
        run_access(state, op);
        break;
    case PL_OP_COPY ... PL_OP_XOR: {
        struct value a = read_operand(state, op, op->a);
        struct value b = op->kind == PL_OP_COPY ? none : read_operand(state, op, op->b);
        write_result(
            state, op,
            pl_value_compute(dataflow, op, a, b, *register_place(state, op->dst), state->at));
        break;
    }
    case PL_OP_CLOBBER:
        if (op->a.kind != PL_OPERAND_REGISTER || op->a.reg != op->dst)
            write_result(state, op, none);
        break;
    case PL_OP_COMPARE:
    case PL_OP_COMPARE_UNSIGNED:
        note_comparison(state, op);
        write_result(state, op, none);
        break;
    case PL_OP_CALL:
        run_call(state, op);
        break;
    case PL_OP_BRANCH:
        if (dataflow->graph->blocks[instruction->block].exit == EXIT_TAIL_CALL)
            add_effect(state, op, read_operand(state, op, op->a), none, keep_arguments(state, op));
        break;
    case PL_OP_RETURN:
        add_effect(state, op, none, state->places[dataflow->arch->result], 0);
        break;
    case PL_OP_SYSCALL:
        state->places[dataflow->arch->result] = none;
        break;
    case PL_OP_TRAP:
        break;
    }
}

/* The frame base is right only in the body, whose instructions use its register and keep it. */
static void look_for_frame_base(struct value_state *state,
                                const struct flow_instruction *instruction)
{
    pl_reg reg = state->dataflow->variables.frame_register;
    bool uses = false;

    for (unsigned i = 0; reg && i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];
        if (op->dst == reg)
            return;
        uses |= op->kind <= PL_OP_STORE ? op->memory.base == reg
                                        : op->a.kind == PL_OPERAND_REGISTER && op->a.reg == reg;
    }
    if (uses)
        count_frame_base(state, reg, state->places[reg]);
}

void pl_state_run(struct value_state *state)
{
    const struct flow_instruction *instruction = &state->dataflow->graph->instructions[state->at];

    look_for_frame_base(state, instruction);
    for (unsigned i = 0; i < instruction->op_count; i++)
        run_operation(state, &instruction->ops[i]);
}
