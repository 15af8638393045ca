/* What each operation does to the machine. */
#include "engine/types/machine.h"

#include "engine/image/relocations.h"
#include "engine/unwind/cfi.h"

enum {
    MAX_STORE_SLOTS = 64,
    DETACHED_AREAS = 256,
};

static struct value fresh(struct machine *machine, enum origin_kind kind)
{
    return pl_value_new(machine->analysis, kind, machine->at);
}

static struct value *register_place(struct machine *machine, pl_reg reg)
{
    return reg < PL_MAX_REGS ? &machine->places[reg] : &machine->temporaries[reg - PL_MAX_REGS];
}

struct value pl_machine_read(struct machine *machine, pl_reg reg)
{
    struct value *place = register_place(machine, reg);

    if (!place->origin)
        *place = fresh(machine, ORIGIN_OPAQUE);
    return *place;
}

static const struct guard *guard_for(const struct machine *machine, const struct pl_op *op,
                                     pl_reg reg)
{
    bool applies = op->condition != PL_ALWAYS && op->condition != PL_IF_OTHER &&
                   reg < PL_MAX_REGS && machine->guarded >> reg & 1 &&
                   machine->guards[reg].flags == op->flags;
    return applies ? &machine->guards[reg] : NULL;
}

/* What a register holds, given that op takes effect. */
static struct value read_register(struct machine *machine, const struct pl_op *op, pl_reg reg)
{
    const struct guard *guard = guard_for(machine, op, reg);

    if (guard && guard->condition == op->condition)
        return guard->taken;
    if (guard && guard->condition == pl_condition_negate(op->condition) && guard->skipped.origin)
        return guard->skipped;
    return pl_machine_read(machine, reg);
}

static void vote_for_frame_base(struct machine *machine, pl_reg reg, struct value value)
{
    if (reg != machine->analysis->variables.frame_register || value.origin != ORIGIN_FRAME)
        return;
    void *key = GSIZE_TO_POINTER(value.offset);
    size_t votes = GPOINTER_TO_SIZE(g_hash_table_lookup(machine->frame_bases, key));
    g_hash_table_insert(machine->frame_bases, key, GSIZE_TO_POINTER(votes + 1));
}

static struct value read_operand(struct machine *machine, const struct pl_op *op,
                                 struct pl_operand operand)
{
    if (operand.kind == PL_OPERAND_REGISTER)
        return read_register(machine, op, operand.reg);
    if (operand.kind == PL_OPERAND_UNKNOWN)
        return fresh(machine, ORIGIN_OPAQUE);
    return (struct value){pl_cut_signed(operand.value, machine->analysis->arch->word_size),
                          operand.kind == PL_OPERAND_ADDRESS ? ORIGIN_IMAGE : ORIGIN_NUMBER};
}

static struct value guard_write(struct machine *machine, const struct pl_op *op, struct value value)
{
    const struct guard *guard = guard_for(machine, op, op->dst);
    struct value skipped = machine->places[op->dst];

    if (guard && guard->condition == op->condition)
        skipped = guard->skipped;
    else if (guard && guard->condition == pl_condition_negate(op->condition))
        skipped = guard->taken;
    machine->guards[op->dst] = (struct guard){op->condition, op->flags, value, skipped};
    machine->guarded |= UINT64_C(1) << op->dst;
    return pl_value_choice(machine->analysis, value, skipped, machine->at);
}

/* Whether all of an instruction is under op's condition, so that its temporaries are too. */
static bool is_predicated(const struct machine *machine, const struct pl_op *op)
{
    return machine->analysis->graph->instructions[machine->at].ops->condition == op->condition;
}

static void write_result(struct machine *machine, const struct pl_op *op, struct value value)
{
    struct analysis *analysis = machine->analysis;
    const struct pl_arch *arch = analysis->arch;
    const struct pl_op *transfer = flow_transfer(&analysis->graph->instructions[machine->at]);
    pl_reg reg = op->dst;

    if (!reg || reg == machine->runtime->global_pointer)
        return;
    if (reg >= PL_MAX_REGS) {
        struct value *place = register_place(machine, reg);
        if (reg < PL_TEMP)
            machine->guarded = 0;
        *place = op->condition == PL_ALWAYS || is_predicated(machine, op)
                     ? value
                     : pl_value_choice(analysis, value, *place, machine->at);
        return;
    }
    /* The path that goes on after a conditional return is the one that did not take it. */
    if (op->condition != PL_ALWAYS && transfer && transfer->kind == PL_OP_RETURN)
        return;
    if (reg == arch->sp && value.origin != ORIGIN_FRAME)
        value = (struct value){2 * DETACHED_STACK - machine->at % DETACHED_AREAS * DETACHED_SPAN,
                               ORIGIN_FRAME};
    if (op->condition == PL_ALWAYS)
        machine->guarded &= ~(UINT64_C(1) << reg);
    else if (reg != arch->sp)
        value = guard_write(machine, op, value);
    else
        return;
    machine->places[reg] = value;
}

static struct value address_of(struct machine *machine, const struct pl_op *op)
{
    struct analysis *analysis = machine->analysis;
    const struct pl_memory *memory = &op->memory;
    struct value address = {memory->displacement,
                            memory->pc_relative ? ORIGIN_IMAGE : ORIGIN_NUMBER};
    const pl_reg parts[] = {memory->base, memory->index, memory->segment};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!parts[i])
            continue;
        struct value part = read_register(machine, op, parts[i]);
        if (i == 1)
            part = pl_value_scale(analysis, part, memory->scale, machine->at);
        address = pl_value_add(analysis, address, part, machine->at);
    }
    address.offset = pl_cut_signed(address.offset, analysis->arch->word_size);
    return address;
}

/* NULL unless the word at address is a slot that is followed. With adopt, it becomes one. */
static struct value *slot_place(struct machine *machine, struct value address, bool adopt)
{
    const struct analysis *analysis = machine->analysis;

    if (address.origin != ORIGIN_FRAME || address.offset % analysis->arch->word_size)
        return NULL;

    void *key = GSIZE_TO_POINTER(address.offset);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(machine->slot_numbers, key));
    if (!number && adopt && machine->slot_count < machine->slot_limit) {
        machine->slots[machine->slot_count++] = (struct slot){address.offset, false};
        g_hash_table_insert(machine->slot_numbers, key, GUINT_TO_POINTER(machine->slot_count));
    }
    unsigned place = analysis->arch->register_count + number - 1;
    return number && place < analysis->place_count ? &machine->places[place] : NULL;
}

struct value pl_machine_slot(struct machine *machine, struct value address)
{
    const struct value *slot = slot_place(machine, address, false);
    return slot ? *slot : (struct value){0, ORIGIN_NOTHING};
}

static void note_escape(struct machine *machine, struct value value)
{
    if (value.origin == ORIGIN_FRAME)
        g_hash_table_add(machine->escaped, GSIZE_TO_POINTER(value.offset));
}

static struct value import(struct machine *machine, const char *symbol, int64_t addend,
                           bool is_thread_local)
{
    struct value value = fresh(machine, ORIGIN_IMPORT);
    struct origin *origin = origin_of(machine->analysis, value.origin);

    origin->symbol = symbol;
    origin->is_thread_local = is_thread_local;
    return value_plus(value, addend);
}

static struct value thread_local_word(struct machine *machine, struct word word)
{
    return word.symbol ? import(machine, word.symbol, word.addend, true)
                       : (struct value){word.addend, ORIGIN_BLOCK};
}

/* A word of the GOT, or of a literal pool. */
static struct value load_constant(struct machine *machine, uint64_t address)
{
    const struct analysis *analysis = machine->analysis;
    struct word word = pl_image_word(analysis->image, address);
    int64_t value = pl_cut_signed(word.value, analysis->arch->word_size);

    if (!word.is_constant || word.kind == WORD_UNKNOWN || word.kind == WORD_INDIRECT)
        return (struct value){0, ORIGIN_NOTHING};
    if (word.kind == WORD_THREAD)
        return thread_local_word(machine, word);
    if (word.kind == WORD_SYMBOL && !word.value)
        return import(machine, word.symbol, word.addend, false);
    return (struct value){value, word.kind == WORD_PLAIN ? ORIGIN_NUMBER : ORIGIN_IMAGE};
}

/* Whether address is that of a variable in the image, or of an element of it. */
static bool is_variable(const struct machine *machine, struct value address, uint64_t variable)
{
    return variable &&
           ((uint64_t)address.offset & pl_word_mask(machine->analysis->arch)) == variable;
}

static bool is_canary(const struct machine *machine, struct value address)
{
    const struct origin *origin = origin_of(machine->analysis, address.origin);
    int32_t offset = machine->analysis->arch->thread.canary;

    if (address.origin == ORIGIN_THREAD || address.origin == ORIGIN_CPU)
        return offset && address.offset == offset &&
               (address.origin == ORIGIN_THREAD || machine->runtime->this_cpu_offset);
    if (origin->kind == ORIGIN_IMPORT)
        return origin->symbol && g_str_has_prefix(origin->symbol, pl_canary_symbol);
    return address.origin <= ORIGIN_IMAGE &&
           is_variable(machine, address, machine->runtime->canary);
}

/* ORIGIN_NOTHING unless the word is one that means something to the analysis itself. */
static struct value load_known(struct machine *machine, struct value address)
{
    const struct analysis *analysis = machine->analysis;
    const struct runtime *runtime = machine->runtime;

    if (is_canary(machine, address))
        return (struct value){0, ORIGIN_CANARY};
    if (address.origin == ORIGIN_THREAD && !address.offset && analysis->arch->thread.below)
        return address; /* the word there points to itself */
    if (is_variable(machine, address, runtime->this_cpu_offset) ||
        is_variable(machine, address, runtime->cpu_offsets))
        return (struct value){0, ORIGIN_CPU};
    if (address.origin == ORIGIN_IMAGE || address.origin == ORIGIN_NUMBER) {
        uint64_t place = address.offset & pl_word_mask(analysis->arch);
        if (address.origin == ORIGIN_IMAGE || pl_is_absolute_address(analysis->image, place))
            return load_constant(machine, place);
    }
    return (struct value){0, ORIGIN_NOTHING};
}

static struct value load_word(struct machine *machine, struct value address)
{
    struct value *slot = slot_place(machine, address, true);

    if (!slot) {
        struct value known = load_known(machine, address);
        return known.origin ? known : fresh(machine, ORIGIN_LOAD);
    }
    /* A null that was stored where other pointers lead may well have been replaced. */
    unsigned number = slot - machine->places - machine->analysis->arch->register_count;
    if (!slot->origin || (slot->origin == ORIGIN_NUMBER && machine->slots[number].escapes))
        *slot = fresh(machine, ORIGIN_LOAD);
    return *slot;
}

static void store(struct machine *machine, const struct pl_op *op, struct value address,
                  struct value value)
{
    unsigned word = machine->analysis->arch->word_size;
    struct value *slot = op->memory.size == word ? slot_place(machine, address, true) : NULL;

    note_escape(machine, value);
    if (slot) {
        *slot = op->condition == PL_ALWAYS
                    ? value
                    : pl_value_choice(machine->analysis, value, *slot, machine->at);
        return;
    }
    if (address.origin != ORIGIN_FRAME)
        return;

    unsigned skew = address.offset & (word - 1);
    for (unsigned done = 0; done < skew + MAX(op->memory.size, 1) && done < MAX_STORE_SLOTS * word;
         done += word)
        if ((slot = slot_place(machine, value_plus(address, (int64_t)done - skew), false)))
            *slot = fresh(machine, ORIGIN_OPAQUE);
}

static void add_step(struct machine *machine, const struct pl_op *op, struct value address,
                     struct value value, uint32_t arguments)
{
    struct step step = {.op = op,
                        .instruction = machine->at,
                        .arguments = arguments,
                        .address = address,
                        .value = value};
    g_array_append_val(machine->analysis->steps, step);
}

static void run_access(struct machine *machine, const struct pl_op *op)
{
    struct value address = address_of(machine, op), value = {0, ORIGIN_NOTHING};
    bool is_word = op->memory.size == machine->analysis->arch->word_size;

    if (op->kind == PL_OP_STORE) {
        value = read_operand(machine, op, op->a);
        store(machine, op, address, value);
    } else {
        if (is_word)
            value = load_word(machine, address);
        write_result(machine, op, value);
    }
    add_step(machine, op, address, value, 0);
}

void pl_machine_find_frame(struct machine *machine, uint64_t address)
{
    const struct analysis *analysis = machine->analysis;
    struct frame_description description;
    struct rule rule;

    if (pl_image_frame_description(analysis->image, address, &description) &&
        pl_cfi_rule(analysis->arch, &description, address, &rule) && !rule.is_outermost &&
        rule.frame.kind == RECIPE_SUM &&
        (rule.frame.base == analysis->arch->sp || !machine->places[rule.frame.base].origin))
        machine->places[rule.frame.base] =
            (struct value){frame_address_offset(analysis->arch) - rule.frame.offset, ORIGIN_FRAME};
}

/* Keeps the registers at a call, and then its stack words. Returns where they are. */
static uint32_t keep_arguments(struct machine *machine, const struct pl_op *op)
{
    struct analysis *analysis = machine->analysis;
    const struct pl_arch *arch = analysis->arch;
    uint32_t first = analysis->values->len;

    g_array_append_vals(analysis->values, machine->places, arch->register_count);
    for (unsigned i = 0; i < G_N_ELEMENTS(arch->arguments) && arch->arguments[i]; i++)
        if (op->kind == PL_OP_CALL)
            note_escape(machine, machine->places[arch->arguments[i]]);
    for (unsigned i = 0; !arch->arguments[0] && i < MAX_STACK_ARGUMENTS; i++) {
        struct value address = value_plus(machine->places[arch->sp], (i + 1) * arch->word_size);
        struct value value = pl_machine_slot(machine, address);
        g_array_append_val(analysis->values, value);
    }
    return first;
}

static bool is_thread_local_getter(const struct callee *callee)
{
    return callee->name && strstr(callee->name, "__tls_get_");
}

/* Where the GOT words are given by their offset, the GOT's address is in some other register. */
static struct value add_got_address(const struct machine *machine, struct value offset)
{
    const struct analysis *analysis = machine->analysis;

    for (pl_reg reg = 1; reg < analysis->arch->register_count; reg++) {
        struct value sum = value_plus(machine->places[reg], offset.offset);
        if (sum.origin == ORIGIN_IMAGE &&
            analysis->arch->registers[reg].role == PL_ROLE_PRESERVED &&
            pl_image_word(analysis->image, sum.offset).kind == WORD_THREAD)
            return sum;
    }
    return offset;
}

/* The dynamic models of thread-local data pass a pair of GOT words to a function: a module and an
 * offset in it, or a descriptor. Returns ORIGIN_NOTHING for any other call. */
static struct value thread_local_result(struct machine *machine, const struct callee *callee)
{
    const struct analysis *analysis = machine->analysis;
    const struct pl_arch *arch = analysis->arch;
    const pl_reg carriers[] = {arch->result, arch->arguments[0]};
    bool is_named = is_thread_local_getter(callee);

    if (callee->name && strcmp(callee->name, "__aeabi_read_tp") == 0)
        return (struct value){0, ORIGIN_THREAD};
    for (size_t i = 0; i < G_N_ELEMENTS(carriers) && (is_named || !callee->is_local); i++) {
        struct value pair = machine->places[carriers[i]];
        if (is_named && pair.origin == ORIGIN_NUMBER)
            pair = add_got_address(machine, pair);
        if (pair.origin != ORIGIN_IMAGE)
            continue;
        struct word first = pl_image_word(analysis->image, pair.offset);
        if (first.kind != WORD_THREAD)
            continue;
        struct word second = pl_image_word(analysis->image, pair.offset + arch->word_size);
        if (first.symbol || !is_named)
            return thread_local_word(machine, first);
        if (second.kind == WORD_THREAD)
            return thread_local_word(machine, second);
        return (struct value){
            pl_cut_signed(second.value, arch->word_size) + arch->thread.module_bias, ORIGIN_BLOCK};
    }
    return (struct value){0, ORIGIN_NOTHING};
}

static void lose_at_call(struct machine *machine, uint64_t kept)
{
    const struct pl_arch *arch = machine->analysis->arch;

    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].role == PL_ROLE_SCRATCH && !(kept >> reg & 1))
            machine->places[reg] = (struct value){0, ORIGIN_NOTHING};
    for (unsigned place = arch->register_count; place < machine->analysis->place_count; place++)
        if (machine->slots[place - arch->register_count].escapes)
            machine->places[place] = fresh(machine, ORIGIN_OPAQUE);
    machine->guarded = 0;
}

static void run_call(struct machine *machine, const struct pl_op *op)
{
    struct analysis *analysis = machine->analysis;
    const struct pl_arch *arch = analysis->arch;
    const struct flow_instruction *instruction = &analysis->graph->instructions[machine->at];
    const struct callee *callee = pl_callee(analysis->image, instruction);
    uint64_t next = instruction->address + instruction->size;
    struct value target = read_operand(machine, op, op->a);
    uint32_t arguments = keep_arguments(machine, op);
    struct value result = thread_local_result(machine, callee);

    if (!arch->link)
        machine->places[arch->sp] = value_plus(machine->places[arch->sp], arch->word_size);
    if (callee->fetches_pc) {
        machine->places[callee->fetches_pc] = (struct value){next, ORIGIN_IMAGE};
        return;
    }
    /* The function of a thread-local descriptor changes nothing but its result. */
    lose_at_call(machine,
                 result.origin && !is_thread_local_getter(callee) ? UINT64_MAX : callee->kept);
    if (callee->returns_argument)
        machine->places[arch->result] =
            g_array_index(analysis->values, struct value,
                          arguments + (arch->arguments[0] ?: arch->register_count));
    else if (!(callee->kept >> arch->result & 1))
        result = machine->places[arch->result] =
            result.origin ? result : fresh(machine, ORIGIN_RESULT);
    add_step(machine, op, target, result, arguments);
    /* Where arguments go on the stack, a callee may pop some. */
    if (!arch->arguments[0] &&
        analysis->graph->blocks[instruction->block].exit != EXIT_NORETURN_CALL)
        pl_machine_find_frame(machine, next);
}

static void run_operation(struct machine *machine, const struct pl_op *op)
{
    struct analysis *analysis = machine->analysis;
    const struct flow_instruction *instruction = &analysis->graph->instructions[machine->at];
    struct value none = {0, ORIGIN_NOTHING};

    switch (op->kind) {
    case PL_OP_LOAD:
    case PL_OP_STORE:
        run_access(machine, op);
        break;
    case PL_OP_COPY ... PL_OP_XOR: {
        struct value a = read_operand(machine, op, op->a);
        struct value b = op->kind == PL_OP_COPY ? none : read_operand(machine, op, op->b);
        write_result(
            machine, op,
            pl_value_compute(analysis, op, a, b, *register_place(machine, op->dst), machine->at));
        break;
    }
    case PL_OP_CLOBBER:
        if (op->a.kind == PL_OPERAND_REGISTER && op->a.reg == op->dst)
            break;
        /* fall through */
    case PL_OP_COMPARE:
    case PL_OP_COMPARE_UNSIGNED:
        write_result(machine, op, none);
        break;
    case PL_OP_CALL:
        run_call(machine, op);
        break;
    case PL_OP_BRANCH:
        if (analysis->graph->blocks[instruction->block].exit == EXIT_TAIL_CALL)
            add_step(machine, op, read_operand(machine, op, op->a), none,
                     keep_arguments(machine, op));
        break;
    case PL_OP_RETURN:
        add_step(machine, op, none, machine->places[analysis->arch->result], 0);
        break;
    case PL_OP_SYSCALL:
        machine->places[analysis->arch->result] = none;
        break;
    case PL_OP_TRAP:
        break;
    }
}

/* The frame base is right only in the body, whose instructions use its register and keep it. */
static void look_for_frame_base(struct machine *machine, const struct flow_instruction *instruction)
{
    pl_reg reg = machine->analysis->variables.frame_register;
    bool uses = false;

    for (unsigned i = 0; reg && i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];
        if (op->dst == reg)
            return;
        uses |= op->kind <= PL_OP_STORE ? op->memory.base == reg
                                        : op->a.kind == PL_OPERAND_REGISTER && op->a.reg == reg;
    }
    if (uses)
        vote_for_frame_base(machine, reg, machine->places[reg]);
}

void pl_machine_run(struct machine *machine)
{
    const struct flow_instruction *instruction =
        &machine->analysis->graph->instructions[machine->at];

    look_for_frame_base(machine, instruction);
    for (unsigned i = 0; i < instruction->op_count; i++)
        run_operation(machine, &instruction->ops[i]);
}
