/* The readers of other tools' profiles, and the pairing of their stacks with the true ones. */
#include "harness/profilers/profile/profile.h"
#include "harness/support/folder.h"

#include <linux/perf_event.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SAMPLES = 40,
    DEEPEST = 4,
};

static struct question question = {.command = "script"};
static char *folder;

/* A recording that has a header and nothing else: the pairing reads only the truth. */
static int set_up(void **state G_GNUC_UNUSED)
{
    uint64_t words[40] = {[0] = UINT64_C(0x32454c4946524550), [3] = 104};

    words[13 + offsetof(struct perf_event_attr, sample_type) / 8] =
        PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = GUINT64_TO_LE(words[i]);
    folder = g_dir_make_tmp(NULL, NULL);
    question.arch = pl_arch_by_name("x86_64");
    question.recording = g_build_filename(folder, "perf.data", NULL);
    question.truth = g_build_filename(folder, "truth", NULL);
    question.output = g_build_filename(folder, "answer", NULL);
    return !g_file_set_contents(question.recording, (char *)words, sizeof(words), NULL);
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    remove_folder(folder);
    return 0;
}

static bool read_as(PeerProfile *profile, const char *format, const char *bytes, size_t size)
{
    const struct profile_format *reader = registry_find(REGISTERED(profile_format), format);
    g_autofree char *copy = g_malloc0(size + 1);
    struct pl_error error;

    return reader->read(profile, memcpy(copy, bytes, size), size, &error);
}

/* Stacks of few distinct frames, so that one which ends early fits many samples. */
static void make_run(GRand *random, unsigned stacks[SAMPLES][DEEPEST], GString *folded)
{
    g_autoptr(GString) truth = g_string_new("plumbline-truth 1 x86_64\n");
    unsigned given[SAMPLES];

    for (unsigned i = 0; i < SAMPLES; i++) {
        g_string_append_printf(truth, "sample %u 1 1 whole %d", i + 1, DEEPEST);
        for (unsigned depth = 0; depth < DEEPEST; depth++) {
            stacks[i][depth] = 0x1000 + 0x10 * g_rand_int_range(random, 0, 2);
            g_string_append_printf(truth, " %s%x", depth ? "" : "=", stacks[i][depth]);
        }
        g_string_append_c(truth, '\n');
        given[i] = g_rand_int_range(random, 1, DEEPEST + 1);
    }
    for (unsigned i = SAMPLES; i-- > 0;)
        for (unsigned depth = given[i]; depth-- > 0;)
            g_string_append_printf(folded, "%#x%s", stacks[i][depth], depth ? ";" : " 1\n");
    g_string_append(truth, "end 99 1 1 \"exit 0\"\n");
    assert_true(g_file_set_contents_full(question.truth, truth->str, -1, 0, 0600, NULL));
}

static void an_honest_profile_is_never_made_to_look_wrong(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct pl_error error;

    for (int run = 0; run < 100; run++) {
        g_autoptr(PeerProfile) profile = peer_profile_new(&question, &error);
        g_autoptr(GString) folded = g_string_new(NULL);
        unsigned stacks[SAMPLES][DEEPEST];
        uint64_t address;
        json_t *line;

        make_run(random, stacks, folded);
        assert_true(read_as(profile, "folded", folded->str, folded->len));
        assert_int_equal(answer_from_profile(profile, &question, &error), REPLY_ANSWERED);
        g_autoptr(Answer) answer = answer_open(question.output, &error);
        for (unsigned i = 0; i < SAMPLES; i++) {
            assert_true(answer_next(answer, &line, &error));
            const json_t *frames = json_object_get(line, "frames");
            assert_in_range(json_array_size(frames), 1, DEEPEST);
            for (size_t depth = 0; depth < json_array_size(frames); depth++) {
                assert_true(member_address(json_array_get(frames, depth), "address", &address));
                assert_int_equal(address, stacks[i][depth]);
            }
        }
    }
}

#define BYTES(text) text, sizeof(text) - 1

/* Each says that `leaf`, called by `main`, has two samples. */
static const struct example {
    const char *format, *bytes;
    size_t size;
} examples[] = {
    {"folded", BYTES("\xef\xbb\xbf# a comment\r\n main ; leaf_[i]  1 \r\n\r\nmain;leaf\t1")},
    {"firefox", BYTES("{\"shared\": {\"stringArray\": [\"main\", \"leaf\"]}, \"threads\": [{"
                      "\"samples\": {\"stack\": [1, 1], \"timeDeltas\": [1, 1]},"
                      "\"stackTable\": {\"frame\": [0, 1], \"prefix\": [null, 0]},"
                      "\"frameTable\": {\"func\": [0, 1]}, \"funcTable\": {\"name\": [0, 1]}}]}")},
    {"pprof", BYTES("\x12\x06\x0a\x02\x02\x01\x10\x02"
                    "\x22\x06\x08\x01\x22\x02\x08\x01\x22\x06\x08\x02\x22\x02\x08\x02"
                    "\x2a\x04\x08\x01\x10\x01\x2a\x04\x08\x02\x10\x02"
                    "\x32\x00\x32\x04main\x32\x04leaf")},
};

static void each_format_is_read(void **state G_GNUC_UNUSED)
{
    struct pl_error error;

    for (const struct example *it = examples; it < examples + G_N_ELEMENTS(examples); it++) {
        g_autoptr(PeerProfile) profile = peer_profile_new(&question, &error);
        assert_true(read_as(profile, it->format, it->bytes, it->size));
        assert_int_equal(profile->stacks->len, 1);
        const struct profile_stack *stack = profile->stacks->pdata[0];
        assert_int_equal(stack->weight, 2);
        assert_int_equal(stack->depth, 2);
        assert_string_equal(stack->frames[0].name, "leaf");
        assert_string_equal(stack->frames[1].name, "main");
    }
}

/* Digits are the likeliest bytes to make a row that is missing, or a stack that has no end. */
static void damage_is_refused_or_read_safely(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct pl_error error;

    for (const struct example *it = examples; it < examples + G_N_ELEMENTS(examples); it++) {
        unsigned refused = 0;
        for (int run = 0; run < 1500; run++) {
            g_autoptr(PeerProfile) profile = peer_profile_new(&question, &error);
            g_autofree char *bytes = g_memdup2(it->bytes, it->size);
            bytes[g_rand_int_range(random, 0, (int)it->size)] =
                (char)(run % 2 ? g_rand_int(random) : '0' + g_rand_int(random) % 3);
            refused += !read_as(profile, it->format, bytes, it->size - (run % 5 == 0));
        }
        assert_in_range(refused, 1, 1499);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_honest_profile_is_never_made_to_look_wrong),
        cmocka_unit_test(each_format_is_read),
        cmocka_unit_test(damage_is_refused_or_read_safely),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
