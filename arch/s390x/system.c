/* s390x's access registers, hints, clocks and transactions, and what a kernel uses. */
#include "arch/s390x/instruction.h"

/* Only the two that hold the thread pointer are followed. */
static pl_reg access_register(unsigned number)
{
    return number < 2 ? S390_A0 + number : PL_NO_REG;
}

static void extract_access(const struct s390_instruction *in)
{
    s390_result(in, PL_OP_COPY, lift_register(access_register(in->r2)), lift_unknown());
}

static void set_access(const struct s390_instruction *in)
{
    lift_copy(in->lift, 4, access_register(in->r1), s390_read(in->r2));
}

static void copy_access(const struct s390_instruction *in)
{
    lift_copy(in->lift, 4, access_register(in->r1), lift_register(access_register(in->r2)));
}

static void load_address_extended(const struct s390_instruction *in)
{
    s390_load_address(in, s390_general(in->r1));
    lift_clobber(in->lift, access_register(in->r1));
}

static void access_multiple(const struct s390_instruction *in)
{
    struct pl_memory memory = in->storage;

    for (unsigned i = 0; i <= (in->r3 - in->r1) % 16; i++) {
        pl_reg reg = access_register((in->r1 + i) % 16);
        if (in->family->traits & LOADS)
            lift_load(in->lift, reg, memory);
        else
            lift_store(in->lift, memory, lift_register(reg));
        memory.displacement += memory.size;
    }
}

static void control_multiple(const struct s390_instruction *in)
{
    struct s390_instruction sized = *in;

    sized.storage.size *= (in->r3 - in->r1) % 16 + 1;
    s390_lift_effects(&sized);
}

static void store_facility_list(const struct s390_instruction *in)
{
    s390_lift_effects(in);
    lift_clobber(in->lift, s390_general(0));
}

// clang-format off
const struct s390_family s390_system_families[] = {
    {extract_access, 0, 4, 4, 0, OPCODES(Z_EAR)},
    {set_access, 0, 4, 4, 0, OPCODES(Z_SAR)},
    {copy_access, 0, 4, 4, 0, OPCODES(Z_CPYA)},
    {load_address_extended, 0, 8, 0, 0, OPCODES(Z_LAE, Z_LAEY)},
    {access_multiple, 0, 4, 4, LOADS, OPCODES(Z_LAM, Z_LAMY)},
    {access_multiple, 0, 4, 4, STORES, OPCODES(Z_STAM, Z_STAMY)},
    {control_multiple, 0, 0, 4, LOADS, OPCODES(Z_LCTL)},
    {control_multiple, 0, 0, 8, LOADS, OPCODES(Z_LCTLG)},
    {control_multiple, 0, 0, 4, STORES, OPCODES(Z_STCTL)},
    {control_multiple, 0, 0, 8, STORES, OPCODES(Z_STCTG)},
    {store_facility_list, 0, 0, 0, STORES | CC, OPCODES(Z_STFLE, Z_STSI)},

    {s390_lift_effects, 0, 0, 0, 0,
     OPCODES(Z_PFD, Z_PFDRL, Z_BPP, Z_BPRP, Z_NIAI, Z_PPA, Z_MC, Z_SAM24, Z_SAM31, Z_SAM64, Z_SAC,
             Z_SACF, Z_SPKA, Z_PTLB, Z_PALB)},
    {s390_lift_effects, 0, 0, 0, CC,
     OPCODES(Z_TBEGIN, Z_TBEGINC, Z_TEND, Z_TAM, Z_TPROT, Z_RRBE, Z_PTF, Z_CSCH, Z_HSCH, Z_RSCH,
             Z_XSCH, Z_RCHP)},
    {s390_lift_effects, 0, 0, 0, R1, OPCODES(Z_ETND, Z_ECAG, Z_ISKE, Z_IVSK, Z_EPAR, Z_ESAR)},
    {s390_lift_effects, 0, 0, 0, R1 | R2, OPCODES(Z_EPSW)},
    {s390_lift_effects, 0, 0, 0, R1 | CC,
     OPCODES(Z_IAC, Z_LRA, Z_LRAY, Z_LRAG, Z_SIGP, Z_ECCTR, Z_ECPGA, Z_EPCTR)},
    {s390_lift_effects, 0, 0, 0, R1 | R2 | CC, OPCODES(Z_SSKE)},
    {s390_lift_effects, 0, 0, 1, LOADS, OPCODES(Z_SSM)},
    {s390_lift_effects, 0, 0, 4, LOADS, OPCODES(Z_SPX)},
    {s390_lift_effects, 0, 0, 8, LOADS, OPCODES(Z_SPT, Z_SCKC, Z_LPP, Z_LBEAR)},
    {s390_lift_effects, 0, 0, 32, LOADS, OPCODES(Z_LGSC)},
    {s390_lift_effects, 0, 0, 1, STORES, OPCODES(Z_STNSM, Z_STOSM)},
    {s390_lift_effects, 0, 0, 2, STORES, OPCODES(Z_STAP)},
    {s390_lift_effects, 0, 0, 4, STORES, OPCODES(Z_STPX)},
    {s390_lift_effects, 0, 0, 8, STORES, OPCODES(Z_STPT, Z_STCKC, Z_STIDP, Z_STBEAR, Z_STRAG)},
    {s390_lift_effects, 0, 0, 32, STORES, OPCODES(Z_STGSC)},
    {s390_lift_effects, 0, 0, 8, STORES | CC, OPCODES(Z_STCK, Z_STCKF)},
    {s390_lift_effects, 0, 0, 16, STORES | CC, OPCODES(Z_STCKE)},
    {s390_lift_effects, 0, 0, 0, LOADS | CC, OPCODES(Z_SSCH, Z_MSCH)},
    {s390_lift_effects, 0, 0, 0, STORES | CC, OPCODES(Z_STSCH, Z_TSCH, Z_TPI, Z_STCRW)},
    {s390_lift_effects, 0, 0, 0, LOADS | STORES | ANYWHERE | R2 | R3, OPCODES(Z_IPTE, Z_IDTE)},
    {s390_lift_effects, 0, 0, 0, STORES | ANYWHERE | R2, OPCODES(Z_PFMF)},
    {s390_lift_effects, 0, 0, 0, LOADS | STORES | ANYWHERE | R1 | CC, OPCODES(Z_CSP, Z_CSPG)},
    {0},
};
// clang-format on
