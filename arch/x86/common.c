/* The integer instructions that make up most of any program. Their sizes follow from their fields
 * (Intel SDM, volume 2, appendix A), so they can be lifted without capstone. */
#include "arch/x86/lift.h"

enum {
    UNCOMMON = -1,
    OPERAND_SIZE_PREFIX = 0x66,
};

static int transfer_immediate(const struct x86_encoding *encoding)
{
    switch (encoding->opcode) {
    case 0x50 ... 0x5f:
    case 0xc3:
        return 0;
    case 0x70 ... 0x7f:
    case 0xeb:
        return 1;
    case 0xe8:
    case 0xe9:
    case X86_0F + 0x80 ... X86_0F + 0x8f:
        return 4;
    case 0xff:
        return encoding->extension % 2 == 0 ? 0 : UNCOMMON;
    default:
        return UNCOMMON;
    }
}

static int immediate_size(const struct x86_encoding *encoding)
{
    int full = encoding->operand_size == 2 ? 2 : 4;
    unsigned form = encoding->opcode % 8;

    switch (encoding->opcode) {
    case 0x00 ... 0x3f:
        return form < 4 ? 0 : form == 4 ? 1 : form == 5 ? full : UNCOMMON;
    case 0x63:
        return encoding->wide ? 0 : UNCOMMON;
    case 0x84 ... 0x85:
    case 0x88 ... 0x8b:
    case X86_0F + 0x40 ... X86_0F + 0x4f:
    case X86_0F + 0x90 ... X86_0F + 0x9f:
    case X86_0F + 0xaf:
    case X86_0F + 0xb6:
    case X86_0F + 0xbe:
        return 0;
    case 0x8d:
        return encoding->has_memory ? 0 : UNCOMMON;
    case 0x80:
    case 0x83:
    case 0xa8:
    case 0xc1:
        return 1;
    case 0x69:
    case 0x81:
    case 0xa9:
        return full;
    case 0xb8 ... 0xbf:
        return (int)encoding->operand_size;
    case 0xc6 ... 0xc7:
        return encoding->extension ? UNCOMMON : encoding->opcode == 0xc6 ? 1 : full;
    default:
        return encoding->selector == X86_PLAIN ? transfer_immediate(encoding) : UNCOMMON;
    }
}

/* Whether it has no prefixes but one for the operand's size and a REX, in that order. */
static bool has_plain_prefixes(const uint8_t *code, const struct x86_encoding *encoding)
{
    unsigned count = (code[0] == OPERAND_SIZE_PREFIX) + encoding->has_rex;

    return encoding->scheme == X86_LEGACY &&
           code[count] == (encoding->opcode < X86_0F ? encoding->opcode : 0x0f);
}

bool x86_lift_common(struct lift *lift)
{
    struct x86_encoding encoding;

    if (!x86_parse(lift->code, lift->available, lift->arch->word_size, &encoding) ||
        !has_plain_prefixes(lift->code, &encoding))
        return false;

    int immediate = immediate_size(&encoding);
    if (immediate == UNCOMMON || encoding.immediate_offset + immediate > lift->available)
        return false;
    lift->out->size = encoding.immediate_offset + immediate;
    x86_lift_parsed(lift, &encoding);
    return true;
}
