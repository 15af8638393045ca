/* Unwind tables: random programs against a model of them, and tables that are hostile. */
#include "arch/unwinding.h"
#include "engine/unwind/cfi.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEED = 20240229,
    TRIALS = 300,
    STEPS = 40,
    START = 0x1000,
    STACK_ADDRESS = 0x8000,
    STACK_WORDS = 64,
    MAX_REMEMBERED = 4,
    NOT_SAVED = 0,
};

/* Where the frame is, and where two registers are saved, in words. */
struct expected_row {
    unsigned frame, return_slot, saved_slot;
};

struct world {
    const struct pl_arch *arch;
    pl_reg saved;
    unsigned return_column;
    uint8_t stack[8 * STACK_WORDS]; /* each word holds its own index */
    GRand *random;
};

static void put(const struct world *world, GByteArray *out, unsigned size, uint64_t value)
{
    for (unsigned i = 0; i < size; i++) {
        uint8_t byte = value >> 8 * (world->arch->big_endian ? size - 1 - i : i);
        g_byte_array_append(out, &byte, 1);
    }
}

#define PUT_BYTES(out, ...)                                                                        \
    g_byte_array_append(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static struct world world_of(const struct pl_arch *arch)
{
    struct world world = {.arch = arch, .saved = 1, .random = g_rand_new_with_seed(SEED)};
    g_autoptr(GByteArray) stack = g_byte_array_new();

    while (arch->registers[world.saved].role != PL_ROLE_PRESERVED || world.saved == arch->sp ||
           world.saved == arch->link)
        world.saved++;
    world.return_column = arch->registers[arch->link ? arch->link : arch->pc].dwarf;
    for (unsigned i = 0; i < STACK_WORDS; i++)
        put(&world, stack, arch->word_size, i);
    memcpy(world.stack, stack->data, stack->len);
    return world;
}

/* A .debug_frame with one function, whose first row is {1, 1, NOT_SAVED}. */
static GByteArray *table_of(const struct world *world, const GByteArray *program)
{
    unsigned word = world->arch->word_size;
    GByteArray *out = g_byte_array_new();

    put(world, out, 4, 15);
    put(world, out, 4, UINT32_MAX);
    PUT_BYTES(out, 1, 0, 1, 0x80 - word, world->return_column);
    PUT_BYTES(out, DW_CFA_def_cfa, world->arch->registers[world->arch->sp].dwarf, word);
    PUT_BYTES(out, DW_CFA_offset_extended, world->return_column, 1);
    put(world, out, 4, 4 + 2 * word + program->len);
    put(world, out, 4, 0);
    put(world, out, word, START);
    put(world, out, word, STEPS);
    return g_byte_array_append(out, program->data, program->len);
}

/* Returns false if no rule is found, or it cannot be run. */
static bool unwind(const struct world *world, const GByteArray *bytes, uint64_t address,
                   struct registers *registers)
{
    const struct pl_arch *arch = world->arch;
    struct frame_table *table = pl_frame_table_new(
        cursor_over(bytes->data, bytes->len, arch->big_endian), 0, false, arch->word_size);
    struct stack_copy stack = {.arch = arch,
                               .address = STACK_ADDRESS,
                               .bytes = world->stack,
                               .size = STACK_WORDS * arch->word_size};
    struct frame_description description;
    struct unwound caller;
    struct rule rule;

    *registers = (struct registers){.known = register_bit(arch->sp) | register_bit(world->saved)};
    registers->values[arch->sp] = STACK_ADDRESS;
    registers->values[world->saved] = STACK_WORDS;
    bool found = pl_frame_table_find(table, address, &description) &&
                 pl_cfi_rule(arch, &description, address, &rule) && !rule.is_outermost &&
                 pl_rule_run(&rule, registers, &stack, &caller) == RULE_OK;
    if (found)
        rule_commit(&rule, &caller, registers);
    pl_frame_table_free(table);
    return found;
}

/* Each instruction changes one thing, and then moves on by a byte. */
static GByteArray *random_program(const struct world *world, struct expected_row rows[STEPS])
{
    uint8_t column = world->arch->registers[world->saved].dwarf;
    struct expected_row row = {STACK_WORDS / 2, 1, NOT_SAVED}, remembered[MAX_REMEMBERED];
    GByteArray *program = g_byte_array_new();
    unsigned depth = 0;

    PUT_BYTES(program, DW_CFA_def_cfa_offset_sf, 0x80 - row.frame);
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned choice = g_rand_int_range(world->random, 0, 7);
        uint8_t slot = g_rand_int_range(world->random, 1, STACK_WORDS / 2);

        if (choice == 0) {
            row.frame = STACK_WORDS / 2 + slot;
            PUT_BYTES(program, DW_CFA_def_cfa_offset_sf, 0x80 - row.frame);
        } else if (choice == 1) {
            row.return_slot = slot;
            PUT_BYTES(program, DW_CFA_offset_extended_sf, world->return_column, slot);
        } else if (choice == 2) {
            row.saved_slot = slot;
            PUT_BYTES(program, DW_CFA_offset | column, slot);
        } else if (choice == 3) {
            row.saved_slot = slot;
            PUT_BYTES(program, DW_CFA_expression, column, 4, DW_OP_lit0 + slot,
                      DW_OP_lit0 + world->arch->word_size, DW_OP_mul, DW_OP_minus);
        } else if (choice == 4) {
            row.saved_slot = NOT_SAVED;
            PUT_BYTES(program, DW_CFA_restore | column);
        } else if (choice == 5 && depth < MAX_REMEMBERED) {
            remembered[depth++] = row;
            PUT_BYTES(program, DW_CFA_remember_state);
        } else if (depth) {
            row = remembered[--depth];
            PUT_BYTES(program, DW_CFA_restore_state);
        }
        rows[step] = row;
        PUT_BYTES(program, DW_CFA_advance_loc | 1);
    }
    return program;
}

static void check_rows(const struct world *world, const GByteArray *table,
                       const struct expected_row *rows)
{
    const struct pl_arch *arch = world->arch;
    struct registers caller;

    for (const struct expected_row *row = rows; row < rows + STEPS; row++) {
        assert_true(unwind(world, table, START + (row - rows), &caller));
        assert_int_equal(caller.values[arch->pc], row->frame - row->return_slot);
        assert_int_equal(caller.values[arch->sp],
                         STACK_ADDRESS + row->frame * arch->word_size - arch->cfa_bias);
        assert_int_equal(caller.values[world->saved],
                         row->saved_slot == NOT_SAVED ? STACK_WORDS : row->frame - row->saved_slot);
    }
    assert_false(unwind(world, table, START - 1, &caller));
    assert_false(unwind(world, table, START + STEPS, &caller));
}

static void check_damaged(const struct world *world, GByteArray *table)
{
    struct registers caller;
    unsigned whole = table->len;

    table->len = g_rand_int_range(world->random, 0, (int)whole);
    assert_false(unwind(world, table, START, &caller));
    table->len = whole;
    for (unsigned count = 0; count < 8; count++) {
        table->data[g_rand_int_range(world->random, 0, (int)whole)] = g_rand_int(world->random);
        if (unwind(world, table, START + STEPS - 1, &caller))
            assert_true(caller.known & register_bit(world->arch->pc));
    }
}

static void test_random_programs(void **state G_GNUC_UNUSED)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++) {
        struct world world = world_of(*arch);
        for (unsigned trial = 0; trial < TRIALS; trial++) {
            struct expected_row rows[STEPS];
            g_autoptr(GByteArray) program = random_program(&world, rows);
            g_autoptr(GByteArray) table = table_of(&world, program);
            check_rows(&world, table, rows);
            check_damaged(&world, table);
        }
        g_rand_free(world.random);
    }
}

static bool gives_a_caller(const uint8_t *instructions, size_t size, unsigned repeats)
{
    struct world world = world_of(pl_arch_by_name("x86_64"));
    g_autoptr(GByteArray) program = g_byte_array_new();
    struct registers caller;

    while (repeats--)
        g_byte_array_append(program, instructions, size);
    g_autoptr(GByteArray) table = table_of(&world, program);
    g_rand_free(world.random);
    return unwind(&world, table, START, &caller);
}

#define GIVES_A_CALLER(repeats, ...)                                                               \
    gives_a_caller((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}), repeats)

static void test_hostile_programs_are_refused(void **state G_GNUC_UNUSED)
{
    assert_true(GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 8, DW_OP_skip, 0, 0));
    /* A loop, one that fills the stack, and jumps out of the expression. */
    assert_false(
        GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 8, DW_OP_skip, 0xfd, 0xff));
    assert_false(
        GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 8, DW_OP_skip, 0xfb, 0xff));
    assert_false(
        GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 8, DW_OP_skip, 0xfa, 0xff));
    assert_false(GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 5, DW_OP_breg7, 8, DW_OP_skip, 1, 0));
    assert_false(
        GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 4, DW_OP_breg7, 8, DW_OP_lit0, DW_OP_div));
    assert_false(GIVES_A_CALLER(1, DW_CFA_def_cfa_expression, 0x7f, DW_OP_breg7, 8));
    assert_false(GIVES_A_CALLER(1, DW_CFA_restore_state));
    assert_false(GIVES_A_CALLER(100000, DW_CFA_remember_state));
}

static bool read_word(const void *image, uint64_t address, uint32_t *value)
{
    const uint32_t *words = image;

    *value = address < 8 ? words[address / 4] : 0;
    return address < 8;
}

/* An entry that holds its own instructions: add to the stack pointer, and pop r4 to rN and lr. */
static void test_exidx_entries(void **state G_GNUC_UNUSED)
{
    const struct pl_arch *arch = pl_arch_by_name("arm");
    uint32_t entry[2] = {0};
    struct pl_image_reader reader = {.image = entry, .word = read_word};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct pl_saved_frame frame;

    for (unsigned trial = 0; trial < TRIALS; trial++) {
        unsigned locals = g_rand_int_range(random, 1, 65), popped = g_rand_int_range(random, 1, 9);
        entry[1] = 0x8000a8b0 | (locals - 1) << 16 | (popped - 1) << 8;
        assert_true(arch->unwinding->describe(&reader, 0, sizeof(entry), START, &frame));
        assert_int_equal(__builtin_popcountll(frame.saved), popped + 1);
        assert_int_equal(frame.slots[arch->link], 4 * (locals + popped));
        assert_int_equal(frame.caller_sp, 4 * (locals + popped + 1));

        /* One that goes on past the end of memory. */
        entry[1] = 0x81010000 | (locals - 1) << 8;
        assert_false(arch->unwinding->describe(&reader, 0, sizeof(entry), START, &frame));
    }
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_programs),
        cmocka_unit_test(test_hostile_programs_are_refused),
        cmocka_unit_test(test_exidx_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
