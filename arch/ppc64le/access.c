/* Power's loads and stores. */
#include "arch/ppc64le/instruction.h"

#include <glib.h>

enum trait {
    LOAD = 1 << 0,
    STORE = 1 << 1,
    OPAQUE = 1 << 2,   /* RT names no general register */
    REVERSED = 1 << 3, /* the bytes change order on the way */
    SIGNED = 1 << 4,   /* a load widens its value with the sign */
    UPDATE = 1 << 5,   /* the address is written back to RA */
    ALIGNED = 1 << 6,  /* the address is rounded down to a multiple of the size */
    BOUNDED = 1 << 7,  /* RB holds a length, and is no index */
    RESERVED = 1 << 8, /* the store needs a reservation, and cr0 says whether it had one */
    MULTIPLE = 1 << 9, /* every register from RT up */
};

struct access {
    uint8_t size;
    uint16_t traits;
};

// clang-format off
/* By primary opcode. Those that do not update can take an MLS prefix. */
static const struct access displaced[64] = {
    [32] = {4, LOAD},           [33] = {4, LOAD | UPDATE},           /* lwz */
    [34] = {1, LOAD},           [35] = {1, LOAD | UPDATE},           /* lbz */
    [36] = {4, STORE},          [37] = {4, STORE | UPDATE},          /* stw */
    [38] = {1, STORE},          [39] = {1, STORE | UPDATE},          /* stb */
    [40] = {2, LOAD},           [41] = {2, LOAD | UPDATE},           /* lhz */
    [42] = {2, LOAD | SIGNED},  [43] = {2, LOAD | SIGNED | UPDATE},  /* lha */
    [44] = {2, STORE},          [45] = {2, STORE | UPDATE},          /* sth */
    [46] = {4, LOAD | MULTIPLE}, [47] = {4, STORE | MULTIPLE},       /* lmw, stmw */
    [48] = {4, LOAD | OPAQUE},  [49] = {4, LOAD | OPAQUE | UPDATE},  /* lfs */
    [50] = {8, LOAD | OPAQUE},  [51] = {8, LOAD | OPAQUE | UPDATE},  /* lfd */
    [52] = {4, STORE | OPAQUE}, [53] = {4, STORE | OPAQUE | UPDATE}, /* stfs */
    [54] = {8, STORE | OPAQUE}, [55] = {8, STORE | OPAQUE | UPDATE}, /* stfd */
};

/* These keep more of their opcode in low bits that the displacement does without. */
static const struct scaled {
    uint8_t opcode;
    uint8_t mask, value;
    uint8_t alignment; /* of the displacement */
    struct access access;
} scaled[] = {
    {58, 3, 0, 4, {8, LOAD}},             /* ld */
    {58, 3, 1, 4, {8, LOAD | UPDATE}},    /* ldu */
    {58, 3, 2, 4, {4, LOAD | SIGNED}},    /* lwa */
    {62, 3, 0, 4, {8, STORE}},            /* std */
    {62, 3, 1, 4, {8, STORE | UPDATE}},   /* stdu */
    {62, 3, 2, 4, {16, STORE}},           /* stq */
    {56, 0, 0, 16, {16, LOAD}},           /* lq */
    {57, 3, 0, 4, {16, LOAD | OPAQUE}},   /* lfdp */
    {57, 3, 2, 4, {8, LOAD | OPAQUE}},    /* lxsd */
    {57, 3, 3, 4, {4, LOAD | OPAQUE}},    /* lxssp */
    {61, 3, 0, 4, {16, STORE | OPAQUE}},  /* stfdp */
    {61, 3, 2, 4, {8, STORE | OPAQUE}},   /* stxsd */
    {61, 3, 3, 4, {4, STORE | OPAQUE}},   /* stxssp */
    {61, 7, 1, 16, {16, LOAD | OPAQUE}},  /* lxv */
    {61, 7, 5, 16, {16, STORE | OPAQUE}}, /* stxv */
    {6, 15, 0, 16, {32, LOAD | OPAQUE}},  /* lxvp */
    {6, 15, 1, 16, {32, STORE | OPAQUE}}, /* stxvp */
};

/* By primary opcode, after an 8LS prefix. */
static const struct access prefixed[64] = {
    [41] = {4, LOAD | SIGNED},                                /* plwa */
    [42] = {8, LOAD | OPAQUE},  [46] = {8, STORE | OPAQUE},   /* plxsd */
    [43] = {4, LOAD | OPAQUE},  [47] = {4, STORE | OPAQUE},   /* plxssp */
    [50] = {16, LOAD | OPAQUE}, [54] = {16, STORE | OPAQUE},  /* plxv */
    [51] = {16, LOAD | OPAQUE}, [55] = {16, STORE | OPAQUE},
    [56] = {16, LOAD},          [60] = {16, STORE},           /* plq */
    [57] = {8, LOAD},           [61] = {8, STORE},            /* pld */
    [58] = {32, LOAD | OPAQUE}, [62] = {32, STORE | OPAQUE},  /* plxvp */
};

/* By the extended opcode under primary opcode 31. A comment names the load beside its store. */
static const struct access indexed[1024] = {
    [87] = {1, LOAD},                     [215] = {1, STORE},                    /* lbzx */
    [279] = {2, LOAD},                    [407] = {2, STORE},                    /* lhzx */
    [23] = {4, LOAD},                     [151] = {4, STORE},                    /* lwzx */
    [21] = {8, LOAD},                     [149] = {8, STORE},                    /* ldx */
    [119] = {1, LOAD | UPDATE},           [247] = {1, STORE | UPDATE},           /* lbzux */
    [311] = {2, LOAD | UPDATE},           [439] = {2, STORE | UPDATE},           /* lhzux */
    [55] = {4, LOAD | UPDATE},            [183] = {4, STORE | UPDATE},           /* lwzux */
    [53] = {8, LOAD | UPDATE},            [181] = {8, STORE | UPDATE},           /* ldux */
    [343] = {2, LOAD | SIGNED},           [375] = {2, LOAD | SIGNED | UPDATE},   /* lhax, lhaux */
    [341] = {4, LOAD | SIGNED},           [373] = {4, LOAD | SIGNED | UPDATE},   /* lwax, lwaux */
    [790] = {2, LOAD | REVERSED},         [918] = {2, STORE | REVERSED},         /* lhbrx */
    [534] = {4, LOAD | REVERSED},         [662] = {4, STORE | REVERSED},         /* lwbrx */
    [532] = {8, LOAD | REVERSED},         [660] = {8, STORE | REVERSED},         /* ldbrx */
    [853] = {1, LOAD},                    [981] = {1, STORE},                    /* lbzcix */
    [821] = {2, LOAD},                    [949] = {2, STORE},                    /* lhzcix */
    [789] = {4, LOAD},                    [917] = {4, STORE},                    /* lwzcix */
    [885] = {8, LOAD},                    [1013] = {8, STORE},                   /* ldcix */
    [52] = {1, LOAD},                     [694] = {1, STORE | RESERVED},         /* lbarx */
    [116] = {2, LOAD},                    [726] = {2, STORE | RESERVED},         /* lharx */
    [20] = {4, LOAD},                     [150] = {4, STORE | RESERVED},         /* lwarx */
    [84] = {8, LOAD},                     [214] = {8, STORE | RESERVED},         /* ldarx */
    [276] = {16, LOAD},                   [182] = {16, STORE | RESERVED},        /* lqarx */

    [535] = {4, LOAD | OPAQUE},           [663] = {4, STORE | OPAQUE},           /* lfsx */
    [599] = {8, LOAD | OPAQUE},           [727] = {8, STORE | OPAQUE},           /* lfdx */
    [567] = {4, LOAD | OPAQUE | UPDATE},  [695] = {4, STORE | OPAQUE | UPDATE},  /* lfsux */
    [631] = {8, LOAD | OPAQUE | UPDATE},  [759] = {8, STORE | OPAQUE | UPDATE},  /* lfdux */
    [791] = {16, LOAD | OPAQUE},          [919] = {16, STORE | OPAQUE},          /* lfdpx */
    [887] = {4, LOAD | OPAQUE},           [983] = {4, STORE | OPAQUE},           /* lfiwzx */
    [855] = {4, LOAD | OPAQUE},                                                  /* lfiwax */

    [7] = {1, LOAD | OPAQUE},             [135] = {1, STORE | OPAQUE},           /* lvebx */
    [39] = {2, LOAD | OPAQUE | ALIGNED},  [167] = {2, STORE | OPAQUE | ALIGNED}, /* lvehx */
    [71] = {4, LOAD | OPAQUE | ALIGNED},  [199] = {4, STORE | OPAQUE | ALIGNED}, /* lvewx */
    [103] = {16, LOAD | OPAQUE | ALIGNED}, [231] = {16, STORE | OPAQUE | ALIGNED}, /* lvx */
    [359] = {16, LOAD | OPAQUE | ALIGNED}, [487] = {16, STORE | OPAQUE | ALIGNED}, /* lvxl */

    [781] = {1, LOAD | OPAQUE},           [909] = {1, STORE | OPAQUE},           /* lxsibzx */
    [813] = {2, LOAD | OPAQUE},           [941] = {2, STORE | OPAQUE},           /* lxsihzx */
    [12] = {4, LOAD | OPAQUE},            [140] = {4, STORE | OPAQUE},           /* lxsiwzx */
    [76] = {4, LOAD | OPAQUE},                                                   /* lxsiwax */
    [524] = {4, LOAD | OPAQUE},           [652] = {4, STORE | OPAQUE},           /* lxsspx */
    [588] = {8, LOAD | OPAQUE},           [716] = {8, STORE | OPAQUE},           /* lxsdx */
    [13] = {1, LOAD | OPAQUE},            [141] = {1, STORE | OPAQUE},           /* lxvrbx */
    [45] = {2, LOAD | OPAQUE},            [173] = {2, STORE | OPAQUE},           /* lxvrhx */
    [77] = {4, LOAD | OPAQUE},            [205] = {4, STORE | OPAQUE},           /* lxvrwx */
    [109] = {8, LOAD | OPAQUE},           [237] = {8, STORE | OPAQUE},           /* lxvrdx */
    [364] = {4, LOAD | OPAQUE},           [332] = {8, LOAD | OPAQUE},            /* splats */
    [268] = {16, LOAD | OPAQUE},          [396] = {16, STORE | OPAQUE},          /* lxvx */
    [876] = {16, LOAD | OPAQUE},          [1004] = {16, STORE | OPAQUE},         /* lxvb16x */
    [812] = {16, LOAD | OPAQUE},          [940] = {16, STORE | OPAQUE},          /* lxvh8x */
    [780] = {16, LOAD | OPAQUE},          [908] = {16, STORE | OPAQUE},          /* lxvw4x */
    [844] = {16, LOAD | OPAQUE},          [972] = {16, STORE | OPAQUE},          /* lxvd2x */
    [333] = {32, LOAD | OPAQUE},          [461] = {32, STORE | OPAQUE},          /* lxvpx */
    [269] = {16, LOAD | OPAQUE | BOUNDED}, [397] = {16, STORE | OPAQUE | BOUNDED}, /* lxvl */
    [301] = {16, LOAD | OPAQUE | BOUNDED}, [429] = {16, STORE | OPAQUE | BOUNDED}, /* lxvll */
    [1014] = {128, STORE | OPAQUE | ALIGNED},                                    /* dcbz */
};
// clang-format on

static pl_reg base_of(const struct power_instruction *in)
{
    return in->ra ? power_general(in->ra) : PL_NO_REG;
}

static void move_register(const struct power_instruction *in, unsigned traits, unsigned number,
                          struct pl_memory memory)
{
    pl_reg reg = traits & OPAQUE ? PL_NO_REG : power_general(number);
    pl_reg followed = traits & REVERSED ? PL_NO_REG : reg;

    if (traits & STORE) {
        lift_store(in->lift, memory, lift_register(followed));
        return;
    }
    lift_load(in->lift, followed, memory)->fill = traits & SIGNED ? PL_FILL_SIGN : PL_FILL_ZERO;
    if (reg != followed)
        lift_clobber(in->lift, reg);
}

/* The odd register of the pair is at the lower address, except in the prefixed forms. */
static void move_pair(const struct power_instruction *in, unsigned traits, struct pl_memory memory)
{
    unsigned first = in->prefix ? in->rt & ~1U : in->rt | 1;
    pl_reg reg = power_general(first);
    bool first_is_needed = traits & LOAD && (reg == memory.base || reg == memory.index);
    struct pl_memory halves[2] = {memory, memory};

    halves[0].size = halves[1].size = 8;
    halves[1].displacement += 8;
    move_register(in, traits, first ^ first_is_needed, halves[first_is_needed]);
    move_register(in, traits, first ^ !first_is_needed, halves[!first_is_needed]);
}

static void write_back(const struct power_instruction *in, struct pl_memory memory)
{
    lift_compute(in->lift, PL_OP_ADD, 8, power_general(in->ra), power_read(in->ra),
                 memory.index ? lift_register(memory.index) : lift_constant(memory.displacement));
}

static struct pl_memory round_down(struct lift *lift, struct pl_memory memory)
{
    struct pl_operand address = lift_register(memory.base);

    if (memory.index)
        address = lift_value(lift, PL_OP_ADD, 8, address, lift_register(memory.index));
    address = lift_value(lift, PL_OP_AND, 8, address, lift_constant(-(int64_t)memory.size));
    return (struct pl_memory){.base = address.reg, .size = memory.size};
}

static bool lift_access(const struct power_instruction *in, struct access access,
                        struct pl_memory memory)
{
    struct lift *lift = in->lift;
    unsigned traits = access.traits;

    if (!traits || (traits & UPDATE && in->ra == 0))
        return false;
    memory.size = access.size;
    if (traits & ALIGNED)
        memory = round_down(lift, memory);
    if (traits & RESERVED) {
        lift_clobber(lift, PL_FLAGS);
        lift_when(lift, PL_IF_EQUAL, PL_FLAGS);
    }
    /* A load over its own index would spoil a write-back that came after it. */
    if (traits & UPDATE && traits & LOAD && !(traits & OPAQUE) &&
        memory.index == power_general(in->rt)) {
        write_back(in, memory);
        memory.index = PL_NO_REG;
        traits &= ~UPDATE;
    }

    if (traits & MULTIPLE) {
        for (unsigned number = in->rt; number < 32; number++, memory.displacement += memory.size)
            move_register(in, traits, number, memory);
    } else if (memory.size == 16 && !(traits & OPAQUE)) {
        move_pair(in, traits, memory);
    } else {
        move_register(in, traits, in->rt, memory);
    }
    if (traits & UPDATE)
        write_back(in, memory);
    return true;
}

/* lwat, ldat, stwat and stdat: RB selects a function, which has operands in the registers after RT.
 * Three of them work on the neighbour of the operand too. */
static void lift_atomic_function(const struct power_instruction *in)
{
    struct pl_memory memory = {.base = base_of(in), .size = power_field(in, 25, 25) ? 8 : 4};

    if (in->rb >= 24) {
        memory.displacement = in->rb == 28 ? -memory.size : 0;
        memory.size *= 2;
    }
    lift_load(in->lift, PL_NO_REG, memory);
    memory.partial = in->rb >= 16;
    lift_store(in->lift, memory, lift_unknown());
    if (!power_field(in, 23, 23))
        lift_clobber(in->lift, power_general(in->rt));
}

/* hashst and hashchk guard a return address. They do nothing unless the kernel enables them. */
static void lift_hash(const struct power_instruction *in)
{
    struct pl_memory memory = {
        .base = power_general(in->ra),
        .partial = true,
        .size = 8,
        .displacement = 8 * (int64_t)(power_field(in, 31, 31) << 5 | in->rt) - 512,
    };

    move_register(in, OPAQUE | (power_field(in, 25, 25) ? LOAD : STORE), 0, memory);
}

static bool lift_indexed(const struct power_instruction *in)
{
    struct access access = indexed[in->extended];
    struct pl_memory memory = {.base = base_of(in), .partial = access.traits & BOUNDED};

    switch (in->extended & ~0x20U) {
    case 582: /* lwat and ldat */
    case 710: /* stwat and stdat */
        lift_atomic_function(in);
        return true;
    case 658: /* hashstp and hashchkp */
    case 722: /* hashst and hashchk */
        lift_hash(in);
        return true;
    default:
        if (!memory.partial)
            *(memory.base ? &memory.index : &memory.base) = power_general(in->rb);
        return lift_access(in, access, memory);
    }
}

bool power_lift_access(const struct power_instruction *in)
{
    struct pl_memory memory = {.base = base_of(in), .displacement = in->immediate};

    if (in->pc_relative)
        memory = (struct pl_memory){.pc_relative = true,
                                    .displacement = in->lift->out->address + in->immediate};
    if (in->prefix == POWER_PREFIX_8LS)
        return lift_access(in, prefixed[in->opcode], memory);
    if (in->prefix)
        return in->prefix == POWER_PREFIX_MLS && lift_access(in, displaced[in->opcode], memory);
    if (in->opcode == 31)
        return lift_indexed(in);
    if (displaced[in->opcode].traits)
        return lift_access(in, displaced[in->opcode], memory);
    for (const struct scaled *form = scaled; form < scaled + G_N_ELEMENTS(scaled); form++) {
        if (form->opcode == in->opcode && (in->word & form->mask) == form->value) {
            memory.displacement &= -(int64_t)form->alignment;
            return lift_access(in, form->access, memory);
        }
    }
    return false;
}
