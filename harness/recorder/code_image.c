#include "harness/recorder/code_image.h"

#include "engine/plumbline.h"
#include "harness/base/output_file.h"

#include <elf.h>
#include <glib.h>

char *save_code_image(const struct pl_arch *arch, const struct code_event *code, const char *folder,
                      uint64_t *offset, struct pl_error *error)
{
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, code->bytes, code->size);
    g_autofree char *name = g_strdup_printf("plumbline-code-%s-%.12s.so", arch->name, hash);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    g_autofree void *wrapped = NULL;
    size_t size = code->size;

    *offset = 0;
    if (size < SELFMAG || memcmp(code->bytes, ELFMAG, SELFMAG) != 0)
        wrapped =
            pl_wrap_code(arch->name, "sigreturn_trampoline", code->bytes, size, &size, offset);
    return write_file(path, wrapped ? wrapped : code->bytes, size, error) ? g_steal_pointer(&path)
                                                                          : NULL;
}
