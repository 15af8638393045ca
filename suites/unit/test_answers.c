/* The reader of answers, which parses a line in parts, agrees with jansson on the whole line. */
#include "harness/profilers/answer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    LINES = 20000
};

static const char *pick(GRand *random, const char *const *choices, int count)
{
    return choices[g_rand_int_range(random, 0, count)];
}

#define PICK(random, choices) pick(random, choices, G_N_ELEMENTS(choices))

/* Most are sound. The others have one byte changed or taken out. */
static void append_line(GString *text, GRand *random)
{
    static const char *const heads[] = {"{",
                                        " {\"time\": 1, ",
                                        " {\"time\": 207, ",
                                        " {\"time\": 99999999999999999999, ",
                                        "{\"a\":{\"frames\":[{}]},",
                                        "{\"note\":\"\\\"frames\\\":[{}]\",",
                                        "{\"frames\":[{}],"};
    static const char *const frames[] = {"{}",
                                         "{\"address\": \"0x1\"}",
                                         "{\"address\": \"0x2\"}",
                                         "{\"function\": \"{lambda()#1}\"}",
                                         "{\"function\": \"{lambda()#1}::f\"}",
                                         "{\"a\": {\"b\": [1]}}",
                                         "[{}]",
                                         "7"};
    static const char *const commas[] = {",", ", ", "\t, "};
    static const char *const tails[] = {"]}",
                                        " ], \"end\": \"}\"} ",
                                        "],\"b\":{}}",
                                        "],\"b\":{\"time\":1}}",
                                        "],\"frames\":[{\"late\":1}]}",
                                        "],\"frames\":[]}"};
    static const char *const noise[] = {"", "{", "}", "[", "]", "\"", ",", "\\", "0", "."};
    size_t start = text->len;

    g_string_append_printf(text, "%s\"frames\": [", PICK(random, heads));
    for (int left = g_rand_int_range(random, 0, 5); left > 0; left--)
        g_string_append_printf(text, "%s%s", PICK(random, frames),
                               left > 1 ? PICK(random, commas) : "");
    g_string_append(text, PICK(random, tails));
    if (g_rand_int_range(random, 0, 3) == 0) {
        int at = g_rand_int_range(random, (int)start, (int)text->len);
        g_string_insert(g_string_erase(text, at, 1), at, PICK(random, noise));
    }
    g_string_append_c(text, '\n');
}

static void lines_read_as_jansson_reads_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *path = NULL;
    struct pl_error error;
    unsigned sound = 0;

    for (int i = 0; i < LINES; i++)
        append_line(text, random);
    close(g_file_open_tmp(NULL, &path, NULL));
    assert_true(g_file_set_contents(path, text->str, -1, NULL));
    g_autoptr(Answer) answer = answer_open(path, &error);
    unlink(path);

    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (int i = 0; i < LINES; i++) {
        json_t *expected = json_loads(lines[i], 0, NULL), *line;
        bool is_read = answer_next(answer, &line, &error);
        if (is_read != json_is_object(expected) || (is_read && !json_equal(line, expected)))
            fail_msg("misread: %s", lines[i]);
        sound += is_read;
        json_decref(expected);
    }
    assert_in_range(sound, LINES / 2, LINES - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_read_as_jansson_reads_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
