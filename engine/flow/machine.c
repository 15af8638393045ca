#include "engine/flow/machine.h"

#include "engine/flow/calls.h"
#include "engine/image/relocations.h"

/* A name says where a number came from: a register at the start, an operation, or a join. */
enum {
    NAMES_PER_PLACE = 256,
    FIRST_AFTER_CALL = 128,
    FIRST_JOINED = 1 << 30,
};

/* One operation being run. */
struct running_op {
    const struct flow_machine *machine;
    struct flow_state *state;
    const struct pl_op *op;
    uint32_t name;
};

void flow_machine_init(struct flow_machine *machine, struct pl_image *image)
{
    *machine = (struct flow_machine){
        .image = image, .arch = image->arch, .arena = g_ptr_array_new_with_free_func(g_free)};
    machine->global_pointer = pl_image_global_pointer(image, &machine->global_value);
}

void flow_machine_clear(struct flow_machine *machine)
{
    g_ptr_array_unref(machine->arena);
}

size_t flow_state_size(const struct flow_machine *machine)
{
    return offsetof(struct flow_state, registers) +
           machine->arch->register_count * sizeof(struct flow_value);
}

void flow_state_init(const struct flow_machine *machine, struct flow_state *state)
{
    memset(state, 0, offsetof(struct flow_state, registers));
    for (unsigned reg = 0; reg < PL_REG_LIMIT; reg++)
        state->registers[reg] = value_unknown(reg);
    state->registers[machine->arch->sp].is_frame = true;
    if (machine->global_pointer)
        state->registers[machine->global_pointer] = value_constant(machine->global_value, true);
}

bool flow_state_frame_is_gone(const struct flow_machine *machine, const struct flow_state *state)
{
    const struct flow_value *sp = &state->registers[machine->arch->sp];
    return sp->name == machine->arch->sp && sp->offset == 0;
}

bool flow_state_frame_is_live(const struct flow_machine *machine, const struct flow_state *state)
{
    const struct flow_value *sp = &state->registers[machine->arch->sp];
    return sp->name == machine->arch->sp && sp->offset < 0;
}

uint64_t flow_value_slot(const struct flow_machine *machine, const struct flow_value *value)
{
    bool is_word = !value->table.stride && value->table.size == machine->arch->word_size;
    return is_word && (value_is_bare(value) || value_is_constant(value)) ? value->table.address : 0;
}

/* In an image that cannot move, any number may be an address. */
static bool is_fixed_address(const struct flow_machine *machine, uint64_t number)
{
    const GArray *segments = machine->image->segments;

    if (machine->image->header.e_type != ET_EXEC)
        return false;
    for (unsigned i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (number - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static struct flow_value number_value(const struct flow_machine *machine, uint64_t number,
                                      bool moves)
{
    return value_constant(number, moves || is_fixed_address(machine, number));
}

static void observe(const struct running_op *running, const struct flow_value *value,
                    enum address_use use)
{
    const struct flow_machine *machine = running->machine;

    if (machine->observe && value->is_address && (value_is_constant(value) || use != ADDRESS_MADE))
        machine->observe(machine->observer, value->offset & pl_word_mask(machine->arch), use,
                         value_is_constant(value) ? running->op->memory.size : 0);
}

/* How many numbers pass a comparison under a condition, or 0 if that sets no bound. */
static uint32_t passing(const struct comparison *comparison, enum pl_condition condition)
{
    if (!comparison->name)
        return 0;
    if (comparison->is_unsigned && condition >= PL_IF_LESS && condition <= PL_IF_LESS_EQUAL)
        condition += PL_IF_BELOW - PL_IF_LESS;
    if (condition == (comparison->is_swapped ? PL_IF_ABOVE : PL_IF_BELOW))
        return comparison->limit;
    if (condition == (comparison->is_swapped ? PL_IF_ABOVE_EQUAL : PL_IF_BELOW_EQUAL))
        return comparison->limit + 1;
    return 0;
}

/* The check replaces what was known, even of a constant: it tells how long the table is. */
static void narrow(struct flow_value *value, uint32_t name, uint32_t count)
{
    if (value->name != name || value->is_frame || (value_is_constant(value) && value->is_address))
        return;
    if (value_is_constant(value) || value->choices)
        *value = value_unknown(name);
    value->bound = (struct bound){count, true};
}

bool flow_would_narrow(const struct flow_state *state, enum pl_condition condition, pl_reg flags)
{
    return flags >= PL_FLAGS && passing(&state->comparisons[flags - PL_FLAGS], condition);
}

void flow_assume(const struct flow_machine *machine, struct flow_state *state,
                 enum pl_condition condition, pl_reg flags)
{
    if (!flow_would_narrow(state, condition, flags))
        return;

    const struct comparison *comparison = &state->comparisons[flags - PL_FLAGS];
    uint32_t count = passing(comparison, condition);
    for (unsigned reg = 1; reg < machine->arch->register_count; reg++)
        narrow(&state->registers[reg], comparison->name, count);
    for (unsigned i = 0; i < state->cell_count; i++)
        narrow(&state->cells[i].value, comparison->name, count);
}

static struct flow_value read_register(const struct running_op *running, pl_reg reg)
{
    if (reg >= PL_FLAGS && reg < PL_TEMP)
        return value_unknown(running->name);

    struct flow_value value = running->state->registers[reg];
    if (running->op->flags >= PL_FLAGS) {
        const struct comparison *comparison =
            &running->state->comparisons[running->op->flags - PL_FLAGS];
        uint32_t count = passing(comparison, running->op->condition);
        if (count)
            narrow(&value, comparison->name, count);
    }
    value.is_stale = false;
    return value;
}

static struct flow_value read_operand(const struct running_op *running, struct pl_operand operand)
{
    if (operand.kind == PL_OPERAND_REGISTER)
        return read_register(running, operand.reg);
    if (operand.kind == PL_OPERAND_UNKNOWN)
        return value_unknown(running->name);
    return number_value(running->machine, operand.value, operand.kind == PL_OPERAND_ADDRESS);
}

static void write_register(const struct running_op *running, struct flow_value value)
{
    const struct flow_machine *machine = running->machine;
    pl_reg dst = running->op->dst;

    if (dst >= PL_FLAGS)
        running->state->comparisons[dst - PL_FLAGS].name = 0;
    if (!dst || dst == machine->global_pointer)
        return;
    if (value_is_constant(&value) && !value.is_address)
        value.is_address = is_fixed_address(machine, value.offset);
    observe(running, &value, ADDRESS_MADE);
    if (running->op->condition != PL_ALWAYS && dst < PL_FLAGS) {
        struct flow_value old = running->state->registers[dst];
        old.is_stale = false;
        flow_value_join(&value, &old, running->name, machine->arena);
    }
    if (dst == machine->arch->sp && !value.is_frame) {
        value = value_unknown(running->name);
        value.is_frame = true;
    }
    running->state->registers[dst] = value;
}

static struct flow_value combine(const struct running_op *running, enum pl_op_kind kind,
                                 struct flow_value a, struct flow_value b)
{
    struct pl_op op = {.kind = kind, .width = running->machine->arch->word_size};
    return flow_value_compute(&op, &a, &b, running->name, running->machine->arena);
}

/* The displacement is added last, so that it is never lost in an index. */
static struct flow_value address_of(const struct running_op *running)
{
    const struct pl_memory *memory = &running->op->memory;
    struct flow_value address = value_constant(0, false);
    struct flow_value displacement =
        number_value(running->machine, memory->displacement, memory->pc_relative);

    if (memory->segment)
        return value_unknown(running->name);
    if (memory->base) {
        address = read_register(running, memory->base);
        observe(running, &address, ADDRESS_ADDED_TO);
    }
    if (memory->index) {
        struct flow_value index = read_register(running, memory->index);
        if (memory->scale != 1)
            index = combine(running, PL_OP_MULTIPLY, index, value_constant(memory->scale, false));
        address = combine(running, PL_OP_ADD, address, index);
    }
    if (address.choices || value_is_constant(&address) || displacement.is_address)
        address = combine(running, PL_OP_ADD, address, displacement);
    else
        address.offset = (int64_t)((uint64_t)address.offset + memory->displacement);
    if (value_is_constant(&address) && !address.is_address)
        address.is_address = is_fixed_address(running->machine, address.offset);
    observe(running, &address, value_is_constant(&address) ? ADDRESS_ACCESSED : ADDRESS_INDEXED);
    return address;
}

static struct memory_cell cell_at(const struct running_op *running,
                                  const struct flow_value *address)
{
    return (struct memory_cell){
        .offset = pl_cut_signed(address->offset, running->machine->arch->word_size),
        .base = value_is_constant(address) ? 0 : address->name,
        .size = running->op->memory.size,
        .in_frame = address->is_frame,
    };
}

static const struct memory_cell *find_cell(const struct flow_state *state,
                                           const struct memory_cell *wanted)
{
    for (const struct memory_cell *cell = state->cells; cell < state->cells + state->cell_count;
         cell++)
        if (cell->size && cell->base == wanted->base && cell->offset == wanted->offset)
            return cell;
    return NULL;
}

static void remove_cell(struct flow_state *state, unsigned index)
{
    memmove(&state->cells[index], &state->cells[index + 1],
            (--state->cell_count - index) * sizeof(struct memory_cell));
}

/* An address in the frame is taken for a spilled register, which nothing else writes. */
static bool is_spill(const struct memory_cell *cell)
{
    return cell->in_frame &&
           (cell->value.is_frame || (cell->value.is_address && value_is_constant(&cell->value)));
}

static void add_cell(struct flow_state *state, const struct memory_cell *cell)
{
    if (state->cell_count == MAX_CELLS) {
        unsigned victim = 0;
        while (victim < MAX_CELLS - 3 && is_spill(&state->cells[victim]))
            victim++;
        remove_cell(state, victim);
    }
    state->cells[state->cell_count++] = *cell;
}

static struct flow_value load_from_image(const struct running_op *running,
                                         const struct flow_value *address)
{
    const struct flow_machine *machine = running->machine;
    const struct pl_op *op = running->op;
    struct flow_value value = value_unknown(running->name);

    if (op->width < 4 && op->fill != PL_FILL_SIGN)
        value.bound.count = 1U << 8 * op->width;
    if (!address->is_address || address->scale < 0 || address->scale > UINT8_MAX)
        return value;
    value.table = (struct table_read){address->offset & pl_word_mask(machine->arch), address->bound,
                                      address->scale, op->width, op->fill == PL_FILL_SIGN};
    if (address->scale)
        return value;

    struct word word = pl_image_word(machine->image, value.table.address);
    bool is_word = op->width == machine->arch->word_size;
    bool moves = is_word && word.value && (word.kind == WORD_RELATIVE || word.kind == WORD_SYMBOL);
    if (!word.is_constant || !(moves || word.kind == WORD_PLAIN))
        return value;

    struct cursor bytes = pl_image_bytes(machine->image, value.table.address);
    struct flow_value constant = number_value(
        machine, moves ? word.value : pl_op_widen(op, cursor_number(&bytes, op->width), 0), moves);
    constant.table = value.table;
    constant.name = running->name;
    return constant;
}

static struct flow_value load(const struct running_op *running)
{
    struct flow_value address = address_of(running), values[MAX_CHOICES];
    struct memory_cell cell = cell_at(running, &address);
    bool has_cell = address.scale <= 1 && running->op->dst && cell.size == running->op->width;
    const struct memory_cell *known = has_cell ? find_cell(running->state, &cell) : NULL;

    if (known && (known->size == cell.size ||
                  (known->size > cell.size && !running->machine->arch->big_endian))) {
        struct pl_op copy = {.kind = PL_OP_COPY, .width = cell.size, .fill = running->op->fill};
        return flow_value_compute(&copy, &known->value, &known->value, running->name,
                                  running->machine->arena);
    }
    for (unsigned i = 0; i < value_choice_count(&address); i++)
        values[i] = load_from_image(running, value_choice(&address, i));
    cell.value = flow_value_among(values, value_choice_count(&address), running->name,
                                  running->machine->arena);
    if (has_cell && !known && !value_is_constant(&cell.value) && address.name != running->name)
        add_cell(running->state, &cell);
    return cell.value;
}

/* Only what lies at the same base is forgotten. A cell is there to carry a bound from a check to a
 * reload, which a compiler emits only when it knows that nothing in between writes there. */
static void store(const struct running_op *running)
{
    struct flow_state *state = running->state;
    struct flow_value address = address_of(running);
    struct memory_cell cell = cell_at(running, &address);

    cell.value = read_operand(running, running->op->a);
    observe(running, &cell.value, ADDRESS_MADE);
    for (unsigned i = state->cell_count; i-- > 0;) {
        const struct memory_cell *old = &state->cells[i];
        bool overlaps = (uint64_t)old->offset - cell.offset < cell.size ||
                        (uint64_t)cell.offset - old->offset < old->size;
        if (old->base == cell.base && (cell.size ? overlaps : !is_spill(old)))
            remove_cell(state, i);
    }
    if (cell.in_frame && cell.size == running->op->width && running->op->condition == PL_ALWAYS)
        add_cell(state, &cell);
}

static void compare(const struct running_op *running)
{
    const struct pl_op *op = running->op;
    struct flow_value a = read_operand(running, op->a), b = read_operand(running, op->b);
    bool is_swapped =
        value_is_constant(&a) &&
        (!value_is_constant(&b) || (op->b.reg && (uint64_t)a.offset > (uint64_t)b.offset));
    const struct flow_value *number = is_swapped ? &b : &a, *constant = is_swapped ? &a : &b;
    uint64_t limit = pl_cut(constant->offset, op->width);

    write_register(running, value_unknown(running->name));
    if (op->dst >= PL_FLAGS && op->condition == PL_ALWAYS && value_is_constant(constant) &&
        limit < MAX_TABLE_ENTRIES && (value_is_bare(number) || value_is_constant(number)))
        running->state->comparisons[op->dst - PL_FLAGS] = (struct comparison){
            number->name, limit, op->kind == PL_OP_COMPARE_UNSIGNED, is_swapped};
}

static void compute(const struct running_op *running)
{
    const struct pl_op *op = running->op;
    struct flow_value a = read_operand(running, op->a), b = read_operand(running, op->b);

    if (op->kind == PL_OP_ADD) {
        observe(running, &a, ADDRESS_ADDED_TO);
        observe(running, &b, ADDRESS_ADDED_TO);
    }

    struct flow_value result =
        flow_value_compute(op, &a, &b, running->name, running->machine->arena);
    if (op->fill == PL_FILL_KEEP && op->width < 4 && value_is_constant(&result))
        result = value_unknown(running->name);
    write_register(running, result);
}

/* Where the callee is not all known, an address stays in a scratch register, as gcc may know more.
 */
static void run_callee(const struct flow_machine *machine, struct flow_state *state,
                       const struct flow_instruction *call, uint32_t first_name)
{
    const struct pl_arch *arch = machine->arch;
    struct flow_value *sp = &state->registers[arch->sp];
    const struct call_effect *effect =
        pl_effect_of_call(machine->image, call->target, (call->address + call->size) | call->mode);
    pl_reg link = call_link(arch, call->ops, call->op_count);

    sp->offset += pushed_by_call(arch) + effect->popped;
    for (unsigned i = state->cell_count; i-- > 0;) {
        const struct memory_cell *cell = &state->cells[i];
        if ((!effect->fetches_pc && !is_spill(cell)) ||
            (cell->base == sp->name && cell->offset < sp->offset))
            remove_cell(state, i);
    }
    if (!effect->fetches_pc)
        memset(state->comparisons, 0, sizeof(state->comparisons));
    for (unsigned reg = 1; reg < arch->register_count; reg++) {
        struct flow_value *value = &state->registers[reg];
        if (!(effect->changed >> reg & 1) && reg != link)
            continue;
        if (effect->is_leaf || reg == arch->result || reg == link || !value->is_address ||
            value->scale)
            *value = value_unknown(first_name + reg);
        value->is_stale = reg != arch->result && !effect->helper;
    }
    if (effect->fetches_pc)
        state->registers[effect->fetches_pc] = value_constant(call->address + call->size, true);
}

struct flow_value flow_step(const struct flow_machine *machine, struct flow_state *state,
                            const struct flow_instruction *instruction, uint32_t serial)
{
    uint32_t first_name = (serial + 1) * NAMES_PER_PLACE;
    struct flow_value target = value_unknown(first_name);

    for (unsigned i = 0; i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];
        struct running_op running = {machine, state, op, first_name + i};

        if (op->kind == PL_OP_LOAD)
            write_register(&running, load(&running));
        else if (op->kind == PL_OP_STORE)
            store(&running);
        else if (op->kind <= PL_OP_XOR)
            compute(&running);
        else if (op->kind <= PL_OP_COMPARE_UNSIGNED)
            compare(&running);
        else if (op->kind == PL_OP_CLOBBER)
            write_register(&running, value_unknown(running.name));
        else
            target = read_operand(&running, op->a);
        if (op->kind == PL_OP_CALL)
            run_callee(machine, state, instruction, first_name + FIRST_AFTER_CALL);
    }
    return target;
}

/* A quick test for the commonest join that changes nothing: nothing was known before it. An
 * interpreter's dispatch makes tens of thousands of them. */
static inline bool value_covers(const struct flow_value *into, const struct flow_value *other,
                                uint32_t name)
{
    return into->name == name && value_is_bare(into) && !into->choices && !into->bound.count &&
           !into->bound.firm && !into->table.address && !into->table.stride && !into->is_frame &&
           !into->is_address && !into->is_stale && (into->is_sum || !other->is_sum);
}

bool flow_state_join(const struct flow_machine *machine, struct flow_state *into,
                     const struct flow_state *other, uint32_t block)
{
    uint32_t first_name = FIRST_JOINED + block * NAMES_PER_PLACE;
    bool changed = false;

    for (unsigned i = 0; i < PL_FLAGS_COUNT; i++) {
        struct comparison *mine = &into->comparisons[i];
        if (mine->name && (mine->name != other->comparisons[i].name ||
                           mine->limit != other->comparisons[i].limit)) {
            mine->name = 0;
            changed = true;
        }
    }
    for (unsigned reg = 1; reg < machine->arch->register_count; reg++)
        if (!value_covers(&into->registers[reg], &other->registers[reg], first_name + reg))
            changed |= flow_value_join(&into->registers[reg], &other->registers[reg],
                                       first_name + reg, machine->arena);
    /* A cell is emptied in place, as its position is part of the name that it gets here. */
    for (unsigned i = 0; i < into->cell_count; i++) {
        struct memory_cell *cell = &into->cells[i];
        const struct memory_cell *match = cell->size ? find_cell(other, cell) : NULL;

        if (match && match->size == cell->size) {
            changed |= flow_value_join(&cell->value, &match->value, first_name + PL_REG_LIMIT + i,
                                       machine->arena);
        } else if (cell->size) {
            *cell = (struct memory_cell){0};
            changed = true;
        }
    }
    return changed;
}
