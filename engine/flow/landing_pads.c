/* Reads the call-site tables of .gcc_except_table, which C++, Rust and C cleanups all use. */
#include "arch/linking.h"
#include "engine/base/sorted.h"
#include "engine/flow/callees.h"
#include "engine/image/frame_table.h"

#include <dwarf.h>

struct call_site {
    uint64_t start, end, pad;
};

struct exception_table {
    uint64_t function;
    uint64_t address; /* 0 if it has none */
};

struct landing_pads {
    GArray *index;          /* struct exception_table, in order; NULL if the frame tables tell */
    GHashTable *call_sites; /* a table's address to its struct call_site, in order */
};

static uint64_t add_offset31(uint64_t address, uint32_t word)
{
    return (uint32_t)(address + ((int32_t)(word << 1) >> 1));
}

/* By the EHABI, an entry whose top bit is clear names a personality routine. GNU's is followed by
 * unwind opcodes, with the number of their further words in the top byte, and then by the table. */
static uint64_t table_of_entry(const struct pl_image *image, uint64_t entry)
{
    struct cursor words = pl_image_bytes(image, entry);

    if (cursor_u32(&words) >> 31)
        return 0;
    uint64_t further = cursor_u32(&words) >> 24;
    return words.failed ? 0 : entry + 8 + 4 * further;
}

static GArray *read_index(const struct pl_image *image, const char *section)
{
    GArray *index = g_array_new(FALSE, FALSE, sizeof(struct exception_table));
    uint64_t address = 0;

    for (struct cursor words = pl_section_bytes(image->elf, section, &address);
         cursor_left(&words) >= 8; address += 8) {
        struct exception_table table = {add_offset31(address, cursor_u32(&words)), 0};
        uint32_t word = cursor_u32(&words);

        table.function = pl_code_address(image->arch, table.function);
        if (word != 1 && !(word >> 31))
            table.address = table_of_entry(image, add_offset31(address + 4, word));
        g_array_append_val(index, table);
    }
    g_array_sort(index, compare_addresses);
    return index;
}

static void *landing_pads_new(struct pl_image *image)
{
    struct landing_pads *self = g_new(struct landing_pads, 1);
    const char *section = pl_arch_linking(image->arch)->exception_index;

    self->index = section ? read_index(image, section) : NULL;
    self->call_sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return self;
}

static void landing_pads_free(void *part)
{
    struct landing_pads *self = part;

    g_clear_pointer(&self->index, g_array_unref);
    g_hash_table_unref(self->call_sites);
    g_free(self);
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

static struct exception_table table_at(struct pl_image *image, const struct landing_pads *self,
                                       uint64_t address)
{
    const struct exception_table *listed = self->index ? sorted_floor(self->index, address) : NULL;
    struct frame_description description;

    if (listed)
        return *listed;
    if (pl_frame_table_find(pl_image_eh_frame(image), address, &description))
        return (struct exception_table){description.start, description.landing_pads};
    return (struct exception_table){0};
}

uint64_t pl_landing_pad(struct pl_image *image, uint64_t address)
{
    static const struct image_part part = {landing_pads_new, landing_pads_free};
    struct landing_pads *self = pl_image_part(image, &part);
    struct exception_table table = table_at(image, self, address);

    if (!table.address)
        return 0;

    GArray *sites = g_hash_table_lookup(self->call_sites, GSIZE_TO_POINTER(table.address));
    if (!sites) {
        sites = read_call_sites(image, table);
        g_hash_table_insert(self->call_sites, GSIZE_TO_POINTER(table.address), sites);
    }
    const struct call_site *site = sorted_floor(sites, address);
    return site && address < site->end ? site->pad : 0;
}
