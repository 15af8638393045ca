/*
 * Power's special registers, hints and barriers, and the little that its floating-point and vector
 * operations do to general registers and to the condition register.
 */
#include "arch/ppc64le/instruction.h"

enum power_effect {
    UNLISTED,
    NOTHING,
    SETS_RT,
    SETS_FIELD, /* the condition register field in bits 6 to 8 */
    SETS_CR0,
    SETS_CR1,
    SETS_CR6,
};

/* By the extended opcode under primary opcode 31. */
// clang-format off
static const enum power_effect general[1024] = {
    /* mfcr, mfmsr, setb, mfbhrbe, mftb, darn, slbmfev, slbmfee */
    [19] = SETS_RT, [83] = SETS_RT, [128] = SETS_RT, [302] = SETS_RT, [371] = SETS_RT,
    [755] = SETS_RT, [851] = SETS_RT, [915] = SETS_RT,
    /* cmprb, cmpeqb, mcrxrx, tcheck */
    [192] = SETS_FIELD, [224] = SETS_FIELD, [576] = SETS_FIELD, [718] = SETS_FIELD,
    /* tbegin., tend., tsr., the five kinds of tabort., trechkpt. */
    [654] = SETS_CR0, [686] = SETS_CR0, [750] = SETS_CR0, [782] = SETS_CR0, [814] = SETS_CR0,
    [846] = SETS_CR0, [878] = SETS_CR0, [910] = SETS_CR0, [1006] = SETS_CR0,
    /* lvsl, lvsr, mtvsrd, mtvsrwa, mtvsrwz, mtvsrws, mtvsrdd, the moves of an accumulator */
    [6] = NOTHING, [38] = NOTHING, [179] = NOTHING, [211] = NOTHING, [243] = NOTHING,
    [403] = NOTHING, [435] = NOTHING, [177] = NOTHING,
    /* icbt, dcbst, dcbf, dcbtst, dcbt, icbi, dst, dstst, dss */
    [22] = NOTHING, [54] = NOTHING, [86] = NOTHING, [246] = NOTHING, [278] = NOTHING,
    [982] = NOTHING, [342] = NOTHING, [374] = NOTHING, [822] = NOTHING,
    /* wait, sync, eieio, cpabort, clrbhrb, mtmsr, mtmsrd */
    [30] = NOTHING, [598] = NOTHING, [854] = NOTHING, [838] = NOTHING, [430] = NOTHING,
    [146] = NOTHING, [178] = NOTHING,
    /* tlbiel, tlbie, tlbsync, slbsync, slbmte, slbie, slbieg, slbia */
    [274] = NOTHING, [306] = NOTHING, [566] = NOTHING, [338] = NOTHING, [402] = NOTHING,
    [434] = NOTHING, [466] = NOTHING, [498] = NOTHING,
    /* msgsndp, msgclrp, msgsnd, msgclr, msgsync */
    [142] = NOTHING, [174] = NOTHING, [206] = NOTHING, [238] = NOTHING, [886] = NOTHING,
};

/* Under 19: mcrf and the eight operations on condition bits; isync and stop. */
static const enum power_effect condition_logic[1024] = {
    [0] = SETS_FIELD, [33] = SETS_FIELD, [129] = SETS_FIELD, [193] = SETS_FIELD,
    [225] = SETS_FIELD, [257] = SETS_FIELD, [289] = SETS_FIELD, [417] = SETS_FIELD,
    [449] = SETS_FIELD, [150] = NOTHING, [370] = NOTHING,
};
// clang-format on

/* Primary opcode 4. */
static enum power_effect vector_effect(const struct power_instruction *in)
{
    unsigned low = power_field(in, 26, 31), whole = power_field(in, 21, 31);
    bool records = power_field(in, 21, 21);

    if (low == 48 || low == 49) /* maddhd and maddhdu */
        return SETS_RT;
    if (records && (low == 1 || low == 6 || low == 7)) /* decimal arithmetic and comparisons */
        return SETS_CR6;
    if (whole >= 1549 && low == 13) /* vextublx and its like */
        return SETS_RT;
    switch (whole) {
    case 257: /* vcmpuq */
    case 321: /* vcmpsq */
        return SETS_FIELD;
    case 833:  /* bcdcpsgn. */
    case 1037: /* vstribl. and its like */
        return SETS_CR6;
    case 1228: /* vgnb */
        return SETS_RT;
    case 1538: /* vclzlsbb and vctzlsbb */
        return in->ra < 2 ? SETS_RT : NOTHING;
    case 1602: /* vextractbm, vcntmbb and their like */
        return in->ra & 8 ? SETS_RT : NOTHING;
    default:
        return NOTHING;
    }
}

/* Primary opcode 60. */
static enum power_effect vector_scalar_effect(const struct power_instruction *in)
{
    switch (power_field(in, 21, 28)) {
    case 35:  /* xscmpudp */
    case 43:  /* xscmpodp */
    case 53:  /* xstsqrtdp */
    case 59:  /* xscmpexpdp */
    case 61:  /* xstdivdp */
    case 85:  /* xvtsqrtsp */
    case 93:  /* xvtdivsp */
    case 117: /* xvtsqrtdp */
    case 125: /* xvtdivdp */
    case 149: /* xststdcsp */
    case 181: /* xststdcdp */
        return SETS_FIELD;
    case 173: /* xsxexpdp and xsxsigdp */
        return in->ra < 2 ? SETS_RT : NOTHING;
    case 237: /* xvtlsbb */
        return in->ra == 2 ? SETS_FIELD : NOTHING;
    case 195: /* xvcmpeqsp. */
    case 203: /* xvcmpgtsp. */
    case 211: /* xvcmpgesp. */
    case 227: /* xvcmpeqdp. */
    case 235: /* xvcmpgtdp. */
    case 243: /* xvcmpgedp. */
        return SETS_CR6;
    default:
        return NOTHING;
    }
}

/* Primary opcodes 59 and 63. */
static enum power_effect floating_effect(const struct power_instruction *in)
{
    unsigned low = power_field(in, 26, 30);

    switch (in->extended) {
    case 0:   /* fcmpu */
    case 32:  /* fcmpo */
    case 64:  /* mcrfs */
    case 128: /* ftdiv */
    case 160: /* ftsqrt */
    case 130: /* dcmpo */
    case 642: /* dcmpu */
    case 162: /* dtstex */
    case 194: /* dtstdc, whose immediate takes a bit of the field */
    case 706:
    case 226: /* dtstdg, likewise */
    case 738:
    case 674: /* dtstsf */
    case 675: /* dtstsfi */
        return SETS_FIELD;
    case 132: /* xscmpoqp */
    case 164: /* xscmpexpqp */
    case 644: /* xscmpuqp */
    case 708: /* xststdcqp */
        return in->opcode == 63 ? SETS_FIELD : NOTHING;
    default:
        /* In quadruple precision the last bit is about rounding. */
        return power_field(in, 31, 31) && low != 4 && low != 5 ? SETS_CR1 : NOTHING;
    }
}

static enum power_effect effect_of(const struct power_instruction *in)
{
    if (in->prefix)
        return in->prefix == POWER_PREFIX_8RR || in->prefix == POWER_PREFIX_MRR ? NOTHING
                                                                                : UNLISTED;
    switch (in->opcode) {
    case 4:
        return vector_effect(in);
    case 19:
        return condition_logic[in->extended];
    case 31:
        return general[in->extended];
    case 59:
    case 63:
        return floating_effect(in);
    case 60:
        return vector_scalar_effect(in);
    default:
        return UNLISTED;
    }
}

static pl_reg special_register(const struct power_instruction *in)
{
    unsigned number = in->rb << 5 | in->ra;
    return number == 8 ? POWER_LR : number == 9 ? POWER_CTR : PL_NO_REG;
}

static bool move_special(const struct power_instruction *in)
{
    switch (in->extended) {
    case 339: /* mfspr */
        lift_copy(in->lift, 8, power_general(in->rt), lift_register(special_register(in)));
        return true;
    case 467: /* mtspr */
        lift_copy(in->lift, 8, special_register(in), power_read(in->rt));
        return true;
    case 144: /* mtcrf */
        for (unsigned field = 0; field < PL_FLAGS_COUNT; field++)
            if (power_field(in, 12 + field, 12 + field))
                lift_clobber(in->lift, PL_FLAGS + field);
        return true;
    default:
        return false;
    }
}

bool power_lift_other(const struct power_instruction *in)
{
    const pl_reg changed[] = {
        [SETS_RT] = power_general(in->rt),
        [SETS_FIELD] = power_flags(in->rt),
        [SETS_CR0] = PL_FLAGS,
        [SETS_CR1] = PL_FLAGS + 1,
        [SETS_CR6] = PL_FLAGS + 6,
    };
    enum power_effect effect = effect_of(in);

    if (effect == UNLISTED)
        return !in->prefix && in->opcode == 31 && move_special(in);
    lift_clobber(in->lift, changed[effect]);
    return true;
}
