/* The reader, on made-up recordings. Most are tried in every form that perf can write. */
#include "engine/plumbline.h"
#include "suites/tools/perf_builder.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PATH "perf.data"
#define FOLDER "folder.data"
#define USUAL "event clock\n"

enum {
    SEED = 20240229
};

static const struct recording_form forms[] = {
    {0},
    {.big_endian = true},
    {.pipe = true},
    {.pipe = true, .big_endian = true},
    {.compressed_type = 81},
    {.compressed_type = 81, .chunk_size = 13, .pipe = true},
    {.compressed_type = 83, .chunk_size = 50},
    {.compressed_type = 83, .big_endian = true},
};

static GString *warnings;

typedef void describe_function(GString *out, struct pl_recording *recording,
                               const struct pl_sample *sample);

static void keep_warning(void *data G_GNUC_UNUSED, const char *message)
{
    g_string_append_printf(warnings, "%s\n", message);
}

static void times(GString *out, struct pl_recording *recording G_GNUC_UNUSED,
                  const struct pl_sample *sample)
{
    g_string_append_printf(out, "%" PRIu64, sample->time);
}

static void events(GString *out, struct pl_recording *recording G_GNUC_UNUSED,
                   const struct pl_sample *sample)
{
    g_string_append_printf(out, "%s=%" PRIu64, sample->event->name, sample->period);
}

/* Such as "shell [a]+10 <[b]+20", where < marks a return address. */
static void frames(GString *out, struct pl_recording *recording, const struct pl_sample *sample)
{
    const struct pl_backtrace *backtrace = pl_recording_backtrace(recording, 0);

    g_string_append(out, sample->comm);
    for (size_t i = 0; i < backtrace->count; i++) {
        const struct pl_frame *frame = &backtrace->frames[i];
        g_string_append_printf(out, " %s%s+%" PRIx64, frame->is_return_address ? "<" : "",
                               frame->dso ? frame->dso : "?", frame->file_offset);
    }
}

/* Each sample and a semicolon, and then any error. */
static char *read_all(const char *path, describe_function *describe)
{
    GString *out = g_string_new(NULL);
    const struct pl_sample *sample;
    struct pl_error error;

    g_string_truncate(warnings, 0);
    struct pl_recording *recording = pl_recording_open(path, NULL, &error);
    bool fine = recording;
    while (fine && (fine = pl_recording_next(recording, &sample, &error)) && sample) {
        describe(out, recording, sample);
        g_string_append_c(out, ';');
    }
    pl_recording_close(recording);
    return g_string_free(g_string_append(out, fine ? "" : error.message), FALSE);
}

static void expect(const char *script, describe_function *describe, const char *expected)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        build_recording(PATH, script, forms[i]);
        g_autofree char *actual = read_all(PATH, describe);
        assert_string_equal(actual, expected);
    }
}

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}

static void test_later_mappings_split_earlier_ones(void **state G_GNUC_UNUSED)
{
    expect(USUAL "exec p\n mmap 0x1000 0x3000 0 [a]\n user 0x2010\n"
                 "mmap 0x2000 0x1000 0x500 [b]\n user 0x1010\n user 0x2010\n user 0x3010\n"
                 "data 0x1000 0x1000 0 [c]\n user 0x1010",
           frames, "p [a]+1010;p [a]+10;p [b]+510;p [a]+2010;p ?+1010;");
}

static void test_fork_copies_threads_share_exec_clears(void **state G_GNUC_UNUSED)
{
    expect(USUAL "exec p\n mmap 0x1000 0x100 0 [a]\n fork 2 2\n fork 1 3\n"
                 "as 1 3\n comm t\n mmap 0x1000 0x100 0 [b]\n user 0x1001\n"
                 "as 1 1\n user 0x1001\n as 2 2\n user 0x1001\n exec q\n user 0x1001\n"
                 "as 9 9\n user 0x1001",
           frames, "t [b]+1;p [b]+1;p [a]+1;q ?+1001;:9 ?+1001;");
}

static void test_task_that_was_running_inherits_no_mappings(void **state G_GNUC_UNUSED)
{
    expect(USUAL "comm p\n mmap 0x1000 0x100 0 [a]\n running 2 2\n as 2 2\n user 0x1001", frames,
           "p ?+1001;");
}

static void test_exit(void **state G_GNUC_UNUSED)
{
    /* A sample just after the exit; a thread that outlives its leader by long; a pid used again. */
    expect(USUAL "exec p\n mmap 0x1000 0x100 0 [a]\n fork 1 2\n exit\n user 0x1001\n"
                 "repeat 1100 sideband 7 0 #:1 #:1 0\n repeat 1100 sideband 4 0 #:1 #:1 0\n"
                 "as 1 2\n user 0x1002\n exit\n as 5 5\n comm n\n fork 1 1\n as 1 1\n user 0x1003",
           frames, "p [a]+1;p [a]+2;n ?+1003;");
}

static void test_call_chain_contexts(void **state G_GNUC_UNUSED)
{
    expect(USUAL "release 0.0\n comm p\n mmap 0x1000 0x100 0 [a]\n"
                 "kmap 0x9000 0x100 0x9000 [kernel.kallsyms]_text\n"
                 "kmap 0xa000 0x100 0 /missing/snd-pcm.ko.xz\n"
                 "kernel 0x9001 -128 0x9001 0xa002 0xb000 -512 0x1003 0x1004\n guest 0x1001",
           frames, "p [kernel.kallsyms]+9001 <[snd_pcm]+2 <?+b000 [a]+3 <[a]+4;p ?+1001;");
}

static void test_deferred_call_chain(void **state G_GNUC_UNUSED)
{
    expect(USUAL "comm p\n mmap 0x1000 0x100 0 [a]\n kernel 0x9001 -128 0x9001 -640 7\n"
                 "kernel 0x9002 -128 0x9002 -640 8\n sideband 22 0 7 2 0x1003 0x1004",
           frames, "p [kernel.kallsyms]+9001 [a]+3 <[a]+4;p [kernel.kallsyms]+9002;");
}

static void test_deferred_call_chain_many_rounds_later(void **state G_GNUC_UNUSED)
{
    expect(
        USUAL "comm p\n mmap 0x1000 0x100 0 [a]\n kernel 0x9001 -128 0x9001 -640 7\n"
              "repeat 3 round\n user 0x1001\n repeat 3 round\n kernel 0x9002 -128 0x9002 -640 7\n"
              "repeat 3 round\n user 0x1002\n repeat 3 round\n sideband 22 0 7 1 0x1003\n round",
        frames, "p [kernel.kallsyms]+9001 [a]+3;p [a]+1;p [kernel.kallsyms]+9002 [a]+3;p [a]+2;");
}

static void memory(GString *out, struct pl_recording *recording G_GNUC_UNUSED,
                   const struct pl_sample *sample)
{
    g_string_append_printf(out, "%" PRIu64 " %s", sample->latency,
                           pl_memory_level_name(sample->level));
}

/* Each sample has an id, a weight and a data source. */
static void test_latency_and_level(void **state G_GNUC_UNUSED)
{
    expect("event loads 0x1c000\n record 9 2 100 0x100000005 0x142\n" /* old flags: a hit */
           "record 9 2 100 6 0x184\n"                                 /* a store that missed */
           "record 9 2 100 7 0x1a00000042\n"                          /* by number */
           "record 9 2 100 8 0x3a00000042\n"                          /* and remote */
           "record 9 2 100 9 0x82400000042\n"                         /* another core, same node */
           "record 9 2 100 0 0x1e05080021",                           /* not available */
           memory, "4294967301 L1;6 L1 miss;7 RAM;8 remote RAM;9 L2;0 unknown;");
    expect("event loads 0x1018000\n record 9 2 100 0x7000900000005 0x842", memory, "5 L3;");
}

/* The leader's samples have a branch, its counters, and a weight. */
static void test_branch_counters_of_a_group(void **state G_GNUC_UNUSED)
{
    expect("event leader 0x14800 0 8\n event member 0x14800 0 0x80008\n event lone 0x14800 0 8\n"
           "group 0 2\n record 9 2 100 1 0x10 0x20 0 0xc 5\n record 9 2 102 1 0x10 0x20 0 6",
           memory, "5 unknown;6 unknown;");
}

/* Each sample has two registers, and then a weight. */
static void test_register_flags(void **state G_GNUC_UNUSED)
{
    expect("event e 0x15000 0 0 3\n record 9 2 100 2 0xa 0xb 5\n"
           "record 9 2 100 6 0xa 0xb 1 2 1 1 0xc 0xc 0xd 6",
           memory, "5 unknown;6 unknown;");
    assert_string_equal(warnings->str, "");
    expect("event e 0x15000 0 0 3\n record 9 2 100 0x12 0xa 0xb 0xbad 7", memory, "0 unknown;");
    assert_holds(warnings->str, "registers come in a form that is not known (flags 0x10)");
}

static void test_branch_call_stack(void **state G_GNUC_UNUSED)
{
    expect("event lbr 0x10827 0 0x800\n comm p\n mmap 0x1000 0x100 0 [a]\n"
           "record 9 2 100 0x1001 1:1 9 3 -512 0x1001 0xbad 2 0x1020 0x1000 0 0x1030 0x1018 0",
           frames, "p [a]+1 [a]+20 [a]+30;");
}

static void test_group_gives_each_member_its_increase(void **state G_GNUC_UNUSED)
{
    expect("event leader 0x10017 0x1d\n event member 0x10017 0x1d\n"
           "record 9 2 100 0x1 1:1 1 2 999 10 100 0 3 101 0\n"
           "record 9 2 100 0x1 1:1 2 2 999 25 100 0 3 101 0\n"
           "record 9 2 100 0x1 1:1 3 2 999 30 100 0 10 101 0",
           events, "leader=10;member=3;leader=15;leader=5;member=7;");
}

static void fields(GString *out, struct pl_recording *recording, const struct pl_sample *sample)
{
    g_string_append_printf(out, "%d/%d %" PRIu64 " cpu %d %" PRIu64 " at %" PRIx64 " ", sample->pid,
                           sample->tid, sample->time, sample->cpu, sample->period,
                           sample->data_address);
    frames(out, recording, sample);
}

#define ALL_BUT_THE_LAST_WORD                                                                      \
    "event all 0xffffff 0x3 0xa0000 0x3\n"                                                         \
    "record 9 2 100 0x10 4:5 77 0xda7a 100 0 3:0 900 " /* to the period */                         \
    "1 2 3 2 0x10 0x20 4:0 "                           /* counts, call chain, raw */               \
    "1 0 1 2 3 4 2 1 2 8 0 8 "                         /* branches, registers, stack */            \
    "1 2 3 2 1 2 4 5 6 7 8"                            /* the rest, up to the size of aux */

static void test_every_sample_field(void **state G_GNUC_UNUSED)
{
    expect(ALL_BUT_THE_LAST_WORD " 0", fields, "4/5 77 cpu 3 900 at da7a :5 ?+10 <?+20;");
    expect(ALL_BUT_THE_LAST_WORD, fields,
           PATH ": a sample is damaged: its fields do not fit in it");
}

/* The raw data starts in the middle of a word, after its size. */
static void test_off_cpu_sample(void **state G_GNUC_UNUSED)
{
    build_recording(PATH,
                    "event offcpu-time 0x10507\n as 4 5\n comm sleeper\n mmap 0x1000 0x100 0 [a]\n"
                    "record 9 1 100 0x9000 1:1 77 1 60:4 5:900 0:3 0:0xfffffe00 0xffffffff:0x1010 "
                    "0:0x1020 0:0 0:0",
                    forms[0]);
    g_autofree char *found = read_all(PATH, fields);
    assert_string_equal(found, "4/5 77 cpu -1 900 at 0 sleeper [a]+10 <[a]+20;");
}

static void test_unknown_things_are_skipped(void **state G_GNUC_UNUSED)
{
    expect(USUAL "feature 200 text\n sideband 60 0 1 2\n record 200 0 1 2\n"
                 "record 66 0 16:0\n bytes 16\n user 1",
           events, "clock=1;");
    assert_string_equal(warnings->str, "");
    expect(USUAL "event other\n record 71 0 24 0 0 0 0\n bytes 24\n of 7\n user 1\n of 1\n user 1",
           events, "other=1;");
    assert_holds(warnings->str, "hardware trace is not decoded");
    assert_holds(warnings->str, "1 samples are of no event");
}

static void test_losses_are_added_up(void **state G_GNUC_UNUSED)
{
    expect(USUAL "sideband 2 0 100 30\n user 1\n sideband 2 0 100 12\n sideband 13 0 42\n"
                 "sideband 13 0x8000 1000",
           events, "clock=1;");
    assert_holds(warnings->str, ": 42 records were lost");
    expect(USUAL "sideband 2 0 100 30\n sideband 13 0 7", events, "");
    assert_holds(warnings->str, ": 30 records and 7 samples");
}

static void test_mappings_made_up_at_the_end_come_first(void **state G_GNUC_UNUSED)
{
    expect(USUAL "at 5\n repeat 2 user 0x1001\n at 0\n comm p\n at 0\n mmap 0x1000 0x100 0 [a]",
           frames, "p [a]+1;p [a]+1;");
}

/* Samples at times 1 to count, on random CPUs, whose buffers are emptied in turn at random times.
 */
static char *shuffled_script(GRand *random, unsigned count, const char *after_cpu,
                             const char *after_pass, unsigned longest_pass)
{
    enum {
        CPUS = 3
    };
    g_autofree uint8_t *cpus = g_malloc(count + 1);
    GString *script = g_string_new(USUAL);
    unsigned done[CPUS] = {0}, now = 0;

    for (unsigned time = 0; time <= count; time++)
        cpus[time] = g_rand_int_range(random, 0, CPUS);
    while (done[0] < count) {
        for (unsigned cpu = 0; cpu < CPUS; cpu++) {
            now += longest_pass ? g_rand_int(random) % longest_pass : count;
            g_string_append(script, after_cpu);
            while (done[cpu] < MIN(now, count))
                if (cpus[++done[cpu]] == cpu)
                    g_string_append_printf(script, "at %u\nuser 1\n", done[cpu]);
        }
        g_string_append(script, after_pass);
    }
    return g_string_free(script, FALSE);
}

static void test_samples_come_in_order_of_time(void **state G_GNUC_UNUSED)
{
    enum {
        COUNT = 2000
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(GString) expected = g_string_new(NULL);

    for (unsigned time = 1; time <= COUNT; time++)
        g_string_append_printf(expected, "%u;", time);
    for (unsigned pass = 5; pass < 1000; pass *= 10) {
        g_autofree char *rounds = shuffled_script(random, COUNT, "", "round\n", pass);
        g_autofree char *no_rounds = shuffled_script(random, COUNT, "", "", pass);
        expect(rounds, times, expected->str);
        expect(no_rounds, times, expected->str);
    }
    g_autofree char *parts = shuffled_script(random, COUNT, "part\n", "", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (!forms[i].pipe) {
            build_recording(FOLDER, parts, forms[i]);
            g_autofree char *actual = read_all(FOLDER, times);
            assert_string_equal(actual, expected->str);
        }
}

static GString *contents_of(const char *script, struct recording_form form)
{
    g_autofree char *bytes = NULL;
    size_t size;

    build_recording(PATH, script, form);
    assert_true(g_file_get_contents(PATH, &bytes, &size, NULL));
    return g_string_new_len(bytes, (gssize)size);
}

static char *read_bytes(const GString *bytes, size_t size, describe_function *describe)
{
    save_bytes(PATH, bytes->str, size);
    return read_all(PATH, describe);
}

/* Only a pipe that is cut between two records can look whole. */
static void test_any_cut_gives_a_beginning(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(GString) whole = contents_of(USUAL "repeat 2 user 1\n round\n user 1", forms[i]);
        size_t longest = 0, silent = 0;

        for (size_t size = 0; size < whole->len; size++) {
            g_autofree char *actual = read_bytes(whole, size, times);
            if (g_str_has_prefix(actual, PATH ": ") && !longest)
                continue;
            assert_true(g_str_has_prefix("1;2;4;", actual) && strlen(actual) >= longest);
            longest = strlen(actual);
            silent += !strstr(warnings->str, "cut short");
        }
        assert_in_range(longest, 4, 6);
        assert_in_range(silent, 0, forms[i].pipe ? 6 : 0);
    }
}

static void test_any_damage_gives_samples_or_an_error(void **state G_GNUC_UNUSED)
{
    static const char script[] =
        USUAL "event other\n machine s390x\n build_id /missing 0123\n exec p\n fork 2 2\n"
              "mmap 0x1000 0x100 0 /missing\n ksymbol 0x9000 0x10 f\n round\n"
              "kernel 0x9001 -128 0x9001 -512 0x1001\n of 1\n user 0x1002\n exit";
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    unsigned refused = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(GString) whole = contents_of(script, forms[i]);
        for (unsigned trial = 0; trial < 250; trial++) {
            g_autoptr(GString) damaged = g_string_new_len(whole->str, (gssize)whole->len);
            for (unsigned count = 1 + trial % 4; count; count--)
                damaged->str[g_rand_int_range(random, 0, (int)whole->len)] =
                    (char)(trial % 3 ? g_rand_int(random) : 0xff);
            g_autofree char *actual = read_bytes(damaged, damaged->len, frames);
            if (actual[0] && !g_str_has_suffix(actual, ";")) {
                assert_holds(actual, PATH ": ");
                refused++;
            }
        }
    }
    assert_in_range(refused, 100, 1900);
}

static void test_samples_before_damage_are_given(void **state G_GNUC_UNUSED)
{
    build_recording(PATH, USUAL "user 1\n user 1\n bytes 8\n user 1", forms[0]);
    g_autofree char *actual = read_all(PATH, times);
    assert_string_equal(actual, "1;2;" PATH ": the record at byte 336 is damaged");
}

static void test_header_of_older_and_32_bit_writers(void **state G_GNUC_UNUSED)
{
    enum {
        FEATURE_SET = 72
    };
    g_autoptr(GString) bytes = contents_of(USUAL "feature 3 host\n user 1", forms[1]);

    g_string_overwrite(bytes, 0, "PERFFILE");
    memcpy(bytes->str + FEATURE_SET, bytes->str + FEATURE_SET + 4, 4);
    memset(bytes->str + FEATURE_SET + 4, 0, 4);
    g_autofree char *actual = read_bytes(bytes, bytes->len, events);
    assert_string_equal(actual, "clock=1;");
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_later_mappings_split_earlier_ones),
        cmocka_unit_test(test_fork_copies_threads_share_exec_clears),
        cmocka_unit_test(test_task_that_was_running_inherits_no_mappings),
        cmocka_unit_test(test_exit),
        cmocka_unit_test(test_call_chain_contexts),
        cmocka_unit_test(test_deferred_call_chain),
        cmocka_unit_test(test_deferred_call_chain_many_rounds_later),
        cmocka_unit_test(test_latency_and_level),
        cmocka_unit_test(test_branch_counters_of_a_group),
        cmocka_unit_test(test_register_flags),
        cmocka_unit_test(test_off_cpu_sample),
        cmocka_unit_test(test_branch_call_stack),
        cmocka_unit_test(test_group_gives_each_member_its_increase),
        cmocka_unit_test(test_every_sample_field),
        cmocka_unit_test(test_unknown_things_are_skipped),
        cmocka_unit_test(test_losses_are_added_up),
        cmocka_unit_test(test_mappings_made_up_at_the_end_come_first),
        cmocka_unit_test(test_samples_come_in_order_of_time),
        cmocka_unit_test(test_any_cut_gives_a_beginning),
        cmocka_unit_test(test_any_damage_gives_samples_or_an_error),
        cmocka_unit_test(test_samples_before_damage_are_given),
        cmocka_unit_test(test_header_of_older_and_32_bit_writers),
    };
    g_autofree char *folder = g_dir_make_tmp("plumbline-test-XXXXXX", NULL);

    if (!folder || g_chdir(folder) != 0)
        return 1;
    warnings = g_string_new(NULL);
    pl_set_log_handler(keep_warning, NULL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    g_string_free(warnings, TRUE);
    g_spawn_sync("/", (char *[]){"rm", "-rf", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 NULL, NULL, NULL, NULL);
    return failures;
}
