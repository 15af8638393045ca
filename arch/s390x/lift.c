/* Takes an s390x instruction apart, and hands it to its family. */
#include "arch/s390x/instruction.h"

#include <glib.h>
#include <pthread.h>

static const struct s390_family *families[UINT16_MAX + 1]; /* by opcode */

static void index_families(void)
{
    static const struct s390_family *const tables[] = {
        s390_integer_families,  s390_branch_families, s390_storage_families,
        s390_floating_families, s390_vector_families, s390_system_families,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const struct s390_family *family = tables[i]; family->lift; family++) {
            for (const uint16_t *opcode = family->opcodes; *opcode; opcode++) {
                g_assert(!families[*opcode]);
                families[*opcode] = family;
            }
        }
    }
}

static unsigned measure(const struct lift *lift)
{
    static const uint8_t sizes[] = {2, 4, 4, 6};
    return sizes[lift->code[0] >> 6];
}

/* The first byte says whether the opcode goes on, and where. */
static unsigned opcode_of(const struct s390_instruction *in)
{
    unsigned first = s390_field(in, 0, 8);

    switch (first) {
    case 0x01:
    case 0xb2:
    case 0xb3:
    case 0xb9:
    case 0xe5:
        return s390_field(in, 0, 16);
    case 0xa5:
    case 0xa7:
    case 0xc0:
    case 0xc2:
    case 0xc4:
    case 0xc6:
    case 0xc8:
    case 0xcc:
        return first << 4 | s390_field(in, 12, 4);
    case 0xe3:
    case 0xe6:
    case 0xe7:
    case 0xeb ... 0xed:
        return first << 8 | s390_field(in, 40, 8);
    default:
        return first;
    }
}

/* It also says, nearly always, where the operands are. */
static void find_operands(struct s390_instruction *in)
{
    unsigned first = s390_field(in, 0, 8), size = in->family->size;
    bool indexed = (first >= 0x40 && first < 0x80) || first == 0xe3 || first == 0xed;
    bool long_displacement =
        first == 0xe3 || first == 0xeb || (in->opcode >= Z_LEY && in->opcode <= Z_STDY);

    in->r1 = s390_field(in, 8, 4);
    in->r2 = in->r3 = s390_field(in, 12, 4);
    in->storage = s390_storage_at(in, 16, size);
    if (indexed)
        in->storage = s390_indexed(in, size);
    if (long_displacement)
        in->storage.displacement += s390_signed_field(in, 32, 8) * 4096;

    switch (first) {
    case 0x00 ... 0x3f:
        in->source = IN_REGISTER;
        break;
    case 0xb2:
    case 0xb3:
    case 0xb9:
        in->source = IN_REGISTER;
        in->r1 = s390_field(in, 24, 4);
        in->r2 = s390_field(in, 28, 4);
        in->r3 = s390_field(in, 16, 4);
        break;
    case 0x84:
    case 0x85:
    case 0xa5:
    case 0xa7:
    case 0xec:
        in->source = IN_IMMEDIATE;
        in->immediate = s390_signed_field(in, 16, 16);
        break;
    case 0xc0:
    case 0xc2:
    case 0xcc:
        in->source = IN_IMMEDIATE;
        in->immediate = s390_signed_field(in, 16, 32);
        break;
    case 0xc4:
    case 0xc6:
        in->storage = (struct pl_memory){
            .pc_relative = true,
            .size = size,
            .displacement = s390_relative(in, s390_signed_field(in, 16, 32)),
        };
        break;
    default:
        break;
    }
}

static struct s390_instruction take_apart(struct lift *lift)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    unsigned size = measure(lift);
    struct s390_instruction in = {
        .lift = lift, .bits = lift_encoding(lift, size) << (64 - 8 * size), .source = IN_STORAGE};

    pthread_once(&once, index_families);
    in.opcode = opcode_of(&in);
    in.family = families[in.opcode];
    if (in.family)
        find_operands(&in);
    return in;
}

static void lift_instruction(struct lift *lift)
{
    struct s390_instruction in = take_apart(lift);

    if (in.family)
        in.family->lift(&in);
    else
        lift_clobber_all(lift);
}

static bool rescue(struct lift *lift)
{
    struct pl_instruction *out = lift->out;

    out->size = measure(lift);
    out->text[0] = '\0';
    if (out->size > lift->available)
        return false;
    /* No instruction will ever start with a zero byte: abort() uses 0, and debuggers use 1. */
    if (lift_encoding(lift, 2) <= 1) {
        g_snprintf(out->text, sizeof(out->text), ".short %u", lift->code[1]);
        lift_transfer(lift, PL_OP_TRAP, lift_unknown());
        return true;
    }

    struct s390_instruction in = take_apart(lift);
    if (!in.family || !s390_describe(&in))
        return false;
    in.family->lift(&in);
    return true;
}

const struct pl_lifter pl_lifter_s390x = {
    .capstone = CS_ARCH_SYSZ,
    .modes = {CS_MODE_BIG_ENDIAN},
    .lift = lift_instruction,
    .measure = measure,
    .rescue = rescue,
};
