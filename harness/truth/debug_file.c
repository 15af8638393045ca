/* libdwfl has such a search, but it knows no sysroot and may go to the network. */
#include "harness/truth/debug_file.h"

#include "harness/support/same_file.h"
#include "harness/truth/elf_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

/* In hexadecimal; empty if there is none. */
static char *build_id_of(Elf *elf)
{
    GString *text = g_string_new(NULL);
    const uint8_t *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, (const void **)&bytes);

    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

static bool belongs(const char *candidate, const char *build_id, uint32_t checksum)
{
    struct pl_error ignored;
    Elf *elf = open_elf(candidate, &ignored);
    size_t size;

    if (!elf)
        return false;
    g_autofree char *own_id = build_id_of(elf);
    const char *bytes = elf_rawfile(elf, &size);
    bool is_same_build = build_id[0] && own_id[0] ? strcmp(build_id, own_id) == 0
                                                  : libdeflate_crc32(0, bytes, size) == checksum;
    elf_end(elf);
    return is_same_build;
}

static GPtrArray *list_candidates(const char *path, const char *build_id, const char *link)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = g_path_get_dirname(path);

    for (int root = (int)strlen(folder); root >= 0; root--) {
        if (folder[root] && folder[root] != '/')
            continue;
        if (build_id[0])
            g_ptr_array_add(candidates,
                            g_strdup_printf("%.*s/usr/lib/debug/.build-id/%.2s/%s.debug", root,
                                            folder, build_id, build_id + 2));
        if (link)
            g_ptr_array_add(candidates, g_strdup_printf("%.*s/usr/lib/debug%s/%s", root, folder,
                                                        folder + root, link));
    }
    if (link) {
        g_ptr_array_add(candidates, g_build_filename(folder, link, NULL));
        g_ptr_array_add(candidates, g_build_filename(folder, ".debug", link, NULL));
    }
    return candidates;
}

char *find_debug_file(const char *path)
{
    struct pl_error ignored;
    g_autofree char *real = realpath(path, NULL);
    Elf *elf = real ? open_elf(real, &ignored) : NULL;
    uint32_t checksum = 0;

    if (!elf)
        return NULL;
    g_autofree char *build_id = build_id_of(elf);
    g_autoptr(GPtrArray) candidates =
        list_candidates(real, build_id, dwelf_elf_gnu_debuglink(elf, &checksum));
    elf_end(elf);
    for (unsigned i = 0; i < candidates->len; i++)
        if (!is_same_file(candidates->pdata[i], real) &&
            belongs(candidates->pdata[i], build_id, checksum))
            return g_ptr_array_steal_index(candidates, i);
    return NULL;
}

bool is_system_library(const char *path)
{
    static const char *const patterns[] = {"/lib/*.so*",
                                           "/lib64/*.so*",
                                           "/usr/lib/*.so*",
                                           "/usr/lib64/*.so*",
                                           "*/lib/*-linux-*/*.so*",
                                           "/usr/*-linux-*/lib*.so*",
                                           "*/ld-*.so.?",
                                           "*/ld64.so.?"};

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], path))
            return true;
    return false;
}
