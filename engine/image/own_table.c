#include "engine/image/own_table.h"

static bool read_word(const void *image, uint64_t address, uint32_t *value)
{
    struct cursor bytes = pl_image_bytes(image, address);

    *value = cursor_u32(&bytes);
    return !bytes.failed;
}

struct pl_image_reader pl_image_reader(const struct pl_image *image)
{
    return (struct pl_image_reader){read_word, image};
}

bool pl_image_own_table(const struct pl_image *image, struct own_table *table)
{
    uint32_t type = image->arch->unwinding->table_segment;
    GElf_Phdr segment;

    for (int i = 0; type && gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == type) {
            *table = (struct own_table){pl_image_reader(image), segment.p_vaddr, segment.p_filesz};
            return true;
        }
    return false;
}
