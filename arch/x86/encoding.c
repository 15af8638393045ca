/* Follows the Intel SDM, volume 2, chapter 2 and appendix A. */
#include "arch/x86/encoding.h"

#include "arch/x86/registers.h"

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct parser {
    const uint8_t *code;
    size_t size;
    size_t position; /* may pass size; the bytes there read as 0 */
    bool long_mode;
    unsigned rex;
    struct x86_encoding *out;
};

pl_reg x86_general(unsigned number)
{
    return number < 8 ? X86_AX + number : X86_R8 + number - 8;
}

static unsigned peek(const struct parser *parser)
{
    return parser->position < parser->size ? parser->code[parser->position] : 0;
}

static unsigned take(struct parser *parser)
{
    unsigned byte = peek(parser);
    parser->position++;
    return byte;
}

static int64_t take_signed(struct parser *parser, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)take(parser) << 8 * i;
    return size ? pl_cut_signed(value, size) : 0;
}

static unsigned extend(const struct parser *parser, unsigned field, unsigned rex_bit)
{
    return (field & 7) | (parser->rex & rex_bit ? 8 : 0);
}

static bool apply_prefix(struct parser *parser, unsigned byte)
{
    struct x86_encoding *out = parser->out;

    switch (byte) {
    case 0x26:
    case 0x2e:
    case 0x36:
    case 0x3e:
    case 0xf0:
        return true;
    case 0x64:
    case 0x65:
        out->memory.segment = byte == 0x64 ? X86_FS : X86_GS;
        return true;
    case 0x66:
        out->operand_size = 2;
        if (out->selector == X86_PLAIN)
            out->selector = X86_66;
        return true;
    case 0x67:
        out->address_size = parser->long_mode ? 4 : 2;
        return true;
    case 0xf2:
    case 0xf3:
        out->selector = byte == 0xf2 ? X86_F2 : X86_F3;
        return true;
    default:
        return false;
    }
}

/* A REX prefix counts only if it is the last. */
static void parse_prefixes(struct parser *parser)
{
    for (;; parser->position++) {
        unsigned byte = peek(parser);
        bool is_rex = parser->long_mode && byte >> 4 == 4;
        if (!is_rex && !apply_prefix(parser, byte))
            return;
        parser->out->has_rex = is_rex;
        parser->rex = is_rex ? byte & 15 : 0;
    }
}

static void parse_vex(struct parser *parser, unsigned escape)
{
    struct x86_encoding *out = parser->out;
    unsigned first = take(parser), second;

    if (escape == 0xc5) {
        second = first & 0x7f;
        first = (first & 0x80) | 0x61;
    } else {
        second = take(parser);
    }
    parser->rex = parser->long_mode ? (~first >> 5 & 7) | (second >> 4 & REX_W) : 0;
    out->scheme = escape == 0x62 ? X86_EVEX : X86_VEX;
    out->selector = 1 << (second & 3);
    out->wide = second >> 7;
    out->vvvv = ~second >> 3 & (parser->long_mode ? 15 : 7);
    out->vector_size = second & 4 ? 32 : 16;
    if (out->scheme == X86_EVEX) {
        unsigned third = take(parser);
        out->vector_size = 16 << (third >> 5 & 3);
        out->broadcast = third & 0x10;
        out->masked = third & 7;
    }
    out->opcode = (first & (out->scheme == X86_EVEX ? 7 : 31)) << 8 | take(parser);
}

static void parse_opcode(struct parser *parser)
{
    struct x86_encoding *out = parser->out;
    unsigned byte = take(parser);

    /* In 32-bit code these escapes are also les, lds and bound, which need a memory operand. */
    if ((byte == 0xc4 || byte == 0xc5 || byte == 0x62) &&
        (parser->long_mode || peek(parser) >= 0xc0)) {
        parse_vex(parser, byte);
        return;
    }
    out->wide = parser->rex & REX_W;
    out->opcode = byte;
    if (byte != 0x0f)
        return;
    byte = take(parser);
    if (byte == 0x38 || byte == 0x3a)
        out->opcode = (byte == 0x38 ? X86_0F38 : X86_0F3A) + take(parser);
    else
        out->opcode = X86_0F + byte;
}

static bool has_modrm(unsigned opcode)
{
    /* For each high nibble of the first two maps, a bit for each low nibble. */
    static const uint16_t rows[] = {
        0x0f0f, 0x0f0f, 0x0f0f, 0x0f0f, 0x0000, 0x0000, 0x0a0c, 0x0000, 0xffff, 0x0000, 0x0000,
        0x0000, 0x00f3, 0xff0f, 0x0000, 0xc0c0, 0xa00f, 0xffff, 0xffff, 0x0000, 0xffff, 0xffff,
        0xffff, 0xff7f, 0x0000, 0xffff, 0xf838, 0xffff, 0x00ff, 0xffff, 0xffff, 0xffff,
    };
    return opcode >= X86_0F38 || rows[opcode >> 4] >> (opcode & 15) & 1;
}

/* Returns the size of the displacement. */
static unsigned parse_short_address(struct pl_memory *memory, unsigned mod, unsigned rm)
{
    static const pl_reg bases[] = {X86_BX, X86_BX, X86_BP, X86_BP, X86_SI, X86_DI, X86_BP, X86_BX};

    if (mod == 0 && rm == 6)
        return 2;
    memory->base = bases[rm];
    if (rm < 4)
        memory->index = rm & 1 ? X86_DI : X86_SI;
    return mod;
}

/* Returns the size of the displacement. */
static unsigned parse_address(struct parser *parser, unsigned mod, unsigned rm)
{
    struct pl_memory *memory = &parser->out->memory;
    unsigned base = rm;

    if (rm == 4) {
        unsigned sib = take(parser), index = extend(parser, sib >> 3, REX_X);
        memory->index = index == 4 ? PL_NO_REG : x86_general(index);
        memory->scale = 1 << (sib >> 6);
        base = sib & 7;
    }
    if (mod == 0 && base == 5) {
        memory->pc_relative = parser->long_mode && rm == 5;
        return 4;
    }
    memory->base = x86_general(extend(parser, base, REX_B));
    return mod == 2 ? 4 : mod;
}

static void parse_modrm(struct parser *parser)
{
    struct x86_encoding *out = parser->out;
    unsigned modrm = take(parser), mod = modrm >> 6;
    bool moves_control_register = out->opcode >= X86_0F + 0x20 && out->opcode <= X86_0F + 0x23;

    out->extension = modrm >> 3 & 7;
    out->reg = extend(parser, out->extension, REX_R);
    out->rm = extend(parser, modrm, REX_B);
    out->has_memory = mod != 3 && !moves_control_register;
    if (!out->has_memory)
        return;
    out->memory.scale = 1;
    unsigned size = out->address_size == 2 ? parse_short_address(&out->memory, mod, modrm & 7)
                                           : parse_address(parser, mod, modrm & 7);
    out->memory.displacement = take_signed(parser, size);
    out->short_displacement = size == 1;
}

bool x86_parse(const uint8_t *code, size_t size, unsigned word_size, struct x86_encoding *encoding)
{
    struct parser parser = {
        .code = code, .size = size, .long_mode = word_size == 8, .out = encoding};

    *encoding = (struct x86_encoding){.scheme = X86_LEGACY,
                                      .selector = X86_PLAIN,
                                      .operand_size = 4,
                                      .address_size = word_size,
                                      .vector_size = 16};
    parse_prefixes(&parser);
    parse_opcode(&parser);
    if (parser.rex & REX_W)
        encoding->operand_size = 8;
    if (has_modrm(encoding->opcode))
        parse_modrm(&parser);
    else
        encoding->rm = extend(&parser, encoding->opcode, REX_B);
    encoding->immediate_offset = parser.position;

    bool is_xop = encoding->opcode == 0x8f && encoding->extension != 0;
    return parser.position <= size && !is_xop;
}
