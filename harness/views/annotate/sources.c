/* Source files, whose paths come from debug info and so may name anything. */
#include "harness/views/annotate/annotation.h"

#include <sys/stat.h>

enum {
    MAX_SOURCE_SIZE = 32 << 20,
};

struct source_file {
    char *contents;
    GPtrArray *lines;
};

static void source_free(void *pointer)
{
    struct source_file *source = pointer;

    g_free(source->contents);
    g_ptr_array_unref(source->lines);
    g_free(source);
}

GHashTable *sources_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_free);
}

/* Files under /proc claim to be empty, and may never end. */
static struct source_file *source_read(const char *path)
{
    struct source_file *source = g_new0(struct source_file, 1);
    struct stat status;

    source->lines = g_ptr_array_new();
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        status.st_size <= MAX_SOURCE_SIZE &&
        g_file_get_contents(path, &source->contents, NULL, NULL))
        for (char *rest = source->contents; rest;) {
            char *line = strsep(&rest, "\n");
            g_ptr_array_add(source->lines, g_strdelimit(g_strstrip(line), "\t", ' '));
        }
    return source;
}

const char *source_line(GHashTable *sources, const char *path, unsigned line)
{
    struct source_file *source = g_hash_table_lookup(sources, path);

    if (!source) {
        source = source_read(path);
        g_hash_table_insert(sources, g_strdup(path), source);
    }
    return line - 1 < source->lines->len ? source->lines->pdata[line - 1] : NULL;
}
