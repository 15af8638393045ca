/* A function's part of .gcc_except_table, or an ARM index that leads to one. The first byte chooses
 * the architecture. */
#include "arch/unwinding.h"
#include "engine/flow/call_sites.h"
#include "suites/fuzz/fuzz.h"

enum {
    FUNCTION = 0x1000,
    MAX_LOOKUPS = 16,
};

static bool read_word(const void *image, uint64_t address, uint32_t *value)
{
    struct cursor bytes = cursor_from(*(const struct cursor *)image, address);

    *value = cursor_u32(&bytes);
    return !bytes.failed;
}

static void try_table(const struct pl_arch *arch, struct exception_table table, struct cursor image)
{
    g_autoptr(GArray) sites = pl_read_call_sites(arch, table, cursor_from(image, table.address));
    uint64_t last = 0;

    g_assert(sites->len <= cursor_left(&image) / 4);
    for (unsigned i = 0; i < sites->len; i++) {
        const struct call_site *site = &g_array_index(sites, struct call_site, i);
        g_assert(last <= site->start && site->start < site->end);
        last = site->start;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = 1;

    if (!size)
        return 0;
    while (pl_architectures[count])
        count++;
    const struct pl_arch *arch = pl_architectures[data[0] % count];
    struct cursor image = cursor_over(data + 1, size - 1, arch->big_endian);
    struct pl_image_reader reader = {.image = &image, .word = read_word};

    try_table(arch, (struct exception_table){.function = FUNCTION}, image);
    for (uint64_t i = 0; arch->unwinding->find_handlers && i < MAX_LOOKUPS; i++) {
        struct exception_table table = {0};
        table.address =
            arch->unwinding->find_handlers(&reader, 0, size / 2, i << i, &table.function);
        if (table.address)
            try_table(arch, table, image);
    }
    return 0;
}
