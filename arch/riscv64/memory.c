/* Loads, stores and atomics, of general, floating-point and vector registers. */
#include "arch/riscv64/families.h"

#include <inttypes.h>

static bool is_store(uint32_t word)
{
    return rv_opcode(word) == RV_STORE || rv_opcode(word) == RV_STORE_FP;
}

static struct pl_memory operand(uint32_t word, unsigned size)
{
    return (struct pl_memory){.base = rv_rs1(word),
                              .size = size,
                              .displacement =
                                  is_store(word) ? rv_store_offset(word) : rv_immediate(word)};
}

static void access_unfollowed(struct lift *lift, uint32_t word, struct pl_memory memory)
{
    if (is_store(word))
        lift_store(lift, memory, lift_unknown());
    else
        lift_load(lift, PL_NO_REG, memory);
}

static bool access_general(struct lift *lift, uint32_t word)
{
    unsigned funct3 = rv_funct3(word);
    struct pl_memory memory = operand(word, 1 << funct3 % 4);
    bool stores = is_store(word);
    pl_reg reg = stores ? rv_rs2(word) : rv_rd(word);

    if (funct3 > (stores ? 3 : 6))
        return false;
    rv_describe(lift, "%c%c%s %s, %" PRId64 "(%s)", stores ? 's' : 'l', "bhwd"[funct3 % 4],
                funct3 > 3 ? "u" : "", rv_name(lift, reg), memory.displacement,
                rv_name(lift, memory.base));
    if (stores)
        lift_store(lift, memory, rv_source(reg));
    else
        lift_load(lift, reg, memory)->fill = funct3 < 3 ? PL_FILL_SIGN : PL_FILL_ZERO;
    return true;
}

static void access_float(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = operand(word, 1 << rv_funct3(word));

    rv_describe(lift, "f%c%c f%u, %" PRId64 "(%s)", is_store(word) ? 's' : 'l',
                "bhwdq"[rv_funct3(word)], is_store(word) ? rv_rs2(word) : rv_rd(word),
                memory.displacement, rv_name(lift, memory.base));
    access_unfollowed(lift, word, memory);
}

/* The length is in a control register, and the offsets of an indexed access are in a vector. */
static void access_vector(struct lift *lift, uint32_t word)
{
    struct pl_memory memory = {.base = rv_rs1(word), .partial = true};

    if (lift_bits(word, 26, 26))
        memory.index = lift_clobber(lift, lift_temp(lift))->dst;
    access_unfollowed(lift, word, memory);
}

bool rv_lift_access(struct lift *lift, uint32_t word)
{
    if (rv_opcode(word) == RV_LOAD || rv_opcode(word) == RV_STORE)
        return access_general(lift, word);
    if (rv_funct3(word) >= 1 && rv_funct3(word) <= 4)
        access_float(lift, word);
    else
        access_vector(lift, word);
    return true;
}

enum {
    SWAP = 0x01,
    LOAD_RESERVED = 0x02,
    STORE_CONDITIONAL = 0x03,
    COMPARE_AND_SWAP = 0x05,
};

/* By funct5. One that stores the least or the greatest has the condition for storing rs2. */
static const struct atomic {
    const char *name;
    enum pl_op_kind kind;
    enum pl_condition condition;
} atomics[32] = {
    [0x00] = {"amoadd", .kind = PL_OP_ADD},
    [SWAP] = {.name = "amoswap"},
    [LOAD_RESERVED] = {.name = "lr"},
    [STORE_CONDITIONAL] = {.name = "sc"},
    [0x04] = {"amoxor", .kind = PL_OP_XOR},
    [COMPARE_AND_SWAP] = {.name = "amocas"},
    [0x08] = {"amoor", .kind = PL_OP_OR},
    [0x0c] = {"amoand", .kind = PL_OP_AND},
    [0x10] = {"amomin", .condition = PL_IF_GREATER},
    [0x14] = {"amomax", .condition = PL_IF_LESS},
    [0x18] = {"amominu", .condition = PL_IF_ABOVE},
    [0x1c] = {"amomaxu", .condition = PL_IF_BELOW},
};

static void store_conditional(struct lift *lift, uint32_t word, struct pl_memory memory)
{
    lift_when(lift, PL_IF_OTHER, lift_clobber(lift, lift_temp(lift))->dst);
    lift_store(lift, memory, rv_source(rv_rs2(word)));
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
    lift_clobber(lift, rv_rd(word));
}

static void read_modify_write(struct lift *lift, uint32_t word, struct pl_memory memory)
{
    unsigned funct5 = word >> 27, width = memory.size;
    const struct atomic *atomic = &atomics[funct5];
    struct pl_operand old = lift_register(lift_load(lift, lift_temp(lift), memory)->dst);
    struct pl_operand new = rv_source(rv_rs2(word));

    if (funct5 == COMPARE_AND_SWAP) {
        lift_when(lift, PL_IF_EQUAL,
                  lift_value(lift, PL_OP_COMPARE, width, old, rv_source(rv_rd(word))).reg);
    } else if (atomic->condition != PL_ALWAYS) {
        pl_reg chosen = lift_temp(lift);
        rv_select(lift, width, atomic->condition, chosen, old, new);
        new = lift_register(chosen);
    } else if (funct5 != SWAP) {
        new = lift_value(lift, atomic->kind, width, old, new);
    }
    lift_store(lift, memory, new);
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
    lift_copy(lift, width, rv_rd(word), old)->fill = width < 8 ? PL_FILL_SIGN : PL_FILL_ZERO;
}

bool rv_lift_atomic(struct lift *lift, uint32_t word)
{
    static const char *const orderings[] = {"", ".rl", ".aq", ".aqrl"};
    unsigned funct5 = word >> 27, funct3 = rv_funct3(word);
    struct pl_memory memory = {.base = rv_rs1(word), .size = 1 << funct3};
    bool reserves = funct5 == LOAD_RESERVED || funct5 == STORE_CONDITIONAL;

    if (!atomics[funct5].name || funct3 > 3 || (reserves && !lift->insn))
        return false;
    rv_describe(lift, "%s.%c%s %s, %s, (%s)", atomics[funct5].name, "bhwd"[funct3],
                orderings[lift_bits(word, 26, 25)], rv_name(lift, rv_rd(word)),
                rv_name(lift, rv_rs2(word)), rv_name(lift, memory.base));
    if (funct5 == LOAD_RESERVED)
        lift_load(lift, rv_rd(word), memory)->fill = funct3 < 3 ? PL_FILL_SIGN : PL_FILL_ZERO;
    else if (funct5 == STORE_CONDITIONAL)
        store_conditional(lift, word, memory);
    else
        read_modify_write(lift, word, memory);
    return true;
}
