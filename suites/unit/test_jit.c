/* Dumps and maps that the fixture's JIT does not write, and damaged ones. */
#include "engine/image/frame_table.h"
#include "engine/jit/dump.h"
#include "engine/jit/jit.h"
#include "engine/jit/perf_map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include <cmocka.h>

enum {
    SEED = 20160915,
    ROUNDS = 3000,
    PID = 7,
    CODE = 0x10000,
    SIZE = 0x30,
};

static Bytes dump_new(unsigned machine, bool big_endian)
{
    const uint32_t header[] = {0x4a695444, 1, 40, machine, 0, PID, 0, 0, 0, 0};
    Bytes out = bytes_new(big_endian, 8);

    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        bytes_number(&out, 4, header[i]);
    return out;
}

static void begin_record(Bytes *out, unsigned type, size_t size, uint64_t time)
{
    bytes_number(out, 4, type);
    bytes_number(out, 4, 16 + size);
    bytes_word(out, time);
}

static void add_load(Bytes *out, uint64_t time, uint32_t pid, uint64_t address, const char *name)
{
    begin_record(out, 0, 40 + strlen(name) + 1 + SIZE, time);
    bytes_number(out, 4, pid);
    bytes_number(out, 4, pid);
    bytes_word(out, address);
    bytes_word(out, address);
    bytes_word(out, SIZE);
    bytes_word(out, time);
    bytes_string(out, name);
    bytes_fill(out, bytes_size(out) + SIZE);
}

/* Line 200 from the code's start, and line 100 from offset 0x10. */
static void add_lines(Bytes *out, unsigned bias)
{
    begin_record(out, 2, 16 + 2 * 18, 1);
    bytes_word(out, CODE);
    bytes_word(out, 2);
    for (unsigned i = 0; i < 2; i++) {
        bytes_word(out, CODE + bias + 0x10 * i);
        bytes_number(out, 4, 200 - 100 * i);
        bytes_number(out, 4, 64 * i);
        bytes_string(out, i ? "\xff" : "a");
    }
}

/* One description of the whole code, with a 4-byte pointer to it. */
static void add_frames(Bytes *out, uint8_t encoding, uint32_t pointer, bool index_first)
{
    const uint8_t common[] = {1, 'z', 'R', 0, 1, 0x78, 16, 1, encoding, 0, 0, 0};
    const uint32_t description[] = {16, 24, pointer, SIZE, 0};
    const uint8_t index[4] = {1};

    begin_record(out, 4, 24 + 44, 1);
    bytes_word(out, 44);
    bytes_word(out, sizeof(index));
    bytes_word(out, 0);
    bytes_append(out, index, index_first ? sizeof(index) : 0);
    bytes_number(out, 4, 16);
    bytes_number(out, 4, 0);
    bytes_append(out, common, sizeof(common));
    for (size_t i = 0; i < G_N_ELEMENTS(description); i++)
        bytes_number(out, 4, description[i]);
    bytes_append(out, index, index_first ? 0 : sizeof(index));
}

static struct jit_dump *read_dump(const Bytes *bytes, size_t size)
{
    g_autoptr(GBytes) contents = g_bytes_new(bytes->data->str, size);
    struct pl_error error;

    return pl_jit_dump_read("dump", contents, &error);
}

static struct pl_image *image_of(struct jit_dump *dump, unsigned index)
{
    struct jit_code *code = dump->codes->pdata[index];

    code->dso.image = code->dso.make_image(code);
    assert_non_null(code->dso.image);
    return code->dso.image;
}

static void lines_are_read_with_and_without_the_old_bias(void **state G_GNUC_UNUSED)
{
    static const struct {
        unsigned machine, bias;
        bool big_endian;
    } cases[] = {{EM_X86_64, 0, false},
                 {EM_X86_64, 0x40, false},
                 {EM_386, 0x40, false},
                 {EM_S390, 0x40, true}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Bytes) bytes = dump_new(cases[i].machine, cases[i].big_endian);
        add_lines(&bytes, cases[i].bias);
        add_load(&bytes, 1, PID, CODE, "f");
        struct jit_dump *dump = read_dump(&bytes, bytes_size(&bytes));
        struct pl_image *image = image_of(dump, 0);
        uint64_t text = pl_jit_text_offset(&dump->target);

        assert_int_equal(pl_image_symbolize(image, text + 0xf)->locations->line, 200);
        const struct pl_location *last = pl_image_symbolize(image, text + SIZE - 1)->locations;
        assert_string_equal(last->function, "f");
        assert_string_equal(last->file, "a");
        assert_int_equal(last->line, 100);
        assert_int_equal(last->discriminator, 64);
        pl_jit_dump_free(dump);
    }
}

static void frames_are_pointed_at_the_code(void **state G_GNUC_UNUSED)
{
    static const struct {
        uint8_t encoding;
        uint32_t pointer;
        bool index_first;
    } cases[] = {{0x1b, -(SIZE + 28), false},
                 {0x1b, -(SIZE + 28), true},
                 {0x1b, -0x5000, false},
                 {0x03, CODE, false}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Bytes) bytes = dump_new(EM_X86_64, false);
        struct frame_description found;
        add_frames(&bytes, cases[i].encoding, cases[i].pointer, cases[i].index_first);
        add_load(&bytes, 1, PID, CODE, "described");
        add_load(&bytes, 2, PID, CODE + SIZE, "not described");
        struct jit_dump *dump = read_dump(&bytes, bytes_size(&bytes));
        uint64_t text = pl_jit_text_offset(&dump->target);

        assert_true(pl_image_frame_description(image_of(dump, 0), text, &found));
        assert_int_equal(found.start, text);
        assert_int_equal(found.end, text + SIZE);
        assert_false(pl_image_frame_description(image_of(dump, 1), text, &found));
        pl_jit_dump_free(dump);
    }
}

static void damage_never_spoils_an_image(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (unsigned round = 0; round < ROUNDS; round++) {
        g_auto(Bytes) bytes = dump_new(round % 2 ? EM_386 : EM_X86_64, false);
        add_lines(&bytes, 0);
        add_frames(&bytes, 0x1b, -(SIZE + 28), false);
        add_load(&bytes, 1, PID, CODE, "f");
        add_load(&bytes, 2, PID, CODE + 8, "g");
        int size = (int)bytes_size(&bytes);
        for (unsigned i = 0; i < 3; i++)
            bytes_set(&bytes, g_rand_int_range(random, 0, size), 1, g_rand_int(random));

        struct jit_dump *dump =
            read_dump(&bytes, round % 4 ? size : g_rand_int_range(random, 0, size));
        for (unsigned i = 0; dump && i < dump->codes->len; i++) {
            const struct jit_code *code = dump->codes->pdata[i];
            struct pl_image *image = image_of(dump, i);
            struct cursor text = pl_image_code(image, pl_jit_text_offset(code->target));
            assert_int_equal(cursor_left(&text), code->bytes ? code->size : 0);
            assert_memory_equal(text.at, code->bytes, cursor_left(&text));
        }
        pl_jit_dump_free(dump);
    }
}

static const char *name_at(struct jit *jit, struct space *space, int32_t pid, uint64_t time,
                           uint64_t address)
{
    struct perf_attributes attributes = {.sample_type = PERF_SAMPLE_TIME, .clock = CLOCK_MONOTONIC};
    struct perf_sample sample = {.public = {.pid = pid, .time = time}, .attributes = &attributes};
    struct pl_frame frame;

    pl_jit_advance(jit, &sample, space);
    pl_space_locate(space, address, false, &frame);
    const char *name = pl_frame_place(&frame, false)->symbol;
    return name ? name : "none";
}

static void map_range(struct space *space, struct dso_set *dsos, const char *name)
{
    pl_space_map(space, (struct mapping){.start = CODE,
                                         .end = 2 * CODE,
                                         .dso = pl_dso_get(dsos, name, NULL),
                                         .executable = true});
}

static void code_follows_time_forks_and_mappings(void **state G_GNUC_UNUSED)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "jit-7.dump", NULL);
    g_auto(Bytes) bytes = dump_new(EM_X86_64, false);
    struct dso_set *dsos = pl_dso_set_new(NULL);
    struct jit *jit = pl_jit_new(dsos);
    struct space *parent = pl_space_new(NULL);

    add_load(&bytes, 30, PID, CODE, "after the fork");
    add_load(&bytes, 10, PID, CODE, "before the fork");
    add_load(&bytes, 40, PID + 1, CODE, "the child's");
    assert_true(g_file_set_contents(path, bytes.data->str, bytes_size(&bytes), NULL));
    pl_jit_mapped(jit, PID, parent, &(struct mapping){.dso = pl_dso_get(dsos, path, NULL)});
    pl_jit_reach(jit, PID, parent, 20);
    struct space *child = pl_space_new(parent);

    assert_string_equal(name_at(jit, parent, PID, 29, CODE), "before the fork");
    assert_string_equal(name_at(jit, child, PID + 1, 35, CODE), "before the fork");
    assert_string_equal(name_at(jit, child, PID + 1, 45, CODE), "the child's");
    assert_string_equal(name_at(jit, parent, PID, 50, CODE), "after the fork");
    assert_string_equal(name_at(jit, parent, PID, 50, CODE + SIZE), "none");
    map_range(parent, dsos, "//anon");
    assert_string_equal(name_at(jit, parent, PID, 60, CODE), "after the fork");
    map_range(parent, dsos, "/no/such/library.so");
    assert_string_equal(name_at(jit, parent, PID, 70, CODE), "none");

    pl_space_free(child);
    pl_space_free(parent);
    pl_jit_free(jit);
    pl_dso_set_free(dsos);
    assert_int_equal(remove(path) | remove(folder), 0);
}

/* Makes the last record, which starts at that offset, end at size. */
static void resize_load(Bytes *bytes, size_t record, size_t size)
{
    while (bytes_size(bytes) < size)
        bytes_number(bytes, 1, 0);
    g_string_truncate(bytes->data, size);
    bytes_set(bytes, record + 4, 4, size - record);
}

static void an_odd_field_or_record_costs_only_itself(void **state G_GNUC_UNUSED)
{
    g_auto(Bytes) bytes = dump_new(EM_X86_64, false);
    size_t record = bytes_size(&bytes);

    bytes_set(&bytes, 8, 4, 8); /* the header's size, as Mono gives it */
    add_load(&bytes, 1, PID, CODE, "no bytes");
    resize_load(&bytes, record, bytes_size(&bytes) - SIZE);
    begin_record(&bytes, 0, 0, 2); /* a load with no fields */
    begin_record(&bytes, 3, 0, 2); /* a close */
    for (unsigned padding_first = 0; padding_first < 2; padding_first++) {
        record = bytes_size(&bytes);
        add_load(&bytes, 3, PID, CODE, "padded");
        resize_load(&bytes, record, bytes_size(&bytes) + 3);
        memset(bytes.data->str + bytes_size(&bytes) - SIZE - (padding_first ? 0 : 3), 0x90, SIZE);
    }

    struct jit_dump *dump = read_dump(&bytes, bytes_size(&bytes));
    struct jit_code **codes = (struct jit_code **)dump->codes->pdata;
    assert_int_equal(dump->codes->len, 3);
    assert_null(codes[0]->bytes);
    assert_string_equal(
        pl_image_symbol_place(image_of(dump, 0), pl_jit_text_offset(&dump->target))->symbol,
        "no bytes");
    assert_true(!memchr(codes[1]->bytes, 0, SIZE) && !memchr(codes[2]->bytes, 0, SIZE));
    pl_jit_dump_free(dump);
}

static void cycles_become_the_time_of_the_recording(void **state G_GNUC_UNUSED)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "jit-7.dump", NULL);
    g_auto(Bytes) bytes = dump_new(EM_X86_64, false), conversion = bytes_new(false, 8);
    struct dso_set *dsos = pl_dso_set_new(NULL);
    struct jit *jit = pl_jit_new(dsos);
    struct space *space = pl_space_new(NULL);
    struct perf_attributes own_clock = {.sample_type = PERF_SAMPLE_TIME, .clock = -1};

    bytes_word(&conversion, 2); /* a time is 1000 + cycles * 3 / 4 */
    bytes_word(&conversion, 3);
    bytes_word(&conversion, 1000);
    bytes_set(&bytes, 32, 8, 1);
    add_load(&bytes, 400, PID, CODE, "first");
    add_load(&bytes, 802, PID, CODE, "second");
    assert_true(g_file_set_contents(path, bytes.data->str, bytes_size(&bytes), NULL));
    pl_jit_set_cycle_clock(jit, pl_cycle_clock_read(cursor_over(conversion.data->str, 24, false)));
    pl_jit_mapped(jit, PID, space, &(struct mapping){.dso = pl_dso_get(dsos, path, NULL)});
    pl_jit_advance(jit, &(struct perf_sample){.public.pid = PID, .attributes = &own_clock}, space);

    assert_string_equal(name_at(jit, space, PID, 1299, CODE), "none");
    assert_string_equal(name_at(jit, space, PID, 1600, CODE), "first");
    assert_string_equal(name_at(jit, space, PID, 1601, CODE), "second");
    pl_space_free(space);
    pl_jit_free(jit);
    pl_dso_set_free(dsos);
    assert_int_equal(remove(path) | remove(folder), 0);
}

static void a_map_keeps_just_its_good_lines(void **state G_GNUC_UNUSED)
{
    static const char text[] = "0x10 0X8 two words\r\n\n20 8\n30 8g bad\n-40 8 bad\n"
                               "10000000000000050 8 bad\nffffffffffffffff 8 bad\n  60\t8\tlast";
    g_autoptr(GBytes) contents = g_bytes_new_static(text, strlen(text));
    struct perf_map *map = pl_perf_map_read("map", contents);

    assert_int_equal(map->codes->len, 2);
    const struct jit_code *first = map->codes->pdata[0], *last = map->codes->pdata[1];
    assert_string_equal(first->name, "two words");
    assert_int_equal(first->address + first->size, 0x18);
    assert_string_equal(last->name, "last");
    pl_perf_map_free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_read_with_and_without_the_old_bias),
        cmocka_unit_test(frames_are_pointed_at_the_code),
        cmocka_unit_test(damage_never_spoils_an_image),
        cmocka_unit_test(code_follows_time_forks_and_mappings),
        cmocka_unit_test(an_odd_field_or_record_costs_only_itself),
        cmocka_unit_test(cycles_become_the_time_of_the_recording),
        cmocka_unit_test(a_map_keeps_just_its_good_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
