/* s390x's stores, its atomics, and whatever else works on storage in place. */
#include "arch/s390x/instruction.h"

#include <stdlib.h>

static void store(const struct s390_instruction *in)
{
    lift_store(in->lift, in->storage, s390_first(in, in->r1));
}

static void store_on_condition(const struct s390_instruction *in)
{
    if (s390_when(in, in->r3, PL_FLAGS))
        store(in);
}

/* The registers from r1 to last, wrapping around, and where each is in storage. */
static unsigned count_to(const struct s390_instruction *in, unsigned last)
{
    return (last - in->r1) % 16 + 1;
}

static struct pl_memory slot_of(const struct s390_instruction *in, unsigned position)
{
    struct pl_memory memory = in->storage;

    memory.displacement += position * memory.size;
    return memory;
}

static void store_registers(const struct s390_instruction *in, unsigned last)
{
    for (unsigned i = 0; i < count_to(in, last); i++)
        lift_store(in->lift, slot_of(in, i),
                   in->family->traits & HIGH ? lift_unknown() : s390_read((in->r1 + i) % 16));
}

static void store_multiple(const struct s390_instruction *in)
{
    store_registers(in, in->r3);
}

static void store_pair(const struct s390_instruction *in)
{
    store_registers(in, in->r1 | 1);
}

static void load_slot(const struct s390_instruction *in, unsigned position)
{
    pl_reg dst = s390_general((in->r1 + position) % 16);

    if (in->family->traits & HIGH) {
        lift_load(in->lift, PL_NO_REG, slot_of(in, position));
        lift_clobber(in->lift, dst);
    } else {
        s390_keep(lift_load(in->lift, dst, slot_of(in, position)));
    }
}

/* The base is loaded last, as the other addresses need its old value. */
static void load_registers(const struct s390_instruction *in, unsigned last)
{
    unsigned count = count_to(in, last);
    unsigned base = in->storage.base ? count_to(in, in->storage.base - S390_R0) - 1 : count;

    for (unsigned i = 0; i < count; i++)
        if (i != base)
            load_slot(in, i);
    if (base < count)
        load_slot(in, base);
}

static void load_multiple(const struct s390_instruction *in)
{
    load_registers(in, in->r3);
}

static void load_pair(const struct s390_instruction *in)
{
    struct s390_instruction unindexed = *in;

    if (in->storage.index)
        unindexed.storage = (struct pl_memory){.base = s390_address(in).reg, .size = 8};
    load_registers(&unindexed, in->r1 | 1);
}

/* The immediate that goes with a storage operand: a byte before it, or a halfword after it. */
static struct pl_operand storage_immediate(const struct s390_instruction *in)
{
    bool after = s390_field(in, 0, 8) == 0xe5;
    unsigned first = after ? 32 : 8, count = after ? 16 : 8;

    return lift_constant(in->family->traits & SIGNED ? s390_signed_field(in, first, count)
                                                     : s390_field(in, first, count));
}

static void move_immediate(const struct s390_instruction *in)
{
    lift_store(in->lift, in->storage, storage_immediate(in));
}

static void compare_immediate(const struct s390_instruction *in)
{
    lift_compute(in->lift, in->family->kind, in->storage.size, PL_FLAGS,
                 s390_fetch(in, in->storage), storage_immediate(in));
}

/* Combines storage with a value, and returns what it held before. */
static struct pl_operand update(const struct s390_instruction *in, struct pl_memory memory,
                                struct pl_operand value)
{
    struct pl_operand old = s390_fetch(in, memory);

    lift_store(in->lift, memory, lift_value(in->lift, in->family->kind, memory.size, old, value));
    lift_clobber(in->lift, PL_FLAGS);
    return old;
}

static void update_immediate(const struct s390_instruction *in)
{
    update(in, in->storage, storage_immediate(in));
}

static void load_and_update(const struct s390_instruction *in)
{
    s390_result(in, PL_OP_COPY, update(in, in->storage, s390_read(in->r3)), lift_unknown());
}

/* A failed swap still takes the operand for writing, and leaves what was there. Its condition code
 * means "not equal" but reads as "low", so that is no comparison. */
static void compare_and_swap(const struct s390_instruction *in)
{
    struct lift *lift = in->lift;
    unsigned width = in->family->width;
    struct pl_memory memory = in->storage;
    struct pl_operand old = s390_fetch(in, memory);
    struct pl_operand outcome = lift_value(lift, PL_OP_COMPARE, width, s390_read(in->r1), old);
    struct pl_operand stored = lift_extend(lift, width, PL_FILL_ZERO, s390_read(in->r3));

    lift_when(lift, PL_IF_NOT_EQUAL, outcome.reg);
    lift_copy(lift, width, stored.reg, old);
    lift_when(lift, PL_ALWAYS, PL_NO_REG);
    memory.partial = true;
    lift_store(lift, memory, stored);
    s390_result(in, PL_OP_COPY, old, lift_unknown());
    lift_clobber(lift, PL_FLAGS);
}

/* The mask selects bytes of a word. They are followed if they are its lowest one, two or four. */
static void under_mask(const struct s390_instruction *in)
{
    const struct s390_family *family = in->family;
    struct s390_instruction sized = *in;
    unsigned mask = in->r3;

    sized.storage.size = __builtin_popcount(mask);
    sized.storage.partial = family->traits & PARTIAL;
    if (mask == 0) {
        if (family->traits & CC)
            lift_clobber(in->lift, PL_FLAGS);
    } else if (family->traits & HIGH || (mask != 1 && mask != 3 && mask != 15)) {
        s390_lift_effects(&sized);
    } else if (family->traits & STORES) {
        store(&sized);
    } else if (family->traits & R1) {
        s390_keep(lift_load(in->lift, s390_general(in->r1), sized.storage));
        lift_clobber(in->lift, PL_FLAGS);
    } else {
        lift_compute(in->lift, PL_OP_COMPARE_UNSIGNED, sized.storage.size, PL_FLAGS,
                     s390_read(in->r1), s390_fetch(in, sized.storage));
    }
}

/* The operands of a storage-to-storage instruction. */
struct fields {
    struct pl_memory first, second;
    bool same;
    bool scalar; /* they fit a register, and are not seen to overlap */
};

static struct fields fields_of(const struct s390_instruction *in)
{
    unsigned size = s390_field(in, 8, 8) + 1;
    struct fields fields = {.first = s390_storage_at(in, 16, size),
                            .second = s390_storage_at(in, 32, size)};
    int64_t distance = llabs(fields.first.displacement - fields.second.displacement);
    bool overlap = fields.first.base == fields.second.base && distance < size;

    fields.same = overlap && distance == 0;
    fields.scalar = size <= 8 && !(size & (size - 1)) && !overlap;
    return fields;
}

/* The traits say what happens to the first field. The second is loaded. */
static void fields_effects(const struct s390_instruction *in, struct pl_memory first,
                           struct pl_memory second)
{
    struct s390_instruction sized = *in;

    second.partial = in->family->traits & PARTIAL;
    lift_load(in->lift, PL_NO_REG, second);
    sized.storage = first;
    s390_lift_effects(&sized);
}

static void whole_fields(const struct s390_instruction *in)
{
    struct fields fields = fields_of(in);
    fields_effects(in, fields.first, fields.second);
}

static void move_characters(const struct s390_instruction *in)
{
    struct fields fields = fields_of(in);

    if (fields.scalar)
        lift_store(in->lift, fields.first, s390_fetch(in, fields.second));
    else
        whole_fields(in);
}

static void combine_characters(const struct s390_instruction *in)
{
    struct fields fields = fields_of(in);

    if (fields.same && in->family->kind == PL_OP_XOR) {
        lift_store(in->lift, fields.first, lift_constant(0));
        lift_clobber(in->lift, PL_FLAGS);
    } else if (fields.scalar) {
        update(in, fields.first, s390_fetch(in, fields.second));
    } else {
        whole_fields(in);
    }
}

static void compare_characters(const struct s390_instruction *in)
{
    struct fields fields = fields_of(in);

    if (!fields.scalar) {
        whole_fields(in);
        return;
    }
    struct pl_operand first = s390_fetch(in, fields.first);
    lift_compute(in->lift, PL_OP_COMPARE_UNSIGNED, fields.first.size, PL_FLAGS, first,
                 s390_fetch(in, fields.second));
}

/* The second operand is the address of the source's last byte. */
static void move_inverse(const struct s390_instruction *in)
{
    struct fields fields = fields_of(in);

    fields.second.displacement -= fields.second.size - 1;
    fields_effects(in, fields.first, fields.second);
}

/* The second operand is a table with an entry for each byte. */
static void translate(const struct s390_instruction *in)
{
    fields_effects(in, fields_of(in).first, s390_storage_at(in, 32, 256));
    if (in->family->traits & CC) {
        lift_clobber(in->lift, s390_general(1));
        lift_clobber(in->lift, s390_general(2));
    }
}

static void decimal_fields(const struct s390_instruction *in)
{
    fields_effects(in, s390_storage_at(in, 16, in->r1 + 1), s390_storage_at(in, 32, in->r2 + 1));
}

static void decimal_field(const struct s390_instruction *in)
{
    struct s390_instruction sized = *in;

    sized.storage = s390_storage_at(in, 16, in->r1 + 1);
    s390_lift_effects(&sized);
}

static void fields_of_run_time_length(const struct s390_instruction *in)
{
    fields_effects(in, s390_storage_at(in, 16, 0), s390_storage_at(in, 32, 0));
}

/* Each of two registers points at a string. The long forms name the second one r3. */
static void strings(const struct s390_instruction *in)
{
    fields_effects(in, (struct pl_memory){.base = s390_general(in->r1)},
                   (struct pl_memory){.base = s390_general(in->r2)});
}

/* With no register to take a length from, it is a thunk that hides a branch from prediction. */
static void execute(const struct s390_instruction *in)
{
    s390_lift_effects(in);
    if (in->r1)
        return;
    lift_when(in->lift, PL_IF_OTHER, PL_FLAGS);
    lift_transfer(in->lift, PL_OP_BRANCH, lift_unknown());
}

// clang-format off
const struct s390_family s390_storage_families[] = {
    {store, 0, 8, 8, 0, OPCODES(Z_STG, Z_STGRL, Z_NTSTG)},
    {store, 0, 4, 4, 0, OPCODES(Z_ST, Z_STY, Z_STRL)},
    {store, 0, 2, 2, 0, OPCODES(Z_STH, Z_STHY, Z_STHRL)},
    {store, 0, 1, 1, 0, OPCODES(Z_STC, Z_STCY)},
    {store, 0, 4, 4, HIGH, OPCODES(Z_STFH)},
    {store, 0, 2, 2, HIGH, OPCODES(Z_STHH)},
    {store, 0, 1, 1, HIGH, OPCODES(Z_STCH)},
    {store_on_condition, 0, 8, 8, 0, OPCODES(Z_STOCG)},
    {store_on_condition, 0, 4, 4, 0, OPCODES(Z_STOC)},
    {store_on_condition, 0, 4, 4, HIGH, OPCODES(Z_STOCFH)},
    {s390_lift_effects, 0, 0, 2, STORES, OPCODES(Z_STRVH)},
    {s390_lift_effects, 0, 0, 4, STORES, OPCODES(Z_STRV)},
    {s390_lift_effects, 0, 0, 8, STORES, OPCODES(Z_STRVG, Z_CVD, Z_CVDY)},
    {s390_lift_effects, 0, 0, 16, STORES, OPCODES(Z_CVDG)},

    {store_multiple, 0, 8, 8, 0, OPCODES(Z_STMG)},
    {store_multiple, 0, 4, 4, 0, OPCODES(Z_STM, Z_STMY)},
    {store_multiple, 0, 4, 4, HIGH, OPCODES(Z_STMH)},
    {store_pair, 0, 8, 8, 0, OPCODES(Z_STPQ)},
    {load_multiple, 0, 8, 8, 0, OPCODES(Z_LMG)},
    {load_multiple, 0, 4, 4, 0, OPCODES(Z_LM, Z_LMY)},
    {load_multiple, 0, 4, 4, HIGH, OPCODES(Z_LMH)},
    {load_pair, 0, 8, 8, 0, OPCODES(Z_LPQ)},

    {move_immediate, 0, 8, 8, SIGNED, OPCODES(Z_MVGHI)},
    {move_immediate, 0, 4, 4, SIGNED, OPCODES(Z_MVHI)},
    {move_immediate, 0, 2, 2, SIGNED, OPCODES(Z_MVHHI)},
    {move_immediate, 0, 1, 1, 0, OPCODES(Z_MVI, Z_MVIY)},
    {compare_immediate, PL_OP_COMPARE, 8, 8, SIGNED, OPCODES(Z_CGHSI)},
    {compare_immediate, PL_OP_COMPARE, 4, 4, SIGNED, OPCODES(Z_CHSI)},
    {compare_immediate, PL_OP_COMPARE, 2, 2, SIGNED, OPCODES(Z_CHHSI)},
    {compare_immediate, PL_OP_COMPARE_UNSIGNED, 8, 8, 0, OPCODES(Z_CLGHSI)},
    {compare_immediate, PL_OP_COMPARE_UNSIGNED, 4, 4, 0, OPCODES(Z_CLFHSI)},
    {compare_immediate, PL_OP_COMPARE_UNSIGNED, 2, 2, 0, OPCODES(Z_CLHHSI)},
    {compare_immediate, PL_OP_COMPARE_UNSIGNED, 1, 1, 0, OPCODES(Z_CLI, Z_CLIY)},
    {update_immediate, PL_OP_ADD, 8, 8, SIGNED, OPCODES(Z_AGSI, Z_ALGSI)},
    {update_immediate, PL_OP_ADD, 4, 4, SIGNED, OPCODES(Z_ASI, Z_ALSI)},
    {update_immediate, PL_OP_AND, 1, 1, 0, OPCODES(Z_NI, Z_NIY)},
    {update_immediate, PL_OP_OR, 1, 1, 0, OPCODES(Z_OI, Z_OIY)},
    {update_immediate, PL_OP_XOR, 1, 1, 0, OPCODES(Z_XI, Z_XIY)},
    {s390_lift_effects, 0, 0, 1, LOADS | CC, OPCODES(Z_TM, Z_TMY)},

    {load_and_update, PL_OP_ADD, 8, 8, 0, OPCODES(Z_LAAG, Z_LAALG)},
    {load_and_update, PL_OP_ADD, 4, 4, 0, OPCODES(Z_LAA, Z_LAAL)},
    {load_and_update, PL_OP_AND, 8, 8, 0, OPCODES(Z_LANG)},
    {load_and_update, PL_OP_AND, 4, 4, 0, OPCODES(Z_LAN)},
    {load_and_update, PL_OP_OR, 8, 8, 0, OPCODES(Z_LAOG)},
    {load_and_update, PL_OP_OR, 4, 4, 0, OPCODES(Z_LAO)},
    {load_and_update, PL_OP_XOR, 8, 8, 0, OPCODES(Z_LAXG)},
    {load_and_update, PL_OP_XOR, 4, 4, 0, OPCODES(Z_LAX)},
    {compare_and_swap, 0, 8, 8, 0, OPCODES(Z_CSG)},
    {compare_and_swap, 0, 4, 4, 0, OPCODES(Z_CS, Z_CSY)},
    {s390_lift_effects, 0, 0, 16, LOADS | STORES | PARTIAL | R1 | PAIRS | CC, OPCODES(Z_CDSG)},
    {s390_lift_effects, 0, 0, 8, LOADS | STORES | PARTIAL | R1 | PAIRS | CC,
     OPCODES(Z_CDS, Z_CDSY)},
    {s390_lift_effects, 0, 0, 1, LOADS | STORES | CC, OPCODES(Z_TS)},

    /* Here and below, a comparison is partial because it may stop at the first difference. */
    {under_mask, 0, 4, 0, LOADS | R1 | CC, OPCODES(Z_ICM, Z_ICMY)},
    {under_mask, 0, 4, 0, LOADS | R1 | CC | HIGH, OPCODES(Z_ICMH)},
    {under_mask, 0, 4, 0, LOADS | PARTIAL | CC, OPCODES(Z_CLM, Z_CLMY)},
    {under_mask, 0, 4, 0, LOADS | PARTIAL | CC | HIGH, OPCODES(Z_CLMH)},
    {under_mask, 0, 4, 0, STORES, OPCODES(Z_STCM, Z_STCMY)},
    {under_mask, 0, 4, 0, STORES | HIGH, OPCODES(Z_STCMH)},

    {move_characters, 0, 0, 0, STORES, OPCODES(Z_MVC)},
    {combine_characters, PL_OP_AND, 0, 0, LOADS | STORES | CC, OPCODES(Z_NC)},
    {combine_characters, PL_OP_OR, 0, 0, LOADS | STORES | CC, OPCODES(Z_OC)},
    {combine_characters, PL_OP_XOR, 0, 0, LOADS | STORES | CC, OPCODES(Z_XC)},
    {compare_characters, 0, 0, 0, LOADS | PARTIAL | CC, OPCODES(Z_CLC)},
    {whole_fields, 0, 0, 0, LOADS | STORES, OPCODES(Z_MVN, Z_MVZ)},
    {move_inverse, 0, 0, 0, STORES, OPCODES(Z_MVCIN)},
    {translate, 0, 0, 0, LOADS | STORES | PARTIAL, OPCODES(Z_TR)},
    {translate, 0, 0, 0, LOADS | PARTIAL | CC, OPCODES(Z_TRT)},
    {decimal_fields, 0, 0, 0, STORES | PARTIAL, OPCODES(Z_PACK, Z_UNPK)},
    {decimal_fields, 0, 0, 0, LOADS | STORES | PARTIAL, OPCODES(Z_MVO, Z_MP, Z_DP)},
    {decimal_fields, 0, 0, 0, LOADS | STORES | CC, OPCODES(Z_AP, Z_SP)},
    {decimal_fields, 0, 0, 0, STORES | CC, OPCODES(Z_ZAP)},
    {decimal_fields, 0, 0, 0, LOADS | CC, OPCODES(Z_CP)},
    {decimal_field, 0, 0, 0, LOADS | STORES | CC, OPCODES(Z_SRP)},
    {decimal_field, 0, 0, 0, LOADS | CC, OPCODES(Z_TP)},
    {fields_of_run_time_length, 0, 0, 0, STORES, OPCODES(Z_MVCRL, Z_MVCSK, Z_MVCDK)},
    {fields_of_run_time_length, 0, 0, 0, STORES | CC, OPCODES(Z_MVCOS, Z_MVCK, Z_MVCP, Z_MVCS)},

    {strings, 0, 0, 0, STORES | R1 | R2 | CC, OPCODES(Z_MVST)},
    {strings, 0, 0, 0, LOADS | R1 | R2 | CC, OPCODES(Z_CLST)},
    {strings, 0, 0, 0, R1 | R2 | CC, OPCODES(Z_SRST, Z_SRSTU)},
    {strings, 0, 0, 0, STORES | CC, OPCODES(Z_MVPG)},
    {strings, 0, 0, 0, STORES | R1 | R2 | PAIRS | CC,
     OPCODES(Z_MVCL, Z_MVCLE, Z_MVCLU, Z_CU12, Z_CU14, Z_CU21, Z_CU24, Z_CU41, Z_CU42)},
    {strings, 0, 0, 0, LOADS | R1 | R2 | PAIRS | CC, OPCODES(Z_CLCL, Z_CLCLE, Z_CLCLU, Z_CUSE)},
    {strings, 0, 0, 0, R1 | R2 | PAIRS | CC, OPCODES(Z_CKSM)},
    /* These also reach tables and parameter blocks through registers that they do not name. */
    {s390_lift_effects, 0, 0, 0, LOADS | STORES | ANYWHERE | R1 | R2 | PAIRS | CC,
     OPCODES(Z_TRE, Z_TROO, Z_TROT, Z_TRTO, Z_TRTT, Z_TRTE, Z_TRTRE, Z_KM, Z_KMC, Z_KMF, Z_KMO,
             Z_KMAC, Z_KIMD, Z_KLMD, Z_KDSA, Z_PRNO, Z_SORTL)},
    {s390_lift_effects, 0, 0, 0, LOADS | STORES | ANYWHERE | R1 | R2 | R3 | PAIRS | CC,
     OPCODES(Z_KMA, Z_KMCTR, Z_DFLTCC)},
    /* The instruction that "execute" runs is out of sight. Compilers and libc use it to give one
     * that works on storage a length. */
    {execute, 0, 0, 0, LOADS | STORES | ANYWHERE | CC, OPCODES(Z_EX, Z_EXRL)},
    {s390_lift_effects, 0, 0, 0, LOADS | STORES | ANYWHERE | CC, OPCODES(Z_PCC)},
    {0},
};
// clang-format on
