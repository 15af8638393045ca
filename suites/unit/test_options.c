/* Options are read as getopt_long() would read them. */
#include "harness/commands/options.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_split(const char *typed, bool ends_at_operand, const char *expected)
{
    static const GOptionEntry entries[] = {
        {.long_name = "jobs", .short_name = 'j', .arg = G_OPTION_ARG_INT},
        {.long_name = "input", .short_name = 'i', .arg = G_OPTION_ARG_FILENAME},
        {.long_name = "graph", .short_name = 'g', .arg = G_OPTION_ARG_NONE},
        {.long_name = "flags", .arg = G_OPTION_ARG_FILENAME},
        {.long_name = "flags-file", .arg = G_OPTION_ARG_FILENAME},
        {.long_name = "html", .arg = G_OPTION_ARG_FILENAME},
        {0},
    };
    g_auto(GStrv) words = g_strsplit(typed, " ", -1);
    g_auto(GStrv) split = spell_out_options(words, entries, ends_at_operand);
    g_autofree char *joined = g_strjoinv(" ", split);

    assert_string_equal(joined, expected);
}

static void test_values_and_clusters_are_split(void **state G_GNUC_UNUSED)
{
    assert_split("check -j2 name -ijg", false, "check -j 2 name -i jg");
    assert_split("check -giFILE -gj 3", false, "check -g -i FILE -g -j 3");
    assert_split("check --graph -j2 --flags=-O2 -j3", false, "check --graph -j 2 --flags -O2 -j 3");
}

static void test_values_and_operands_are_left_alone(void **state G_GNUC_UNUSED)
{
    assert_split("check --flags -j2 -i -j3 - -xyz", false, "check --flags -j2 -i -j3 - -xyz");
    assert_split("check -- -j2", false, "check -- -j2");
    assert_split("verify -j2 make -j3", true, "verify -j 2 make -j3");
}

static void test_a_name_may_be_shortened_until_it_fits_two(void **state G_GNUC_UNUSED)
{
    assert_split("check --gr --jo=2 --in -j2 --ht=a=b", false,
                 "check --graph --jobs 2 --input -j2 --html a=b");
    assert_split("check --flag --h --gr=1", false, "check --flag --h --gr=1");
}

static void test_leading_zeros_do_not_make_a_number_octal(void **state G_GNUC_UNUSED)
{
    assert_split("check -j010 --jobs=09 -j 00 -j 0x10 -i 010", false,
                 "check -j 10 --jobs 9 -j 0 -j 0x10 -i 010");
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_and_clusters_are_split),
        cmocka_unit_test(test_values_and_operands_are_left_alone),
        cmocka_unit_test(test_a_name_may_be_shortened_until_it_fits_two),
        cmocka_unit_test(test_leading_zeros_do_not_make_a_number_octal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
