#include "engine/unwind/tracker.h"

#include "arch/unwinding.h"

static const struct tracked unknown;

void pl_tracker_init(struct frame_tracker *tracker, struct pl_image *image)
{
    const struct pl_arch *arch = image->arch;

    tracker->image = image;
    tracker->arch = arch;
    tracker->keeps_any_store = tracker->may_have_popped = false;
    tracker->from_hook = unknown;
    tracker->slot_count = 0;
    for (unsigned reg = 0; reg < PL_REG_LIMIT; reg++)
        tracker->values[reg] = reg < arch->register_count ? tracked_start(reg) : unknown;
}

static struct tracked constant(const struct frame_tracker *tracker, uint64_t bits)
{
    int64_t value = pl_cut_signed(bits, tracker->arch->word_size);
    return value == (int32_t)value
               ? (struct tracked){.root = ROOT_CONSTANT, .offsets = {(int32_t)value}}
               : unknown;
}

static bool is_constant(struct tracked value)
{
    return value.root == ROOT_CONSTANT && !value.vectors;
}

static struct tracked plus(struct tracked value, int64_t amount)
{
    int32_t *offset = &value.offsets[value.loads];
    return !value.root || __builtin_add_overflow(*offset, amount, offset) ? unknown : value;
}

struct tracked pl_tracker_operand(const struct frame_tracker *tracker, struct pl_operand operand)
{
    if (operand.kind == PL_OPERAND_REGISTER)
        return tracker->values[operand.reg];
    return pl_operand_is_fixed(operand) ? constant(tracker, operand.value) : unknown;
}

static struct tracked address_of(const struct frame_tracker *tracker,
                                 const struct pl_memory *memory)
{
    struct tracked index = memory->index ? tracker->values[memory->index] : constant(tracker, 0);

    if (memory->segment || !is_constant(index) || is_constant(tracker->values[memory->base]))
        return unknown;
    return plus(plus(tracker->values[memory->base], memory->displacement),
                (int64_t)index.offsets[0] * memory->scale);
}

struct tracked pl_tracker_load(const struct frame_tracker *tracker, struct tracked address)
{
    for (unsigned i = 0; i < tracker->slot_count; i++)
        if (tracked_equal(tracker->slots[i].address, address))
            return tracker->slots[i].value;
    if (!address.root || address.root >= ROOT_CONSTANT || address.loads == MAX_LOADS)
        return unknown;
    address.loads++;
    return address;
}

static void forget(struct frame_tracker *tracker, struct tracked address, unsigned size)
{
    for (unsigned i = tracker->slot_count; i-- > 0;) {
        struct tracked slot = tracker->slots[i].address;
        int64_t distance = (int64_t)slot.offsets[slot.loads] - address.offsets[slot.loads];

        if (slot.loads == address.loads && distance > -tracker->arch->word_size &&
            distance < (int64_t)size && tracked_equal(plus(address, distance), slot))
            tracker->slots[i] = tracker->slots[--tracker->slot_count];
    }
}

static bool is_preserved(const struct pl_arch *arch, unsigned reg)
{
    return reg && reg < arch->register_count &&
           (arch->registers[reg].role == PL_ROLE_PRESERVED || reg == arch->link);
}

static bool is_save(struct tracked value)
{
    return value.root == ROOT_SPENT || (value.root && value.root < ROOT_CONSTANT && !value.loads);
}

static bool may_be_on_stack(const struct pl_arch *arch, struct tracked address)
{
    return address.root == ROOT_OPAQUE || (is_preserved(arch, address.root) && !address.loads);
}

/* Once the slots are full, what a prologue might have saved takes the place of spilled data. */
static void store(struct frame_tracker *tracker, const struct pl_op *op)
{
    struct stack_slot slot = {address_of(tracker, &op->memory), pl_tracker_operand(tracker, op->a)};

    if (!slot.address.root ||
        !(tracker->keeps_any_store || may_be_on_stack(tracker->arch, slot.address)))
        return;
    forget(tracker, slot.address, op->memory.size);
    if (op->memory.size != tracker->arch->word_size)
        return;
    if (tracker->slot_count < MAX_SLOTS) {
        tracker->slots[tracker->slot_count++] = slot;
        return;
    }
    for (unsigned i = 0; i < MAX_SLOTS && is_save(slot.value); i++)
        if (!is_save(tracker->slots[i].value)) {
            tracker->slots[i] = slot;
            return;
        }
}

static struct tracked plus_vectors(struct tracked value, int64_t amount)
{
    return !value.root || value.loads ||
                   __builtin_add_overflow(value.vectors, amount, &value.vectors)
               ? unknown
               : value;
}

static struct tracked compute(const struct frame_tracker *tracker, const struct pl_op *op)
{
    struct tracked a = pl_tracker_operand(tracker, op->a), b = pl_tracker_operand(tracker, op->b);
    bool whole = op->width >= tracker->arch->word_size;

    if (op->kind == PL_OP_LOAD)
        return op->memory.size == tracker->arch->word_size
                   ? pl_tracker_load(tracker, address_of(tracker, &op->memory))
                   : unknown;
    /* A clobber that names its operand only signs or strips a code pointer. */
    if (op->kind == PL_OP_CLOBBER)
        return a;
    if (op->kind > PL_OP_XOR)
        return unknown;
    if (is_constant(a) && (op->kind == PL_OP_COPY || is_constant(b)) &&
        (whole || op->fill != PL_FILL_KEEP))
        return constant(tracker, pl_op_widen(op, pl_op_compute(op, a.offsets[0], b.offsets[0]), 0));
    if (!whole)
        return unknown;
    if (op->kind == PL_OP_COPY)
        return a;
    if (op->kind == PL_OP_ADD && is_constant(a))
        return plus(b, a.offsets[0]);
    if ((op->kind == PL_OP_ADD || op->kind == PL_OP_SUBTRACT) && b.root == ROOT_CONSTANT) {
        int64_t sign = op->kind == PL_OP_ADD ? 1 : -1;
        return plus(b.vectors ? plus_vectors(a, sign * b.vectors) : a, sign * b.offsets[0]);
    }
    if (op->kind == PL_OP_MULTIPLY && op->a.reg && is_constant(b) &&
        op->a.reg == tracker->arch->unwinding->vector_length)
        return plus_vectors(constant(tracker, 0), b.offsets[0]);
    return unknown;
}

/* The code pointer that a transfer goes to, or 0. */
static uint64_t target_of(const struct frame_tracker *tracker, const struct pl_op *transfer)
{
    struct tracked target = pl_tracker_operand(tracker, transfer->a);

    if (pl_operand_is_fixed(transfer->a))
        return transfer->a.value;
    return is_constant(target) ? target.offsets[0] & pl_word_mask(tracker->arch) : 0;
}

/* A call links through another register so as to spare the usual one. */
static void lose_in_call(struct frame_tracker *tracker, const struct call_effect *effect,
                         pl_reg link)
{
    const struct pl_arch *arch = tracker->arch;

    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (effect->changed & register_bit(reg) && reg != arch->link)
            tracker->values[reg] = unknown;
    if (arch->link &&
        (link == arch->link || (effect->is_leaf && effect->changed & register_bit(arch->link))))
        tracker->values[arch->link] = (struct tracked){.root = ROOT_SPENT};
    if (link != arch->link)
        tracker->values[link] = unknown;
}

static void move_sp(struct frame_tracker *tracker, int32_t amount)
{
    tracker->values[tracker->arch->sp] = plus(tracker->values[tracker->arch->sp], amount);
}

static void pop_for_caller(struct frame_tracker *tracker, const struct call_effect *effect)
{
    const struct pl_arch *arch = tracker->arch;

    if (effect->pops_link) {
        tracker->from_hook = tracker->values[arch->link] =
            pl_tracker_load(tracker, tracker->values[arch->sp]);
        forget(tracker, tracker->values[arch->sp], arch->word_size);
    }
    move_sp(tracker, effect->popped);
}

static const struct call_effect *effect_of(const struct frame_tracker *tracker, uint64_t target,
                                           const struct pl_op *ops, unsigned count)
{
    const struct pl_op *linking = linking_op(tracker->arch, ops, count);
    return pl_effect_of_call(tracker->image, target, linking ? linking->a.value : 0);
}

static void come_back(struct frame_tracker *tracker, const struct pl_op *ops, unsigned count)
{
    const struct pl_arch *arch = tracker->arch;
    pl_reg link = call_link(arch, ops, count);
    uint64_t target = target_of(tracker, &ops[count - 1]);
    struct made_call call;

    /* What links through a register of its own is a helper, and must be found even if tracking
     * began after the instruction that builds its address. */
    if (!target && link != arch->link &&
        pl_call_before(tracker->image, tracker->values[link].offsets[0], &call))
        target = call.target;

    const struct call_effect *effect = effect_of(tracker, target, ops, count);

    if (!effect->helper) {
        lose_in_call(tracker, effect, link);
        move_sp(tracker, pushed_by_call(arch));
        pop_for_caller(tracker, effect);
        return;
    }
    lose_in_call(tracker, &(struct call_effect){0}, link);
    for (const struct flow_instruction *at = effect->helper;
         at < effect->helper + effect->helper_length; at++)
        pl_tracker_run(tracker, at->address, at->ops, at->op_count, true);
}

void pl_tracker_enter_call(struct frame_tracker *tracker, uint64_t address, const struct pl_op *ops,
                           unsigned count)
{
    const struct pl_arch *arch = tracker->arch;

    pl_tracker_run(tracker, address, ops, count - 1, true);
    lose_in_call(tracker, effect_of(tracker, target_of(tracker, &ops[count - 1]), ops, count),
                 call_link(arch, ops, count));
    move_sp(tracker, pushed_by_call(arch));
}

void pl_tracker_resume(struct frame_tracker *tracker, uint64_t pointer)
{
    struct made_call call;

    if (!pl_call_before(tracker->image, pointer, &call))
        call = (struct made_call){.link = tracker->arch->link};

    const struct call_effect *effect = pl_effect_of_call(tracker->image, call.target, pointer);
    lose_in_call(tracker, effect, call.link);
    pop_for_caller(tracker, effect);
}

/* Whether a conditional instruction is part of an epilogue, and so of a path that leaves. */
static bool pops(const struct pl_arch *arch, const struct pl_op *ops, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (ops[i].dst == arch->sp)
            return true;
    return false;
}

void pl_tracker_run(struct frame_tracker *tracker, uint64_t address, const struct pl_op *ops,
                    unsigned count, bool taken)
{
    const struct pl_arch *arch = tracker->arch;
    bool transfers = count && ops[count - 1].kind >= PL_OP_BRANCH;

    if (transfers || (count && ops[count - 1].condition == PL_ALWAYS))
        tracker->may_have_popped = false;
    else if (count)
        tracker->may_have_popped |= pops(arch, ops, count);
    /* Paths with and without a conditional call meet right after it. */
    taken |= transfers && ops[count - 1].kind == PL_OP_CALL;
    for (const struct pl_op *op = ops; op < ops + count; op++) {
        bool doubtful = op->condition != PL_ALWAYS && !(transfers && taken);

        if (doubtful && (transfers || pops(arch, ops, count)))
            continue;
        if (op->kind == PL_OP_CALL)
            come_back(tracker, ops, count);
        else if (op->kind == PL_OP_STORE && !doubtful)
            store(tracker, op);
        else if (op->dst)
            tracker->values[op->dst] = doubtful ? unknown : compute(tracker, op);
        if (op->dst == arch->sp && !tracker->values[arch->sp].root)
            tracker->values[arch->sp] =
                (struct tracked){.root = ROOT_OPAQUE, .loads = 1, .offsets = {(int32_t)address}};
    }
}

bool pl_tracker_join(struct frame_tracker *into, const struct frame_tracker *other)
{
    bool changed = false;

    for (pl_reg reg = 1; reg < into->arch->register_count; reg++)
        if (into->values[reg].root && !tracked_equal(into->values[reg], other->values[reg])) {
            into->values[reg] = unknown;
            changed = true;
        }
    /* Slots mostly lie in the same order on both sides, which spares the search. */
    for (unsigned i = into->slot_count; i-- > 0;)
        if ((i >= other->slot_count ||
             memcmp(&into->slots[i], &other->slots[i], sizeof(into->slots[i])) != 0) &&
            !tracked_equal(pl_tracker_load(other, into->slots[i].address), into->slots[i].value)) {
            into->slots[i] = into->slots[--into->slot_count];
            changed = true;
        }
    return changed;
}
