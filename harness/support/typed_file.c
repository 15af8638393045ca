#include "harness/support/typed_file.h"

#include <errno.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static GStrv split_lines(const char *text, size_t size)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

    for (const char *end = text + size;; text += text[0] == '\r' && text[1] == '\n' ? 2 : 1) {
        size_t length = MIN(strcspn(text, "\r\n"), (size_t)(end - text));
        g_autofree char *line = g_strndup(text, length);
        g_strv_builder_add(lines, g_strstrip(line));
        text += length;
        if (text == end)
            return g_strv_builder_end(lines);
    }
}

static GStrv decode(const char *path, const char *text, size_t size, struct pl_error *error)
{
    const char *start = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? 3 : 0), *end;
    bool valid = g_utf8_validate_len(start, text + size - start, &end);
    g_auto(GStrv) lines = split_lines(start, end - start);

    if (valid)
        return g_steal_pointer(&lines);
    pl_fail(error, "%s:%u: not UTF-8 text", path, g_strv_length(lines));
    return NULL;
}

GStrv read_all_typed_lines(const char *path, struct pl_error *error)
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
    else
        return decode(path, text, size, error);
    return NULL;
}

GStrv read_typed_lines(const char *path, struct pl_error *error)
{
    g_auto(GStrv) lines = read_all_typed_lines(path, error);
    g_autofree char *text = lines ? g_strjoinv("\n", lines) : NULL;

    return text ? split_list(text, "\n") : NULL;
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
