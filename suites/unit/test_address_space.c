/* The public address space, given what it should refuse. suites/bats/library.bats unwinds. */
#include "engine/plumbline.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    START = 0x10000,
    SP_NUMBER = 7,
    SP = 0x7000,
    CALLER = START + 2,
};

/* call *%rax; ret */
static const uint8_t code[] = {0xff, 0xd0, 0xc3};

static struct pl_address_space *space_with_code(const char *architecture, bool *mapped,
                                                struct pl_error *error)
{
    struct pl_address_space *space = pl_address_space_new(architecture, NULL, error);
    struct pl_mapping mapping = {.start = START, .end = START + sizeof(code), .name = "[code]"};
    void *bytes = pl_wrap_code("x86_64", "f", code, sizeof(code), &mapping.size, &mapping.offset);

    mapping.bytes = bytes;
    *mapped = pl_address_space_map(space, &mapping, error);
    free(bytes);
    return space;
}

static const struct pl_registers at_return = {
    .pc = CALLER, .values[SP_NUMBER] = SP, .known[SP_NUMBER] = true};

static void refuses_unknown_architectures(void **state)
{
    struct pl_error error;

    (void)state;
    assert_null(pl_address_space_new("vax", NULL, &error));
    assert_non_null(strstr(error.message, "vax"));
    assert_null(pl_address_space_new(NULL, NULL, &error));
}

static void keeps_the_name_of_a_file_that_it_cannot_use(void **state)
{
    struct pl_error error;
    bool mapped;
    struct pl_address_space *space = space_with_code("s390x", &mapped, &error);
    struct pl_mapping missing = {.start = START, .end = START + 4096, .name = "/no/such/file"};

    (void)state;
    assert_false(mapped);
    assert_string_equal(error.message, "[code]: not built for s390x");
    for (int i = 0; i < 2; i++) {
        assert_false(pl_address_space_map(space, &missing, &error));
        assert_non_null(strstr(error.message, missing.name));
    }
    const struct pl_backtrace *backtrace =
        pl_address_space_unwind(space, &at_return, &(struct pl_stack){0}, 0);
    assert_int_equal(backtrace->count, 1);
    assert_int_equal(backtrace->end, PL_END_NO_REGISTER);
    assert_string_equal(backtrace->frames[0].dso, missing.name);
    assert_null(backtrace->frames[0].image);
    missing.end = START;
    assert_false(pl_address_space_map(space, &missing, &error));
    pl_address_space_free(space);
}

static bool read_endless_stack(void *data, uint64_t address, void *buffer, size_t size)
{
    static const uint8_t word[8] = {CALLER & 0xff, CALLER >> 8 & 0xff, CALLER >> 16};

    (void)data;
    (void)address;
    memcpy(buffer, word, size);
    return true;
}

static void stops_on_an_endless_stack(void **state)
{
    struct pl_error error;
    bool mapped;
    struct pl_address_space *space = space_with_code("x86_64", &mapped, &error);
    struct pl_stack endless = {.read = read_endless_stack}, none = {0};

    (void)state;
    assert_true(mapped);
    assert_int_equal(pl_address_space_unwind(space, &at_return, &endless, 3)->count, 3);
    assert_int_equal(pl_address_space_unwind(space, &at_return, &endless, 0)->count, 20000);
    assert_int_equal(pl_address_space_unwind(space, &at_return, &none, 0)->end, PL_END_STACK_COPY);
    pl_address_space_unmap(space, START, START + 4096);
    assert_int_equal(pl_address_space_unwind(space, &at_return, &endless, 0)->end, PL_END_NO_IMAGE);
    pl_address_space_free(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_unknown_architectures),
        cmocka_unit_test(keeps_the_name_of_a_file_that_it_cannot_use),
        cmocka_unit_test(stops_on_an_endless_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
