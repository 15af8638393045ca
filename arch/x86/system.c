/*
 * Hints, processor state and privileged instructions. Their opcodes are crowded and irregular, so
 * they go by capstone's instruction id.
 */
#include "arch/x86/families.h"

#include <glib.h>

enum system_effect {
    /* A bit below these clobbers the register of that index. */
    FIRST_ACTION = 1 << 16,
    FLAGS = FIRST_ACTION,
    READS = FIRST_ACTION << 1,  /* the ModRM operand */
    WRITES = FIRST_ACTION << 2, /* the ModRM operand, be it memory or a register */
    WRITES_REG = FIRST_ACTION << 3,
    PARTIAL = FIRST_ACTION << 4,
    PLUS_WORD = FIRST_ACTION << 5, /* the operand is a word longer than the table says */
    NOTHING = FIRST_ACTION << 6,

    AX = 1 << X86_AX,
    BX = 1 << X86_BX,
    CX = 1 << X86_CX,
    DX = 1 << X86_DX,
    FS = 1 << X86_FS,
    GS = 1 << X86_GS,

    /* xsave reads the header that it updates. The area's size depends on the processor. */
    SAVES_STATE = READS | WRITES | PARTIAL,
    RESTORES_STATE = READS | PARTIAL,
};

#define IS(name, ...) [X86_INS_##name] = {.effects = __VA_ARGS__}

// clang-format off
static const struct behaviour {
    uint32_t effects;
    uint16_t size; /* of the memory operand */
} behaviours[X86_INS_ENDING] = {
    IS(CLAC, NOTHING), IS(STAC, NOTHING), IS(CLI, NOTHING), IS(STI, NOTHING),
    IS(CLGI, NOTHING), IS(STGI, NOTHING), IS(CLTS, NOTHING), IS(WAIT, NOTHING),
    IS(LFENCE, NOTHING), IS(MFENCE, NOTHING), IS(SFENCE, NOTHING),
    IS(CLFLUSH, NOTHING), IS(CLFLUSHOPT, NOTHING), IS(CLWB, NOTHING),
    IS(INVD, NOTHING), IS(WBINVD, NOTHING), IS(WBNOINVD, NOTHING),
    IS(INVLPG, NOTHING), IS(INVLPGA, NOTHING), IS(FEMMS, NOTHING),
    IS(MONITOR, NOTHING), IS(MONITORX, NOTHING), IS(UMONITOR, NOTHING),
    IS(MWAIT, NOTHING), IS(MWAITX, NOTHING), IS(OUT, NOTHING),
    IS(XABORT, NOTHING), IS(XEND, NOTHING), IS(XSETBV, NOTHING), IS(WRPKRU, NOTHING),
    IS(INCSSPD, NOTHING), IS(INCSSPQ, NOTHING), IS(SAVEPREVSSP, NOTHING),
    IS(SETSSBSY, NOTHING), IS(INTO, NOTHING),

    IS(CLC, FLAGS), IS(STC, FLAGS), IS(CMC, FLAGS), IS(SAHF, FLAGS),
    IS(XTEST, FLAGS), IS(TPAUSE, FLAGS), IS(UMWAIT, FLAGS), IS(VMXOFF, FLAGS),
    IS(LAHF, AX), IS(SALC, AX), IS(IN, AX),
    IS(AAA, AX | FLAGS), IS(AAD, AX | FLAGS), IS(AAM, AX | FLAGS),
    IS(AAS, AX | FLAGS), IS(DAA, AX | FLAGS), IS(DAS, AX | FLAGS),

    IS(CPUID, AX | BX | CX | DX), IS(RDTSC, AX | DX), IS(RDTSCP, AX | CX | DX),
    IS(RDMSR, AX | DX), IS(RDPMC, AX | DX), IS(RDPKRU, AX | DX), IS(XGETBV, AX | DX),
    IS(WRMSR, FS | GS), IS(SWAPGS, GS),
    IS(RDRAND, WRITES | FLAGS), IS(RDSEED, WRITES | FLAGS), IS(RDPID, WRITES),
    IS(RDSSPD, WRITES), IS(RDSSPQ, WRITES),

    IS(LDMXCSR, READS, 4), IS(VLDMXCSR, READS, 4), IS(STMXCSR, WRITES, 4), IS(VSTMXCSR, WRITES, 4),
    IS(FXSAVE, WRITES | PARTIAL, 512), IS(FXSAVE64, WRITES | PARTIAL, 512),
    IS(FXRSTOR, RESTORES_STATE, 512), IS(FXRSTOR64, RESTORES_STATE, 512),
    IS(XSAVE, SAVES_STATE), IS(XSAVE64, SAVES_STATE),
    IS(XSAVEOPT, SAVES_STATE), IS(XSAVEOPT64, SAVES_STATE),
    IS(XSAVEC, WRITES | PARTIAL), IS(XSAVEC64, WRITES | PARTIAL),
    IS(XSAVES, WRITES | PARTIAL), IS(XSAVES64, WRITES | PARTIAL),
    IS(XRSTOR, RESTORES_STATE), IS(XRSTOR64, RESTORES_STATE),
    IS(XRSTORS, RESTORES_STATE), IS(XRSTORS64, RESTORES_STATE),
    IS(WRSSD, WRITES, 4), IS(WRUSSD, WRITES, 4), IS(WRSSQ, WRITES, 8), IS(WRUSSQ, WRITES, 8),
    IS(RSTORSSP, READS | WRITES | FLAGS, 8), IS(CLRSSBSY, READS | WRITES | FLAGS, 8),

    IS(LGDT, READS | PLUS_WORD, 2), IS(LIDT, READS | PLUS_WORD, 2),
    IS(SGDT, WRITES | PLUS_WORD, 2), IS(SIDT, WRITES | PLUS_WORD, 2),
    IS(LLDT, READS, 2), IS(LTR, READS, 2), IS(LMSW, READS, 2),
    IS(SLDT, WRITES, 2), IS(STR, WRITES, 2), IS(SMSW, WRITES, 2),
    IS(VERR, READS | FLAGS, 2), IS(VERW, READS | FLAGS, 2), IS(ARPL, READS | WRITES | FLAGS, 2),
    IS(LAR, READS | WRITES_REG | FLAGS, 2), IS(LSL, READS | WRITES_REG | FLAGS, 2),
    IS(INVPCID, READS, 16), IS(INVEPT, READS | FLAGS, 16), IS(INVVPID, READS | FLAGS, 16),
    IS(VMREAD, WRITES | FLAGS | PLUS_WORD), IS(VMWRITE, READS | FLAGS | PLUS_WORD),
    IS(VMCLEAR, READS | FLAGS, 8), IS(VMPTRLD, READS | FLAGS, 8), IS(VMXON, READS | FLAGS, 8),
    IS(VMPTRST, WRITES | FLAGS, 8),
};
// clang-format on

static void behave(struct x86 *x86, struct behaviour behaviour)
{
    struct lift *lift = x86->lift;
    uint32_t effects = behaviour.effects;

    if (effects & (READS | WRITES)) {
        struct x86_place place =
            x86_rm(x86, behaviour.size + (effects & PLUS_WORD ? x86->word_size : 0));
        place.memory.partial = effects & PARTIAL;
        if (effects & READS && !place.reg)
            lift_load(lift, PL_NO_REG, place.memory);
        if (effects & WRITES)
            x86_write(x86, place, lift_unknown());
    }
    for (unsigned reg = X86_AX; reg <= X86_GS; reg++)
        if (effects >> reg & 1)
            lift_clobber(lift, reg);
    if (effects & WRITES_REG)
        lift_clobber(lift, x86_general(x86->encoding.reg));
    if (effects & FLAGS)
        lift_clobber(lift, PL_FLAGS);
}

static void move_segment_base(struct x86 *x86, bool writes)
{
    struct x86_place base = x86_fixed(x86->encoding.extension & 1 ? X86_GS : X86_FS,
                                      x86->encoding.operand_size == 8 ? 8 : 4);
    struct x86_place other = x86_rm(x86, base.width);

    x86_move(x86, writes ? base : other, writes ? other : base, PL_FILL_ZERO);
}

static void move_cache_line(struct x86 *x86)
{
    struct pl_memory to = {.base = x86_general(x86->encoding.reg)};

    x86_consume(x86, 64);
    lift_store(x86->lift, x86_memory(x86, to, 64), lift_unknown());
}

static bool lift_by_opcode(struct x86 *x86)
{
    switch (x86->encoding.opcode) {
    case X86_0F + 0x0d:                   /* prefetchw */
    case X86_0F + 0x18 ... X86_0F + 0x1f: /* prefetches, nops, endbr and the retired MPX */
    case X86_0F + 0x22:                   /* to a control or debug register */
    case X86_0F + 0x23:
        return true;
    case X86_0F + 0x20: /* from one */
    case X86_0F + 0x21:
        lift_clobber(x86->lift, x86_general(x86->encoding.rm));
        return true;
    default:
        return false;
    }
}

bool x86_lift_system(struct x86 *x86)
{
    unsigned id = x86->lift->insn->id;

    switch (id) {
    case X86_INS_RDFSBASE:
    case X86_INS_RDGSBASE:
        move_segment_base(x86, false);
        return true;
    case X86_INS_WRFSBASE:
    case X86_INS_WRGSBASE:
        move_segment_base(x86, true);
        return true;
    case X86_INS_MOVDIR64B:
        move_cache_line(x86);
        return true;
    default:
        if (id >= G_N_ELEMENTS(behaviours) || !behaviours[id].effects)
            return x86->encoding.scheme == X86_LEGACY && lift_by_opcode(x86);
        behave(x86, behaviours[id]);
        return true;
    }
}
