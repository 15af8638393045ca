/* s390x's floating point. Only whole 64-bit moves are followed: they may carry a pointer. */
#include "arch/s390x/instruction.h"

static void load(const struct s390_instruction *in)
{
    if (in->source == IN_STORAGE)
        lift_load(in->lift, s390_floating(in->r1), in->storage);
    else
        lift_copy(in->lift, 8, s390_floating(in->r1), lift_register(s390_floating(in->r2)));
}

static void store(const struct s390_instruction *in)
{
    lift_store(in->lift, in->storage, lift_register(s390_floating(in->r1)));
}

static void load_extended(const struct s390_instruction *in)
{
    load(in);
    lift_copy(in->lift, 8, s390_floating(in->r1 ^ 2), lift_register(s390_floating(in->r2 ^ 2)));
}

static void load_zero(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, s390_floating(in->r1), lift_constant(0));
    if (in->family->traits & PAIRS)
        lift_copy(in->lift, 8, s390_floating(in->r1 ^ 2), lift_constant(0));
}

static void from_general(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, s390_floating(in->r1), s390_read(in->r2));
}

static void to_general(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, s390_general(in->r1), lift_register(s390_floating(in->r2)));
}

/* Multiply-and-add and its like name their result in a field of its own. */
static void result_apart(const struct s390_instruction *in)
{
    struct s390_instruction moved = *in;

    moved.r1 = s390_field(in, in->source == IN_STORAGE ? 32 : 16, 4);
    s390_lift_effects(&moved);
}

/* A conversion from or to a decimal field, whose length is where r1 and the index would be. */
static void convert_field(const struct s390_instruction *in)
{
    struct s390_instruction sized = *in;

    sized.storage = s390_storage_at(in, 16, s390_field(in, 8, 8) + 1);
    result_apart(&sized);
}

static void divide_to_integer(const struct s390_instruction *in)
{
    s390_lift_effects(in);
    lift_clobber(in->lift, s390_floating(in->r3));
}

static void perform_operation(const struct s390_instruction *in)
{
    lift_clobber(in->lift, s390_floating(0));
    lift_clobber(in->lift, s390_floating(2));
    lift_clobber(in->lift, s390_general(1));
    lift_clobber(in->lift, PL_FLAGS);
}

/* Within a list, binary formats come first, then decimal, then hexadecimal. */
// clang-format off
const struct s390_family s390_floating_families[] = {
    {load, 0, 8, 8, 0, OPCODES(Z_LDR, Z_LD, Z_LDY)},
    {store, 0, 8, 8, 0, OPCODES(Z_STD, Z_STDY)},
    {load_extended, 0, 8, 0, 0, OPCODES(Z_LXR)},
    {load_zero, 0, 8, 0, 0, OPCODES(Z_LZDR)},
    {load_zero, 0, 8, 0, PAIRS, OPCODES(Z_LZXR)},
    {from_general, 0, 8, 0, 0, OPCODES(Z_LDGR)},
    {to_general, 0, 8, 0, 0, OPCODES(Z_LGDR)},

    {s390_lift_effects, 0, 0, 0, F1,
     OPCODES(Z_LER, Z_LZER, Z_LPDFR, Z_LNDFR, Z_LCDFR, Z_CPSDR, Z_LDEBR, Z_LEDBR, Z_MEEBR, Z_MDEBR,
             Z_MDBR, Z_DEBR, Z_DDBR, Z_SQEBR, Z_SQDBR, Z_FIEBR, Z_FIDBR, Z_CEFBR, Z_CDFBR, Z_CEGBR,
             Z_CDGBR, Z_CELFBR, Z_CDLFBR, Z_CELGBR, Z_CDLGBR,
             Z_MDTR, Z_DDTR, Z_LDETR, Z_LEDTR, Z_FIDTR, Z_CDGTR, Z_CDFTR, Z_CDLGTR, Z_CDLFTR,
             Z_CDUTR, Z_CDSTR, Z_QADTR, Z_IEDTR, Z_RRDTR,
             Z_LDER, Z_LEDR, Z_LDXR, Z_LEXR, Z_HER, Z_HDR, Z_MEER, Z_MDER, Z_MDR, Z_DER, Z_DDR,
             Z_SQER, Z_SQDR, Z_FIER, Z_FIDR, Z_CEFR, Z_CDFR, Z_CEGR, Z_CDGR)},
    {s390_lift_effects, 0, 0, 0, F1 | CC,
     OPCODES(Z_LPEBR, Z_LNEBR, Z_LTEBR, Z_LCEBR, Z_LPDBR, Z_LNDBR, Z_LTDBR, Z_LCDBR, Z_AEBR, Z_ADBR,
             Z_SEBR, Z_SDBR, Z_TBEDR, Z_TBDR,
             Z_ADTR, Z_SDTR, Z_LTDTR,
             Z_LPER, Z_LNER, Z_LTER, Z_LCER, Z_LPDR, Z_LNDR, Z_LTDR, Z_LCDR, Z_AER, Z_ADR, Z_SER,
             Z_SDR, Z_AUR, Z_AWR, Z_SUR, Z_SWR, Z_THDER, Z_THDR)},
    {s390_lift_effects, 0, 0, 0, F1 | PAIRS,
     OPCODES(Z_LXEBR, Z_LXDBR, Z_LEXBR, Z_LDXBR, Z_MXDBR, Z_MXBR, Z_DXBR, Z_SQXBR, Z_FIXBR, Z_CXFBR,
             Z_CXGBR, Z_CXLFBR, Z_CXLGBR,
             Z_MXTR, Z_DXTR, Z_LXDTR, Z_LDXTR, Z_FIXTR, Z_CXGTR, Z_CXFTR, Z_CXLGTR, Z_CXLFTR,
             Z_CXUTR, Z_CXSTR, Z_QAXTR, Z_IEXTR, Z_RRXTR,
             Z_LXER, Z_LXDR, Z_MXDR, Z_MXR, Z_DXR, Z_SQXR, Z_FIXR, Z_CXFR, Z_CXGR)},
    {s390_lift_effects, 0, 0, 0, F1 | PAIRS | CC,
     OPCODES(Z_LPXBR, Z_LNXBR, Z_LTXBR, Z_LCXBR, Z_AXBR, Z_SXBR,
             Z_AXTR, Z_SXTR, Z_LTXTR,
             Z_LPXR, Z_LNXR, Z_LTXR, Z_LCXR, Z_AXR, Z_SXR)},
    {s390_lift_effects, 0, 0, 0, CC,
     OPCODES(Z_CEBR, Z_CDBR, Z_CXBR, Z_KEBR, Z_KDBR, Z_KXBR, Z_TCEB, Z_TCDB, Z_TCXB,
             Z_CDTR, Z_CXTR, Z_KDTR, Z_KXTR, Z_CEDTR, Z_CEXTR, Z_TDCET, Z_TDCDT, Z_TDCXT, Z_TDGET,
             Z_TDGDT, Z_TDGXT,
             Z_CER, Z_CDR, Z_CXR)},
    {s390_lift_effects, 0, 0, 0, R1 | CC,
     OPCODES(Z_CFEBR, Z_CFDBR, Z_CFXBR, Z_CGEBR, Z_CGDBR, Z_CGXBR, Z_CLFEBR, Z_CLFDBR, Z_CLFXBR,
             Z_CLGEBR, Z_CLGDBR, Z_CLGXBR,
             Z_CFDTR, Z_CFXTR, Z_CGDTR, Z_CGXTR, Z_CLFDTR, Z_CLFXTR, Z_CLGDTR, Z_CLGXTR,
             Z_CFER, Z_CFDR, Z_CFXR, Z_CGER, Z_CGDR, Z_CGXR)},
    {s390_lift_effects, 0, 0, 0, R1,
     OPCODES(Z_EFPC, Z_CUDTR, Z_CSDTR, Z_EEDTR, Z_EEXTR, Z_ESDTR, Z_ESXTR)},
    {s390_lift_effects, 0, 0, 0, R1 | PAIRS, OPCODES(Z_CUXTR, Z_CSXTR)},
    {s390_lift_effects, 0, 0, 0, 0, OPCODES(Z_SFPC, Z_SFASR, Z_SRNM, Z_SRNMB, Z_SRNMT)},

    {s390_lift_effects, 0, 0, 4, STORES, OPCODES(Z_STE, Z_STEY, Z_STFPC)},
    {s390_lift_effects, 0, 0, 4, LOADS, OPCODES(Z_LFPC, Z_LFAS)},
    {s390_lift_effects, 0, 0, 4, LOADS | F1,
     OPCODES(Z_LE, Z_LEY, Z_LDEB, Z_MEEB, Z_MDEB, Z_DEB, Z_SQEB, Z_LDE, Z_MEE, Z_MDE, Z_DE, Z_SQE)},
    {s390_lift_effects, 0, 0, 8, LOADS | F1, OPCODES(Z_MDB, Z_DDB, Z_SQDB, Z_MD, Z_DD, Z_SQD)},
    {s390_lift_effects, 0, 0, 4, LOADS | F1 | CC, OPCODES(Z_AEB, Z_SEB, Z_AE, Z_SE, Z_AU, Z_SU)},
    {s390_lift_effects, 0, 0, 8, LOADS | F1 | CC, OPCODES(Z_ADB, Z_SDB, Z_AD, Z_SD, Z_AW, Z_SW)},
    {s390_lift_effects, 0, 0, 4, LOADS | F1 | PAIRS, OPCODES(Z_LXEB, Z_LXE)},
    {s390_lift_effects, 0, 0, 8, LOADS | F1 | PAIRS, OPCODES(Z_LXDB, Z_MXDB, Z_LXD, Z_MXD)},
    {s390_lift_effects, 0, 0, 4, LOADS | CC, OPCODES(Z_CEB, Z_KEB, Z_CE)},
    {s390_lift_effects, 0, 0, 8, LOADS | CC, OPCODES(Z_CDB, Z_KDB, Z_CD)},

    {result_apart, 0, 0, 0, F1,
     OPCODES(Z_MAEBR, Z_MSEBR, Z_MADBR, Z_MSDBR, Z_SLDT, Z_SRDT, Z_MAER, Z_MSER, Z_MADR, Z_MSDR)},
    {result_apart, 0, 0, 0, F1 | PAIRS, OPCODES(Z_SLXT, Z_SRXT)},
    {result_apart, 0, 0, 4, LOADS | F1, OPCODES(Z_MAEB, Z_MSEB, Z_MAE, Z_MSE)},
    {result_apart, 0, 0, 8, LOADS | F1, OPCODES(Z_MADB, Z_MSDB, Z_MAD, Z_MSD)},
    {convert_field, 0, 0, 0, LOADS | F1, OPCODES(Z_CDZT, Z_CDPT)},
    {convert_field, 0, 0, 0, LOADS | F1 | PAIRS, OPCODES(Z_CXZT, Z_CXPT)},
    {convert_field, 0, 0, 0, STORES | CC, OPCODES(Z_CZDT, Z_CZXT, Z_CPDT, Z_CPXT)},
    {divide_to_integer, 0, 0, 0, F1 | CC, OPCODES(Z_DIEBR, Z_DIDBR)},
    {perform_operation, 0, 0, 0, 0, OPCODES(Z_PFPO)},
    {0},
};
// clang-format on
