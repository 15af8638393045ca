/* Go's function table: random ones in every layout must read back, and damaged ones do no harm. */
#include "engine/base/bytes.h"
#include "engine/go/table.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEED = 20091110,
    ROUNDS = 400,
    FUNCTIONS = 5,
    STEPS = 24, /* instructions in each function */
    CALLS = 4,  /* inlined ones; call N is made at instruction N, inside call N - 1 */
    TEXT = 0x10000,
};

enum value_map {
    FRAME,
    FILES,
    LINE,
    INLINING,
    MAP_COUNT,
};

static const char strings[] = "a\0b\0c\0d\0e"; /* the names of functions, and those of files */

struct table_model {
    bool is_since_1_20;
    unsigned quantum;
    int32_t values[FUNCTIONS][MAP_COUNT][STEPS];
    Bytes bytes;
    size_t trees;
};

static void put_uleb(Bytes *out, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        bytes_number(out, 1, value | 0x80);
    bytes_number(out, 1, value);
}

static void put_map(Bytes *out, const int32_t values[STEPS])
{
    for (int32_t start = 0, end, last = -1; start < STEPS; last = values[start], start = end) {
        int32_t change = values[start] - last;

        for (end = start; end < STEPS && values[end] == values[start];)
            end++;
        put_uleb(out, change < 0 ? -2 * change - 1 : 2 * change);
        put_uleb(out, end - start);
    }
    bytes_number(out, 1, 0);
}

static void put_words(Bytes *out, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes_number(out, 4, words[i]);
}

static void put_functions(struct table_model *model, uint32_t maps[FUNCTIONS][MAP_COUNT])
{
    Bytes *out = &model->bytes;
    size_t index = bytes_size(out);

    bytes_fill(out, index + (size_t)8 * (FUNCTIONS + 1));
    for (size_t i = 0; i <= FUNCTIONS; i++) {
        uint32_t entry = i * STEPS * model->quantum;

        bytes_set(out, index + 8 * i, 4, entry);
        bytes_set(out, index + 8 * i + 4, 4, bytes_size(out) - index);
        if (i == FUNCTIONS)
            break;
        put_words(out,
                  (uint32_t[]){entry, 2 * i, 0, 0, maps[i][FRAME], maps[i][FILES], maps[i][LINE], 3,
                               0, 0},
                  9 + model->is_since_1_20);
        bytes_append(out, (uint8_t[]){0, i % 4, 0, 4}, 4);
        put_words(out, (uint32_t[]){0, 0, maps[i][INLINING], 0, 0, 0, 0}, 7);
    }
    model->trees = bytes_size(out);
    for (uint32_t i = 0; i < CALLS; i++)
        put_words(out,
                  (uint32_t[]){0, 0, 0, 2 * i, i * model->quantum, 0} + 2 * model->is_since_1_20,
                  model->is_since_1_20 ? 4 : 5);
}

/* Sets the header's offset of a part to the present end. */
static size_t begin_part(Bytes *out, unsigned part)
{
    bytes_set(out, 8 + (3 + part) * out->word_size, out->word_size, bytes_size(out));
    return bytes_size(out);
}

static void write_table(struct table_model *model)
{
    Bytes *out = &model->bytes;
    uint32_t maps[FUNCTIONS][MAP_COUNT];

    bytes_number(out, 4, 0xfffffff0 + model->is_since_1_20);
    bytes_append(out, (uint8_t[]){0, 0, model->quantum, out->word_size}, 4);
    bytes_word(out, FUNCTIONS);
    bytes_fill(out, 8 + 8 * out->word_size);
    begin_part(out, 0);
    begin_part(out, 2);
    bytes_append(out, strings, sizeof(strings));
    begin_part(out, 1);
    put_words(out, (uint32_t[]){0, 2, 4, 6, 8}, 5);

    size_t start = begin_part(out, 3);
    bytes_number(out, 1, 0);
    for (unsigned i = 0; i < FUNCTIONS; i++)
        for (unsigned map = 0; map < MAP_COUNT; map++) {
            maps[i][map] = bytes_size(out) - start;
            put_map(out, model->values[i][map]);
        }
    begin_part(out, 4);
    put_functions(model, maps);
}

static struct table_model random_model(GRand *random, unsigned layout)
{
    struct table_model model = {.is_since_1_20 = layout & 1,
                                .quantum = 1 << layout % 3,
                                .bytes = bytes_new(layout & 2, layout & 4 ? 4 : 8)};

    for (unsigned i = 0; i < FUNCTIONS; i++)
        for (int32_t step = 0; step < STEPS; step++) {
            model.values[i][FRAME][step] = 4096 * g_rand_int_range(random, 0, 2);
            model.values[i][FILES][step] = g_rand_int_range(random, 0, 5);
            model.values[i][LINE][step] = g_rand_int_range(random, 1, 100000);
            model.values[i][INLINING][step] =
                step < CALLS ? step - 1 : g_rand_int_range(random, -1, CALLS);
        }
    write_table(&model);
    return model;
}

static bool read_model(const struct table_model *model, size_t size, struct go_table *table)
{
    struct cursor bytes = cursor_over(model->bytes.data->str, size, model->bytes.big_endian);
    bool read = pl_go_table_read(bytes, table);

    table->text = TEXT;
    table->inline_trees = cursor_from(bytes, model->trees);
    return read;
}

static void check_instruction(const struct table_model *model, const struct go_table *table,
                              size_t index, int32_t step)
{
    uint64_t address = TEXT + (index * STEPS + step + 1) * model->quantum - 1;
    const int32_t(*values)[STEPS] = model->values[index];
    struct pl_location locations[MAX_GO_INLINING];
    struct go_function function;
    int32_t size, call = values[INLINING][step];

    assert_true(pl_go_function_at(table, address, &function));
    assert_int_equal(function.is_outermost + 2 * function.writes_sp, index % 4);
    assert_true(pl_go_frame_size(table, &function, address, &size));
    assert_int_equal(size, values[FRAME][step]);
    assert_int_equal(pl_go_locations(table, &function, address, locations), call + 2);
    for (const struct pl_location *location = locations; call >= -1; location++, step = call--) {
        assert_string_equal(location->function, strings + 2 * (call < 0 ? index : (size_t)call));
        assert_string_equal(location->file, strings + (size_t)2 * values[FILES][step]);
        assert_int_equal(location->line, values[LINE][step]);
        assert_int_equal(location->inlined, call >= 0);
    }
}

static void every_instruction_reads_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct go_function function;
    struct go_table table;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct table_model model = random_model(random, round);

        assert_true(read_model(&model, bytes_size(&model.bytes), &table));
        for (unsigned i = 0; i < FUNCTIONS * STEPS; i++)
            check_instruction(&model, &table, i / STEPS, (int32_t)(i % STEPS));
        assert_false(pl_go_function_at(&table, TEXT - 1, &function));
        assert_false(pl_go_function_at(&table, pl_go_table_end(&table), &function));
        assert_true(pl_go_inline_trees_fit(&table));
        table.inline_trees = table.maps;
        assert_false(pl_go_inline_trees_fit(&table));
        bytes_clear(&model.bytes);
    }
}

static void damage_gives_no_stray_answer(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    struct pl_location locations[MAX_GO_INLINING];
    struct go_function function;
    struct go_table table;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct table_model model = random_model(random, round);
        int size = (int)bytes_size(&model.bytes);
        const char *start = model.bytes.data->str;

        for (unsigned i = 0; i < 8; i++)
            bytes_set(&model.bytes, g_rand_int_range(random, 0, size), 1, g_rand_int(random));
        size = round % 4 ? size : g_rand_int_range(random, 0, size);
        bool read = read_model(&model, size, &table);
        for (uint64_t address = TEXT; read && address < TEXT + FUNCTIONS * STEPS; address++) {
            if (!pl_go_function_at(&table, address, &function))
                continue;
            assert_in_range(address, function.entry, function.end - 1);
            for (size_t left = pl_go_locations(&table, &function, address, locations); left--;)
                assert_in_range(strchr(locations[left].function, 0) - start, 0, size - 1);
        }
        bytes_clear(&model.bytes);
    }
}

/* For the fuzzer, which takes an odd size to mean big-endian. */
static void write_seeds(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (unsigned layout = 0; layout < 8; layout++) {
        g_auto(Bytes) bytes = random_model(random, layout).bytes;
        g_autofree char *name = g_strdup_printf("table%u", layout);

        if (bytes_size(&bytes) % 2 != bytes.big_endian)
            bytes_number(&bytes, 1, 0);
        g_file_set_contents(name, bytes.data->str, (gssize)bytes_size(&bytes), NULL);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_reads_back),
        cmocka_unit_test(damage_gives_no_stray_answer),
    };

    if (argc < 2 || strcmp(argv[1], "--write-seeds") != 0)
        return cmocka_run_group_tests(tests, NULL, NULL);
    write_seeds();
    return 0;
}
