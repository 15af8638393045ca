/*
 * From call frame instructions to a rule: DWARF 5, section 6.4.2.
 *
 * libdw has an interpreter too. It refuses a whole table row for an opcode that it does not know,
 * takes defaults for registers from its own idea of each ABI, and gives its answer as expressions
 * that would have to be run for every sample. A rule is worked out once and is cheap to run.
 */
#include "engine/unwind/cfi.h"

#include "arch/unwinding.h"

#include <dwarf.h>

enum {
    MAX_REMEMBERED = 16,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
};

enum column_state {
    UNCHANGED,
    UNDEFINED,
    DESCRIBED,
};

struct column {
    enum column_state state;
    struct recipe recipe;
};

/* The return address has the pc's column, unless it has the link register's. Columns for registers
 * that are not followed all share the slot of no register. */
struct cfi_row {
    struct column frame;
    uint64_t frame_since;
    struct column columns[PL_MAX_REGS];
};

struct interpreter {
    const struct pl_arch *arch;
    const struct frame_description *description;
    struct cursor program;
    uint64_t location;
    uint64_t pushed_arguments;
    struct cfi_row row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED];
    unsigned depth;
};

static pl_reg column_of(const struct interpreter *self, uint64_t number)
{
    pl_reg reg = pl_reg_by_dwarf(self->arch, number);

    if (reg || number != self->description->return_column)
        return reg;
    /* A signal frame restores the link register too, so its return column can't be that. */
    return self->arch->link && !self->description->is_signal_frame ? self->arch->link
                                                                   : self->arch->pc;
}

static pl_reg read_column(struct interpreter *self)
{
    return column_of(self, cursor_uleb(&self->program));
}

static struct column described(enum recipe_kind kind, pl_reg base, int64_t offset)
{
    if (offset != (int32_t)offset)
        return (struct column){.state = UNDEFINED};
    return (struct column){DESCRIBED, {.kind = kind, .base = base, .offset = (int32_t)offset}};
}

static struct column from_register(pl_reg base, int64_t offset)
{
    return base ? described(RECIPE_SUM, base, offset) : (struct column){.state = UNDEFINED};
}

static int64_t read_factored(struct interpreter *self, bool is_signed)
{
    return (int64_t)(cursor_leb128(&self->program, is_signed) * self->description->data_factor);
}

/* Most expressions are a register plus an offset, or the word there, and need no interpreter. */
static struct column read_expression(struct interpreter *self, bool load)
{
    struct cursor code = cursor_split(&self->program, cursor_uleb(&self->program));
    struct column general = described(load ? RECIPE_LOAD_EXPRESSION : RECIPE_EXPRESSION, PL_NO_REG,
                                      (int64_t)cursor_left(&code));

    general.recipe.expression = code.at;
    uint8_t opcode = cursor_u8(&code);
    if (opcode < DW_OP_breg0 || opcode > DW_OP_breg31)
        return general;

    pl_reg base = pl_reg_by_dwarf(self->arch, opcode - DW_OP_breg0);
    int64_t offset = cursor_sleb(&code);
    if (!load && cursor_left(&code) == 1 && *code.at == DW_OP_deref)
        load = cursor_u8(&code);
    if (!base || code.failed || cursor_left(&code))
        return general;
    return described(load ? RECIPE_LOAD : RECIPE_SUM, base, offset);
}

static bool define_frame(struct interpreter *self, uint8_t opcode)
{
    struct column *frame = &self->row.frame;
    pl_reg base = frame->recipe.base;
    int64_t offset = frame->recipe.offset;

    switch (opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        base = read_column(self);
        /* fall through */
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        offset = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset
                     ? (int64_t)cursor_uleb(&self->program)
                     : read_factored(self, true);
        break;
    case DW_CFA_def_cfa_register:
        base = read_column(self);
        break;
    case DW_CFA_def_cfa_expression:
        *frame = read_expression(self, false);
        return true;
    default:
        return false;
    }
    *frame = from_register(base, offset);
    frame->recipe.offset = (int32_t)offset;
    self->row.frame_since = self->location;
    return true;
}

static bool define_column(struct interpreter *self, uint8_t opcode)
{
    pl_reg reg = read_column(self);
    struct column *column = &self->row.columns[reg];

    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *column = described(RECIPE_LOAD, FRAME_ADDRESS,
                            read_factored(self, opcode == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        *column =
            described(RECIPE_LOAD, FRAME_ADDRESS, (int64_t) - (uint64_t)read_factored(self, false));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        *column = described(RECIPE_SUM, FRAME_ADDRESS,
                            read_factored(self, opcode == DW_CFA_val_offset_sf));
        return true;
    case DW_CFA_register:
        *column = from_register(read_column(self), 0);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        *column = read_expression(self, opcode == DW_CFA_expression);
        return true;
    case DW_CFA_restore_extended:
        *column = self->initial.columns[reg];
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        column->state = opcode == DW_CFA_undefined ? UNDEFINED : UNCHANGED;
        return true;
    default:
        return false;
    }
}

static bool execute(struct interpreter *self, uint8_t opcode)
{
    const struct frame_description *description = self->description;
    uint8_t operand = opcode & 0x3f;

    switch (opcode > 0x3f ? opcode & 0xc0 : opcode) {
    case DW_CFA_advance_loc:
        self->location += operand * description->code_factor;
        return true;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        self->location += cursor_number(&self->program, 1U << (opcode - DW_CFA_advance_loc1)) *
                          description->code_factor;
        return true;
    case DW_CFA_set_loc:
        self->location = pl_frame_table_pointer(description->table, &self->program,
                                                description->pointer_encoding);
        return true;
    case DW_CFA_offset:
        self->row.columns[column_of(self, operand)] =
            described(RECIPE_LOAD, FRAME_ADDRESS, read_factored(self, false));
        return true;
    case DW_CFA_restore:
        self->row.columns[column_of(self, operand)] =
            self->initial.columns[column_of(self, operand)];
        return true;
    case DW_CFA_remember_state:
        if (self->depth == MAX_REMEMBERED)
            return false;
        self->remembered[self->depth++] = self->row;
        return true;
    case DW_CFA_restore_state:
        if (self->depth == 0)
            return false;
        self->row = self->remembered[--self->depth];
        return true;
    case DW_CFA_GNU_args_size:
        self->pushed_arguments = cursor_uleb(&self->program);
        return true;
    case DW_CFA_nop:
    /* These two mark a signed return address, and we strip them all. */
    case DW_CFA_GNU_window_save:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return true;
    default:
        return define_frame(self, opcode) || define_column(self, opcode);
    }
}

static bool run(struct interpreter *self, struct cursor program, uint64_t address)
{
    self->program = program;
    while (cursor_left(&self->program) && self->location <= address)
        if (!execute(self, cursor_u8(&self->program)))
            return false;
    return !self->program.failed;
}

static void add_recipe(struct rule *rule, pl_reg target, struct recipe recipe)
{
    recipe.target = target;
    rule->recipes[rule->count++] = recipe;
}

static bool make_rule(const struct interpreter *self, struct rule *rule)
{
    const struct pl_arch *arch = self->arch;
    const struct column *columns = self->row.columns;
    pl_reg return_column = column_of(self, self->description->return_column);
    const struct column *return_address = &columns[return_column];

    *rule = (struct rule){
        .via = PL_VIA_CFI,
        .pushed_arguments = MIN(self->pushed_arguments, UINT16_MAX),
        .is_outermost = return_address->state == UNDEFINED,
        .is_signal_frame = self->description->is_signal_frame,
        .lost = register_bit(return_column == arch->pc ? arch->link : return_column),
        .frame = self->row.frame.recipe,
        .frame_since = self->row.frame_since,
    };
    if (rule->is_outermost)
        return true;
    if (self->row.frame.state != DESCRIBED ||
        (return_address->state == UNCHANGED && return_column == arch->pc))
        return false;

    add_recipe(rule, arch->pc,
               return_address->state == DESCRIBED ? return_address->recipe
                                                  : from_register(return_column, 0).recipe);
    add_recipe(rule, arch->sp,
               columns[arch->sp].state == DESCRIBED
                   ? columns[arch->sp].recipe
                   : described(RECIPE_SUM, FRAME_ADDRESS, -arch->cfa_bias).recipe);
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        if (reg == arch->pc || reg == arch->sp || reg == return_column)
            continue;
        if (columns[reg].state == UNDEFINED)
            rule->lost |= register_bit(reg);
        if (columns[reg].state != DESCRIBED)
            continue;
        add_recipe(rule, reg, columns[reg].recipe);
    }
    for (unsigned i = 0; i < rule->count && !arch->unwinding->saves_below_sp; i++)
        if (!rule->is_signal_frame && rule->recipes[i].target != arch->sp)
            rule->recipes[i].restored_to = i ? rule->recipes[i].target : arch->link;
    return true;
}

bool pl_cfi_rule(const struct pl_arch *arch, const struct frame_description *description,
                 uint64_t address, struct rule *rule)
{
    struct interpreter self;

    self.arch = arch;
    self.description = description;
    self.location = description->start & ~(uint64_t)arch->mode_mask;
    self.depth = 0;
    self.pushed_arguments = 0;
    self.row = self.initial = (struct cfi_row){.frame.state = UNDEFINED};
    if (!run(&self, description->initial_program, UINT64_MAX))
        return false;
    self.initial = self.row;
    return run(&self, description->program, address) && make_rule(&self, rule);
}
