/* make_recording FILE [big-endian] [pipe] [zstd] [zstd2] <SCRIPT; perf_builder.h has the script. */
#include "suites/tools/perf_builder.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const char *const *words = (const char *const *)argv + 2;
    g_autofree char *script = NULL;
    size_t room = 0;

    if (argc < 2 || getdelim(&script, &room, '\0', stdin) < 0) {
        fputs("usage: make_recording FILE [big-endian] [pipe] [zstd] [zstd2] <SCRIPT\n", stderr);
        return 2;
    }
    struct recording_form form = {.big_endian = g_strv_contains(words, "big-endian"),
                                  .pipe = g_strv_contains(words, "pipe")};
    if (g_strv_contains(words, "zstd") || g_strv_contains(words, "zstd2"))
        form.compressed_type = g_strv_contains(words, "zstd") ? 81 : 83;
    build_recording(argv[1], script, form);
    return 0;
}
