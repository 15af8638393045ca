/* String instructions, and the direction flag that steers them. */
#include "arch/x86/families.h"

enum party {
    NOBODY,
    PORT,
    ACCUMULATOR,
    SOURCE,      /* memory at si */
    DESTINATION, /* memory at di */
};

/* An instruction moves from second to first, or compares first with second. */
static const struct string_form {
    uint8_t opcode; /* of the byte form */
    bool compares;
    enum party first, second;
} forms[] = {
    {0x6c, false, DESTINATION, PORT},        /* ins */
    {0x6e, false, PORT, SOURCE},             /* outs */
    {0xa4, false, DESTINATION, SOURCE},      /* movs */
    {0xa6, true, SOURCE, DESTINATION},       /* cmps */
    {0xaa, false, DESTINATION, ACCUMULATOR}, /* stos */
    {0xac, false, ACCUMULATOR, SOURCE},      /* lods */
    {0xae, true, ACCUMULATOR, DESTINATION},  /* scas */
    {0, false, NOBODY, NOBODY},
};

static pl_reg pointer_of(enum party party)
{
    return party == SOURCE ? X86_SI : party == DESTINATION ? X86_DI : PL_NO_REG;
}

static struct x86_place place_of(struct x86 *x86, enum party party, unsigned width)
{
    struct pl_memory memory = {.segment =
                                   party == SOURCE ? x86->encoding.memory.segment : PL_NO_REG,
                               .base = pointer_of(party)};
    return memory.base ? x86_at(x86_memory(x86, memory, width)) : x86_fixed(X86_AX, width);
}

static void advance(struct x86 *x86, enum party party, int64_t amount)
{
    pl_reg pointer = pointer_of(party);

    if (pointer)
        x86_compute(x86, PL_OP_ADD, x86_fixed(pointer, x86->encoding.address_size),
                    lift_register(pointer), lift_constant(amount));
}

static void lift_once(struct x86 *x86, const struct string_form *form, unsigned width)
{
    struct x86_place first = place_of(x86, form->first, width);
    struct x86_place second = place_of(x86, form->second, width);

    if (form->compares) {
        struct pl_operand a = x86_read(x86, first);
        lift_compute(x86->lift, PL_OP_COMPARE, width, PL_FLAGS, a, x86_read(x86, second));
    } else if (form->first == PORT) {
        lift_load(x86->lift, PL_NO_REG, second.memory);
    } else if (form->second == PORT) {
        x86_write(x86, first, lift_unknown());
    } else {
        x86_move(x86, first, second, PL_FILL_ZERO);
    }
    for (int down = 0; down < 2; down++) {
        int64_t amount = down ? -(int64_t)width : width;
        lift_when(x86->lift, down ? PL_IF_NOT_EQUAL : PL_IF_EQUAL, X86_DIRECTION);
        advance(x86, form->first, amount);
        advance(x86, form->second, amount);
    }
}

static void touch_repeatedly(struct x86 *x86, enum party party, bool written)
{
    struct x86_place place = place_of(x86, party, 0);

    place.memory.partial = true;
    if (party == PORT)
        return;
    if (written)
        x86_write(x86, place, lift_unknown());
    else if (!place.reg)
        lift_load(x86->lift, PL_NO_REG, place.memory);
}

static void lift_repeated(struct x86 *x86, const struct string_form *form)
{
    touch_repeatedly(x86, form->second, false);
    touch_repeatedly(x86, form->first, !form->compares);
    lift_clobber(x86->lift, pointer_of(form->first));
    lift_clobber(x86->lift, pointer_of(form->second));
    lift_clobber(x86->lift, X86_CX);
    if (form->compares)
        lift_clobber(x86->lift, PL_FLAGS);
}

bool x86_lift_string(struct x86 *x86)
{
    unsigned opcode = x86->encoding.opcode, width = x86_width(x86);
    const struct string_form *form = forms;

    if (opcode == 0xfc || opcode == 0xfd) { /* cld, std */
        lift_compute(x86->lift, PL_OP_COMPARE, 1, X86_DIRECTION, lift_constant(opcode & 1),
                     lift_constant(0));
        return true;
    }
    while (form->opcode && form->opcode != (opcode & ~1U))
        form++;
    if (!form->opcode)
        return false;
    if (width == 8 && (form->first == PORT || form->second == PORT))
        width = 4;
    if (x86->encoding.selector & (X86_F2 | X86_F3))
        lift_repeated(x86, form);
    else
        lift_once(x86, form, width);
    return true;
}
