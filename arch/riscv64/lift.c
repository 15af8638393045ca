/* The riscv64 lifter: dispatch, control transfers, and instructions that only clobber. */
#include "arch/riscv64/families.h"
#include "arch/riscv64/registers.h"

#include <inttypes.h>

void rv_describe(struct lift *lift, const char *format, ...)
{
    va_list arguments;

    if (lift->insn)
        return;
    va_start(arguments, format);
    g_vsnprintf(lift->out->text, sizeof(lift->out->text), format, arguments);
    va_end(arguments);
}

const char *rv_name(const struct lift *lift, pl_reg reg)
{
    if (reg == RV_FP)
        return "s0";
    return reg ? lift->arch->registers[reg].name : "zero";
}

/* Also puts the target in the text, where capstone has the offset as the last operand. */
static struct pl_operand direct_target(struct lift *lift, int64_t offset)
{
    struct pl_instruction *out = lift->out;
    uint64_t target = out->address + offset;
    const char *space = strrchr(out->text, ' ');
    size_t kept = space ? (size_t)(space - out->text) : strlen(out->text);

    g_snprintf(out->text + kept, sizeof(out->text) - kept, " 0x%" PRIx64, target);
    return lift_address(target);
}

static bool branch(struct lift *lift, uint32_t word)
{
    static const enum pl_condition conditions[] = {
        PL_IF_EQUAL,         PL_IF_NOT_EQUAL, [4] = PL_IF_LESS,
        PL_IF_GREATER_EQUAL, PL_IF_BELOW,     PL_IF_ABOVE_EQUAL,
    };
    enum pl_condition condition = conditions[rv_funct3(word)];
    int64_t offset = lift_signed_bits(word, 31, 31) * 4096 +
                     (int64_t)(lift_bits(word, 7, 7) << 11 | lift_bits(word, 30, 25) << 5 |
                               lift_bits(word, 11, 8) << 1);

    if (condition == PL_ALWAYS)
        return false;
    struct pl_operand outcome =
        lift_value(lift, PL_OP_COMPARE, 8, rv_source(rv_rs1(word)), rv_source(rv_rs2(word)));
    lift_when(lift, condition, outcome.reg);
    lift_transfer(lift, PL_OP_BRANCH, direct_target(lift, offset));
    return true;
}

static void jump_and_link(struct lift *lift, pl_reg link, struct pl_operand target)
{
    struct pl_operand next = lift_address(lift_next(lift));

    lift_copy(lift, 8, link, next);
    /* A call to the next instruction only fetches the pc. */
    if (!link || target.kind != PL_OPERAND_ADDRESS || target.value != next.value)
        lift_transfer(lift, link == RV_RA || link == RV_T0 ? PL_OP_CALL : PL_OP_BRANCH, target);
}

static void jump_direct(struct lift *lift, uint32_t word)
{
    int64_t offset = lift_signed_bits(word, 31, 31) * (1 << 20) +
                     (int64_t)(lift_bits(word, 19, 12) << 12 | lift_bits(word, 20, 20) << 11 |
                               lift_bits(word, 30, 21) << 1);
    jump_and_link(lift, rv_rd(word), direct_target(lift, offset));
}

static void jump_indirect(struct lift *lift, uint32_t word)
{
    pl_reg link = rv_rd(word), base = rv_rs1(word);
    struct pl_operand target = rv_source(base);
    int64_t offset = rv_immediate(word);

    /* t0 is the link register of millicode, such as the shared prologues of -msave-restore. */
    if (!link && !offset && (base == RV_RA || base == RV_T0)) {
        lift_transfer(lift, PL_OP_RETURN, target);
        return;
    }
    if (offset)
        target = lift_value(lift, PL_OP_ADD, 8, target, lift_constant(offset));
    else if (link && link == base)
        target = lift_extend(lift, 8, PL_FILL_ZERO, target);
    jump_and_link(lift, link, target);
}

static bool lift_system(struct lift *lift, uint32_t word)
{
    switch (word) {
    case RV_PATTERN(RV_SYSTEM, 0, 0): /* ecall */
        lift_clobber(lift, RV_A0);
        lift_transfer(lift, PL_OP_SYSCALL, lift_register(RV_A7));
        break;
    case RV_UNIMP:
        rv_describe(lift, "unimp");
        /* fall through */
    case RV_EBREAK:
        lift_transfer(lift, PL_OP_TRAP, lift_unknown());
        break;
    case RV_PATTERN(RV_SYSTEM, 0, 0x002): /* uret, sret, mret */
    case RV_PATTERN(RV_SYSTEM, 0, 0x102):
    case RV_PATTERN(RV_SYSTEM, 0, 0x302):
        lift_transfer(lift, PL_OP_RETURN, lift_unknown());
        break;
    default: /* control registers, address-translation fences and waits */
        if (rv_funct3(word) == 4 || (rv_funct3(word) == 0 && rv_rd(word)))
            return false;
        lift_clobber(lift, rv_rd(word));
        break;
    }
    return true;
}

/* Fences and cache management. Of these only cbo.zero is an access, to the block at rs1. */
static bool lift_ordering(struct lift *lift, uint32_t word)
{
    static const char *const names[] = {"inval", "clean", "flush", NULL, "zero"};
    unsigned action = word >> 20, block = lift->arch->cache_line_size;

    if (rv_funct3(word) < 2) {
        rv_describe(lift, "%s", word == RV_PATTERN(RV_MISC_MEM, 0, 0x010) ? "pause" : "fence");
        return true;
    }
    if (rv_funct3(word) > 2 || rv_rd(word) || action >= G_N_ELEMENTS(names) || !names[action])
        return false;
    rv_describe(lift, "cbo.%s (%s)", names[action], rv_name(lift, rv_rs1(word)));
    if (action == 4) {
        struct pl_operand start =
            lift_value(lift, PL_OP_AND, 8, rv_source(rv_rs1(word)), lift_constant(-(int64_t)block));
        lift_store(lift, (struct pl_memory){.base = start.reg, .size = block}, lift_constant(0));
    }
    return true;
}

/* Comparisons, conversions to integers, fmv.x and fclass. */
static bool float_writes_general(uint32_t word)
{
    unsigned funct5 = word >> 27;
    return funct5 == 0x14 || funct5 == 0x18 || funct5 == 0x1c;
}

/* The vsetvl family, and vmv.x.s, vcpop and vfirst. */
static bool vector_writes_general(uint32_t word)
{
    return rv_funct3(word) == 7 || (rv_funct3(word) == 2 && word >> 26 == 0x10);
}

static bool lift_word(struct lift *lift, uint32_t word)
{
    int64_t upper = lift_signed_bits(word, 31, 12) * 4096;

    switch (rv_opcode(word)) {
    case RV_OP:
    case RV_OP_32:
    case RV_OP_IMM:
    case RV_OP_IMM_32:
        return rv_lift_arithmetic(lift, word);
    case RV_LOAD:
    case RV_LOAD_FP:
    case RV_STORE:
    case RV_STORE_FP:
        return rv_lift_access(lift, word);
    case RV_AMO:
        return rv_lift_atomic(lift, word);
    case RV_LUI:
        lift_copy(lift, 8, rv_rd(word), lift_constant(upper));
        return true;
    case RV_AUIPC:
        lift_copy(lift, 8, rv_rd(word), lift_address(lift->out->address + upper));
        return true;
    case RV_BRANCH:
        return branch(lift, word);
    case RV_JAL:
        jump_direct(lift, word);
        return true;
    case RV_JALR:
        if (rv_funct3(word) != 0)
            return false;
        jump_indirect(lift, word);
        return true;
    case RV_SYSTEM:
        return lift_system(lift, word);
    case RV_MISC_MEM:
        return lift_ordering(lift, word);
    case RV_OP_FP:
        lift_clobber(lift, float_writes_general(word) ? rv_rd(word) : PL_NO_REG);
        return true;
    case RV_OP_V:
        lift_clobber(lift, vector_writes_general(word) ? rv_rd(word) : PL_NO_REG);
        return true;
    case RV_MADD:
    case RV_MSUB:
    case RV_NMSUB:
    case RV_NMADD:
        return true;
    default:
        return false;
    }
}

static unsigned measure(const struct lift *lift)
{
    return lift->code[0] % 4 == 3 ? 4 : 2;
}

static bool lift_known(struct lift *lift)
{
    uint32_t encoding = lift_encoding(lift, lift->out->size);
    return lift_word(lift, lift->out->size == 2 ? rv_expand(encoding) : encoding);
}

static void lift_decoded(struct lift *lift)
{
    if (!lift_known(lift))
        lift_clobber_all(lift);
}

/* An instruction whose effects are known, but not its name, keeps the assembler's raw form. */
static bool rescue(struct lift *lift)
{
    unsigned size = measure(lift);

    if (size > lift->available)
        return false;
    lift->out->size = size;
    rv_describe(lift, ".insn %u, 0x%0*" PRIx64, size, 2 * (int)size, lift_encoding(lift, size));
    return lift_known(lift);
}

const struct pl_lifter pl_lifter_riscv64 = {
    .capstone = CS_ARCH_RISCV,
    .modes = {CS_MODE_RISCV64 | CS_MODE_RISCVC},
    .lift = lift_decoded,
    .measure = measure,
    .rescue = rescue,
};
