/* The reader of line tables, on a table written out by hand and on damaged copies of it. */
#include "engine/symbolize/lines.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEED = 20240301,
    TRIALS = 20000,
};

// clang-format off
#define SET_ADDRESS(low, high) 0, 5, DW_LNE_set_address, low, high, 0, 0
#define END_SEQUENCE 0, 1, DW_LNE_end_sequence
#define SPECIAL(bytes, lines) (13 + (lines) + 5 + 14 * (bytes))

static const uint8_t sound_table[] = {
    96, 0, 0, 0, 5, 0, 4, 0, 47, 0, 0, 0,
    1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1,
    1, DW_LNCT_path, DW_FORM_string, 2, '/', 't', 0, 's', 'u', 'b', 0,
    2, DW_LNCT_path, DW_FORM_string, DW_LNCT_directory_index, DW_FORM_udata,
    2, 'a', '.', 'c', 0, 0, 'b', 'b', 'b', '.', 'h', 0, 1,
    /* Real code from 0x100 to 0x110, with two rows for its first address. */
    SET_ADDRESS(0, 1), DW_LNS_copy, SPECIAL(0, 2), DW_LNS_set_file, 0,
    0, 2, DW_LNE_set_discriminator, 7, SPECIAL(8, 1), DW_LNS_advance_pc, 8, END_SEQUENCE,
    /* A discarded function, from 0 to 0x204, with a row at 0x104. */
    SET_ADDRESS(0, 0), DW_LNS_copy, DW_LNS_fixed_advance_pc, 4, 1, SPECIAL(0, 8),
    DW_LNS_fixed_advance_pc, 0, 1, DW_LNS_negate_stmt, DW_LNS_negate_stmt, END_SEQUENCE,
};
// clang-format on

static struct line_table *read_table(const uint8_t *bytes, size_t size, bool *damaged)
{
    struct line_sections sections = {.programs = cursor_over(bytes, size, false),
                                     .lowest_address = 2};
    return pl_line_table_new(&sections, 0, "/t", damaged);
}

static void finds_rows_and_paths(void **state G_GNUC_UNUSED)
{
    bool damaged;
    struct line_table *table = read_table(sound_table, sizeof(sound_table), &damaged);

    assert_false(damaged);
    assert_null(pl_line_table_row(table, 0xff, (struct line_origin){0}));
    assert_null(pl_line_table_row(table, 0x110, (struct line_origin){0}));

    const struct line_row *row = pl_line_table_row(table, 0x107, (struct line_origin){0});
    assert_int_equal(row->line, 3);
    assert_int_equal(row->discriminator, 0);
    assert_string_equal(pl_line_table_path(table, row->file), "/t/sub/bbb.h");
    row = pl_line_table_row(table, 0x10f, (struct line_origin){0});
    assert_int_equal(row->line, 4);
    assert_int_equal(row->discriminator, 7);
    assert_string_equal(pl_line_table_path(table, row->file), "/t/a.c");
    assert_null(pl_line_table_path(table, 2));
    pl_line_table_free(table);
}

static void notices_a_table_cut_short(void **state G_GNUC_UNUSED)
{
    for (size_t size = 0; size < sizeof(sound_table); size++) {
        bool damaged;
        pl_line_table_free(read_table(sound_table, size, &damaged));
        assert_true(damaged);
    }
}

static void gives_no_row_beyond_the_address(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree uint8_t *bytes = g_malloc(sizeof(sound_table));
    bool damaged;

    for (int trial = 0; trial < TRIALS; trial++) {
        memcpy(bytes, sound_table, sizeof(sound_table));
        for (int i = 0; i <= trial % 4; i++)
            bytes[g_rand_int_range(random, 0, sizeof(sound_table))] = g_rand_int(random);

        struct line_table *table = read_table(bytes, sizeof(sound_table), &damaged);
        for (uint64_t address = 0xf8; address < 0x120; address += 4) {
            const struct line_row *row = pl_line_table_row(table, address, (struct line_origin){0});
            assert_true(!row || row->address <= address);
            pl_line_table_path(table, row ? row->file : 0);
        }
        pl_line_table_free(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_rows_and_paths),
        cmocka_unit_test(notices_a_table_cut_short),
        cmocka_unit_test(gives_no_row_beyond_the_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
