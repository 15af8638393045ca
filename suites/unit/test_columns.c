/* Two stacks side by side, whatever their names. */
#include "harness/judge/judge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static GStrv rows_of(const char *left, const char *right)
{
    g_autoptr(GString) out = g_string_new(NULL);

    append_side_by_side(out, "true", left, "reported", right, NULL);
    return g_strsplit(g_strchomp(out->str), "\n", -1);
}

static void test_wide_and_combining_characters_keep_the_columns(void **state G_GNUC_UNUSED)
{
    g_auto(GStrv) rows = rows_of("名前::f\ncafe\u0301", "a\nb");

    assert_string_equal(rows[0], "true     |  reported");
    assert_string_equal(rows[1], "名前::f  !  a");
    assert_string_equal(rows[2], "cafe\u0301     !  b");
}

static void test_only_the_first_difference_is_shown_whole(void **state G_GNUC_UNUSED)
{
    g_autofree char *name = g_strnfill(1000, 'x');
    g_autofree char *left = g_strdup_printf("<%s>\na\nb", name);
    g_autofree char *right = g_strdup_printf("<%s>\n<%s>\n<%s>", name, name, name);
    g_auto(GStrv) rows = rows_of(left, right);

    assert_true(g_regex_match_simple("^(<x{59}\\.\\.\\.x{36}>)  \\|  \\1$", rows[1], 0, 0));
    assert_true(g_regex_match_simple("^a {101}!  <x{1000}>$", rows[2], 0, 0));
    assert_true(g_regex_match_simple("^b {101}!  <x{59}\\.\\.\\.x{36}>$", rows[3], 0, 0));
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_wide_and_combining_characters_keep_the_columns),
        cmocka_unit_test(test_only_the_first_difference_is_shown_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
