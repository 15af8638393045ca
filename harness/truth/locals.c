#include "harness/truth/locals.h"

#include "harness/truth/debug_info.h"

#include <dwarf.h>

enum {
    BASE_FRAME = -1,  /* a location's base is the function's frame base */
    BASE_CFA = -2,    /* the frame base is the canonical frame address */
    BASE_NONE = -3,   /* it is something that is not followed */
    OPAQUE_SIZE = 64, /* how much a variable of unknown size is feared to take */
};

/* Where a variable is, over a range of instructions. */
struct declared_location {
    uint64_t start, end;
    Dwarf_Die variable, scope;
    unsigned inlining; /* how many inlined calls the variable is in */
    int base;          /* or a DWARF register */
    int64_t offset;
    uint64_t piece_size; /* 0 for the whole variable */
    bool is_in_memory;   /* or else its value is base plus offset */
    bool is_listed;      /* one of a list of locations */
};

struct declared_function {
    GArray *locations;
    int frame_base;
    int64_t frame_offset;
    int64_t body_depth; /* the frame address less the body's stack pointer; 0 if not known */
    uint64_t deepest;   /* the largest frame that has been seen */
};

/* What holds at one instruction. */
struct code_point {
    struct declared_function *function;
    GPtrArray *locations;
    int cfa_register;
    int64_t cfa_offset;
};

struct true_locals {
    const struct pl_arch *arch;
    struct debug_units *units;
    struct declared_types *types;
    const char *path;
    DebugInfo *lines;
    Dwarf_CFI *eh_frame;
    GHashTable *functions, *points;
};

static void function_free(void *function)
{
    g_array_unref(((struct declared_function *)function)->locations);
    g_free(function);
}

static void point_free(void *point)
{
    g_ptr_array_unref(((struct code_point *)point)->locations);
    g_free(point);
}

struct true_locals *locals_new(const struct pl_arch *arch, const char *path, Elf *elf,
                               struct debug_units *units, struct declared_types *types)
{
    struct true_locals *locals = g_new(struct true_locals, 1);

    *locals = (struct true_locals){arch,
                                   units,
                                   types,
                                   path,
                                   debug_info_new(),
                                   dwarf_getcfi_elf(elf),
                                   g_hash_table_new_full(NULL, NULL, NULL, function_free),
                                   g_hash_table_new_full(NULL, NULL, NULL, point_free)};
    return locals;
}

void locals_free(struct true_locals *locals)
{
    debug_info_free(locals->lines);
    dwarf_cfi_end(locals->eh_frame);
    g_hash_table_unref(locals->functions);
    g_hash_table_unref(locals->points);
    g_free(locals);
}

/* Reads an operation that names a register, or adds a constant to one. */
static bool read_base(const Dwarf_Op *operation, struct declared_location *location)
{
    uint8_t atom = operation->atom;

    location->is_in_memory = atom != DW_OP_regx && (atom < DW_OP_reg0 || atom > DW_OP_reg31);
    location->offset = location->is_in_memory ? (int64_t)operation->number : 0;
    if (atom == DW_OP_regx || atom == DW_OP_bregx) {
        location->base = (int)(operation->number & INT_MAX);
        location->offset = atom == DW_OP_bregx ? (int64_t)operation->number2 : 0;
    } else if (atom >= DW_OP_reg0 && atom <= DW_OP_breg31) {
        location->base = (atom - DW_OP_reg0) % 32;
    } else {
        location->base = atom == DW_OP_fbreg            ? BASE_FRAME
                         : atom == DW_OP_call_frame_cfa ? BASE_CFA
                                                        : BASE_NONE;
    }
    return location->base != BASE_NONE;
}

static void add_piece(struct declared_function *function, struct declared_location location,
                      const Dwarf_Op *operations, size_t count)
{
    if (!count || !read_base(operations, &location))
        return;
    if (count == 2 && location.is_in_memory && operations[1].atom == DW_OP_stack_value)
        location.is_in_memory = false;
    else if (count != 1)
        return;
    if (location.is_in_memory || !location.piece_size)
        g_array_append_val(function->locations, location);
}

static void add_variable(struct declared_function *function, Dwarf_Die *variable, Dwarf_Die *scope,
                         unsigned inlining)
{
    struct declared_location location = {
        .variable = *variable, .scope = *scope, .inlining = inlining};
    Dwarf_Attribute attribute;
    Dwarf_Addr base;
    Dwarf_Op *operations;
    size_t count;

    if (!dwarf_attr(variable, DW_AT_location, &attribute))
        return;
    for (ptrdiff_t at = 0; (at = dwarf_getlocations(&attribute, at, &base, &location.start,
                                                    &location.end, &operations, &count)) > 0;) {
        size_t first = 0;

        location.is_listed = location.end != UINT64_MAX;
        for (size_t i = 0; i < count; i++)
            if (operations[i].atom == DW_OP_piece) {
                location.piece_size = MAX(operations[i].number, 1);
                add_piece(function, location, operations + first, i - first);
                first = i + 1;
            }
        location.piece_size = 0;
        if (!first)
            add_piece(function, location, operations, count);
    }
}

static void add_scope(struct declared_function *function, Dwarf_Die *parent, Dwarf_Die *scope,
                      unsigned inlining, unsigned depth)
{
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(child);
        bool has_code = dwarf_hasattr(child, DW_AT_low_pc) || dwarf_hasattr(child, DW_AT_ranges);

        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(function, child, scope, inlining);
        else if (tag != DW_TAG_subprogram && depth < MAX_DIE_DEPTH)
            add_scope(function, child, has_code ? child : scope,
                      inlining + (tag == DW_TAG_inlined_subroutine), depth + 1);
    }
}

/* Sets the point's rule for the frame address. Returns where the rule ends, or 0 for no rule. */
static uint64_t read_rule(struct true_locals *locals, uint64_t pc, struct code_point *point)
{
    Dwarf_Frame *frame;
    Dwarf_Addr start, end = 0;
    Dwarf_Op *operations;
    size_t count;

    point->cfa_register = BASE_NONE;
    if (dwarf_cfi_addrframe(locals->eh_frame, pc, &frame) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(debug_units_dwarf(locals->units)), pc, &frame) != 0)
        return 0;
    dwarf_frame_info(frame, &start, &end, NULL);
    if (dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 &&
        operations->atom == DW_OP_bregx) {
        point->cfa_register = (int)operations->number;
        point->cfa_offset = (int64_t)operations->number2;
    }
    free(frame);
    return end;
}

static int sp_number(const struct true_locals *locals)
{
    return locals->arch->registers[locals->arch->sp].dwarf;
}

/* clang gives the stack pointer as a frame base, and means its value in the body. That is the
 * deepest, unless arguments are pushed; then the end of the prologue has it, if the frame is made
 * by there. */
static int64_t find_body_depth(struct true_locals *locals, Dwarf_Die *die)
{
    int64_t entry = locals->arch->word_size, deepest = 0;
    uint64_t deepest_bytes = 0, other_bytes = 0;
    Dwarf_Addr base, pc, end, *breakpoints = NULL;
    struct code_point point = {.cfa_register = BASE_NONE};

    if (!locals->arch->link && dwarf_entry_breakpoints(die, &breakpoints) > 0)
        read_rule(locals, breakpoints[0], &point);
    free(breakpoints);
    if (point.cfa_register == sp_number(locals) && point.cfa_offset > entry)
        return point.cfa_offset;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &pc, &end)) > 0;)
        for (uint64_t next; pc < end && (next = read_rule(locals, pc, &point)) > pc; pc = next) {
            if (point.cfa_register != sp_number(locals))
                continue;
            if (point.cfa_offset > deepest) {
                other_bytes += deepest > entry ? deepest_bytes : 0;
                deepest = point.cfa_offset;
                deepest_bytes = 0;
            }
            if (point.cfa_offset == deepest)
                deepest_bytes += next - pc;
            else if (point.cfa_offset > entry)
                other_bytes += next - pc;
        }
    return locals->arch->link || deepest_bytes > other_bytes ? deepest : 0;
}

static struct declared_function *function_for(struct true_locals *locals, Dwarf_Die *die)
{
    struct declared_function *function = g_hash_table_lookup(locals->functions, die->addr);
    struct declared_location base = {.base = BASE_NONE};
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    if (function)
        return function;
    if (dwarf_attr(die, DW_AT_frame_base, &attribute) &&
        dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1)
        read_base(operations, &base);
    function = g_new(struct declared_function, 1);
    *function = (struct declared_function){
        .locations = g_array_new(FALSE, FALSE, sizeof(struct declared_location)),
        .frame_base = base.base,
        .frame_offset = base.base == BASE_CFA ? 0 : base.offset,
        .body_depth = base.base == BASE_CFA ? 0 : find_body_depth(locals, die),
    };
    add_scope(function, die, die, 0, 0);
    g_hash_table_insert(locals->functions, die->addr, function);
    return function;
}

/* Code that the linker folded belongs to several functions, and so to no sure one. The copies of a
 * C++ inline function have one name, and the first is the one that was kept. */
static struct debug_function *sole_function(struct true_locals *locals, uint64_t pc)
{
    g_autoptr(GPtrArray) units = debug_units_at(locals->units, pc);
    struct debug_function *found = NULL;

    for (unsigned i = 0; i < units->len; i++) {
        g_autoptr(GPtrArray) functions = debug_functions_at(locals->units, units->pdata[i], pc);

        for (unsigned j = 0; j < functions->len; j++) {
            struct debug_function *function = functions->pdata[j];
            const char *name = die_text(&function->die, DW_AT_linkage_name);

            if (found && (!name || g_strcmp0(name, die_text(&found->die, DW_AT_linkage_name)) != 0))
                return NULL;
            if (!found ||
                dwarf_dieoffset(&function->unit->lines) < dwarf_dieoffset(&found->unit->lines))
                found = function;
        }
    }
    return found;
}

static const struct code_point *point_at(struct true_locals *locals, uint64_t pc)
{
    struct code_point *point = g_hash_table_lookup(locals->points, GSIZE_TO_POINTER(pc));

    if (point)
        return point;
    point = g_new0(struct code_point, 1);
    point->locations = g_ptr_array_new();
    g_hash_table_insert(locals->points, GSIZE_TO_POINTER(pc), point);

    struct debug_function *found = sole_function(locals, pc);
    if (!found)
        return point;
    point->function = function_for(locals, &found->die);
    read_rule(locals, pc, point);
    for (unsigned i = 0; i < point->function->locations->len; i++) {
        struct declared_location *location =
            &g_array_index(point->function->locations, struct declared_location, i);
        if (pc >= location->start && pc < location->end)
            g_ptr_array_add(point->locations, location);
    }
    return point;
}

bool locals_has_function(struct true_locals *locals, uint64_t pc)
{
    return point_at(locals, pc)->function != NULL;
}

void locals_in_register(struct true_locals *locals, uint64_t pc, pl_reg reg, GArray *pointers)
{
    const GPtrArray *locations = point_at(locals, pc)->locations;
    int number = reg < locals->arch->register_count ? locals->arch->registers[reg].dwarf : -1;

    for (unsigned i = 0; number >= 0 && i < locations->len; i++) {
        struct declared_location *location = locations->pdata[i];

        if (location->is_in_memory || location->base != number ||
            (!location->is_listed && dwarf_haspc(&location->scope, pc) != 1))
            continue;
        const struct declared_type *type = declared_type_of(locals->types, &location->variable);
        if (type->kind == DECLARED_POINTER)
            g_array_append_val(pointers,
                               ((struct register_pointer){declared_target(locals->types, type),
                                                          location->offset}));
    }
}

/* The stack pointer that the function's locations mean, or 0. gcc means the real one. */
static uint64_t stack_pointer(const struct true_locals *locals, const struct code_point *point,
                              const struct true_frame_state *frame, bool is_frame_base)
{
    struct declared_function *function = point->function;

    if (function->frame_base == BASE_CFA)
        return frame->sp;
    if (point->cfa_register == sp_number(locals))
        return function->body_depth && (is_frame_base || point->cfa_offset == function->body_depth)
                   ? frame->caller_sp + locals->arch->cfa_bias - function->body_depth
                   : 0;
    /* Beside a frame pointer, the tables do not show when an epilogue has moved it. */
    if (!frame->sp || point->cfa_register == BASE_NONE)
        return 0;
    function->deepest = MAX(function->deepest, frame->caller_sp - frame->sp);
    return frame->caller_sp - frame->sp == function->deepest ? frame->sp : 0;
}

/* Returns 0 if it is not known. */
static uint64_t address_of(const struct true_locals *locals, const struct code_point *point,
                           const struct true_frame_state *frame,
                           const struct declared_location *location)
{
    bool is_frame_base = location->base == BASE_FRAME;
    int base = is_frame_base ? point->function->frame_base : location->base;
    uint64_t cfa = frame->caller_sp + locals->arch->cfa_bias, value = 0;

    if (base == BASE_CFA)
        value = cfa;
    else if (base == sp_number(locals))
        value = stack_pointer(locals, point, frame, is_frame_base);
    else if (base >= 0 && base == point->cfa_register)
        value = cfa - point->cfa_offset;
    return value ? value + location->offset + (is_frame_base ? point->function->frame_offset : 0)
                 : 0;
}

/* A scope begins before its later variables do, and until then a temporary may have their slots. */
static bool is_alive(const struct true_locals *locals, struct declared_location *location,
                     uint64_t pc)
{
    if (dwarf_haspc(&location->scope, pc) != 1)
        return false;
    if (location->is_listed || dwarf_tag(&location->variable) == DW_TAG_formal_parameter)
        return true;

    const struct source_place *source = debug_info_at(locals->lines, locals->path, pc);
    return source && location->inlining < source->frame_count &&
           source->frames[source->frame_count - 1 - location->inlining].at.line >=
               die_number(&location->variable, DW_AT_decl_line, 0);
}

void locals_at(struct true_locals *locals, const struct true_frame_state *frame, uint64_t address,
               GArray *variables)
{
    const struct code_point *point = point_at(locals, frame->pc);

    for (unsigned i = 0; i < point->locations->len; i++) {
        struct declared_location *location = point->locations->pdata[i];
        uint64_t start = location->is_in_memory ? address_of(locals, point, frame, location) : 0;

        if (!start || address < start)
            continue;
        const struct declared_type *type = declared_type_of(locals->types, &location->variable);
        uint64_t size = location->piece_size
                            ?: type->kind == DECLARED_OPAQUE ? OPAQUE_SIZE
                                                             : type->size;
        if (address - start >= size)
            continue;
        struct variable_place variable = {
            .type = type,
            .name = die_text(&location->variable, DW_AT_name),
            .identity = location->variable.addr,
            .start = start,
            .size = size,
            .is_sure = !location->piece_size && type->kind != DECLARED_OPAQUE &&
                       is_alive(locals, location, frame->pc),
            .is_a_copy = location->is_listed,
        };
        g_array_append_val(variables, variable);
    }
}
