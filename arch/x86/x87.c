/* x87 instructions: their memory operands, and the few that write ax or the flags. */
#include "arch/x86/families.h"

enum {
    FIRST_OPCODE = 0xd8,
    ENVIRONMENT = 28,
    STATE = 108,
    SHORT_ENVIRONMENT_SAVING = 14, /* under an operand-size prefix */
};

/* The size of the memory operand, by opcode and extension; negative for a store. */
static const int16_t sizes[8][8] = {
    {4, 4, 4, 4, 4, 4, 4, 4}, {4, 0, -4, -4, ENVIRONMENT, 2, -ENVIRONMENT, -2},
    {4, 4, 4, 4, 4, 4, 4, 4}, {4, -4, -4, -4, 0, 10, 0, -10},
    {8, 8, 8, 8, 8, 8, 8, 8}, {8, -8, -8, -8, STATE, 0, -STATE, -2},
    {2, 2, 2, 2, 2, 2, 2, 2}, {2, -2, -2, -2, 10, 8, -10, -8},
};

static void access_memory(struct x86 *x86)
{
    int entry = sizes[x86->encoding.opcode - FIRST_OPCODE][x86->encoding.extension];
    unsigned size = entry < 0 ? -entry : entry;

    if (size >= ENVIRONMENT && x86->encoding.operand_size == 2)
        size -= SHORT_ENVIRONMENT_SAVING;
    struct pl_memory memory = x86_rm(x86, size).memory;
    /* An environment has reserved fields, which need not be touched. */
    memory.partial = size > 10;
    if (entry < 0)
        lift_store(x86->lift, memory, lift_unknown());
    else
        lift_load(x86->lift, PL_NO_REG, memory);
}

bool x86_lift_x87(struct x86 *x86)
{
    unsigned opcode = x86->encoding.opcode, extension = x86->encoding.extension;

    if (opcode < FIRST_OPCODE || opcode > 0xdf)
        return false;
    if (x86->encoding.has_memory)
        access_memory(x86);
    else if (opcode == 0xdf && extension == 4) /* fnstsw */
        lift_clobber(x86->lift, X86_AX);
    else if ((opcode == 0xdb || opcode == 0xdf) && (extension == 5 || extension == 6)) /* fcomi */
        lift_clobber(x86->lift, PL_FLAGS);
    return true;
}
