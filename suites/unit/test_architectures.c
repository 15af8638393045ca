/* The names by which people and tools know an architecture. */
#include "arch/arch.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_other_names(void **state G_GNUC_UNUSED)
{
    static const char *const names[][2] = {
        {"arm64", "aarch64"},   {"AMD64", "x86_64"}, {"i386", "i686"},     {"ArmHF", "arm"},
        {"ppc64el", "ppc64le"}, {"S390X", "s390x"},  {"X86_64", "x86_64"}, {"ARMv7l", "arm"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct pl_arch *arch = pl_arch_by_name(names[i][0]);
        assert_string_equal(arch ? arch->name : "none", names[i][1]);
    }
}

/* Some of these are other architectures, and the rest are patterns or parts of a name. */
static void test_near_names_are_refused(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"", "ppc64", "s390", "armel", "riscv", "arm*", "arm64e"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_null(pl_arch_by_name(names[i]));
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_other_names),
        cmocka_unit_test(test_near_names_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
