/* Unwind tables, from their bytes to a caller's registers. The first byte chooses the architecture
 * and the kind of table. */
#include "arch/unwinding.h"
#include "engine/unwind/cfi.h"
#include "suites/fuzz/fuzz.h"

enum {
    TABLE_ADDRESS = 0x2000,
    STACK_ADDRESS = 0x100,
    MAX_ENTRIES = 32,
};

enum kind {
    EH_FRAME,
    DEBUG_FRAME,
    EXPRESSION,
    OWN_TABLE, /* such as .ARM.exidx */
    KIND_COUNT,
};

static struct registers registers_in(const struct stack_copy *stack)
{
    struct registers registers = {0};

    for (pl_reg reg = 1; reg < stack->arch->register_count; reg++) {
        registers.values[reg] = stack->address + UINT64_C(4) * reg;
        registers.known |= register_bit(reg);
    }
    return registers;
}

static void run_rule(const struct rule *rule, const struct stack_copy *stack)
{
    struct registers registers = registers_in(stack);
    g_autofree struct rule *kept = pl_rule_keep(stack->arch, rule);
    struct unwound caller;

    if (!rule->is_outermost && (rule_run_plain(kept, &registers, stack, &caller) ||
                                pl_rule_run(kept, &registers, stack, &caller) == RULE_OK))
        rule_commit(kept, &caller, &registers);
}

static void try_frame_table(struct cursor bytes, bool is_eh_frame, const struct stack_copy *stack)
{
    struct frame_table *table = pl_frame_table_new(bytes, is_eh_frame ? TABLE_ADDRESS : 0,
                                                   is_eh_frame, stack->arch->word_size);
    struct frame_description description;
    struct rule rule;

    for (unsigned i = 0; i < 2 * MIN(table->entries->len, MAX_ENTRIES); i++) {
        const struct frame_entry *entry = &g_array_index(table->entries, struct frame_entry, i / 2);
        uint64_t address = i % 2 ? entry->end - 1 : entry->start;
        if (pl_frame_table_find(table, address, &description) &&
            pl_cfi_rule(stack->arch, &description, address, &rule))
            run_rule(&rule, stack);
    }
    pl_frame_table_free(table);
}

static bool read_word(const void *image, uint64_t address, uint32_t *value)
{
    struct cursor bytes = cursor_from(*(const struct cursor *)image, address);

    *value = cursor_u32(&bytes);
    return !bytes.failed;
}

/* The first half is the index, and all of it is memory for the index to point into. */
static void try_own_table(struct cursor bytes, const struct pl_arch *arch)
{
    struct pl_image_reader reader = {.image = &bytes, .word = read_word};
    struct pl_saved_frame frame;

    for (uint64_t i = 0; arch->unwinding->describe && i < MAX_ENTRIES; i++)
        if (arch->unwinding->describe(&reader, 0, cursor_left(&bytes) / 2, i << i, &frame))
            g_assert(frame.base < arch->register_count && !(frame.saved >> arch->register_count));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = 1;
    uint64_t value;

    if (!size)
        return 0;
    while (pl_architectures[count])
        count++;
    const struct pl_arch *arch = pl_architectures[data[0] % 16 % count];
    enum kind kind = data[0] / 16 % KIND_COUNT;
    struct cursor bytes = cursor_over(data + 1, size - 1, arch->big_endian);
    struct stack_copy stack = {.arch = arch, .address = STACK_ADDRESS, .bytes = data, .size = size};
    struct registers registers = registers_in(&stack);

    if (kind == EXPRESSION)
        pl_expression_run(bytes, &registers, &stack, &value);
    else if (kind == OWN_TABLE)
        try_own_table(bytes, arch);
    else
        try_frame_table(bytes, kind == EH_FRAME, &stack);
    return 0;
}
