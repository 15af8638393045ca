#include "harness/support/inputs.h"

#include "harness/support/same_file.h"

#include <elf.h>
#include <glib.h>

static GSList *inputs;

void protect_input(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        inputs = g_slist_prepend(inputs, g_canonicalize_filename(path, NULL));
}

static bool starts_with(const char *path, const char *magic)
{
    FILE *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;

    if (!stream)
        return false;
    while (*magic && fgetc(stream) == *magic)
        magic++;
    fclose(stream);
    return !*magic;
}

bool may_replace(const char *path, struct pl_error *error)
{
    bool is_input = g_file_test(path, G_FILE_TEST_IS_REGULAR) && is_same_file(path, "/dev/stdin");

    for (const GSList *input = inputs; input; input = input->next)
        is_input |= is_same_file(path, input->data);
    if (is_input)
        return pl_fail(error, "%s: cannot write: it would replace an input", path);
    return !starts_with(path, ELFMAG) ||
           pl_fail(error, "%s: cannot write: it would replace a program or a library", path);
}

bool may_replace_with_report(const char *path, struct pl_error *error)
{
    /* perf.data and jitdump files, in both byte orders, and the truth. */
    static const char *const magics[] = {"PERFILE2", "2ELIFREP", "JiTD", "DTiJ", "plumbline-truth"};

    if (!may_replace(path, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
        if (starts_with(path, magics[i]))
            return pl_fail(
                error, "%s: cannot write: it would replace a recording, or an input of one", path);
    return true;
}
