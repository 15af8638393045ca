#include "engine/image/relocations.h"

#include "arch/linking.h"
#include "engine/base/sorted.h"

struct dynamic_relocation {
    uint64_t address;
    int64_t addend;
    uint32_t type;
    uint32_t symbol;
    uint32_t symbol_table; /* a section's index */
    bool has_addend;
};

struct memory_span {
    uint64_t start, size;
};

struct relocations {
    GArray *all;   /* struct dynamic_relocation, in order */
    GArray *fixed; /* struct memory_span: memory that the program does not write */
    GArray *got;   /* struct memory_span */
};

static void add_listed(GArray *all, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    bool has_addend = header->sh_type == SHT_RELA;
    GElf_Rela entry;
    GElf_Rel bare;
    unsigned count = all->len;
    size_t size = gelf_fsize(elf, has_addend ? ELF_T_RELA : ELF_T_REL, 1, EV_CURRENT);

    g_array_set_size(all, count + (data ? data->d_size / size : 0));
    for (int i = 0; has_addend ? !!gelf_getrela(data, i, &entry) : !!gelf_getrel(data, i, &bare);
         i++) {
        if (!has_addend)
            entry = (GElf_Rela){bare.r_offset, bare.r_info, 0};
        struct dynamic_relocation relocation = {
            entry.r_offset,           entry.r_addend,  GELF_R_TYPE(entry.r_info),
            GELF_R_SYM(entry.r_info), header->sh_link, has_addend};
        if (relocation.type && count < all->len)
            g_array_index(all, struct dynamic_relocation, count++) = relocation;
    }
    g_array_set_size(all, count);
}

/* An even entry is an address. An odd one is a bitmap of the words after the last covered. */
static void add_packed(GArray *all, const struct pl_image *image, const GElf_Shdr *header)
{
    struct cursor bytes = pl_image_bytes(image, header->sh_addr);
    struct cursor entries = cursor_split(&bytes, header->sh_size);
    struct dynamic_relocation relocation = {.type = pl_arch_linking(image->arch)->relative};
    uint64_t size = pl_image_address_size(image), next = 0;

    while (cursor_left(&entries) >= size) {
        uint64_t entry = cursor_number(&entries, size);
        bool is_bitmap = entry & 1;

        relocation.address = is_bitmap ? next : entry;
        next = relocation.address + size * (is_bitmap ? 8 * size - 1 : 1);
        for (uint64_t bits = is_bitmap ? entry >> 1 : 1; bits; bits >>= 1) {
            if (bits & 1)
                g_array_append_val(all, relocation);
            relocation.address += size;
        }
    }
}

static void add_span(GArray *spans, uint64_t start, uint64_t size)
{
    struct memory_span span = {start, size};
    g_array_append_val(spans, span);
}

static bool within(const GArray *spans, uint64_t address)
{
    for (unsigned i = 0; i < spans->len; i++) {
        const struct memory_span *span = &g_array_index(spans, struct memory_span, i);
        if (address - span->start < span->size)
            return true;
    }
    return false;
}

static void *relocations_load(struct pl_image *image)
{
    static const char *const tables[] = {".got", ".got.plt", ".toc"};
    struct relocations *self = g_new(struct relocations, 1);
    GElf_Shdr header;
    GElf_Phdr segment;

    self->all = g_array_new(FALSE, FALSE, sizeof(struct dynamic_relocation));
    self->fixed = g_array_new(FALSE, FALSE, sizeof(struct memory_span));
    self->got = g_array_new(FALSE, FALSE, sizeof(struct memory_span));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        if (header.sh_type == SHT_REL || header.sh_type == SHT_RELA)
            add_listed(self->all, image->elf, section, &header);
        else if (header.sh_type == SHT_RELR)
            add_packed(self->all, image, &header);
    }
    pl_sort_by_address(self->all, NULL);
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_RELRO ||
            (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W)))
            add_span(self->fixed, segment.p_vaddr, segment.p_memsz);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (pl_elf_section(image->elf, tables[i], &header))
            add_span(self->got, header.sh_addr, header.sh_size);
    return self;
}

static void relocations_free(void *part)
{
    struct relocations *self = part;

    g_array_unref(self->all);
    g_array_unref(self->fixed);
    g_array_unref(self->got);
    g_free(self);
}

static bool is_listed(const uint16_t *types, uint32_t type)
{
    while (*types && *types != type)
        types++;
    return *types;
}

static void name_word(struct word *word, Elf *elf, const struct dynamic_relocation *relocation)
{
    Elf_Scn *table = elf_getscn(elf, relocation->symbol_table);
    GElf_Shdr header;
    GElf_Sym symbol;

    word->value = 0;
    if (!relocation->symbol || !gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)relocation->symbol, &symbol))
        return;
    word->symbol = elf_strptr(elf, header.sh_link, symbol.st_name);
    if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC)
        word->value = symbol.st_value + word->addend;
}

struct word pl_image_word(struct pl_image *image, uint64_t address)
{
    static const struct image_part part = {relocations_load, relocations_free};
    const struct relocations *self = pl_image_shared_part(image, &part);
    const struct pl_linking *linking = pl_arch_linking(image->arch);
    const struct dynamic_relocation *relocation = sorted_floor(self->all, address);
    struct cursor bytes = pl_image_bytes(image, address);
    bool in_got = within(self->got, address);
    struct word word = {.value = cursor_number(&bytes, pl_image_address_size(image)),
                        .is_constant = in_got || within(self->fixed, address)};

    word.kind = bytes.failed ? WORD_UNKNOWN : WORD_PLAIN;
    if (!relocation || relocation->address != address)
        return word;

    int64_t addend = relocation->has_addend ? relocation->addend : (int64_t)word.value;
    if (relocation->type == linking->relative || relocation->type == linking->indirect) {
        word.kind = relocation->type == linking->relative ? WORD_RELATIVE : WORD_INDIRECT;
        word.value = addend;
    } else if (is_listed(linking->symbolic, relocation->type)) {
        word.kind = WORD_SYMBOL;
        /* What the file holds in a GOT entry is for lazy binding, and is no addend. */
        word.addend = in_got && !relocation->has_addend ? 0 : addend;
        name_word(&word, image->elf, relocation);
    } else if (is_listed(linking->thread, relocation->type)) {
        word.kind = WORD_THREAD;
        word.addend = addend;
        name_word(&word, image->elf, relocation);
    } else {
        word = (struct word){.kind = WORD_UNKNOWN};
    }
    return word;
}

static uint64_t value_of_symbol(Elf *elf, const char *wanted)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), wanted) == 0)
                return symbol.st_value;
    }
    return 0;
}

static void *global_pointer_find(struct pl_image *image)
{
    const struct pl_linking *linking = pl_arch_linking(image->arch);
    uint64_t *value = g_new0(uint64_t, 1);
    GElf_Shdr header;

    if (linking->global_section && pl_elf_section(image->elf, linking->global_section, &header))
        *value = header.sh_addr + linking->global_offset;
    if (linking->global_symbol)
        *value = value_of_symbol(image->elf, linking->global_symbol);
    if (linking->global_symbol && !*value)
        *value = value_of_symbol(pl_image_debug_elf(image), linking->global_symbol);
    return value;
}

pl_reg pl_image_global_pointer(struct pl_image *image, uint64_t *value)
{
    static const struct image_part part = {global_pointer_find, g_free};

    *value = *(const uint64_t *)pl_image_part(image, &part);
    return *value ? pl_arch_linking(image->arch)->global_pointer : PL_NO_REG;
}
