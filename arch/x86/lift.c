#include "arch/x86/lift.h"

#include "arch/x86/families.h"

static int64_t read_immediate(const struct lift *lift, unsigned offset)
{
    uint64_t value = 0;

    for (unsigned i = lift->out->size; i > offset; i--)
        value = value << 8 | lift->code[i - 1];
    return offset < lift->out->size ? pl_cut_signed(value, lift->out->size - offset) : 0;
}

static bool lift_by_family(struct x86 *x86)
{
    if (x86->encoding.scheme == X86_LEGACY &&
        (x86_lift_move(x86) || x86_lift_arithmetic(x86) || x86_lift_control(x86) ||
         x86_lift_bits(x86) || x86_lift_string(x86) || x86_lift_x87(x86)))
        return true;
    if (x86->encoding.scheme == X86_VEX && x86_lift_bmi(x86))
        return true;
    return x86_lift_system(x86) || x86_lift_vector(x86);
}

/* capstone leaves out the operands of ud0 and ud1, in which sanitizers put the trap's reason. */
static void include_trap_operands(struct lift *lift)
{
    struct x86_encoding encoding;

    if (x86_parse(lift->code, lift->available, lift->arch->word_size, &encoding) &&
        encoding.immediate_offset < PL_MAX_INSTRUCTION_SIZE)
        lift->out->size = encoding.immediate_offset;
}

void x86_lift_parsed(struct lift *lift, const struct x86_encoding *encoding)
{
    struct x86 x86 = {.lift = lift, .word_size = lift->arch->word_size, .encoding = *encoding};

    x86.immediate = read_immediate(lift, x86.encoding.immediate_offset);
    if (x86.encoding.memory.pc_relative)
        x86.encoding.memory.displacement =
            (int64_t)(lift_next(lift) + x86.encoding.memory.displacement);
    if (!lift_by_family(&x86))
        lift_clobber_all(lift);
}

void x86_lift(struct lift *lift)
{
    struct x86_encoding encoding;

    if (lift->insn->id == X86_INS_UD0 || lift->insn->id == X86_INS_UD1)
        include_trap_operands(lift);
    if (x86_parse(lift->code, lift->out->size, lift->arch->word_size, &encoding))
        x86_lift_parsed(lift, &encoding);
    else
        lift_clobber_all(lift);
}

/* New instructions are mostly VEX or EVEX, whose size follows from their fields. */
unsigned x86_measure(const struct lift *lift)
{
    struct x86_encoding encoding;

    if (!x86_parse(lift->code, lift->available, lift->arch->word_size, &encoding) ||
        encoding.scheme == X86_LEGACY)
        return 1;
    switch (encoding.opcode) {
    case X86_0F + 0x70 ... X86_0F + 0x73:
    case X86_0F + 0xc2:
    case X86_0F + 0xc4 ... X86_0F + 0xc6:
    case X86_0F3A ... X86_0F3A + 0xff:
        return encoding.immediate_offset + 1;
    default:
        return encoding.immediate_offset;
    }
}
