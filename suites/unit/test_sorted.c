/* The engine's sort and search by address, against GLib's sort and a plain loop. */
#include "engine/base/sorted.h"

#include <setjmp.h>

#include <cmocka.h>

struct item {
    uint64_t address;
    uint32_t rank, serial;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return compare_addresses(a, b) ?: (int)a->rank - (int)b->rank;
}

/* Runs in order, of a random length, with many ties. */
static GArray *random_items(GRand *random, unsigned count)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(struct item));
    int run = g_rand_int_range(random, 1, 50);
    struct item item = {0};

    for (; item.serial < count; item.serial++) {
        if (g_rand_int_range(random, 0, run) == 0)
            item.address = (uint64_t)g_rand_int_range(random, -20, 20);
        item.address += g_rand_boolean(random);
        item.rank = g_rand_int_range(random, 0, 3);
        g_array_append_val(items, item);
    }
    return items;
}

static void sorts_stably_and_finds(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    (void)state;
    for (unsigned round = 0; round < 600; round++) {
        g_autoptr(GArray) ours = random_items(random, round / 2);
        g_autoptr(GArray) theirs = g_array_copy(ours);
        uint64_t wanted = (uint64_t)g_rand_int_range(random, -25, 25);
        unsigned count = 0;

        pl_sort_by_address(ours, round % 2 ? compare_ranks : NULL);
        g_array_sort(theirs, round % 2 ? compare_ranks : compare_addresses);
        for (unsigned i = 0; i < ours->len; i++) {
            assert_int_equal(g_array_index(ours, struct item, i).serial,
                             g_array_index(theirs, struct item, i).serial);
            count += g_array_index(ours, struct item, i).address <= wanted;
        }
        assert_int_equal(sorted_count_up_to(ours, wanted), count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_stably_and_finds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
