#include "harness/support/typed_file.h"

#include <errno.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

GStrv read_typed_lines(const char *path, struct pl_error *error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) problem = NULL;
    struct stat status;
    size_t size;

    if (stat(path, &status) != 0)
        pl_fail(error, "%s: %s", path, g_strerror(errno));
    else if (!S_ISREG(status.st_mode) || status.st_size > MAX_TYPED_FILE_SIZE)
        pl_fail(error, "%s: not a regular file of at most %d MiB", path, MAX_TYPED_FILE_SIZE >> 20);
    else if (!g_file_get_contents(path, &text, &size, &problem))
        pl_fail(error, "%s", problem->message);
    else if (!g_utf8_validate_len(text, size, NULL))
        pl_fail(error, "%s: not UTF-8 text", path);
    else
        return split_list(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? 3 : 0), "\r\n");
    return NULL;
}

GStrv split_list(const char *text, const char *separators)
{
    g_auto(GStrv) parts = g_strsplit_set(text, separators, -1);
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();

    for (GStrv part = parts; *part; part++)
        if (g_strstrip(*part)[0])
            g_strv_builder_add(items, *part);
    return g_strv_builder_end(items);
}
