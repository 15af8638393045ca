/* The truth format: what is written is read back, and a damaged file is read or refused by name. */
#include "harness/truth/truth.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define HEADER TRUTH_MAGIC " 1 arm\n"

enum {
    SEED = 20240301,
    MOST_FRAMES = 12,
    LONGEST_TEXT = 40,
};

struct made {
    struct truth_record record;
    struct true_frame frames[MOST_FRAMES];
    struct fact fact;
    char text[LONGEST_TEXT + 1];
};

static int descriptor;
static char path[64];

static void store(const char *bytes, size_t size)
{
    assert_int_equal(ftruncate(descriptor, 0), 0);
    assert_int_equal(pwrite(descriptor, bytes, size, 0), size);
}

static int below(GRand *random, int limit)
{
    return g_rand_int_range(random, 0, limit);
}

static uint64_t any_number(GRand *random)
{
    uint64_t high = g_rand_int(random);
    return below(random, 8) ? (high << 32 | g_rand_int(random)) >> below(random, 64) : UINT64_MAX;
}

static void make_text(GRand *random, char *text)
{
    static const char awkward[] = "\"\\\n\r\t 07";

    for (int left = below(random, LONGEST_TEXT); left > 0; left--)
        *text++ = (char)(below(random, 2) ? awkward[below(random, sizeof(awkward) - 1)]
                                          : 1 + below(random, 255));
}

static void make_record(GRand *random, enum truth_kind kind, struct made *made)
{
    struct truth_record *record = &made->record;

    *made = (struct made){.record = {.kind = kind, .time = any_number(random)}};
    record->pid = below(random, INT32_MAX);
    record->tid = below(random, INT32_MAX);
    if (kind == TRUTH_SAMPLE || kind == TRUTH_ACCESS) {
        record->frames = made->frames;
        record->frame_count = kind == TRUTH_SAMPLE ? 1 + below(random, MOST_FRAMES) : 1;
        for (unsigned i = 0; i < record->frame_count; i++)
            made->frames[i] = (struct true_frame){any_number(random), i && below(random, 4),
                                                  i && !below(random, 4), i && !below(random, 4)};
    } else if (kind == TRUTH_FACT) {
        record->fact = &made->fact;
        made->fact.kind = below(random, FACT_ENTERED + 1);
        made->fact.count = below(random, MAX_FACT_NUMBERS + 1);
        for (unsigned i = 0; i < made->fact.count; i++)
            made->fact.numbers[i] = any_number(random);
    } else if (kind == TRUTH_FORK) {
        record->parent_pid = below(random, INT32_MAX);
    } else {
        make_text(random, made->text);
        record->text = kind == TRUTH_END ? "signal 11" : made->text;
    }
    if (kind == TRUTH_SAMPLE) {
        record->reachable = 1 + below(random, (int)record->frame_count);
        record->extent = below(random, TRUTH_UNSETTLED + 1);
    } else if (kind == TRUTH_ACCESS || kind == TRUTH_MAP) {
        record->address = any_number(random);
        record->size = (uint32_t)any_number(random);
        record->store = kind == TRUTH_ACCESS && below(random, 2);
        record->offset = kind == TRUTH_MAP ? any_number(random) : 0;
    }
}

/* Fills in count records, of which the last is the end, and returns their file. */
static char *make_file(GRand *random, struct made *made, int count)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    truth_write_header(stream, pl_arch_by_name("s390x"));
    for (int i = 0; i < count; i++) {
        make_record(random, i + 1 < count ? below(random, TRUTH_END) : TRUTH_END, &made[i]);
        truth_write(stream, &made[i].record);
    }
    fclose(stream);
    return text;
}

static void assert_same(const struct truth_record *a, const struct truth_record *b)
{
    assert_true(a->kind == b->kind && a->time == b->time && a->pid == b->pid && a->tid == b->tid);
    assert_true(a->reachable == b->reachable && a->extent == b->extent);
    assert_true(a->address == b->address && a->size == b->size && a->offset == b->offset);
    assert_true(a->store == b->store && a->parent_pid == b->parent_pid);
    assert_int_equal(g_strcmp0(a->text, b->text), 0);
    if (a->kind == TRUTH_FACT)
        assert_memory_equal(a->fact, b->fact, sizeof(*a->fact));
    assert_int_equal(a->frame_count, b->frame_count);
    for (unsigned i = 0; i < a->frame_count; i++) {
        assert_int_equal(a->frames[i].address, b->frames[i].address);
        assert_int_equal(a->frames[i].is_return_address, b->frames[i].is_return_address);
        assert_int_equal(a->frames[i].is_optional, b->frames[i].is_optional);
        assert_int_equal(a->frames[i].may_be_last, b->frames[i].may_be_last);
    }
}

static void records_come_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct made made[30];
    struct truth_record record;
    struct pl_error error;

    for (int round = 0; round < 150; round++) {
        int count = 1 + below(random, G_N_ELEMENTS(made));
        g_autofree char *text = make_file(random, made, count);
        store(text, strlen(text));
        g_autoptr(TruthReader) reader = truth_open(path, &error);
        g_autoptr(TruthReader) hasty = truth_open(path, &error);

        assert_non_null(reader);
        assert_string_equal(truth_arch(reader)->name, "s390x");
        for (int i = 0; i < count; i++) {
            assert_true(truth_next(reader, &record, &error));
            assert_same(&record, &made[i].record);
        }
        assert_true(truth_last(hasty, &record, &error));
        assert_same(&record, &made[count - 1].record);
    }
}

static bool reads_to_end(struct pl_error *error)
{
    g_autoptr(TruthReader) reader = truth_open(path, error);
    struct truth_record record;

    while (reader && truth_next(reader, &record, error)) {
        if (record.kind == TRUTH_END)
            return true;
        assert_true(record.reachable <= record.frame_count);
        assert_true(record.kind > TRUTH_ACCESS || record.frame_count > 0);
    }
    assert_true(g_str_has_prefix(error->message, path));
    return false;
}

static void a_file_cut_short_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct made made[8];
    g_autofree char *text = make_file(random, made, G_N_ELEMENTS(made));
    struct pl_error error;

    for (size_t size = 0; size + 1 < strlen(text); size++) {
        store(text, size);
        assert_false(reads_to_end(&error));
    }
}

static void damage_is_survived(void **state G_GNUC_UNUSED)
{
    enum {
        ROUNDS = 1500
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct made made[6];
    struct pl_error error;
    int refused = 0;

    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = make_file(random, made, G_N_ELEMENTS(made));
        int size = (int)strlen(text);
        for (int left = 1 + below(random, 3); left > 0; left--) {
            int at = below(random, size);
            text[at] = (char)(below(random, 2) ? below(random, 256) : text[below(random, size)]);
        }
        store(text, size);
        refused += !reads_to_end(&error);
    }
    assert_in_range(refused, ROUNDS / 2, ROUNDS - 1);
}

static void errors_give_the_cause(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"", "not a truth file"},
        {TRUTH_MAGIC " 3 arm\n", "truth format 3"},
        {TRUTH_MAGIC " 1 vax\n", "unknown architecture vax"},
        {HEADER, "cut short"},
        {HEADER "sample 1 2 3 whole 1\n", ":2: malformed"},
        {HEADER "sample 1 2 3 whole 2 =10\n", ":2: malformed"},
        {HEADER "sample 1 2 3 whole 1 =10000000000000000\n", ":2: malformed"},
        {HEADER "\nfork 1 2 3 -4\n", ":3: malformed"},
        {HEADER "fork 1 2 3 4 5\n", ":2: malformed"},
        {HEADER "note 1 2 3 \"open\\\"\n", ":2: malformed"},
        {HEADER "guess 1 2 3\n", ":2: malformed"},
    };
    struct pl_error error;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        store(cases[i][0], strlen(cases[i][0]));
        assert_false(reads_to_end(&error));
        if (!strstr(error.message, cases[i][1]))
            fail_msg("%s, not %s", error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back),
        cmocka_unit_test(a_file_cut_short_is_refused),
        cmocka_unit_test(damage_is_survived),
        cmocka_unit_test(errors_give_the_cause),
    };

    descriptor = memfd_create("truth", MFD_CLOEXEC);
    g_snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
