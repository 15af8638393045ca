/* Picks the instruction set, and applies conditions and Thumb's IT blocks. */
#include "arch/arm/lifter.h"

#include <glib.h>

static unsigned measure(const struct lift *lift)
{
    return a32_is_thumb(lift) && lift_encoding(lift, 2) < 0xe800 ? 2 : 4;
}

static uint32_t encoding(const struct lift *lift)
{
    uint32_t word = lift_encoding(lift, lift->out->size);

    return a32_is_thumb(lift) && lift->out->size == 4 ? word << 16 | word >> 16 : word;
}

/* The condition is in the high four bits. The low four are 0 outside an IT block. */
static unsigned it_state(const struct lift *lift)
{
    return a32_is_thumb(lift) ? lift->context >> A32_IT_SHIFT & 0xff : 0;
}

static void advance_it_state(struct lift *lift)
{
    unsigned state = it_state(lift);

    if (state & 7)
        lift->out->next_context |= ((state & 0xe0) | (state << 1 & 0x1f)) << A32_IT_SHIFT;
}

/* capstone is kept ignorant of IT blocks, so it prints an instruction as it would be outside one.
 * The condition goes before a qualifier such as ".w". */
static void show_condition(struct lift *lift, unsigned code)
{
    static const char names[][3] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
                                    "hi", "ls", "ge", "lt", "gt", "le", "",   ""};
    struct pl_instruction *out = lift->out;
    char plain[sizeof(out->text)];

    g_strlcpy(plain, out->text, sizeof(plain));
    int length = strcspn(plain, ". ");
    bool drops_s = out->size == 2 && a32_thumb16_sets_flags(encoding(lift));
    g_snprintf(out->text, sizeof(out->text), "%.*s%s%s", length - drops_s, plain, names[code],
               plain + length);
}

static void lift_instruction(struct lift *lift)
{
    uint32_t word = encoding(lift);
    unsigned state = it_state(lift);

    if (!a32_is_thumb(lift)) {
        lift_when(lift, arm_condition(word >> 28), PL_FLAGS);
        a32_lift_arm(lift, word);
        return;
    }
    if (state & 15) {
        lift_when(lift, arm_condition(state >> 4), PL_FLAGS);
        show_condition(lift, state >> 4);
        advance_it_state(lift);
    }
    if (lift->out->size == 2)
        a32_lift_thumb16(lift, word);
    else
        a32_lift_thumb32(lift, word);
}

/* Nothing is rescued, but an undecoded instruction still takes its place in an IT block. */
static bool rescue(struct lift *lift)
{
    advance_it_state(lift);
    return false;
}

static bool taints_capstone(const cs_insn *insn)
{
    return insn->id == ARM_INS_IT;
}

const struct pl_lifter pl_lifter_arm = {
    .capstone = CS_ARCH_ARM,
    .modes = {CS_MODE_ARM, CS_MODE_THUMB},
    .lift = lift_instruction,
    .measure = measure,
    .rescue = rescue,
    .taints_capstone = taints_capstone,
};
