#include "engine/unwind/trampoline.h"

static bool is_within(const struct pl_image *image, const struct pl_signal_trampoline *trampoline,
                      uint64_t address)
{
    for (unsigned back = 0; back < trampoline->span; back += image->arch->instruction_alignment) {
        struct cursor code = pl_image_code(image, address - back);
        if (cursor_left(&code) >= trampoline->size &&
            memcmp(code.at, trampoline->code, trampoline->size) == 0)
            return true;
    }
    return false;
}

bool pl_trampoline_rule(const struct pl_image *image, uint64_t address, struct rule *rule)
{
    const struct pl_arch *arch = image->arch;
    const struct pl_signal_trampoline *trampoline = arch->trampolines;

    while (trampoline->size && !is_within(image, trampoline, address))
        trampoline++;
    if (!trampoline->size)
        return false;

    *rule = (struct rule){
        .via = PL_VIA_SIGNAL,
        .is_signal_frame = true,
        .frame = {.kind = RECIPE_SUM, .base = arch->sp, .offset = trampoline->registers},
    };
    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].signal_slot != PL_NO_NUMBER)
            rule_add(rule, reg, RECIPE_LOAD, FRAME_ADDRESS, arch->registers[reg].signal_slot);
    return true;
}
