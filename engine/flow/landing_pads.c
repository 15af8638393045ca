/* Reads the call-site tables of .gcc_except_table, which C++, Rust and C cleanups all use. */
#include "engine/base/sorted.h"
#include "engine/flow/code.h"
#include "engine/image/frame_table.h"
#include "engine/image/own_table.h"

#include <dwarf.h>

struct call_site {
    uint64_t start, end, pad;
};

struct exception_table {
    uint64_t function;
    uint64_t address; /* 0 if it has none */
};

/* From a table's address to its struct call_site, in order. */
static void *call_sites_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static GArray *read_call_sites(const struct pl_image *image, struct exception_table table)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct call_site));
    struct cursor header = pl_image_bytes(image, table.address);
    unsigned word_size = image->arch->word_size;
    uint8_t encoding = cursor_u8(&header);
    uint64_t base = encoding == DW_EH_PE_omit
                        ? table.function
                        : pl_read_encoded(&header, table.address + 1, encoding, word_size);

    if (cursor_u8(&header) != DW_EH_PE_omit)
        cursor_uleb(&header); /* where the types are */
    encoding = cursor_u8(&header) & 0x0f;
    for (struct cursor rows = cursor_split(&header, cursor_uleb(&header)); cursor_left(&rows);) {
        struct call_site site;
        site.start = table.function + pl_read_encoded(&rows, 0, encoding, word_size);
        site.end = site.start + pl_read_encoded(&rows, 0, encoding, word_size);
        uint64_t pad = pl_read_encoded(&rows, 0, encoding, word_size);
        site.pad = pl_code_address(image->arch, base + pad);
        cursor_uleb(&rows); /* the action */
        if (pad && !rows.failed)
            g_array_append_val(sites, site);
    }
    g_array_sort(sites, compare_addresses);
    return sites;
}

static struct exception_table table_at(struct pl_image *image, uint64_t address)
{
    struct exception_table table = {0};
    struct frame_description description;
    struct own_table own;

    if (pl_image_own_table(image, &own))
        table.address = image->arch->unwinding->find_handlers(&own.reader, own.address, own.size,
                                                              address, &table.function);
    else if (pl_frame_table_find(pl_image_eh_frame(image), address, &description))
        table = (struct exception_table){description.start, description.landing_pads};
    return table;
}

uint64_t pl_landing_pad(struct pl_image *image, uint64_t address)
{
    static const struct image_part part = {call_sites_new, (GDestroyNotify)g_hash_table_unref};
    GHashTable *by_table = pl_image_part(image, &part);
    struct exception_table table = table_at(image, address);

    if (!table.address)
        return 0;

    GArray *sites = g_hash_table_lookup(by_table, GSIZE_TO_POINTER(table.address));
    if (!sites) {
        sites = read_call_sites(image, table);
        g_hash_table_insert(by_table, GSIZE_TO_POINTER(table.address), sites);
    }
    const struct call_site *site = sorted_floor(sites, address);
    return site && address < site->end ? site->pad : 0;
}
