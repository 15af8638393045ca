#include "engine/flow/value.h"

#include <string.h>

enum {
    /* More than this many plain addresses in one register are taken for a walk through memory. */
    MAX_ADDRESS_CHOICES = 3,
};

static struct flow_value below(uint64_t count, uint32_t name)
{
    struct flow_value value = value_unknown(name);

    value.bound.count = count <= MAX_TABLE_ENTRIES ? count : 0;
    return value;
}

static void limit(struct bound *bound, uint64_t count)
{
    if (count && count <= MAX_TABLE_ENTRIES && (!bound->count || count < bound->count))
        *bound = (struct bound){count, false};
}

/* The name is kept: code that checks one width of a number and indexes by another has made sure
 * that they agree. */
static struct flow_value extend(struct flow_value value, unsigned width, enum pl_fill fill,
                                uint32_t name)
{
    if (width >= 8)
        return value;
    if (!value_is_bare(&value) && width >= 4)
        return value;
    if (!value_is_bare(&value))
        value = value_unknown(name);
    if (width == value.table.size)
        value.table.is_signed = fill == PL_FILL_SIGN;
    else if (width < value.table.size)
        value.table = (struct table_read){0};
    limit(&value.bound, UINT64_C(1) << 8 * width);
    return value;
}

/* An index is never negative, so a bound survives a subtraction, if not firmly. */
static struct flow_value add_constant(struct flow_value value, const struct flow_value *constant,
                                      uint32_t name)
{
    if (constant->is_address || value.is_address || value.is_frame || constant->offset == 0 ||
        (value.bound.firm && constant->offset > 0 && value.scale != 1)) {
        value.offset = (int64_t)((uint64_t)value.offset + constant->offset);
        value.is_address |= constant->is_address;
        return value;
    }
    if (value_is_bare(&value) && value.bound.firm && constant->offset < 0 &&
        value.bound.count + constant->offset > 0)
        return below(value.bound.count + constant->offset, name);

    struct flow_value result = value_unknown(name);
    result.scale = value.scale;
    return result;
}

static struct flow_value multiply(struct flow_value value, uint64_t factor, uint32_t name)
{
    if (factor == 1)
        return value;
    if (value.is_address || value.is_frame || value.scale * factor == 0)
        return value_unknown(name);
    value.scale = (int64_t)(value.scale * factor);
    value.offset = (int64_t)(value.offset * factor);
    return value;
}

static struct flow_value add(const struct flow_value *a, const struct flow_value *b, uint32_t name)
{
    if (value_is_constant(a) || value_is_constant(b))
        return value_is_constant(b) ? add_constant(*a, b, name) : add_constant(*b, a, name);
    if (a->name == b->name && !a->offset && !b->offset && (uint64_t)a->scale + b->scale) {
        struct flow_value sum = *a;
        sum.scale = (int64_t)((uint64_t)a->scale + b->scale);
        return sum;
    }

    struct flow_value sum = value_unknown(name);
    sum.is_sum = true;
    return sum;
}

static struct flow_value shift_right(struct flow_value value, const struct pl_op *op,
                                     uint64_t count, uint32_t name)
{
    unsigned bits = 8 * op->width;

    if (count >= bits || value.offset)
        return value_unknown(name);
    if ((uint64_t)__builtin_ctzll(value.scale) >= count && value.scale > 0) {
        unsigned kept = bits - __builtin_ctzll(value.scale);
        value.scale >>= count;
        if (kept == 8U * value.table.size)
            value.table.is_signed = op->kind == PL_OP_SHIFT_RIGHT_SIGNED;
        if (kept < 8 || (kept < 32 && kept % 8)) {
            int64_t scale = value.scale;
            value = below(UINT64_C(1) << kept, name);
            value.scale = scale;
        }
        return value;
    }
    if (value.bound.count && value.scale == 1)
        return below(((value.bound.count - UINT64_C(1)) >> count) + 1, name);
    return below(bits - count < 32 ? UINT64_C(1) << (bits - count) : 0, name);
}

static struct flow_value mask(struct flow_value value, uint64_t bits, uint32_t name)
{
    if (!bits)
        return value_constant(0, false);

    unsigned shift = __builtin_ctzll(bits);
    uint64_t ones = bits >> shift;
    int64_t unit = (int64_t)(UINT64_C(1) << shift);
    bool is_whole = !(ones & (ones + 1)) && !value.offset && value.scale == unit;
    if (is_whole && (ones == UINT8_MAX || ones == UINT16_MAX || ones >= INT32_MAX ||
                     (value.bound.count && value.bound.count - 1 <= ones))) {
        if (ones < pl_cut(UINT64_MAX, value.table.size))
            value.table = (struct table_read){0};
        limit(&value.bound, ones + 1);
        return value;
    }
    value = below(ones + 1, name);
    value.scale = value.bound.count ? unit : 1;
    return value;
}

static struct flow_value with_constant(const struct pl_op *op, const struct flow_value *a,
                                       const struct flow_value *b, uint32_t name)
{
    uint64_t number = pl_cut(b->offset, op->width);
    struct flow_value term = value_constant(pl_cut_signed(number, op->width), b->is_address);

    switch (op->kind) {
    case PL_OP_ADD:
        return add_constant(*a, &term, name);
    case PL_OP_SUBTRACT:
        term.offset = (int64_t)(0 - (uint64_t)term.offset);
        return b->is_address ? value_unknown(name) : add_constant(*a, &term, name);
    case PL_OP_MULTIPLY:
        return multiply(*a, number, name);
    case PL_OP_SHIFT_LEFT:
        return multiply(*a, number < 63 ? UINT64_C(1) << number : 0, name);
    case PL_OP_SHIFT_RIGHT:
    case PL_OP_SHIFT_RIGHT_SIGNED:
        return shift_right(*a, op, number, name);
    case PL_OP_AND:
        /* Clearing or setting the lowest bit of a code pointer leaves its address alone. */
        return term.offset == -2 && (a->is_address || a->table.address) ? *a
                                                                        : mask(*a, number, name);
    case PL_OP_OR:
        return number == 0 || (number == 1 && (a->is_address || a->table.address))
                   ? *a
                   : value_unknown(name);
    default:
        return value_unknown(name);
    }
}

static struct flow_value fold(const struct pl_op *op, const struct flow_value *a,
                              const struct flow_value *b, uint32_t name)
{
    uint64_t result = pl_op_widen(op, pl_op_compute(op, a->offset, b->offset), 0);
    bool moves = op->kind == PL_OP_SUBTRACT ? a->is_address && !b->is_address
                                            : a->is_address || b->is_address;
    struct flow_value value = value_constant(result, moves && op->width >= 4);

    value.name = name;
    if (op->kind == PL_OP_COPY && op->width >= a->table.size)
        value.table = a->table;
    if (op->kind == PL_OP_COPY && a->name)
        value.name = a->name;
    return value;
}

/* Hand-written code jumps to the last few of some unrolled steps: a constant less a masked count.
 */
static struct flow_value subtract(const struct flow_value *a, const struct flow_value *b,
                                  uint32_t name)
{
    struct flow_value result = value_unknown(name);

    if (!value_is_constant(a) || b->scale <= 1 || b->offset || !b->bound.count ||
        b->table.address) {
        result.is_sum = true;
        return result;
    }
    result.offset = (int64_t)(a->offset - (uint64_t)b->scale * (b->bound.count - 1));
    result.scale = b->scale;
    result.bound.count = b->bound.count;
    result.is_address = a->is_address;
    return result;
}

static struct flow_value compute_one(const struct pl_op *op, const struct flow_value *a,
                                     const struct flow_value *b, uint32_t name)
{
    bool commutes = op->kind == PL_OP_ADD || op->kind == PL_OP_MULTIPLY || op->kind >= PL_OP_AND;
    struct flow_value result = value_unknown(name);

    if (value_is_constant(a) && (op->kind == PL_OP_COPY || value_is_constant(b)))
        return fold(op, a, b, name);
    if (op->kind == PL_OP_COPY)
        return extend(*a, op->width, op->fill, name);
    if (value_is_constant(b))
        result = with_constant(op, a, b, name);
    else if (value_is_constant(a) && commutes)
        result = with_constant(op, b, a, name);
    else if (op->kind == PL_OP_ADD)
        result = add(a, b, name);
    else if (op->kind == PL_OP_SUBTRACT)
        result = subtract(a, b, name);
    return op->width < 4 && !value_is_constant(&result) ? extend(result, op->width, op->fill, name)
                                                        : result;
}

static bool has_table(const struct flow_value *value)
{
    for (unsigned i = 0; i < value_choice_count(value); i++)
        if (value_choice(value, i)->table.stride)
            return true;
    return false;
}

struct flow_value flow_value_among(const struct flow_value *values, unsigned count, uint32_t name,
                                   GPtrArray *arena)
{
    if (count == 1)
        return values[0];

    struct flow_value result = value_unknown(name);
    struct choices *choices = g_malloc(sizeof(*choices) + count * sizeof(*values));
    choices->count = count;
    memcpy(choices->values, values, count * sizeof(*values));
    g_ptr_array_add(arena, choices);
    result.choices = choices;
    return result;
}

static struct flow_value without_choices(const struct flow_value *value)
{
    return value->choices ? value_unknown(value->name) : *value;
}

struct flow_value flow_value_compute(const struct pl_op *op, const struct flow_value *a,
                                     const struct flow_value *b, uint32_t name, GPtrArray *arena)
{
    if (!a->choices && !b->choices)
        return compute_one(op, a, b, name);

    /* A choice of addresses is followed only to a table, lest a loop add to it for ever. */
    const struct flow_value *many = a->choices ? a : b;
    struct flow_value left = without_choices(a), right = without_choices(b);
    const struct flow_value *other = many == a ? &right : &left;
    bool sets_mode = value_is_constant(other) &&
                     ((op->kind == PL_OP_OR && other->offset == 1) ||
                      (op->kind == PL_OP_AND && pl_cut_signed(other->offset, op->width) == -2));
    bool stays =
        op->kind == PL_OP_COPY || sets_mode ||
        (op->kind == PL_OP_ADD &&
         (has_table(many) ? other->is_address : !value_is_constant(other) || !other->offset));
    if (!stays)
        return compute_one(op, &left, &right, name);

    struct flow_value results[MAX_CHOICES];
    for (unsigned i = 0; i < many->choices->count; i++)
        results[i] = compute_one(op, &many->choices->values[i], other, name);
    return flow_value_among(results, many->choices->count, op->kind == PL_OP_COPY ? a->name : name,
                            arena);
}

static bool same_table(const struct table_read *a, const struct table_read *b)
{
    return a->address == b->address && a->stride == b->stride && a->size == b->size &&
           a->is_signed == b->is_signed;
}

static bool same_form(const struct flow_value *a, const struct flow_value *b)
{
    return a->offset == b->offset && a->scale == b->scale && a->is_frame == b->is_frame;
}

static bool widen(struct bound *into, struct bound other)
{
    struct bound old = *into;

    into->count = old.count && other.count ? MAX(old.count, other.count) : 0;
    into->firm = old.firm && other.firm;
    return into->count != old.count || into->firm != old.firm;
}

/* For two values of the same form. */
static bool merge(struct flow_value *into, const struct flow_value *other)
{
    bool changed = widen(&into->bound, other->bound) || (other->is_sum && !into->is_sum);

    into->is_sum |= other->is_sum;
    if (same_table(&into->table, &other->table))
        return widen(&into->table.index, other->table.index) || changed;
    changed |= into->table.address != 0;
    into->table = (struct table_read){0};
    return changed;
}

static bool can_be_choice(const struct flow_value *value)
{
    return value->choices || value->table.stride || value_is_constant(value);
}

/* Returns how many values there now are, or 0 if they are too many or not worth keeping apart. */
static unsigned unite(struct flow_value *all, const struct flow_value *a,
                      const struct flow_value *b, bool *changed)
{
    unsigned count = value_choice_count(a);
    bool tables = has_table(a) || has_table(b);

    if (!can_be_choice(a) || !can_be_choice(b))
        return 0;
    if (!tables && !(value_choice(a, 0)->is_address && value_choice(b, 0)->is_address))
        return 0;
    memcpy(all, value_choice(a, 0), count * sizeof(*all));
    for (unsigned i = 0; i < value_choice_count(b); i++) {
        const struct flow_value *value = value_choice(b, i);
        unsigned at = 0;

        while (at < count && !(same_form(&all[at], value) &&
                               (!value->scale || same_table(&all[at].table, &value->table))))
            at++;
        if (at < count) {
            *changed |= merge(&all[at], value);
            continue;
        }
        if (count >= (tables ? MAX_CHOICES : MAX_ADDRESS_CHOICES))
            return 0;
        all[count++] = *value;
        *changed = true;
    }
    return count;
}

static bool join_contents(struct flow_value *into, const struct flow_value *other, uint32_t name,
                          GPtrArray *arena)
{
    bool two_tables =
        into->table.stride && other->table.stride && !same_table(&into->table, &other->table);

    if (same_form(into, other) && into->choices == other->choices && !two_tables)
        return merge(into, other);

    struct flow_value all[MAX_CHOICES];
    bool changed = false;
    unsigned count = unite(all, into, other, &changed);
    if (count) {
        if (changed)
            *into = flow_value_among(all, count, name, arena);
        return changed;
    }

    struct flow_value unknown = value_unknown(name);
    unknown.is_frame = into->is_frame && other->is_frame;
    unknown.is_sum = into->is_sum || other->is_sum;
    changed = !same_form(into, &unknown) || into->choices || into->bound.count ||
              into->table.address || into->name != name || into->is_sum != unknown.is_sum;
    *into = unknown;
    return changed;
}

bool flow_value_join(struct flow_value *into, const struct flow_value *other, uint32_t name,
                     GPtrArray *arena)
{
    bool is_stale = into->is_stale;

    if (is_stale != other->is_stale) {
        if (is_stale)
            *into = *other;
        return is_stale;
    }

    bool changed = join_contents(into, other, name, arena);
    into->is_stale = is_stale;
    if (into->name == other->name || into->name == name)
        return changed;
    into->name = name;
    return true;
}
