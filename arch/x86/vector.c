/*
 * MMX, SSE, AVX and AVX-512. Vector registers are not followed, so what matters is the memory
 * operand, and any general register or flags written. Most instructions load one whole vector and
 * do no more; the table lists the others.
 */
#include "arch/x86/families.h"

/* A size is a number of bytes, or one of these. */
enum {
    WHOLE = 100,
    HALF,
    QUARTER,
    EIGHTH,
    SCALAR,     /* 4 or 8, by the prefix */
    ELEMENT,    /* 4 or 8, by the W bit */
    INTEGER,    /* the same, but always 4 in 32-bit code */
    WIDENED,    /* 32-bit elements that become 64-bit ones; with EVEX's W bit, they already are */
    DUPLICATED, /* movddup */
    MASK,       /* kmov */
};

enum {
    STORES = 1 << 0,
    WRITES_REG = 1 << 1, /* a general register */
    WRITES_RM = 1 << 2,  /* a general register, if the operand is not memory */
    WRITES_CX = 1 << 3,
    FLAGS = 1 << 4,
    PARTIAL = 1 << 5,
    PACKED = 1 << 6,    /* the selected elements are adjacent in memory */
    SCATTERED = 1 << 7, /* the index is a vector */
    AT_DI = 1 << 8,
    HINT = 1 << 9,
};

enum {
    ANY = 0xf,
    VECTOR = X86_PLAIN | X86_66,
    SINGLE = X86_F3 | X86_F2,
};

struct vector_form {
    uint8_t first, last; /* opcodes */
    uint8_t selectors;
    uint8_t size;
    uint16_t traits;
    uint8_t schemes; /* 0 for all */
};

#define FORM(first, last, selectors, size, ...)                                                    \
    {                                                                                              \
        first, last, selectors, size, .traits = __VA_ARGS__                                        \
    }

/* In each table the first match counts, and the last entry matches everything. */
// clang-format off
static const struct vector_form forms_0f[] = {
    FORM(0x10, 0x10, SINGLE, SCALAR, 0),                  /* movss, movsd */
    FORM(0x11, 0x11, SINGLE, SCALAR, STORES),
    FORM(0x11, 0x11, VECTOR, WHOLE, STORES),              /* movups */
    FORM(0x12, 0x12, VECTOR, 8, 0),                       /* movlps */
    FORM(0x12, 0x12, X86_F2, DUPLICATED, 0),
    FORM(0x13, 0x13, ANY, 8, STORES),
    FORM(0x16, 0x16, VECTOR, 8, 0),                       /* movhps */
    FORM(0x17, 0x17, ANY, 8, STORES),
    FORM(0x29, 0x29, ANY, WHOLE, STORES),                 /* movaps */
    FORM(0x2a, 0x2a, VECTOR, 8, 0),                       /* cvtpi2ps */
    FORM(0x2a, 0x2a, SINGLE, INTEGER, 0),                 /* cvtsi2ss */
    FORM(0x2b, 0x2b, VECTOR, WHOLE, STORES),              /* movntps */
    FORM(0x2b, 0x2b, SINGLE, SCALAR, STORES),
    FORM(0x2c, 0x2d, X86_PLAIN, 8, 0),                    /* cvtps2pi */
    FORM(0x2c, 0x2d, SINGLE, SCALAR, WRITES_REG),         /* cvtss2si */
    FORM(0x2e, 0x2f, ANY, SCALAR, FLAGS),                 /* comiss */
    FORM(0x50, 0x50, ANY, WHOLE, WRITES_REG),             /* movmskps */
    FORM(0x5a, 0x5a, X86_PLAIN, HALF, 0),                 /* cvtps2pd */
    FORM(0x51, 0x5a, SINGLE, SCALAR, 0),                  /* scalar arithmetic */
    FORM(0x5c, 0x5f, SINGLE, SCALAR, 0),
    FORM(0x60, 0x62, X86_PLAIN, 4, 0),                    /* punpckl on MMX registers */
    FORM(0x6e, 0x6e, ANY, INTEGER, 0),                    /* movd */
    FORM(0x78, 0x79, SINGLE, SCALAR, WRITES_REG, X86_EVEX), /* vcvtss2usi */
    FORM(0x78, 0x7b, X86_66, WIDENED, 0),                 /* vcvtps2qq */
    FORM(0x7a, 0x7a, X86_F3, WIDENED, 0),                 /* vcvtudq2pd */
    FORM(0x7b, 0x7b, SINGLE, INTEGER, 0),                 /* vcvtusi2ss */
    FORM(0x7e, 0x7e, VECTOR, INTEGER, STORES | WRITES_RM), /* movd */
    FORM(0x7e, 0x7e, X86_F3, 8, 0),                       /* movq */
    FORM(0x7f, 0x7f, ANY, WHOLE, STORES),                 /* movdqa */
    FORM(0x90, 0x90, ANY, MASK, 0),
    FORM(0x91, 0x91, ANY, MASK, STORES),
    FORM(0x93, 0x93, ANY, MASK, WRITES_REG),
    FORM(0x98, 0x99, ANY, MASK, FLAGS),                   /* kortest, ktest */
    FORM(0xc2, 0xc2, SINGLE, SCALAR, 0),                  /* cmpss */
    FORM(0xc4, 0xc4, ANY, 2, 0),                          /* pinsrw */
    FORM(0xc5, 0xc5, ANY, 2, WRITES_REG),                 /* pextrw */
    FORM(0xd1, 0xd3, X86_66, 16, 0),                      /* the count of a shift */
    FORM(0xd6, 0xd6, ANY, 8, STORES),                     /* movq */
    FORM(0xd7, 0xd7, ANY, WHOLE, WRITES_REG),             /* pmovmskb */
    FORM(0xe1, 0xe2, X86_66, 16, 0),                      /* the count of a shift */
    FORM(0xe6, 0xe6, X86_F3, WIDENED, 0),                 /* cvtdq2pd */
    FORM(0xe7, 0xe7, ANY, WHOLE, STORES),                 /* movntdq */
    FORM(0xf1, 0xf3, X86_66, 16, 0),                      /* the count of a shift */
    FORM(0xf7, 0xf7, ANY, WHOLE, STORES | PARTIAL | AT_DI), /* maskmovdqu */
    FORM(0x00, 0xff, ANY, WHOLE, 0),
};

static const struct vector_form forms_0f38[] = {
    FORM(0x0e, 0x0f, ANY, WHOLE, FLAGS),                  /* vtestps */
    FORM(0x13, 0x13, ANY, HALF, 0),                       /* vcvtph2ps */
    FORM(0x17, 0x17, ANY, WHOLE, FLAGS),                  /* ptest */
    FORM(0x18, 0x18, ANY, 4, 0),                          /* vbroadcastss and wider */
    FORM(0x19, 0x19, ANY, 8, 0),
    FORM(0x1a, 0x1a, ANY, 16, 0),
    FORM(0x1b, 0x1b, ANY, 32, 0),
    FORM(0x2c, 0x2d, ANY, WHOLE, PARTIAL, X86_VEX),       /* vmaskmovps */
    FORM(0x2d, 0x2d, ANY, ELEMENT, 0),                    /* vscalefss */
    FORM(0x2e, 0x2f, ANY, WHOLE, STORES | PARTIAL),       /* vmaskmovps */
    FORM(0x43, 0x43, ANY, ELEMENT, 0),                    /* vgetexpss */
    FORM(0x4d, 0x4d, ANY, ELEMENT, 0),                    /* vrcp14ss */
    FORM(0x4f, 0x4f, ANY, ELEMENT, 0),                    /* vrsqrt14ss */
    FORM(0x52, 0x53, X86_F2, 16, 0),                      /* vp4dpwssd */
    FORM(0x58, 0x58, ANY, 4, 0),                          /* vpbroadcastd and wider */
    FORM(0x59, 0x59, ANY, 8, 0),
    FORM(0x5a, 0x5a, ANY, 16, 0),
    FORM(0x5b, 0x5b, ANY, 32, 0),
    FORM(0x62, 0x62, ANY, WHOLE, PACKED),                 /* vpexpandb */
    FORM(0x63, 0x63, ANY, WHOLE, STORES | PACKED),        /* vpcompressb */
    FORM(0x78, 0x78, ANY, 1, 0),                          /* vpbroadcastb */
    FORM(0x79, 0x79, ANY, 2, 0),                          /* vpbroadcastw */
    FORM(0x88, 0x89, ANY, WHOLE, PACKED),                 /* vexpandps */
    FORM(0x8a, 0x8b, ANY, WHOLE, STORES | PACKED),        /* vcompressps */
    FORM(0x8c, 0x8c, ANY, WHOLE, PARTIAL),                /* vpmaskmovd */
    FORM(0x8e, 0x8e, ANY, WHOLE, STORES | PARTIAL),
    FORM(0x90, 0x93, ANY, ELEMENT, SCATTERED | PARTIAL),  /* gathers */
    FORM(0x9a, 0xab, X86_F2, 16, 0),                      /* v4fmaddps */
    FORM(0xa0, 0xa3, ANY, ELEMENT, STORES | SCATTERED | PARTIAL),
    FORM(0xc6, 0xc7, ANY, ELEMENT, HINT),                 /* prefetching gathers and scatters */
    FORM(0xcb, 0xcb, X86_66, ELEMENT, 0),                 /* vrcp28ss */
    FORM(0xcd, 0xcd, X86_66, ELEMENT, 0),                 /* vrsqrt28ss */
    FORM(0x00, 0xff, ANY, WHOLE, 0),
};

static const struct vector_form forms_0f3a[] = {
    FORM(0x0a, 0x0a, ANY, 4, 0),                          /* roundss */
    FORM(0x0b, 0x0b, ANY, 8, 0),                          /* roundsd */
    FORM(0x14, 0x14, ANY, 1, STORES | WRITES_RM),         /* pextrb and wider */
    FORM(0x15, 0x15, ANY, 2, STORES | WRITES_RM),
    FORM(0x16, 0x16, ANY, INTEGER, STORES | WRITES_RM),
    FORM(0x17, 0x17, ANY, 4, STORES | WRITES_RM),         /* extractps */
    FORM(0x18, 0x18, ANY, 16, 0),                         /* vinsertf128, vextractf128 and wider */
    FORM(0x19, 0x19, ANY, 16, STORES),
    FORM(0x1a, 0x1a, ANY, 32, 0),
    FORM(0x1b, 0x1b, ANY, 32, STORES),
    FORM(0x1d, 0x1d, ANY, HALF, STORES),                  /* vcvtps2ph */
    FORM(0x20, 0x20, ANY, 1, 0),                          /* pinsrb */
    FORM(0x21, 0x21, ANY, 4, 0),                          /* insertps */
    FORM(0x22, 0x22, ANY, INTEGER, 0),                    /* pinsrd */
    FORM(0x27, 0x27, ANY, ELEMENT, 0),                    /* vgetmantss */
    FORM(0x38, 0x38, ANY, 16, 0),                         /* vinserti128, vextracti128 and wider */
    FORM(0x39, 0x39, ANY, 16, STORES),
    FORM(0x3a, 0x3a, ANY, 32, 0),
    FORM(0x3b, 0x3b, ANY, 32, STORES),
    FORM(0x51, 0x51, ANY, ELEMENT, 0),                    /* vrangess */
    FORM(0x55, 0x55, ANY, ELEMENT, 0),                    /* vfixupimmss */
    FORM(0x57, 0x57, ANY, ELEMENT, 0),                    /* vreducess */
    FORM(0x61, 0x61, ANY, 16, FLAGS | WRITES_CX),         /* pcmpestri */
    FORM(0x63, 0x63, ANY, 16, FLAGS | WRITES_CX),         /* pcmpistri */
    FORM(0x60, 0x62, ANY, 16, FLAGS),                     /* pcmpestrm, pcmpistrm */
    FORM(0x67, 0x67, ANY, ELEMENT, 0),                    /* vfpclassss */
    FORM(0x00, 0xff, ANY, WHOLE, 0),
};
// clang-format on

/* Some forms repeat down the rows of the opcode maps. */
static bool find_pattern(const struct x86_encoding *encoding, struct vector_form *form)
{
    static const uint8_t fractions[] = {HALF, QUARTER, EIGHTH, HALF, QUARTER, HALF};
    unsigned row = encoding->opcode & ~15U, column = encoding->opcode & 15;
    bool narrows = encoding->selector == X86_F3;

    if (row >= X86_0F38 + (narrows ? 0x10 : 0x20) && row <= X86_0F38 + 0x30 && column < 6)
        /* pmovsx, pmovzx, and the stores that undo them */
        *form = (struct vector_form){.size = fractions[column], .traits = narrows ? STORES : 0};
    else if (row >= X86_0F38 + 0x90 && row <= X86_0F38 + 0xb0 && column > 8 && column & 1 &&
             encoding->selector == X86_66)
        /* scalar FMA */
        *form = (struct vector_form){.size = ELEMENT};
    else if (row >= X86_0F3A + 0x60 && row <= X86_0F3A + 0x70 && (column & 10) == 10)
        /* scalar FMA4 */
        *form = (struct vector_form){.size = column & 1 ? 8 : 4};
    else
        return false;
    return true;
}

static struct vector_form find_form(const struct x86_encoding *encoding)
{
    static const struct vector_form *const maps[] = {forms_0f, forms_0f38, forms_0f3a};
    uint8_t opcode = encoding->opcode;
    struct vector_form pattern;

    if (find_pattern(encoding, &pattern))
        return pattern;
    for (const struct vector_form *form = maps[(encoding->opcode >> 8) - 1];; form++)
        if (opcode >= form->first && opcode <= form->last && form->selectors & encoding->selector &&
            (!form->schemes || form->schemes & encoding->scheme))
            return *form;
}

/* The size of the instruction's vectors, or 0 if it is not a vector instruction. */
static unsigned vector_size(const struct x86_encoding *encoding)
{
    if (encoding->scheme != X86_LEGACY)
        return encoding->opcode >= X86_0F && encoding->opcode <= X86_0F3A + 0xff
                   ? encoding->vector_size
                   : 0;
    switch (encoding->opcode) {
    case X86_0F + 0x0f: /* 3DNow! */
    case X86_0F + 0x60 ... X86_0F + 0x7f:
    case X86_0F + 0xd0 ... X86_0F38 + 0x1f:
    case X86_0F3A + 0x0f:
        return encoding->selector == X86_PLAIN ? 8 : 16;
    case X86_0F + 0x10 ... X86_0F + 0x17:
    case X86_0F + 0x28 ... X86_0F + 0x2f:
    case X86_0F + 0x50 ... X86_0F + 0x5f:
    case X86_0F + 0xc2 ... X86_0F + 0xc6:
    case X86_0F38 + 0x20 ... X86_0F38 + 0xdf:
    case X86_0F3A ... X86_0F3A + 0x0e:
    case X86_0F3A + 0x10 ... X86_0F3A + 0xdf:
        return 16;
    default:
        return 0;
    }
}

static unsigned access_size(const struct x86_encoding *encoding, unsigned size)
{
    unsigned whole = vector_size(encoding);

    switch (encoding->broadcast ? ELEMENT : size) {
    case WHOLE ... EIGHTH:
        return whole >> (size - WHOLE);
    case SCALAR:
        return encoding->selector & (X86_66 | X86_F2) ? 8 : 4;
    case ELEMENT:
        return encoding->wide ? 8 : 4;
    case INTEGER:
        return encoding->operand_size == 8 ? 8 : 4;
    case WIDENED:
        return encoding->scheme == X86_EVEX && encoding->wide ? whole : whole / 2;
    case DUPLICATED:
        return whole == 16 ? 8 : whole;
    case MASK:
        return (encoding->selector == X86_66 ? 1 : 2) * (encoding->wide ? 4 : 1);
    default:
        return size;
    }
}

/* EVEX counts a one-byte displacement in units of the access, or of an element if it is packed. */
static unsigned displacement_unit(const struct x86_encoding *encoding, struct vector_form form)
{
    if (encoding->scheme != X86_EVEX || !encoding->short_displacement)
        return 1;
    if (form.traits & PACKED)
        return (encoding->opcode & 0x80 ? 4 : 1) << encoding->wide;
    return access_size(encoding, form.size);
}

static void access_memory(struct x86 *x86, struct vector_form form)
{
    const struct x86_encoding *encoding = &x86->encoding;
    struct lift *lift = x86->lift;
    struct pl_memory memory = encoding->memory;

    memory.displacement *= displacement_unit(encoding, form);
    if (form.traits & AT_DI)
        memory = (struct pl_memory){.segment = memory.segment, .base = X86_DI};
    if (form.traits & SCATTERED)
        memory.index = lift_clobber(lift, lift_temp(lift))->dst;
    memory = x86_memory(x86, memory, access_size(encoding, form.size));
    memory.partial = encoding->masked || form.traits & PARTIAL;
    if (form.traits & STORES)
        lift_store(lift, memory, lift_unknown());
    else
        lift_load(lift, PL_NO_REG, memory);
}

bool x86_lift_vector(struct x86 *x86)
{
    const struct x86_encoding *encoding = &x86->encoding;

    if (!vector_size(encoding))
        return false;
    struct vector_form form = find_form(encoding);
    if ((encoding->has_memory && !(form.traits & HINT)) || form.traits & AT_DI)
        access_memory(x86, form);
    else if (form.traits & WRITES_RM)
        lift_clobber(x86->lift, x86_general(encoding->rm));
    if (form.traits & WRITES_REG)
        lift_clobber(x86->lift, x86_general(encoding->reg));
    if (form.traits & WRITES_CX)
        lift_clobber(x86->lift, X86_CX);
    if (form.traits & FLAGS)
        lift_clobber(x86->lift, PL_FLAGS);
    return true;
}
