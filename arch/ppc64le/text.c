/* The text of Power instructions, where capstone has none or a misleading one. */
#include "arch/ppc64le/instruction.h"
#include "arch/ppc64le/spellings.h"

#include <glib.h>
#include <inttypes.h>

/* An instruction being read by one shape. */
struct operand_reading {
    const struct power_instruction *in;
    GString *operands;
    uint32_t used; /* the bits that the operands took */
    bool records;
};

static unsigned take(struct operand_reading *reading, unsigned first, unsigned last)
{
    reading->used |= UINT32_MAX >> first & UINT32_MAX << (31 - last);
    return power_field(reading->in, first, last);
}

static unsigned take_vector_scalar(struct operand_reading *reading, char letter, unsigned first)
{
    static const uint8_t highest_bits[] = {[6] = 31, [11] = 29, [16] = 30, [21] = 28};
    unsigned highest = letter == 'y' ? 5 : letter == 'z' ? 15 : highest_bits[first];

    if (letter == 'p')
        return take(reading, 10, 10) << 5 | take(reading, 6, 9) << 1;
    return take(reading, highest, highest) << 5 | take(reading, first, first + 4);
}

static void append_memory(struct operand_reading *reading, int64_t displacement)
{
    const struct power_instruction *in = reading->in;
    unsigned base = take(reading, 11, 15);

    if (in->pc_relative)
        g_string_append_printf(reading->operands, "0x%" PRIx64,
                               in->lift->out->address + displacement);
    else
        g_string_append_printf(reading->operands, "%" PRId64 "(%s%u)", displacement,
                               base ? "r" : "", base);
}

static void append_operand(struct operand_reading *reading, char letter, unsigned first,
                           unsigned last)
{
    const struct power_instruction *in = reading->in;
    GString *text = reading->operands;

    g_string_append(text, text->len ? ", " : " ");
    switch (letter) {
    case 'x' ... 'z':
    case 'p':
        g_string_append_printf(text, "vs%u", take_vector_scalar(reading, letter, first));
        break;
    case 'c':
    case 'a':
        g_string_append_printf(text, "%s%u", letter == 'c' ? "cr" : "a",
                               take(reading, first, first + 2));
        break;
    case 'u':
        g_string_append_printf(text, "%u", take(reading, first, last));
        break;
    case 'd':
        take(reading, first, last);
        append_memory(reading, in->immediate & -(INT64_C(1) << (31 - last)));
        break;
    case 'h':
        append_memory(reading, 8 * (int)(take(reading, 31, 31) << 5 | take(reading, 6, 10)) - 512);
        break;
    case 'i':
        g_string_append_printf(text, "0x%x", in->prefix_word << 16 | take(reading, 16, 31));
        break;
    case 'm':
        g_string_append_printf(text, "0x%x", (uint16_t)in->prefix_word);
        break;
    default:
        g_string_append_printf(text, "%c%u", letter, take(reading, first, first + 4));
    }
}

static void read_operands(struct operand_reading *reading, const char *operands)
{
    while (*operands) {
        char letter = *operands++, *end = (char *)operands;
        unsigned first = g_ascii_isdigit(*end) ? strtoul(end, &end, 10) : 0;
        unsigned last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        if (letter == '.')
            reading->records = take(reading, first, first);
        else
            append_operand(reading, letter, first, last);
        operands = end + (*end == ' ');
    }
}

static bool describe_by(const struct power_instruction *in, const struct power_shape *shape,
                        const char *lead)
{
    for (const struct power_spelling *spelling = shape->spellings; spelling->mnemonic; spelling++) {
        if ((in->word & spelling->pattern) != spelling->pattern ||
            in->word >> 27 != spelling->pattern >> 27)
            continue;

        g_autoptr(GString) operands = g_string_new(NULL);
        struct operand_reading reading = {.in = in, .operands = operands};
        read_operands(&reading, shape->operands);
        if ((in->word & ~reading.used) != spelling->pattern)
            continue;
        if (*lead)
            append_operand(&reading, 'm', 0, 0);
        g_snprintf(in->lift->out->text, sizeof(in->lift->out->text), "%s%s%s%s", lead,
                   spelling->mnemonic, reading.records ? "." : "", operands->str);
        return true;
    }
    return false;
}

bool power_describe(const struct power_instruction *in)
{
    /* A masked matrix operation is the plain one, with the masks in its prefix. */
    bool masked = in->prefix == POWER_PREFIX_MRR && in->opcode == 59;
    const struct power_shape *shape = power_shapes[masked ? POWER_NO_PREFIX : in->prefix];

    for (; shape->operands; shape++)
        if ((!masked || shape->operands[0] == 'a') && describe_by(in, shape, masked ? "pm" : ""))
            return true;
    return false;
}

/* Writes the part of an extended mnemonic that says when a branch is taken, and the operand that
 * goes with it. Returns the suffix for its prediction hint. */
static const char *spell_condition(const struct power_instruction *in, GString *mnemonic,
                                   GString *operands)
{
    static const char *const names[2][4] = {{"ge", "le", "ne", "ns"}, {"lt", "gt", "eq", "so"}};
    static const char *const hints[] = {"", "", "-", "+"};
    bool tests = !(in->rt & POWER_IGNORES_BIT), counts = !(in->rt & POWER_IGNORES_COUNT);
    bool if_set = in->rt & POWER_IF_SET;

    if (counts)
        g_string_append(mnemonic, in->rt & POWER_IF_ZERO ? "dz" : "dnz");
    if (counts && tests) {
        g_string_append(mnemonic, if_set ? "t" : "f");
        g_string_append_printf(operands, " 4*cr%u+%s", in->ra / 4, names[true][in->ra % 4]);
    } else if (counts) {
        return hints[2 * if_set + in->rt % 2];
    } else if (tests) {
        g_string_append(mnemonic, names[if_set][in->ra % 4]);
        if (in->ra >= 4)
            g_string_append_printf(operands, " cr%u", in->ra / 4);
        return hints[in->rt % 4];
    } else if (in->opcode == 16) {
        g_string_append(mnemonic, "c");
        g_string_append_printf(operands, " %u, %u", in->rt, in->ra);
    }
    return "";
}

/* capstone calls "bcl 20, 31" a branch on count, and writes a small target in decimal. */
void power_describe_branch(const struct power_instruction *in, struct pl_operand target)
{
    g_autoptr(GString) mnemonic = g_string_new("b");
    g_autoptr(GString) operands = g_string_new(NULL);
    const char *hint = in->opcode == 18 ? "" : spell_condition(in, mnemonic, operands);

    if (pl_operand_is_fixed(target))
        g_string_append_printf(operands, "%s 0x%" PRIx64, operands->len ? "," : "",
                               (uint64_t)target.value);
    else
        g_string_append(mnemonic, target.reg ? in->lift->arch->registers[target.reg].name : "tar");
    g_snprintf(in->lift->out->text, sizeof(in->lift->out->text), "%s%s%s%s%s", mnemonic->str,
               power_field(in, 31, 31) ? "l" : "", target.kind == PL_OPERAND_CONSTANT ? "a" : "",
               hint, operands->str);
}
