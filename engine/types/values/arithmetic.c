#include "engine/types/values/arithmetic.h"

enum {
    MAX_TAG = 7 /* the low bits of a pointer that may be put to other uses */
};

static struct value number(uint64_t value)
{
    return (struct value){(int64_t)value, ORIGIN_NUMBER};
}

struct value pl_value_new(struct dataflow *dataflow, enum origin_kind kind, uint32_t instruction)
{
    uint32_t index = dataflow->origins->len;

    g_array_set_size(dataflow->origins, index + 1);
    *origin_of(dataflow, index) = (struct origin){.kind = kind, .instruction = instruction};
    return (struct value){0, index};
}

static struct value derive(struct dataflow *dataflow, enum origin_kind kind, struct value a,
                           struct value b, int64_t factor, uint32_t at)
{
    struct value value = pl_value_new(dataflow, kind, at);
    struct origin *origin = origin_of(dataflow, value.origin);

    origin->a = a;
    origin->b = b;
    origin->factor = factor;
    return value;
}

static struct value bare(struct value value)
{
    return (struct value){0, value.origin};
}

/* Any origin is a multiple of some other, if only once itself. */
static uint32_t unscaled(const struct dataflow *dataflow, struct value value, uint64_t *factor)
{
    const struct origin *origin = origin_of(dataflow, value.origin);

    *factor = origin->kind == ORIGIN_SCALED ? origin->factor : 1;
    return origin->kind == ORIGIN_SCALED ? origin->a.origin : value.origin;
}

static struct value multiple(struct dataflow *dataflow, uint32_t origin, uint64_t factor,
                             uint64_t offset, uint32_t at)
{
    struct value base = {0, origin};

    if (factor == 0)
        return number(offset);
    return value_plus(derive(dataflow, ORIGIN_SCALED, base, base, factor, at), offset);
}

struct value pl_value_scale(struct dataflow *dataflow, struct value a, int64_t factor, uint32_t at)
{
    uint64_t old, offset = (uint64_t)a.offset * factor;

    if (factor == 1)
        return a;
    if (a.origin == ORIGIN_NUMBER)
        return number(offset);
    uint32_t origin = unscaled(dataflow, a, &old);
    return multiple(dataflow, origin, old * factor, offset, at);
}

/* An offset of thread-local data from the thread pointer stands for its address from the start. */
static bool absorbs(const struct dataflow *dataflow, struct value whole, struct value part)
{
    const struct origin *origin = origin_of(dataflow, whole.origin);

    return part.origin == ORIGIN_NUMBER ||
           (part.origin == ORIGIN_IMAGE && whole.origin == ORIGIN_CPU) ||
           (part.origin == ORIGIN_THREAD &&
            (whole.origin == ORIGIN_BLOCK || origin->is_thread_local));
}

static struct value combine(struct dataflow *dataflow, struct value a, struct value b, int sign,
                            uint32_t at)
{
    uint64_t offset = a.offset + (uint64_t)b.offset * sign, a_factor, b_factor;

    if (b.origin == ORIGIN_NUMBER || (sign > 0 && absorbs(dataflow, a, b)))
        return (struct value){offset, a.origin};
    if (sign > 0 && absorbs(dataflow, b, a))
        return (struct value){offset, b.origin};
    if (a.origin == ORIGIN_NUMBER)
        return value_plus(pl_value_scale(dataflow, b, -1, at), a.offset);

    uint32_t origin = unscaled(dataflow, a, &a_factor);
    if (origin == unscaled(dataflow, b, &b_factor))
        return multiple(dataflow, origin, a_factor + b_factor * sign, offset, at);
    return value_plus(derive(dataflow, ORIGIN_SUM, bare(a), bare(b), sign, at), offset);
}

struct value pl_value_add(struct dataflow *dataflow, struct value a, struct value b, uint32_t at)
{
    return combine(dataflow, a, b, 1, at);
}

struct value pl_value_choice(struct dataflow *dataflow, struct value a, struct value b, uint32_t at)
{
    if (value_equal(a, b) || b.origin == ORIGIN_NOTHING)
        return a;
    return derive(dataflow, ORIGIN_CHOICE, a, b, 0, at);
}

static struct value mask(struct dataflow *dataflow, struct value a, int64_t bits, uint32_t at)
{
    if (bits == -1 || bits == UINT32_MAX)
        return a;
    if (a.origin == ORIGIN_FRAME && bits < 0)
        return (struct value){(a.offset & bits) + DETACHED_STACK, ORIGIN_FRAME};

    struct value value =
        derive(dataflow, ORIGIN_MASKED, a, number(bits), bits & -(uint64_t)bits, at);
    origin_of(dataflow, value.origin)->keeps_pointer = bits < 0 && ~bits <= MAX_TAG;
    return value;
}

/* A shift up and back down is how some architectures extend an index and scale it. */
static struct value shift_right(struct dataflow *dataflow, struct value a, uint64_t count,
                                uint32_t at)
{
    uint64_t factor;
    uint32_t origin = unscaled(dataflow, a, &factor);

    if (count < 64 && factor % (UINT64_C(1) << count) == 0)
        return multiple(dataflow, origin, (int64_t)factor >> count, a.offset >> count, at);
    return pl_value_new(dataflow, ORIGIN_OPAQUE, at);
}

/* An unsigned index is also scaled by shifting it and the size up, and taking the upper product. */
static struct value multiply_high(struct dataflow *dataflow, const struct pl_op *op, struct value a,
                                  uint64_t constant, uint32_t at)
{
    uint64_t factor;
    uint32_t origin = unscaled(dataflow, a, &factor);

    if (pl_cut(factor * constant, op->width) || !constant)
        return pl_value_new(dataflow, ORIGIN_OPAQUE, at);
    factor = pl_op_compute(op, factor, constant);
    return multiple(dataflow, origin, factor, 0, at);
}

static bool is_aligned(const struct dataflow *dataflow, struct value value, int64_t bits)
{
    const struct origin *origin = origin_of(dataflow, value.origin);

    if (origin->kind == ORIGIN_SCALED)
        return (uint64_t)bits < (origin->factor & -(uint64_t)origin->factor) &&
               !(value.offset & bits);
    return value.origin == ORIGIN_FRAME ||
           (origin->kind == ORIGIN_SUM &&
            (origin->a.origin == ORIGIN_FRAME || origin->b.origin == ORIGIN_FRAME));
}

static struct value with_constant(struct dataflow *dataflow, const struct pl_op *op, struct value a,
                                  int64_t constant, uint32_t at)
{
    switch (op->kind) {
    case PL_OP_MULTIPLY:
        return pl_value_scale(dataflow, a, constant, at);
    case PL_OP_MULTIPLY_HIGH:
        return multiply_high(dataflow, op, a, constant, at);
    case PL_OP_SHIFT_LEFT:
        return pl_value_scale(dataflow, a, (uint64_t)constant < 64 ? UINT64_C(1) << constant : 0,
                              at);
    case PL_OP_SHIFT_RIGHT:
    case PL_OP_SHIFT_RIGHT_SIGNED:
        return constant ? shift_right(dataflow, a, constant, at) : a;
    case PL_OP_AND:
        return mask(dataflow, a, constant, at);
    case PL_OP_OR:
        /* A compiler that knows an address to be aligned adds to it in this way. */
        if (constant == 0 || (constant > 0 && is_aligned(dataflow, a, constant)))
            return value_plus(a, constant);
        /* fall through */
    default:
        return pl_value_new(dataflow, ORIGIN_OPAQUE, at);
    }
}

static struct value compute(struct dataflow *dataflow, const struct pl_op *op, struct value a,
                            struct value b, uint32_t at)
{
    bool commutes = op->kind == PL_OP_MULTIPLY || op->kind == PL_OP_MULTIPLY_HIGH ||
                    op->kind == PL_OP_AND || op->kind == PL_OP_OR;

    if (op->kind == PL_OP_COPY)
        return a;
    if (op->kind == PL_OP_ADD || op->kind == PL_OP_SUBTRACT)
        return combine(dataflow, a, b, op->kind == PL_OP_ADD ? 1 : -1, at);
    if (value_equal(a, b) && op->kind >= PL_OP_AND)
        return op->kind == PL_OP_XOR ? number(0) : a;
    if (b.origin == ORIGIN_NUMBER)
        return with_constant(dataflow, op, a, pl_cut_signed(b.offset, op->width), at);
    if (a.origin == ORIGIN_NUMBER && commutes)
        return with_constant(dataflow, op, b, pl_cut_signed(a.offset, op->width), at);
    return pl_value_new(dataflow, ORIGIN_OPAQUE, at);
}

static bool is_bit(struct value value)
{
    return value.origin == ORIGIN_NUMBER && (uint64_t)value.offset <= 1;
}

static bool is_choice_of_bits(const struct dataflow *dataflow, struct value value)
{
    const struct origin *origin = origin_of(dataflow, value.origin);

    return origin->kind == ORIGIN_CHOICE && !value.offset && is_bit(origin->a) && is_bit(origin->b);
}

/* Half a pointer is of no use as an address, so 32-bit arithmetic is taken not to wrap. */
struct value pl_value_compute(struct dataflow *dataflow, const struct pl_op *op, struct value a,
                              struct value b, struct value old, uint32_t at)
{
    /* A truth value is made in the lowest byte of a register, whose others are then never used. */
    bool copies_byte = op->kind == PL_OP_COPY && op->width == 1;
    struct value value;

    if (a.origin == ORIGIN_NUMBER && (op->kind == PL_OP_COPY || b.origin == ORIGIN_NUMBER) &&
        (op->width >= 4 || op->fill != PL_FILL_KEEP || old.origin == ORIGIN_NUMBER ||
         (copies_byte && is_bit(a))))
        value = number(pl_op_widen(op, pl_op_compute(op, a.offset, b.offset),
                                   old.origin == ORIGIN_NUMBER ? old.offset : 0));
    else if (copies_byte && is_choice_of_bits(dataflow, a))
        value = a;
    else if (op->width < 4)
        value = pl_value_new(dataflow, ORIGIN_OPAQUE, at);
    else if (op->kind == PL_OP_COPY && op->fill == PL_FILL_KEEP && a.origin == ORIGIN_CPU)
        value = (struct value){0, ORIGIN_THREAD}; /* the low half of the thread pointer */
    else
        value = compute(dataflow, op, a, b, at);
    /* A 32-bit index may be counted down in a wider register, by adding nearly 1 << 32. */
    if (value.origin >= FIXED_ORIGINS)
        value.offset =
            pl_cut_signed(value.offset, value.offset >> 16 == UINT16_MAX ? 4 : op->width);
    value.offset = pl_cut_signed(value.offset, dataflow->arch->word_size);
    return value;
}
