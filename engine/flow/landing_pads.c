/* Finds the exception table of the function at an address, and in it the landing pad. */
#include "engine/base/sorted.h"
#include "engine/flow/call_sites.h"
#include "engine/flow/code.h"
#include "engine/image/frame_table.h"
#include "engine/image/own_table.h"

/* From a table's address to its struct call_site, in order. */
static void *call_sites_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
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
        sites = pl_read_call_sites(image->arch, table, pl_image_bytes(image, table.address));
        g_hash_table_insert(by_table, GSIZE_TO_POINTER(table.address), sites);
    }
    const struct call_site *site = sorted_floor(sites, address);
    return site && address < site->end ? site->pad : 0;
}
