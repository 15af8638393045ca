/* How an XRay log's entries and exits are paired. */
#include "engine/base/bytes.h"
#include "engine/xray/log.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEED = 20160721,
    RECORD_SIZE = 32,
};

static Bytes log_new(bool big_endian)
{
    Bytes out = bytes_new(big_endian, 8);

    bytes_number(&out, 2, 3);
    bytes_align(&out, RECORD_SIZE);
    return out;
}

static void add(Bytes *out, unsigned tid, enum pl_sled_kind kind, unsigned id, uint64_t time)
{
    bytes_number(out, 3, 0);
    bytes_number(out, 1, kind);
    bytes_number(out, 4, id);
    bytes_word(out, time);
    bytes_number(out, 4, tid);
    bytes_align(out, RECORD_SIZE);
}

static struct pl_xray_log *read_log(const Bytes *bytes)
{
    g_autoptr(GBytes) contents = g_bytes_new(bytes->data->str, bytes_size(bytes));
    struct pl_error error;
    struct pl_xray_log *log = pl_xray_log_read("log", contents, &error);

    assert_non_null(log);
    return log;
}

/* Each call is "ID:TICKS:SELF", with r if it is recursive and u if it is unfinished. */
static void assert_calls(const Bytes *bytes, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct pl_xray_log *log = read_log(bytes);

    for (const struct pl_xray_call *call; (call = pl_xray_log_next(log));)
        g_string_append_printf(text, "%u:%" PRIu64 ":%" PRIu64 "%s%s ", call->id, call->ticks,
                               call->self_ticks, call->is_recursive ? "r" : "",
                               call->is_unfinished ? "u" : "");
    pl_xray_log_close(log);
    assert_string_equal(g_strchomp(text->str), expected);
}

static void a_tail_call_ends_its_caller(void **state G_GNUC_UNUSED)
{
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        g_auto(Bytes) bytes = log_new(big_endian);
        add(&bytes, 1, PL_SLED_ENTRY, 1, 100);
        add(&bytes, 1, PL_SLED_ENTRY_WITH_ARGUMENT, 2, 110);
        add(&bytes, 1, PL_SLED_TAIL, 2, 115);
        add(&bytes, 1, PL_SLED_ENTRY, 1, 116);
        add(&bytes, 1, PL_SLED_EXIT, 1, 136);
        add(&bytes, 1, PL_SLED_EXIT, 1, 140);
        assert_calls(&bytes, "2:5:5 1:20:20r 1:40:15");
    }
}

static void missing_entries_and_exits_disturb_no_other_call(void **state G_GNUC_UNUSED)
{
    g_auto(Bytes) bytes = log_new(false);

    add(&bytes, 1, PL_SLED_ENTRY, 1, 100);
    add(&bytes, 1, PL_SLED_ENTRY, 2, 110);
    add(&bytes, 2, PL_SLED_ENTRY, 3, 50);
    add(&bytes, 2, PL_SLED_EXIT, 1, 57);
    add(&bytes, 1, PL_SLED_EXIT, 1, 130);
    assert_calls(&bytes, "2:20:20u 1:30:10 3:7:7u");
}

static void each_entry_gives_one_call(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_auto(Bytes) bytes = log_new(false);
    unsigned entries = 0;

    for (unsigned i = 0; i < 20000; i++) {
        enum pl_sled_kind kind = g_rand_int_range(random, PL_SLED_ENTRY, PL_SLED_CUSTOM_EVENT);
        entries += kind == PL_SLED_ENTRY || kind == PL_SLED_ENTRY_WITH_ARGUMENT;
        add(&bytes, g_rand_int(random) % 3, kind, g_rand_int(random) % 9,
            10 * i + g_rand_int(random) % 50);
    }
    struct pl_xray_log *log = read_log(&bytes);
    for (const struct pl_xray_call *call; (call = pl_xray_log_next(log)); entries--)
        assert_true(call->self_ticks <= call->ticks);
    pl_xray_log_close(log);
    assert_int_equal(entries, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tail_call_ends_its_caller),
        cmocka_unit_test(missing_entries_and_exits_disturb_no_other_call),
        cmocka_unit_test(each_entry_gives_one_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
