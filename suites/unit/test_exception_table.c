/* Random call-site tables, in each encoding, against the rows that they were written from. */
#include "engine/flow/call_sites.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEED = 20240229,
    TRIALS = 500,
    MAX_ROWS = 30,
    FUNCTION = 0x10000,
    TABLE = 0x80000,
    PADS = 0x90000, /* where the landing pads are, if the table says that they are elsewhere */
};

static void put(const struct pl_arch *arch, GByteArray *out, uint8_t encoding, uint64_t value)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    unsigned size = encoding == DW_EH_PE_absptr ? arch->word_size : sizes[encoding & 7];

    for (unsigned i = 0; i < size; i++)
        g_byte_array_append(out, &(uint8_t){value >> 8 * (arch->big_endian ? size - 1 - i : i)}, 1);
    for (bool more = encoding == DW_EH_PE_uleb128; more; value >>= 7) {
        more = value > 0x7f;
        g_byte_array_append(out, &(uint8_t){(value & 0x7f) | more << 7}, 1);
    }
}

static void put_byte(GByteArray *out, uint8_t byte)
{
    g_byte_array_append(out, &byte, 1);
}

static GByteArray *random_table(const struct pl_arch *arch, GRand *random, GArray *expected)
{
    static const uint8_t encodings[] = {DW_EH_PE_uleb128, DW_EH_PE_udata2, DW_EH_PE_udata4,
                                        DW_EH_PE_sdata4,  DW_EH_PE_udata8, DW_EH_PE_absptr};
    uint8_t encoding = encodings[g_rand_int_range(random, 0, G_N_ELEMENTS(encodings))];
    bool pads_elsewhere = g_rand_boolean(random), has_types = g_rand_boolean(random);
    GByteArray *table = g_byte_array_new();
    g_autoptr(GByteArray) rows = g_byte_array_new();
    uint64_t end = 0;

    for (int left = g_rand_int_range(random, 0, MAX_ROWS); left > 0; left--) {
        uint64_t start = end + g_rand_int_range(random, 0, 300);
        uint64_t pad = g_rand_boolean(random) ? UINT64_C(4) * g_rand_int_range(random, 1, 5000) : 0;
        end = start + g_rand_int_range(random, 1, 300);
        put(arch, rows, encoding, start);
        put(arch, rows, encoding, end - start);
        put(arch, rows, encoding, pad);
        put(arch, rows, DW_EH_PE_uleb128, g_rand_int_range(random, 0, 1000));
        struct call_site site = {FUNCTION + start, FUNCTION + end,
                                 (pads_elsewhere ? PADS : FUNCTION) + pad};
        g_array_append_vals(expected, &site, pad != 0);
    }
    put_byte(table, pads_elsewhere ? DW_EH_PE_pcrel | DW_EH_PE_sdata4 : DW_EH_PE_omit);
    if (pads_elsewhere)
        put(arch, table, DW_EH_PE_sdata4, PADS - (TABLE + 1));
    put_byte(table, has_types ? DW_EH_PE_udata4 : DW_EH_PE_omit);
    if (has_types)
        put(arch, table, DW_EH_PE_uleb128, g_rand_int_range(random, 0, 1000));
    put_byte(table, encoding);
    put(arch, table, DW_EH_PE_uleb128, rows->len);
    return g_byte_array_append(table, rows->data, rows->len);
}

static GArray *read_sites(const struct pl_arch *arch, const GByteArray *table, unsigned size)
{
    return pl_read_call_sites(arch, (struct exception_table){FUNCTION, TABLE},
                              cursor_over(table->data, size, arch->big_endian));
}

static void check_table(const struct pl_arch *arch, GRand *random)
{
    g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, sizeof(struct call_site));
    g_autoptr(GByteArray) table = random_table(arch, random, expected);
    g_autoptr(GArray) whole = read_sites(arch, table, table->len);
    g_autoptr(GArray) cut = read_sites(arch, table, g_rand_int_range(random, 0, (int)table->len));

    assert_int_equal(whole->len, expected->len);
    assert_memory_equal(whole->data, expected->data, whole->len * sizeof(struct call_site));
    assert_int_equal(cut->len, 0);

    table->data[g_rand_int_range(random, 0, (int)table->len)] = g_rand_int(random);
    g_autoptr(GArray) damaged = read_sites(arch, table, table->len);
    for (unsigned i = 0; i < damaged->len; i++) {
        const struct call_site *site = &g_array_index(damaged, struct call_site, i);
        assert_true(site->start < site->end && (i == 0 || site[-1].start <= site->start));
    }
}

static void test_random_tables(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++)
        for (unsigned trial = 0; trial < TRIALS; trial++)
            check_table(*arch, random);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_tables)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
