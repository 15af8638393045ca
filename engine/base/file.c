#include "engine/base/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static pl_file_handler *file_handler;
static void *file_data;

void pl_set_file_handler(pl_file_handler *handler, void *data)
{
    file_handler = handler;
    file_data = data;
}

void pl_announce_mapping(const char *path, int descriptor, bool may_grow)
{
    if (file_handler)
        file_handler(file_data, path, descriptor, may_grow);
}

int pl_open_regular(const char *path, struct pl_error *error)
{
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        pl_fail(error, "%s: not a regular file", path);
        return -1;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        pl_fail(error, "%s: %s", path, g_strerror(errno));
    return descriptor;
}

char *pl_read_file(const char *path, size_t limit, size_t *size, struct pl_error *error)
{
    enum {
        STEP = 1 << 16
    };
    int descriptor = pl_open_regular(path, error);
    ssize_t count;

    if (descriptor < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    *size = 0;
    do {
        count = read(descriptor, g_string_set_size(text, *size + STEP)->str + *size, STEP);
        *size += MAX(count, 0);
    } while (count > 0 && *size <= limit);
    if (count < 0)
        pl_fail(error, "%s: %s", path, g_strerror(errno));
    else if (count > 0)
        pl_fail(error, "%s: larger than the limit of %zu bytes", path, limit);
    close(descriptor);
    return g_string_free(g_string_truncate(text, *size), count != 0);
}

Elf *pl_open_elf(const char *path, struct pl_error *error)
{
    int descriptor = pl_open_regular(path, error);
    GElf_Ehdr header;

    if (descriptor < 0)
        return NULL;
    pl_announce_mapping(path, descriptor, false);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (!gelf_getehdr(elf, &header) || elf_cntl(elf, ELF_C_FDREAD) != 0) {
        elf_end(g_steal_pointer(&elf));
        pl_fail(error, "%s: not an ELF file", path);
    }
    close(descriptor);
    return elf;
}

Elf_Scn *pl_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

char *pl_hex(const uint8_t *bytes, size_t size)
{
    GString *text = g_string_sized_new(2 * size);

    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

char *pl_elf_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    return size > 0 ? pl_hex(bytes, size) : NULL;
}
