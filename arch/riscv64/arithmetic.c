/* Integer computation: the base set, M, Zba, Zbb, Zbc, Zbs and Zicond. */
#include "arch/riscv64/families.h"

#include <inttypes.h>

/* What the second source is. */
enum shape {
    REGISTER,
    IMMEDIATE,
    COUNT, /* of six bits */
    SHORT_COUNT,
    UNARY,
};

/* How the result comes from the sources, and what a form's detail then means. */
enum method {
    PLAIN,               /* the operation */
    INVERTED,            /* the operation, on the complement of the second source */
    SINGLE_BIT,          /* the operation, on the bit that the second source numbers */
    EXTRACT_BIT,         /* none */
    ROTATE,              /* the shift that goes the same way */
    SCALE_AND_ADD,       /* the shift count */
    SHIFT_UNSIGNED_WORD, /* none */
    SIGN_EXTEND,         /* the source's width */
    ZERO_EXTEND,         /* the source's width */
    SET_IF,              /* the condition */
    SECOND_IF,           /* the condition */
    ZERO_IF,             /* the condition, on the second source and 0 */
    OPAQUE,              /* none */
};

struct arithmetic_form {
    const char *name;
    uint32_t pattern;
    enum shape shape;
    enum method method;
    int detail;
};

#define FORM(name, opcode, funct3, upper, shape, method, detail)                                   \
    {                                                                                              \
        name, RV_PATTERN(RV_##opcode, funct3, upper), shape, method, detail                        \
    }

// clang-format off
static const struct arithmetic_form forms[] = {
    FORM("addi",      OP_IMM,    0, 0x000, IMMEDIATE,   PLAIN, PL_OP_ADD),
    FORM("addiw",     OP_IMM_32, 0, 0x000, IMMEDIATE,   PLAIN, PL_OP_ADD),
    FORM("add",       OP,        0, 0x000, REGISTER,    PLAIN, PL_OP_ADD),
    FORM("addw",      OP_32,     0, 0x000, REGISTER,    PLAIN, PL_OP_ADD),
    FORM("sub",       OP,        0, 0x400, REGISTER,    PLAIN, PL_OP_SUBTRACT),
    FORM("subw",      OP_32,     0, 0x400, REGISTER,    PLAIN, PL_OP_SUBTRACT),
    FORM("andi",      OP_IMM,    7, 0x000, IMMEDIATE,   PLAIN, PL_OP_AND),
    FORM("and",       OP,        7, 0x000, REGISTER,    PLAIN, PL_OP_AND),
    FORM("ori",       OP_IMM,    6, 0x000, IMMEDIATE,   PLAIN, PL_OP_OR),
    FORM("or",        OP,        6, 0x000, REGISTER,    PLAIN, PL_OP_OR),
    FORM("xori",      OP_IMM,    4, 0x000, IMMEDIATE,   PLAIN, PL_OP_XOR),
    FORM("xor",       OP,        4, 0x000, REGISTER,    PLAIN, PL_OP_XOR),
    FORM("slli",      OP_IMM,    1, 0x000, COUNT,       PLAIN, PL_OP_SHIFT_LEFT),
    FORM("slliw",     OP_IMM_32, 1, 0x000, SHORT_COUNT, PLAIN, PL_OP_SHIFT_LEFT),
    FORM("sll",       OP,        1, 0x000, REGISTER,    PLAIN, PL_OP_SHIFT_LEFT),
    FORM("sllw",      OP_32,     1, 0x000, REGISTER,    PLAIN, PL_OP_SHIFT_LEFT),
    FORM("srli",      OP_IMM,    5, 0x000, COUNT,       PLAIN, PL_OP_SHIFT_RIGHT),
    FORM("srliw",     OP_IMM_32, 5, 0x000, SHORT_COUNT, PLAIN, PL_OP_SHIFT_RIGHT),
    FORM("srl",       OP,        5, 0x000, REGISTER,    PLAIN, PL_OP_SHIFT_RIGHT),
    FORM("srlw",      OP_32,     5, 0x000, REGISTER,    PLAIN, PL_OP_SHIFT_RIGHT),
    FORM("srai",      OP_IMM,    5, 0x400, COUNT,       PLAIN, PL_OP_SHIFT_RIGHT_SIGNED),
    FORM("sraiw",     OP_IMM_32, 5, 0x400, SHORT_COUNT, PLAIN, PL_OP_SHIFT_RIGHT_SIGNED),
    FORM("sra",       OP,        5, 0x400, REGISTER,    PLAIN, PL_OP_SHIFT_RIGHT_SIGNED),
    FORM("sraw",      OP_32,     5, 0x400, REGISTER,    PLAIN, PL_OP_SHIFT_RIGHT_SIGNED),
    FORM("slti",      OP_IMM,    2, 0x000, IMMEDIATE,   SET_IF, PL_IF_LESS),
    FORM("slt",       OP,        2, 0x000, REGISTER,    SET_IF, PL_IF_LESS),
    FORM("sltiu",     OP_IMM,    3, 0x000, IMMEDIATE,   SET_IF, PL_IF_BELOW),
    FORM("sltu",      OP,        3, 0x000, REGISTER,    SET_IF, PL_IF_BELOW),

    FORM("mul",       OP,        0, 0x020, REGISTER,    PLAIN, PL_OP_MULTIPLY),
    FORM("mulw",      OP_32,     0, 0x020, REGISTER,    PLAIN, PL_OP_MULTIPLY),
    FORM("mulh",      OP,        1, 0x020, REGISTER,    OPAQUE, 0),
    FORM("mulhsu",    OP,        2, 0x020, REGISTER,    OPAQUE, 0),
    FORM("mulhu",     OP,        3, 0x020, REGISTER,    PLAIN, PL_OP_MULTIPLY_HIGH),
    FORM("div",       OP,        4, 0x020, REGISTER,    OPAQUE, 0),
    FORM("divw",      OP_32,     4, 0x020, REGISTER,    OPAQUE, 0),
    FORM("divu",      OP,        5, 0x020, REGISTER,    OPAQUE, 0),
    FORM("divuw",     OP_32,     5, 0x020, REGISTER,    OPAQUE, 0),
    FORM("rem",       OP,        6, 0x020, REGISTER,    OPAQUE, 0),
    FORM("remw",      OP_32,     6, 0x020, REGISTER,    OPAQUE, 0),
    FORM("remu",      OP,        7, 0x020, REGISTER,    OPAQUE, 0),
    FORM("remuw",     OP_32,     7, 0x020, REGISTER,    OPAQUE, 0),

    FORM("zext.w",    OP_32,     0, 0x080, UNARY,       ZERO_EXTEND, 4),
    FORM("add.uw",    OP_32,     0, 0x080, REGISTER,    SCALE_AND_ADD, 0),
    FORM("sh1add",    OP,        2, 0x200, REGISTER,    SCALE_AND_ADD, 1),
    FORM("sh1add.uw", OP_32,     2, 0x200, REGISTER,    SCALE_AND_ADD, 1),
    FORM("sh2add",    OP,        4, 0x200, REGISTER,    SCALE_AND_ADD, 2),
    FORM("sh2add.uw", OP_32,     4, 0x200, REGISTER,    SCALE_AND_ADD, 2),
    FORM("sh3add",    OP,        6, 0x200, REGISTER,    SCALE_AND_ADD, 3),
    FORM("sh3add.uw", OP_32,     6, 0x200, REGISTER,    SCALE_AND_ADD, 3),
    FORM("slli.uw",   OP_IMM_32, 1, 0x080, COUNT,       SHIFT_UNSIGNED_WORD, 0),

    FORM("andn",      OP,        7, 0x400, REGISTER,    INVERTED, PL_OP_AND),
    FORM("orn",       OP,        6, 0x400, REGISTER,    INVERTED, PL_OP_OR),
    FORM("xnor",      OP,        4, 0x400, REGISTER,    INVERTED, PL_OP_XOR),
    FORM("min",       OP,        4, 0x0a0, REGISTER,    SECOND_IF, PL_IF_GREATER),
    FORM("minu",      OP,        5, 0x0a0, REGISTER,    SECOND_IF, PL_IF_ABOVE),
    FORM("max",       OP,        6, 0x0a0, REGISTER,    SECOND_IF, PL_IF_LESS),
    FORM("maxu",      OP,        7, 0x0a0, REGISTER,    SECOND_IF, PL_IF_BELOW),
    FORM("sext.b",    OP_IMM,    1, 0x604, UNARY,       SIGN_EXTEND, 1),
    FORM("sext.h",    OP_IMM,    1, 0x605, UNARY,       SIGN_EXTEND, 2),
    FORM("zext.h",    OP_32,     4, 0x080, UNARY,       ZERO_EXTEND, 2),
    FORM("rol",       OP,        1, 0x600, REGISTER,    ROTATE, PL_OP_SHIFT_LEFT),
    FORM("rolw",      OP_32,     1, 0x600, REGISTER,    ROTATE, PL_OP_SHIFT_LEFT),
    FORM("ror",       OP,        5, 0x600, REGISTER,    ROTATE, PL_OP_SHIFT_RIGHT),
    FORM("rorw",      OP_32,     5, 0x600, REGISTER,    ROTATE, PL_OP_SHIFT_RIGHT),
    FORM("rori",      OP_IMM,    5, 0x600, COUNT,       ROTATE, PL_OP_SHIFT_RIGHT),
    FORM("roriw",     OP_IMM_32, 5, 0x600, SHORT_COUNT, ROTATE, PL_OP_SHIFT_RIGHT),
    FORM("clz",       OP_IMM,    1, 0x600, UNARY,       OPAQUE, 0),
    FORM("clzw",      OP_IMM_32, 1, 0x600, UNARY,       OPAQUE, 0),
    FORM("ctz",       OP_IMM,    1, 0x601, UNARY,       OPAQUE, 0),
    FORM("ctzw",      OP_IMM_32, 1, 0x601, UNARY,       OPAQUE, 0),
    FORM("cpop",      OP_IMM,    1, 0x602, UNARY,       OPAQUE, 0),
    FORM("cpopw",     OP_IMM_32, 1, 0x602, UNARY,       OPAQUE, 0),
    FORM("orc.b",     OP_IMM,    5, 0x287, UNARY,       OPAQUE, 0),
    FORM("rev8",      OP_IMM,    5, 0x6b8, UNARY,       OPAQUE, 0),

    FORM("clmul",     OP,        1, 0x0a0, REGISTER,    OPAQUE, 0),
    FORM("clmulr",    OP,        2, 0x0a0, REGISTER,    OPAQUE, 0),
    FORM("clmulh",    OP,        3, 0x0a0, REGISTER,    OPAQUE, 0),

    FORM("bclr",      OP,        1, 0x480, REGISTER,    SINGLE_BIT, PL_OP_AND),
    FORM("bclri",     OP_IMM,    1, 0x480, COUNT,       SINGLE_BIT, PL_OP_AND),
    FORM("bset",      OP,        1, 0x280, REGISTER,    SINGLE_BIT, PL_OP_OR),
    FORM("bseti",     OP_IMM,    1, 0x280, COUNT,       SINGLE_BIT, PL_OP_OR),
    FORM("binv",      OP,        1, 0x680, REGISTER,    SINGLE_BIT, PL_OP_XOR),
    FORM("binvi",     OP_IMM,    1, 0x680, COUNT,       SINGLE_BIT, PL_OP_XOR),
    FORM("bext",      OP,        5, 0x480, REGISTER,    EXTRACT_BIT, 0),
    FORM("bexti",     OP_IMM,    5, 0x480, COUNT,       EXTRACT_BIT, 0),

    FORM("czero.eqz", OP,        5, 0x0e0, REGISTER,    ZERO_IF, PL_IF_EQUAL),
    FORM("czero.nez", OP,        7, 0x0e0, REGISTER,    ZERO_IF, PL_IF_NOT_EQUAL),
};
// clang-format on

static const struct arithmetic_form *find_form(uint32_t word)
{
    static const uint32_t masks[] = {
        [REGISTER] = 0xfe00707f,    [IMMEDIATE] = 0x0000707f, [COUNT] = 0xfc00707f,
        [SHORT_COUNT] = 0xfe00707f, [UNARY] = 0xfff0707f,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if ((word & masks[forms[i].shape]) == forms[i].pattern)
            return &forms[i];
    return NULL;
}

static bool is_zero(struct pl_operand operand)
{
    return operand.kind == PL_OPERAND_CONSTANT && operand.value == 0;
}

/* Emits an operation in its simplest form, and returns its result. Without a dst, that is a
 * constant or a temporary. A 32-bit result is sign-extended. */
static struct pl_operand compute(struct lift *lift, enum pl_op_kind kind, unsigned width,
                                 pl_reg dst, struct pl_operand a, struct pl_operand b)
{
    bool zero_is_neutral =
        kind != PL_OP_AND && kind != PL_OP_MULTIPLY && kind != PL_OP_MULTIPLY_HIGH;
    bool commutes = kind == PL_OP_ADD || kind == PL_OP_OR || kind == PL_OP_XOR;

    if (a.kind == PL_OPERAND_CONSTANT && b.kind == PL_OPERAND_CONSTANT) {
        struct pl_op op = {.kind = kind, .width = width};
        a = lift_constant(pl_cut_signed(pl_op_compute(&op, a.value, b.value), width));
        lift_copy(lift, 8, dst, a);
        return a;
    }
    dst = dst ? dst : lift_temp(lift);
    struct pl_op *op;
    if (zero_is_neutral && is_zero(b))
        op = lift_copy(lift, width, dst, a);
    else if (commutes && is_zero(a))
        op = lift_copy(lift, width, dst, b);
    else
        op = lift_compute(lift, kind, width, dst, a, b);
    op->fill = width < 8 ? PL_FILL_SIGN : PL_FILL_ZERO;
    return lift_register(dst);
}

static struct pl_operand value(struct lift *lift, enum pl_op_kind kind, struct pl_operand a,
                               struct pl_operand b)
{
    return compute(lift, kind, 8, PL_NO_REG, a, b);
}

static struct pl_operand modulo_bits(struct lift *lift, struct pl_operand count, unsigned width)
{
    return value(lift, PL_OP_AND, count, lift_constant(8 * width - 1));
}

static void rotate(struct lift *lift, enum pl_op_kind shift, unsigned width, pl_reg dst,
                   struct pl_operand a, struct pl_operand count)
{
    enum pl_op_kind back = shift == PL_OP_SHIFT_LEFT ? PL_OP_SHIFT_RIGHT : PL_OP_SHIFT_LEFT;
    struct pl_operand rest = value(lift, PL_OP_SUBTRACT, lift_constant(8 * width), count);
    struct pl_operand kept = lift_value(lift, shift, width, a, count);

    compute(lift, PL_OP_OR, width, dst, kept, lift_value(lift, back, width, a, rest));
}

static void choose(struct lift *lift, enum pl_condition condition, struct pl_operand outcome,
                   pl_reg dst, struct pl_operand if_so, struct pl_operand if_not)
{
    if (if_so.reg == dst) {
        condition = pl_condition_negate(condition);
        if_so = if_not;
    } else if (if_not.reg != dst) {
        lift_copy(lift, 8, dst, if_not);
    }
    lift_when(lift, condition, outcome.reg);
    lift_copy(lift, 8, dst, if_so);
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
}

void rv_select(struct lift *lift, unsigned width, enum pl_condition condition, pl_reg dst,
               struct pl_operand a, struct pl_operand b)
{
    choose(lift, condition, lift_value(lift, PL_OP_COMPARE, width, a, b), dst, b, a);
}

static void apply(struct lift *lift, const struct arithmetic_form *form, unsigned width, pl_reg dst,
                  struct pl_operand a, struct pl_operand b)
{
    struct pl_operand zero = lift_constant(0), one = lift_constant(1), ones = lift_constant(-1);
    int detail = form->detail;

    switch (form->method) {
    case PLAIN:
        if (detail >= PL_OP_SHIFT_LEFT && detail <= PL_OP_SHIFT_RIGHT_SIGNED)
            b = modulo_bits(lift, b, width);
        compute(lift, detail, width, dst, a, b);
        break;
    case INVERTED:
        compute(lift, detail, 8, dst, a, value(lift, PL_OP_XOR, b, ones));
        break;
    case SINGLE_BIT:
        b = value(lift, PL_OP_SHIFT_LEFT, one, modulo_bits(lift, b, 8));
        compute(lift, detail, 8, dst, a, detail == PL_OP_AND ? value(lift, PL_OP_XOR, b, ones) : b);
        break;
    case EXTRACT_BIT:
        a = value(lift, PL_OP_SHIFT_RIGHT, a, modulo_bits(lift, b, 8));
        compute(lift, PL_OP_AND, 8, dst, a, one);
        break;
    case ROTATE:
        rotate(lift, detail, width, dst, a, modulo_bits(lift, b, width));
        break;
    case SCALE_AND_ADD:
        if (width == 4)
            a = lift_extend(lift, 4, PL_FILL_ZERO, a);
        if (detail)
            a = value(lift, PL_OP_SHIFT_LEFT, a, lift_constant(detail));
        compute(lift, PL_OP_ADD, 8, dst, b, a);
        break;
    case SHIFT_UNSIGNED_WORD:
        compute(lift, PL_OP_SHIFT_LEFT, 8, dst, lift_extend(lift, 4, PL_FILL_ZERO, a), b);
        break;
    case SIGN_EXTEND:
        lift_copy(lift, detail, dst, a)->fill = PL_FILL_SIGN;
        break;
    case ZERO_EXTEND:
        lift_copy(lift, detail, dst, a);
        break;
    case SET_IF:
        choose(lift, detail, lift_value(lift, PL_OP_COMPARE, 8, a, b), dst, one, zero);
        break;
    case SECOND_IF:
        rv_select(lift, 8, detail, dst, a, b);
        break;
    case ZERO_IF:
        choose(lift, detail, lift_value(lift, PL_OP_COMPARE, 8, b, zero), dst, zero, a);
        break;
    case OPAQUE:
        lift_clobber(lift, dst);
        break;
    }
}

bool rv_lift_arithmetic(struct lift *lift, uint32_t word)
{
    const struct arithmetic_form *form = find_form(word);
    const char *rd = rv_name(lift, rv_rd(word)), *rs1 = rv_name(lift, rv_rs1(word));
    bool is_word = rv_opcode(word) == RV_OP_32 || rv_opcode(word) == RV_OP_IMM_32;
    struct pl_operand b = rv_source(rv_rs2(word));

    if (!form)
        return false;
    if (form->shape == UNARY) {
        rv_describe(lift, "%s %s, %s", form->name, rd, rs1);
    } else if (form->shape == REGISTER) {
        rv_describe(lift, "%s %s, %s, %s", form->name, rd, rs1, rv_name(lift, rv_rs2(word)));
    } else {
        b = lift_constant(form->shape == IMMEDIATE ? rv_immediate(word) : rv_immediate(word) & 63);
        rv_describe(lift, "%s %s, %s, %" PRId64, form->name, rd, rs1, b.value);
    }
    if (rv_rd(word))
        apply(lift, form, is_word ? 4 : 8, rv_rd(word), rv_source(rv_rs1(word)), b);
    return true;
}
