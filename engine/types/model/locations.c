#include "engine/types/model/locations.h"

#include "engine/symbolize/scopes.h"
#include "engine/types/model/dies.h"
#include "engine/types/model/layout.h"

enum {
    MAX_LOCATIONS = 1 << 20 /* in one function; the rest are ignored */
};

struct location_reader {
    struct pl_image *image;
    struct variables *variables;
};

/* Part of a location expression. */
struct expression {
    Dwarf_Attribute *attribute;
    const Dwarf_Op *at, *end;
};

static bool take(struct expression *expression, unsigned atom)
{
    bool found = expression->at < expression->end && expression->at->atom == atom;

    expression->at += found;
    return found;
}

static pl_reg named_register(const struct pl_arch *arch, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        return pl_reg_by_dwarf(arch, op->atom - DW_OP_reg0);
    return op->atom == DW_OP_regx ? pl_reg_by_dwarf(arch, op->number) : PL_NO_REG;
}

static bool is_address(const Dwarf_Op *op)
{
    return op->atom == DW_OP_addr || op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index;
}

static bool constant_of(Dwarf_Attribute *attribute, const Dwarf_Op *op, uint64_t *value)
{
    Dwarf_Attribute entry;

    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        *value = op->atom - DW_OP_lit0;
        return true;
    case DW_OP_addr:
    case DW_OP_const1u ... DW_OP_consts:
        *value = op->number;
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(attribute, op, &entry) == 0 &&
               dwarf_formaddr(&entry, value) == 0;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return dwarf_getlocation_attr(attribute, op, &entry) == 0 &&
               dwarf_formudata(&entry, value) == 0;
    default:
        return false;
    }
}

/* Takes the additions and subtractions of constants that come next, and returns their sum. */
static uint64_t take_offset(struct expression *expression)
{
    for (uint64_t sum = 0, value;;) {
        const Dwarf_Op *op = expression->at;

        if (take(expression, DW_OP_plus_uconst)) {
            sum += op->number;
        } else if (expression->end - op >= 2 &&
                   (op[1].atom == DW_OP_plus || op[1].atom == DW_OP_minus) &&
                   constant_of(expression->attribute, op, &value)) {
            sum += op[1].atom == DW_OP_plus ? value : -value;
            expression->at += 2;
        } else {
            return sum;
        }
    }
}

static pl_reg entry_register(const struct pl_arch *arch, Dwarf_Attribute *attribute,
                             const Dwarf_Op *op)
{
    Dwarf_Attribute inner;
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_getlocation_attr(attribute, op, &inner) != 0 ||
        dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1)
        return PL_NO_REG;
    return named_register(arch, ops);
}

static bool take_base(const struct pl_arch *arch, struct expression *expression,
                      struct location *location)
{
    const Dwarf_Op *op = expression->at++;

    location->offset = op->number;
    switch (op->atom) {
    case DW_OP_breg0 ... DW_OP_breg31:
        return (location->reg = pl_reg_by_dwarf(arch, op->atom - DW_OP_breg0));
    case DW_OP_bregx:
        location->offset = op->number2;
        return (location->reg = pl_reg_by_dwarf(arch, op->number));
    case DW_OP_fbreg:
        location->base = BASE_FRAME;
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        location->base = BASE_ENTRY_VALUE;
        location->offset = 0;
        return (location->reg = entry_register(arch, expression->attribute, op));
    default:
        location->base = BASE_IMAGE;
        return is_address(op) &&
               constant_of(expression->attribute, op, (uint64_t *)&location->offset);
    }
}

/* For a piece of a variable that is a value rather than memory: only pointers are of interest. */
static bool point_through(struct location *location)
{
    struct leaf leaf;

    pl_type_leaf(location->pointee, location->first, location->size, &leaf);
    if (leaf.type->kind != PL_TYPE_POINTER || leaf.is_ambiguous || leaf.offset != location->first)
        return false;
    location->pointee = pl_type_target(leaf.type);
    return true;
}

static bool parse_piece(const struct pl_arch *arch, struct expression expression,
                        struct location *location)
{
    if (expression.at == expression.end)
        return false;
    if ((location->reg = named_register(arch, expression.at)))
        return expression.at + 1 == expression.end && point_through(location);
    if (!take_base(arch, &expression, location))
        return false;
    location->offset += take_offset(&expression);
    if ((location->is_indirect = take(&expression, DW_OP_deref)))
        location->bias = take_offset(&expression);

    bool is_value = take(&expression, DW_OP_stack_value);
    if (expression.at != expression.end)
        return false;
    if (is_value)
        return point_through(location);
    location->is_variable = true;
    return location->base != BASE_IMAGE;
}

static void add_expression(const struct location_reader *reader, struct expression expression,
                           struct location whole)
{
    GArray *locations = reader->variables->locations;

    while (expression.at < expression.end && locations->len < MAX_LOCATIONS) {
        struct expression piece = {expression.attribute, expression.at, expression.at};
        struct location location = whole;

        while (piece.end < expression.end && piece.end->atom != DW_OP_piece)
            if (piece.end++->atom == DW_OP_bit_piece)
                return;
        if (piece.end < expression.end)
            location.size = MIN(piece.end->number, (uint64_t)MAX_TYPE_SIZE);
        if (parse_piece(reader->image->arch, piece, &location)) {
            /* It is meant as the register stands in the body, even between pushes and pops. */
            if (location.base == BASE_REGISTER && location.reg == reader->variables->frame_register)
                location.base = BASE_FRAME;
            g_array_append_val(locations, location);
        }
        whole.first = MIN(whole.first + location.size, MAX_TYPE_SIZE);
        expression.at = piece.end + 1;
    }
}

static void add_locations(const struct location_reader *reader, Dwarf_Attribute *attribute,
                          struct location location, Dwarf_Die *scope)
{
    uint64_t mask = ~(uint64_t)reader->image->arch->mode_mask;
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;

    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(attribute, at, &base, &start, &end, &ops, &count)) > 0;) {
        struct expression expression = {attribute, ops, count ? ops + count : ops};

        location.is_listed = start != 0 || end != (Dwarf_Addr)-1;
        for (ptrdiff_t range = 0;
             location.is_listed || (range = dwarf_ranges(scope, range, &base, &start, &end)) > 0;) {
            location.start = start & mask;
            location.end = end & mask;
            add_expression(reader, expression, location);
            if (location.is_listed)
                break;
        }
    }
}

static void add_pointer(const struct location_reader *reader, Dwarf_Die *die,
                        const struct pl_type *type, Dwarf_Die *scope)
{
    struct scoped_pointer pointer = {.pointee = pl_type_target(type), .variable = die->addr};
    GArray *pointers = reader->variables->pointers;
    Dwarf_Addr base, start, end;

    if (pointer.pointee->kind != PL_TYPE_STRUCT)
        return;
    for (ptrdiff_t at = 0; pointers->len < MAX_LOCATIONS &&
                           (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;) {
        pl_intervals_add(&reader->variables->pointer_scopes, 0, start, end, pointers->len);
        g_array_append_val(pointers, pointer);
    }
}

static void add_variable(const struct location_reader *reader, Dwarf_Die *die, Dwarf_Die *scope,
                         unsigned depth)
{
    const struct pl_type *type = pl_type_of(reader->image, die);
    struct location location = {.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter,
                                .depth = depth,
                                .size = type->size,
                                .pointee = type,
                                .die = *die};
    Dwarf_Attribute attribute;

    if (type->kind == PL_TYPE_POINTER)
        add_pointer(reader, die, type, scope);
    if (dwarf_attr(die, DW_AT_location, &attribute))
        add_locations(reader, &attribute, location, scope);
}

/* scope is the innermost DIE around parent's children that has addresses. */
static void read_scope(const struct location_reader *reader, Dwarf_Die *parent, Dwarf_Die *scope,
                       unsigned depth)
{
    if (depth > MAX_DIE_DEPTH)
        return;
    if (dwarf_hasattr(parent, DW_AT_low_pc) || dwarf_hasattr(parent, DW_AT_ranges))
        scope = parent;
    FOR_EACH_CHILD (die, parent) {
        switch (dwarf_tag(&die)) {
        case DW_TAG_variable:
        case DW_TAG_formal_parameter:
            add_variable(reader, &die, scope, depth);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_inlined_subroutine:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_GNU_formal_parameter_pack:
            read_scope(reader, &die, scope, depth + 1);
            break;
        default:
            break;
        }
    }
}

static size_t single_expression(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute,
                                Dwarf_Op **ops)
{
    size_t count;
    return dwarf_attr(die, name, attribute) && dwarf_getlocation(attribute, ops, &count) == 0
               ? count
               : 0;
}

void pl_variables_read(struct pl_image *image, Dwarf_Die *function, struct variables *variables)
{
    struct location_reader reader = {image, variables};
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;

    *variables = (struct variables){
        .locations = g_array_new(FALSE, FALSE, sizeof(struct location)),
        .pointers = g_array_new(FALSE, FALSE, sizeof(struct scoped_pointer)),
        .found = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    if (!function)
        return;
    size_t count = single_expression(function, DW_AT_frame_base, &attribute, &ops);
    if (count) {
        struct expression rest = {&attribute, ops + 1, ops + count};

        variables->frame_register = named_register(image->arch, ops);
        if (ops->atom == DW_OP_call_frame_cfa)
            variables->frame_offset = (int32_t)take_offset(&rest);
        variables->has_frame_base =
            rest.at == rest.end && (variables->frame_register || ops->atom == DW_OP_call_frame_cfa);
    }
    read_scope(&reader, function, function, 0);
}

void pl_variables_clear(struct variables *variables)
{
    g_clear_pointer(&variables->locations, g_array_unref);
    g_clear_pointer(&variables->pointers, g_array_unref);
    g_clear_pointer(&variables->found, g_array_unref);
    pl_intervals_clear(&variables->pointer_scopes);
    pl_intervals_clear(&variables->located);
}

void pl_pointers_in_scope(struct variables *variables, uint64_t address, GPtrArray *pointers)
{
    pl_intervals_find(&variables->pointer_scopes, 0, address, variables->found);
    pointers->len = 0;
    for (unsigned i = 0; i < variables->found->len; i++)
        g_ptr_array_add(pointers, &g_array_index(variables->pointers, struct scoped_pointer,
                                                 g_array_index(variables->found, uint32_t, i)));
}

bool pl_pointer_is_located(struct variables *variables, const struct scoped_pointer *pointer,
                           uint64_t address)
{
    for (unsigned i = variables->located.items ? UINT_MAX : 0; i < variables->locations->len; i++) {
        const struct location *location = &g_array_index(variables->locations, struct location, i);
        pl_intervals_add(&variables->located, (uintptr_t)location->die.addr, location->start,
                         location->end, i);
    }
    pl_intervals_find(&variables->located, (uintptr_t)pointer->variable, address, variables->found);
    return variables->found->len;
}

bool pl_fixed_location(Dwarf_Die *variable, uint64_t *address, bool *is_thread_local)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count = single_expression(variable, DW_AT_location, &attribute, &ops);

    if (!count || !constant_of(&attribute, ops, address))
        return false;

    struct expression rest = {&attribute, ops + 1, ops + count};
    *is_thread_local =
        take(&rest, DW_OP_form_tls_address) || take(&rest, DW_OP_GNU_push_tls_address);
    *address += take_offset(&rest);
    return rest.at == rest.end && (*is_thread_local || is_address(ops));
}

pl_reg pl_register_location(const struct pl_arch *arch, Dwarf_Die *variable, uint64_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;

    if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &ops, &count, 1) != 1 || count != 1)
        return PL_NO_REG;
    return named_register(arch, ops);
}
