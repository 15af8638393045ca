/* Moves, extensions, exchanges and the stack. */
#include "arch/x86/families.h"

static void move_with_modrm(struct x86 *x86, unsigned width, bool to_reg)
{
    struct x86_place reg = x86_register(x86, width), rm = x86_rm(x86, width);
    x86_move(x86, to_reg ? reg : rm, to_reg ? rm : reg, PL_FILL_ZERO);
}

static void move_absolute(struct x86 *x86)
{
    struct pl_memory memory = {.segment = x86->encoding.memory.segment,
                               .displacement = x86->immediate};
    struct x86_place ax = x86_fixed(X86_AX, x86_width(x86));
    struct x86_place other = x86_at(x86_memory(x86, memory, ax.width));
    bool stores = x86->encoding.opcode & 2;

    x86_move(x86, stores ? other : ax, stores ? ax : other, PL_FILL_ZERO);
}

static void extend(struct x86 *x86, unsigned from_width, enum pl_fill fill)
{
    unsigned width = x86->encoding.operand_size;
    x86_move(x86, x86_register(x86, width), x86_rm(x86, from_width < width ? from_width : width),
             fill);
}

static void load_address(struct x86 *x86)
{
    struct pl_memory memory = x86->encoding.memory;
    struct x86_place to = x86_register(x86, x86->encoding.operand_size);

    if (x86->encoding.address_size < to.width)
        memory = x86_memory(x86, memory, 0);
    x86_sum_address(x86, to, memory);
}

static void move_if(struct x86 *x86)
{
    struct x86_place to = x86_register(x86, x86->encoding.operand_size);
    struct pl_operand value = x86_read(x86, x86_rm(x86, to.width));

    /* Even if the condition fails, the source is read and a 32-bit destination zero-extended. */
    x86_move(x86, to, to, PL_FILL_ZERO);
    lift_when(x86->lift, x86_condition(x86), PL_FLAGS);
    x86_write(x86, to, value);
}

static void set_if(struct x86 *x86)
{
    struct lift *lift = x86->lift;
    pl_reg truth = lift_copy(lift, 1, lift_temp(lift), lift_constant(0))->dst;

    lift_when(lift, x86_condition(x86), PL_FLAGS);
    lift_copy(lift, 1, truth, lift_constant(1));
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
    x86_write(x86, x86_rm(x86, 1), lift_register(truth));
}

/* Reads a place into a temporary, which a write to the place then leaves alone. */
static struct pl_operand save(struct x86 *x86, struct x86_place place)
{
    struct x86_place saved = x86_fixed(lift_temp(x86->lift), place.width);

    x86_move(x86, saved, place, PL_FILL_ZERO);
    return lift_register(saved.reg);
}

static void exchange(struct x86 *x86, struct x86_place reg)
{
    struct x86_place rm = x86_rm(x86, reg.width);

    if (x86_same_register(reg, rm)) {
        x86_move(x86, reg, reg, PL_FILL_ZERO);
        return;
    }
    struct pl_operand old = save(x86, rm);
    x86_move(x86, rm, reg, PL_FILL_ZERO);
    x86_write(x86, reg, old);
}

static void exchange_and_add(struct x86 *x86)
{
    struct x86_place reg = x86_register(x86, x86_width(x86)), rm = x86_rm(x86, reg.width);
    struct pl_operand old = save(x86, rm);

    x86_compute(x86, PL_OP_ADD, rm, old, x86_read(x86, reg));
    if (!x86_same_register(reg, rm))
        x86_write(x86, reg, old);
    lift_clobber(x86->lift, PL_FLAGS);
}

static void compare_and_exchange(struct x86 *x86)
{
    struct lift *lift = x86->lift;
    struct x86_place reg = x86_register(x86, x86_width(x86)), rm = x86_rm(x86, reg.width);
    struct pl_operand old = save(x86, rm), wanted = x86_read(x86, reg);

    lift_compute(lift, PL_OP_COMPARE, reg.width, PL_FLAGS, lift_register(X86_AX), old);
    lift_when(lift, PL_IF_EQUAL, PL_FLAGS);
    x86_write(x86, rm, wanted);
    lift_when(lift, PL_IF_NOT_EQUAL, PL_FLAGS);
    /* Memory is written whatever the outcome. */
    if (!rm.reg)
        x86_write(x86, rm, old);
    x86_write(x86, x86_fixed(X86_AX, reg.width), old);
}

static void compare_and_exchange_pair(struct x86 *x86)
{
    struct pl_memory memory = x86_rm(x86, x86->encoding.wide ? 16 : 8).memory;

    lift_load(x86->lift, PL_NO_REG, memory);
    lift_store(x86->lift, memory, lift_unknown());
    lift_clobber(x86->lift, X86_AX);
    lift_clobber(x86->lift, X86_DX);
    lift_clobber(x86->lift, PL_FLAGS);
}

static struct pl_operand pop_value(struct x86 *x86)
{
    pl_reg value = lift_temp(x86->lift);

    x86_pop(x86, x86_fixed(value, x86_stack_width(x86)));
    return lift_register(value);
}

/* An address that uses the stack pointer sees it after the pop. */
static void pop_to_modrm(struct x86 *x86)
{
    struct pl_operand value = pop_value(x86);
    x86_write(x86, x86_rm(x86, x86_stack_width(x86)), value);
}

static void push_or_pop_all(struct x86 *x86, bool pushes)
{
    int width = (int)x86->encoding.operand_size;

    for (int i = 0; i < 8; i++) {
        struct x86_place reg = x86_fixed(x86_general(i), width);
        struct x86_place slot = x86_at((struct pl_memory){
            .base = X86_SP, .size = width, .displacement = ((pushes ? -1 : 7) - i) * width});
        if (pushes)
            x86_move(x86, slot, reg, PL_FILL_ZERO);
        else if (reg.reg != X86_SP)
            x86_move(x86, reg, slot, PL_FILL_ZERO);
    }
    x86_adjust(x86, X86_SP, (pushes ? -8 : 8) * width);
}

static void enter(struct x86 *x86)
{
    unsigned width = x86_stack_width(x86);
    int64_t locals = x86->immediate & 0xffff, level = x86->immediate >> 16 & 31;

    x86_push(x86, width, lift_register(X86_BP));
    if (level > 1)
        lift_load(x86->lift, PL_NO_REG,
                  (struct pl_memory){.base = X86_BP,
                                     .size = (level - 1) * width,
                                     .displacement = (1 - level) * width});
    if (level > 0)
        lift_store(x86->lift,
                   (struct pl_memory){
                       .base = X86_SP, .size = level * width, .displacement = -level * width},
                   lift_unknown());
    x86_write(x86, x86_fixed(X86_BP, width), lift_register(X86_SP));
    x86_adjust(x86, X86_SP, -locals - level * width);
}

static void translate(struct x86 *x86)
{
    struct pl_memory memory = {
        .segment = x86->encoding.memory.segment,
        .base = X86_BX,
        .index = lift_extend(x86->lift, 1, PL_FILL_ZERO, lift_register(X86_AX)).reg,
        .scale = 1};
    x86_move(x86, x86_fixed(X86_AX, 1), x86_at(x86_memory(x86, memory, 1)), PL_FILL_ZERO);
}

static bool lift_stack(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;
    unsigned width = x86_stack_width(x86);

    switch (encoding->opcode) {
    case 0xff:
        if (encoding->extension != 6)
            return false;
        /* fall through */
    case 0x50 ... 0x57:
        x86_push(x86, width, x86_read(x86, x86_rm(x86, width)));
        return true;
    case 0x58 ... 0x5f:
        x86_pop(x86, x86_rm(x86, width));
        return true;
    case 0x60:
    case 0x61:
        push_or_pop_all(x86, encoding->opcode == 0x60);
        return true;
    case 0x68:
    case 0x6a:
        x86_push(x86, width, lift_constant(x86->immediate));
        return true;
    case 0x8f:
        pop_to_modrm(x86);
        return true;
    case 0x06: /* push of a segment selector */
    case 0x0e:
    case 0x16:
    case 0x1e:
    case X86_0F + 0xa0:
    case X86_0F + 0xa8:
    case 0x9c: /* pushf */
        x86_push(x86, width, lift_unknown());
        return true;
    case 0x07: /* pop of a segment selector */
    case 0x17:
    case 0x1f:
        pop_value(x86);
        return true;
    case X86_0F + 0xa1:
    case X86_0F + 0xa9:
        pop_value(x86);
        lift_clobber(x86->lift, encoding->opcode & 8 ? X86_GS : X86_FS);
        return true;
    case 0x9d: /* popf */
        pop_value(x86);
        lift_clobber(x86->lift, PL_FLAGS);
        lift_clobber(x86->lift, X86_DIRECTION);
        return true;
    case 0xc8:
        enter(x86);
        return true;
    case 0xc9: /* leave */
        lift_copy(x86->lift, x86->word_size, X86_SP, lift_register(X86_BP));
        x86_pop(x86, x86_fixed(X86_BP, width));
        return true;
    default:
        return false;
    }
}

static bool lift_exchange(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;

    switch (encoding->opcode) {
    case 0x86:
    case 0x87:
        exchange(x86, x86_register(x86, x86_width(x86)));
        return true;
    case 0x90 ... 0x97:
        if (encoding->rm != 0) /* else nop or pause */
            exchange(x86, x86_fixed(X86_AX, encoding->operand_size));
        return true;
    case X86_0F + 0xb0:
    case X86_0F + 0xb1:
        compare_and_exchange(x86);
        return true;
    case X86_0F + 0xc0:
    case X86_0F + 0xc1:
        exchange_and_add(x86);
        return true;
    case X86_0F + 0xc7:
        if (encoding->extension != 1)
            return false;
        compare_and_exchange_pair(x86);
        return true;
    default:
        return false;
    }
}

bool x86_lift_move(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;
    unsigned opcode = encoding->opcode, size = encoding->operand_size;

    switch (opcode) {
    case 0x63: /* movslq, but arpl in 32-bit code */
        if (x86->word_size != 8)
            return false;
        extend(x86, 4, PL_FILL_SIGN);
        return true;
    case 0x88 ... 0x8b:
        move_with_modrm(x86, x86_width(x86), opcode & 2);
        return true;
    case 0x8c: /* from a segment selector */
        x86_write(x86, x86_rm(x86, 2), lift_unknown());
        return true;
    case 0x8d:
        load_address(x86);
        return true;
    case 0x8e: /* to a segment selector */
        x86_consume(x86, 2);
        if (encoding->extension >= 4)
            lift_clobber(x86->lift, encoding->extension == 4 ? X86_FS : X86_GS);
        return true;
    case 0x98: /* cltq and its narrower forms */
        x86_move(x86, x86_fixed(X86_AX, size), x86_fixed(X86_AX, size / 2), PL_FILL_SIGN);
        return true;
    case 0x99: /* cqto and its narrower forms */
        x86_compute(x86, PL_OP_SHIFT_RIGHT_SIGNED, x86_fixed(X86_DX, size), lift_register(X86_AX),
                    lift_constant(8 * size - 1));
        return true;
    case 0xa0 ... 0xa3:
        move_absolute(x86);
        return true;
    case 0xb0 ... 0xbf:
        x86_write(x86, x86_rm(x86, opcode & 8 ? size : 1), lift_constant(x86->immediate));
        return true;
    case 0xc6:
    case 0xc7:
        if (encoding->extension != 0)
            return false;
        x86_write(x86, x86_rm(x86, x86_width(x86)), lift_constant(x86->immediate));
        return true;
    case 0xd7:
        translate(x86);
        return true;
    case X86_0F + 0x40 ... X86_0F + 0x4f:
        move_if(x86);
        return true;
    case X86_0F + 0x90 ... X86_0F + 0x9f:
        set_if(x86);
        return true;
    case X86_0F + 0xb6:
    case X86_0F + 0xb7:
    case X86_0F + 0xbe:
    case X86_0F + 0xbf:
        extend(x86, opcode & 1 ? 2 : 1, opcode & 8 ? PL_FILL_SIGN : PL_FILL_ZERO);
        return true;
    case X86_0F + 0xc3:   /* movnti */
    case X86_0F38 + 0xf9: /* movdiri */
        move_with_modrm(x86, size, false);
        return true;
    default:
        return lift_stack(x86) || lift_exchange(x86);
    }
}
