#include "engine/space/vdso.h"

#include "engine/image/image.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The kernel maps the whole file, which ends with its section headers. */
static GBytes *own_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    return header ? g_bytes_new(header, header->e_shoff + header->e_shnum * header->e_shentsize)
                  : NULL;
}

struct pl_image *pl_vdso_open(const struct finder *finder, const char *name, const char *build_id,
                              uint64_t mapped_size)
{
    struct pl_image *image = pl_finder_by_build_id(finder, build_id, "vdso");
    g_autoptr(GBytes) own = image || strcmp(name, VDSO_NAME) != 0 ? NULL : own_vdso();
    struct pl_error ignored;

    if (!own)
        return image;
    image = pl_image_open_memory(name, own, finder->sysroot, &ignored);
    if (image && (build_id ? pl_is_recorded_build(build_id, image->build_id)
                           : pl_finder_may_be_native(finder) &&
                                 mapped_size - g_bytes_get_size(own) < (size_t)getpagesize()))
        return image;
    pl_image_close(image);
    return NULL;
}
