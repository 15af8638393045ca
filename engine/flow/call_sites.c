#include "engine/flow/call_sites.h"

#include "engine/image/frame_table.h"

#include <dwarf.h>

GArray *pl_read_call_sites(const struct pl_arch *arch, struct exception_table table,
                           struct cursor bytes)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct call_site));
    unsigned word_size = arch->word_size;
    uint8_t encoding = cursor_u8(&bytes);
    uint64_t end = 0;
    uint64_t base = encoding == DW_EH_PE_omit
                        ? table.function
                        : pl_read_encoded(&bytes, table.address + 1, encoding, word_size);

    if (cursor_u8(&bytes) != DW_EH_PE_omit)
        cursor_uleb(&bytes); /* where the types are */
    encoding = cursor_u8(&bytes) & 0x0f;
    for (struct cursor rows = cursor_split(&bytes, cursor_uleb(&bytes)); cursor_left(&rows);) {
        struct call_site site;
        site.start = table.function + pl_read_encoded(&rows, 0, encoding, word_size);
        site.end = site.start + pl_read_encoded(&rows, 0, encoding, word_size);
        uint64_t pad = pl_read_encoded(&rows, 0, encoding, word_size);
        site.pad = pl_code_address(arch, base + pad);
        cursor_uleb(&rows); /* the action */
        /* Rows are in order. In a function of several sections, clang's length runs on past them.
         */
        if (site.start < end)
            break;
        end = MAX(site.start, site.end);
        if (pad && !rows.failed && site.start < site.end)
            g_array_append_val(sites, site);
    }

    return sites;
}
