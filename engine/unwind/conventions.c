#include "engine/unwind/conventions.h"

#include "engine/image/own_table.h"
#include "engine/image/symbols.h"

bool pl_own_table_rule(struct pl_image *image, uint64_t address, struct rule *rule)
{
    const struct pl_arch *arch = image->arch;
    struct pl_saved_frame frame;
    struct own_table table;

    if (!pl_image_own_table(image, &table) ||
        !arch->unwinding->describe(&table.reader, table.address, table.size, address, &frame))
        return false;
    *rule = (struct rule){
        .via = PL_VIA_TABLE,
        .frame = {.kind = RECIPE_SUM, .base = frame.base},
        .lost = register_bit(arch->link),
    };
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        bool gives_pc = reg == arch->link && !(frame.saved & register_bit(arch->pc));
        if (frame.saved & register_bit(reg))
            rule_add(rule, gives_pc ? arch->pc : reg, RECIPE_LOAD, FRAME_ADDRESS, frame.slots[reg]);
        else if (gives_pc)
            rule_add(rule, arch->pc, RECIPE_SUM, arch->link, 0);
        else if (reg == arch->sp)
            rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS, frame.caller_sp);
    }
    return true;
}

bool pl_frame_chain_rule(const struct pl_arch *arch, struct rule *rule)
{
    const struct pl_frame_chain *chain = &arch->unwinding->chain;

    *rule = (struct rule){
        .via = PL_VIA_FRAME_POINTER,
        .frame = {.kind = chain->is_back_chain ? RECIPE_LOAD : RECIPE_SUM, .base = chain->head},
        .lost = UINT64_MAX,
        .sp_is_bound = chain->sp_is_bound,
    };
    rule_add(rule, arch->pc, RECIPE_LOAD, FRAME_ADDRESS, chain->return_address);
    rule_add(rule, arch->sp, RECIPE_SUM, FRAME_ADDRESS, chain->caller_sp);
    if (!chain->is_back_chain)
        rule_add(rule, chain->head, RECIPE_LOAD, FRAME_ADDRESS, chain->previous);
    return chain->head != PL_NO_REG;
}

/* .init and .fini are too short to be judged by their looks, but the dynamic section points at
 * them. */
static bool find_stated_mode(struct pl_image *image, uint64_t address, uint8_t *mode)
{
    enum {
        LONGEST = 16
    };
    struct cursor tags = pl_section_bytes(image->elf, ".dynamic", &(uint64_t){0});

    while (cursor_left(&tags)) {
        uint64_t tag = cursor_number(&tags, image->arch->word_size);
        uint64_t pointer = cursor_number(&tags, image->arch->word_size);

        *mode = pointer & image->arch->mode_mask;
        if ((tag == DT_INIT || tag == DT_FINI) && address - (pointer - *mode) < LONGEST)
            return true;
    }
    return false;
}

uint8_t pl_likely_mode(struct pl_image *image, uint64_t address)
{
    const struct pl_unwinding *unwinding = image->arch->unwinding;

    if (!unwinding->guess_mode)
        return 0;
    const struct symbols *symbols = pl_image_symbols(image);
    const struct symbol *symbol = pl_symbol_at(symbols->code, address);
    struct pl_image_reader reader = pl_image_reader(image);
    /* gold puts its stubs after the last function with no mark of their mode. */
    if (symbols->runs->len && !symbol)
        return pl_image_mode_at(image, address) & unwinding->guess_mode(&reader, address);
    if (symbols->runs->len || (symbol && symbol->has_size && symbol->is_function))
        return pl_image_mode_at(image, address);
    uint8_t mode;
    return find_stated_mode(image, address, &mode) ? mode : unwinding->guess_mode(&reader, address);
}
