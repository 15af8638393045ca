/*
 * s390x's vector instructions. What matters of them is their accesses, and what they do to the
 * floating-point registers: those are doubleword element 0 of v0 to v15.
 */
#include "arch/s390x/instruction.h"

#include <glib.h>

enum {
    VECTOR_SIZE = 16,
};

/* The floating-point register in the vector register that the field at first names, if any. */
static pl_reg overlaid(const struct s390_instruction *in, unsigned first)
{
    return s390_floating(s390_vector_field(in, first));
}

/* The field that holds an element's index, or the logarithm of its size. */
static unsigned element_field(const struct s390_instruction *in)
{
    return s390_field(in, 32, 4);
}

/* Loads or stores, as the family does, the register that the field at first names. */
static void access_vector(const struct s390_instruction *in, struct pl_memory memory,
                          unsigned first)
{
    struct s390_instruction placed = *in;

    placed.storage = memory;
    s390_lift_effects(&placed);
    if (in->family->traits & LOADS)
        lift_clobber(in->lift, overlaid(in, first));
}

static void access_whole(const struct s390_instruction *in)
{
    access_vector(in, s390_indexed(in, in->family->size), 8);
}

static void access_element(const struct s390_instruction *in)
{
    struct pl_memory memory = s390_indexed(in, in->family->size);
    pl_reg floating = element_field(in) * memory.size < 8 ? overlaid(in, 8) : PL_NO_REG;

    if (in->family->traits & STORES) {
        lift_store(in->lift, memory, memory.size == 8 ? lift_register(floating) : lift_unknown());
    } else if (memory.size == 8) {
        lift_load(in->lift, floating, memory);
    } else {
        lift_load(in->lift, PL_NO_REG, memory);
        lift_clobber(in->lift, floating);
    }
}

/* One element fills the register, or the rest is zeroed. Size 6 is a word on the left. */
static void load_one_element(const struct s390_instruction *in)
{
    unsigned size = 1 << element_field(in) % 4;

    if (size == 8 && (in->opcode == Z_VLREP || in->opcode == Z_VLLEZ))
        lift_load(in->lift, overlaid(in, 8), s390_indexed(in, size));
    else
        access_vector(in, s390_indexed(in, size), 8);
}

static void access_unindexed(const struct s390_instruction *in)
{
    access_vector(in, in->storage, 8);
}

static void access_rightmost(const struct s390_instruction *in)
{
    struct pl_memory memory = in->storage;

    if (!(in->family->traits & PARTIAL))
        memory.size = MIN(s390_field(in, 8, 8) + 1, memory.size);
    access_vector(in, memory, 32);
}

static void access_multiple(const struct s390_instruction *in)
{
    unsigned first = s390_vector_field(in, 8), last = s390_vector_field(in, 12);
    struct pl_memory memory = in->storage;

    for (unsigned number = first; number <= last; number++) {
        if (in->family->traits & STORES) {
            lift_store(in->lift, memory, lift_unknown());
        } else {
            lift_load(in->lift, PL_NO_REG, memory);
            lift_clobber(in->lift, s390_floating(number));
        }
        memory.displacement += VECTOR_SIZE;
    }
}

/* The index is an element of a vector. */
static void access_scattered(const struct s390_instruction *in)
{
    struct pl_memory memory = in->storage;

    memory.index = lift_clobber(in->lift, lift_temp(in->lift))->dst;
    access_vector(in, memory, 8);
}

/* The index of the element is the address of the storage operand. */
static bool names_element_0(const struct s390_instruction *in)
{
    return element_field(in) == 3 && !in->storage.base && !in->storage.displacement;
}

static void element_to_general(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, s390_general(in->r1),
              lift_register(names_element_0(in) ? overlaid(in, 12) : PL_NO_REG));
}

static void element_from_general(const struct s390_instruction *in)
{
    if (in->storage.base || in->storage.displacement << element_field(in) < 8)
        lift_copy(in->lift, 8, overlaid(in, 8),
                  names_element_0(in) ? s390_read(in->r3) : lift_unknown());
}

static void pair_from_general(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, overlaid(in, 8), s390_read(in->r2));
}

static void copy(const struct s390_instruction *in)
{
    lift_copy(in->lift, 8, overlaid(in, 8), lift_register(overlaid(in, 12)));
}

static void generate_byte_mask(const struct s390_instruction *in)
{
    uint64_t value = 0;

    for (unsigned byte = 0; byte < 8; byte++)
        value = value << 8 | 0xff * s390_field(in, 16 + byte, 1);
    lift_copy(in->lift, 8, overlaid(in, 8), lift_constant(value));
}

static void compute(const struct s390_instruction *in)
{
    lift_clobber(in->lift, overlaid(in, 8));
    s390_lift_effects(in);
}

/* A bit of the instruction asks for the condition code. */
static void compute_with_option(const struct s390_instruction *in)
{
    lift_clobber(in->lift, in->family->traits & R1 ? s390_general(in->r1) : overlaid(in, 8));
    if (s390_field(in, 27, 1))
        lift_clobber(in->lift, PL_FLAGS);
}

// clang-format off
const struct s390_family s390_vector_families[] = {
    {access_whole, 0, 0, VECTOR_SIZE, LOADS, OPCODES(Z_VL, Z_VLBR, Z_VLER)},
    {access_whole, 0, 0, VECTOR_SIZE, LOADS | PARTIAL, OPCODES(Z_VLBB)},
    {access_whole, 0, 0, VECTOR_SIZE, STORES, OPCODES(Z_VST, Z_VSTBR, Z_VSTER)},
    {access_whole, 0, 0, 8, LOADS, OPCODES(Z_VLEBRG)},
    {access_whole, 0, 0, 8, STORES, OPCODES(Z_VSTEBRG)},
    {access_element, 0, 0, 1, LOADS, OPCODES(Z_VLEB)},
    {access_element, 0, 0, 2, LOADS, OPCODES(Z_VLEH, Z_VLEBRH)},
    {access_element, 0, 0, 4, LOADS, OPCODES(Z_VLEF, Z_VLEBRF)},
    {access_element, 0, 0, 8, LOADS, OPCODES(Z_VLEG)},
    {access_element, 0, 0, 1, STORES, OPCODES(Z_VSTEB)},
    {access_element, 0, 0, 2, STORES, OPCODES(Z_VSTEH, Z_VSTEBRH)},
    {access_element, 0, 0, 4, STORES, OPCODES(Z_VSTEF, Z_VSTEBRF)},
    {access_element, 0, 0, 8, STORES, OPCODES(Z_VSTEG)},
    {load_one_element, 0, 0, 0, LOADS, OPCODES(Z_VLREP, Z_VLLEZ, Z_VLBRREP, Z_VLLEBRZ)},
    {access_unindexed, 0, 0, VECTOR_SIZE, LOADS | PARTIAL, OPCODES(Z_VLL)},
    {access_unindexed, 0, 0, VECTOR_SIZE, STORES | PARTIAL, OPCODES(Z_VSTL)},
    {access_rightmost, 0, 0, VECTOR_SIZE, LOADS, OPCODES(Z_VLRL)},
    {access_rightmost, 0, 0, VECTOR_SIZE, STORES, OPCODES(Z_VSTRL)},
    {access_rightmost, 0, 0, VECTOR_SIZE, LOADS | PARTIAL, OPCODES(Z_VLRLR)},
    {access_rightmost, 0, 0, VECTOR_SIZE, STORES | PARTIAL, OPCODES(Z_VSTRLR)},
    {access_rightmost, 0, 0, 31, LOADS, OPCODES(Z_VPKZ)},
    {access_rightmost, 0, 0, 31, STORES, OPCODES(Z_VUPKZ)},
    {access_multiple, 0, 0, VECTOR_SIZE, LOADS, OPCODES(Z_VLM)},
    {access_multiple, 0, 0, VECTOR_SIZE, STORES, OPCODES(Z_VSTM)},
    {access_scattered, 0, 0, 4, LOADS, OPCODES(Z_VGEF)},
    {access_scattered, 0, 0, 8, LOADS, OPCODES(Z_VGEG)},
    {access_scattered, 0, 0, 4, STORES, OPCODES(Z_VSCEF)},
    {access_scattered, 0, 0, 8, STORES, OPCODES(Z_VSCEG)},

    {element_to_general, 0, 0, 0, 0, OPCODES(Z_VLGV)},
    {element_from_general, 0, 0, 0, 0, OPCODES(Z_VLVG)},
    {pair_from_general, 0, 0, 0, 0, OPCODES(Z_VLVGP)},
    {copy, 0, 0, 0, 0, OPCODES(Z_VLR)},
    {generate_byte_mask, 0, 0, 0, 0, OPCODES(Z_VGBM)},
    {compute, 0, 0, 0, 0,
     OPCODES(Z_VLEIB, Z_VLEIH, Z_VLEIF, Z_VLEIG, Z_VREPI, Z_VREP, Z_VGM, Z_VSEG, Z_VMRL, Z_VMRH,
             Z_VPDI, Z_VPERM, Z_VBPERM, Z_VSEL, Z_VPK, Z_VUPL, Z_VUPH, Z_VUPLL, Z_VUPLH,
             Z_VN, Z_VNC, Z_VNN, Z_VO, Z_VOC, Z_VNO, Z_VX, Z_VNX, Z_VPOPCT, Z_VCTZ, Z_VCLZ,
             Z_VESL, Z_VESLV, Z_VESRL, Z_VESRLV, Z_VESRA, Z_VESRAV, Z_VERLL, Z_VERLLV, Z_VERIM,
             Z_VSL, Z_VSLB, Z_VSLD, Z_VSLDB, Z_VSRL, Z_VSRLB, Z_VSRA, Z_VSRAB, Z_VSRD,
             Z_VA, Z_VAC, Z_VACC, Z_VACCC, Z_VS, Z_VSBI, Z_VSCBI, Z_VSBCBI, Z_VLC, Z_VLP, Z_VAVG,
             Z_VAVGL, Z_VMN, Z_VMNL, Z_VMX, Z_VMXL, Z_VSUM, Z_VSUMG, Z_VSUMQ, Z_VCKSM,
             Z_VML, Z_VMH, Z_VMLH, Z_VME, Z_VMLE, Z_VMO, Z_VMLO, Z_VMAL, Z_VMAH, Z_VMALH, Z_VMAE,
             Z_VMALE, Z_VMAO, Z_VMALO, Z_VMSL, Z_VGFM, Z_VGFMA,
             Z_VFA, Z_VFS, Z_VFM, Z_VFD, Z_VFMA, Z_VFMS, Z_VFNMA, Z_VFNMS, Z_VFSQ, Z_VFI, Z_VFPSO,
             Z_VFMIN, Z_VFMAX, Z_VFLL, Z_VFLR, Z_VCFPS, Z_VCFPL, Z_VCSFP, Z_VCLFP, Z_VLIP)},
    {compute, 0, 0, 0, CC, OPCODES(Z_VFTCI, Z_VSTRS)},
    {compute_with_option, 0, 0, 0, 0,
     OPCODES(Z_VCEQ, Z_VCH, Z_VCHL, Z_VFCE, Z_VFCH, Z_VFCHE, Z_VPKS, Z_VPKLS, Z_VFAE, Z_VFEE,
             Z_VFENE, Z_VISTR, Z_VSTRC, Z_VAP, Z_VSP, Z_VMP, Z_VMSP, Z_VDP, Z_VRP, Z_VSDP, Z_VSRP,
             Z_VPSOP, Z_VCVD, Z_VCVDG)},
    {compute_with_option, 0, 0, 0, R1, OPCODES(Z_VCVB, Z_VCVBG)},
    {s390_lift_effects, 0, 0, 0, CC, OPCODES(Z_VTM, Z_VEC, Z_VECL, Z_WFC, Z_WFK, Z_VCP, Z_VTP)},
    {s390_lift_effects, 0, 0, 0, R1 | CC, OPCODES(Z_LCBB)},
    {0},
};
// clang-format on
