#include "harness/recorder/vdso.h"

#include "harness/recorder/library_writer.h"

#include <dwarf.h>
#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each section has one slot, in the order of their numbers. The unwind table, last, may run on. */
enum {
    TEXT = 1,
    SYMBOLS,
    STRINGS,
    HASH,
    VERSIONS,
    VERSION_NAMES,
    DYNAMIC,
    FRAME_INDEX,
    FRAMES,
    SLOT = 256,
};

enum function {
    SIGRETURN,
    RT_SIGRETURN,
    ENTRY,
    FUNCTION_COUNT,
    FUNCTION_SPACING = 32,
};

static const char strings[] =
    "\0.text\0.dynsym\0.dynstr\0.hash\0.gnu.version\0.gnu.version_d\0.dynamic\0.eh_frame_hdr\0"
    ".eh_frame\0linux-vdso.so.1\0__kernel_sigreturn\0__kernel_rt_sigreturn\0__kernel_vsyscall";
static const char *const function_names[] = {"__kernel_sigreturn", "__kernel_rt_sigreturn",
                                             "__kernel_vsyscall"};

struct parts {
    const struct pl_arch *arch;
    uint8_t pc_column;
    uint8_t text[SLOT];
    unsigned sizes[FUNCTION_COUNT];
    GByteArray *frames, *index, *hash, *versions, *version_names;
};

static unsigned address_of(enum function function)
{
    return TEXT * SLOT + (function + 1) * FUNCTION_SPACING;
}

static uint8_t *text_at(struct parts *parts, unsigned address)
{
    return parts->text + (address - TEXT * SLOT);
}

static unsigned name_at(const char *name)
{
    return (const char *)memmem(strings, sizeof(strings), name, strlen(name) + 1) - strings;
}

static void put(const struct parts *parts, GByteArray *bytes, unsigned size, uint64_t value)
{
    g_byte_array_set_size(bytes, bytes->len + size);
    write_number(parts->arch, bytes->data + bytes->len - size, size, value);
}

#define PUT_BYTES(bytes, ...)                                                                      \
    g_byte_array_append(bytes, (const uint8_t[]){__VA_ARGS__},                                     \
                        sizeof((const uint8_t[]){__VA_ARGS__}))

/* An operation that gives the stack pointer plus an offset, in three bytes. */
#define ABOVE_SP(arch, offset)                                                                     \
    DW_OP_breg0 + (arch)->registers[(arch)->sp].dwarf, 0x80 | (offset) % 128, (offset) / 128

/* Pads the record that starts there, and fills in its length. */
static void end_record(const struct parts *parts, unsigned start)
{
    while (parts->frames->len % parts->arch->word_size)
        PUT_BYTES(parts->frames, DW_CFA_nop);
    write_number(parts->arch, parts->frames->data + start, 4, parts->frames->len - start - 4);
}

/* Adds a CIE, and the start of its one FDE. Returns where that is. */
static unsigned begin_frame(const struct parts *parts, const char *augmentation, unsigned from,
                            unsigned to)
{
    GByteArray *frames = parts->frames;
    unsigned common = frames->len;

    put(parts, frames, 8, 0);
    PUT_BYTES(frames, 1);
    g_byte_array_append(frames, (const uint8_t *)augmentation, strlen(augmentation) + 1);
    PUT_BYTES(frames, 1, 1, parts->pc_column, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    end_record(parts, common);

    unsigned start = frames->len;
    put(parts, parts->index, 4, from - FRAME_INDEX * SLOT);
    put(parts, parts->index, 4, (FRAMES - FRAME_INDEX) * SLOT + start);
    put(parts, frames, 4, 0);
    put(parts, frames, 4, frames->len - common);
    put(parts, frames, 4, from - (FRAMES * SLOT + frames->len));
    put(parts, frames, 4, to - from);
    PUT_BYTES(frames, 0);
    return start;
}

static void add_signal_frame(const struct parts *parts, unsigned from, unsigned to, int registers)
{
    const struct pl_arch *arch = parts->arch;
    unsigned start = begin_frame(parts, "zRS", from, to);

    PUT_BYTES(parts->frames, DW_CFA_def_cfa_expression, 4,
              ABOVE_SP(arch, registers + arch->registers[arch->sp].signal_slot), DW_OP_deref);
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        const struct pl_register *saved = &arch->registers[reg];
        int column = reg == arch->pc ? parts->pc_column : saved->dwarf;

        if (reg != arch->sp && column != PL_NO_NUMBER && saved->signal_slot != PL_NO_NUMBER)
            PUT_BYTES(parts->frames, DW_CFA_expression, column, 3,
                      ABOVE_SP(arch, registers + saved->signal_slot));
    }
    end_record(parts, start);
}

/* Unwinders look up the byte before a return address, so the description starts there. */
static void describe_trampoline(struct parts *parts, enum function function)
{
    unsigned start = address_of(function);

    for (unsigned at = start; at < start + parts->sizes[function]; at++)
        for (const struct pl_signal_trampoline *form = parts->arch->trampolines; form->size; form++)
            if (memcmp(text_at(parts, at), form->code, form->size) == 0)
                add_signal_frame(parts, at == start ? at - parts->arch->instruction_alignment : at,
                                 at + form->span, form->registers);
}

static void describe_entry(const struct parts *parts)
{
    const struct pl_arch *arch = parts->arch;
    unsigned start =
        begin_frame(parts, "zR", address_of(ENTRY), address_of(ENTRY) + parts->sizes[ENTRY]);

    /* The offset is -word_size, as a signed LEB128. */
    PUT_BYTES(parts->frames, DW_CFA_def_cfa, arch->registers[arch->sp].dwarf, arch->word_size,
              DW_CFA_offset_extended_sf, parts->pc_column, 0x80 - arch->word_size);
    end_record(parts, start);
}

static void make_tables(struct parts *parts)
{
    PUT_BYTES(parts->index, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
              DW_EH_PE_datarel | DW_EH_PE_sdata4);
    put(parts, parts->index, 4, (FRAMES - FRAME_INDEX) * SLOT - 4);
    put(parts, parts->index, 4, 0);
    describe_trampoline(parts, SIGRETURN);
    describe_trampoline(parts, RT_SIGRETURN);
    if (parts->sizes[ENTRY])
        describe_entry(parts);
    put(parts, parts->frames, 4, 0);
    write_number(parts->arch, parts->index->data + 8, 4, (parts->index->len - 12) / 8);
}

static Elf_Data *add_slot(Elf *elf, unsigned number, const char *name, GElf_Shdr header,
                          const void *bytes)
{
    header.sh_name = name_at(name);
    header.sh_flags |= SHF_ALLOC;
    header.sh_addr = (uint64_t)number * SLOT;
    header.sh_addralign = SLOT;
    return library_add_section(elf, header, bytes);
}

/* Runtimes that search the vdso take a hash table and versions for granted. There is one bucket,
 * which leads to each symbol in turn, and one version, which is the library's own name. */
static void add_lookup_tables(Elf *elf, const struct parts *parts, unsigned count)
{
    GByteArray *hash = parts->hash, *versions = parts->versions, *names = parts->version_names;

    put(parts, hash, 4, 1);
    put(parts, hash, 4, 1 + count);
    put(parts, hash, 4, 1);
    for (unsigned i = 0; i <= count; i++) {
        put(parts, hash, 4, i && i < count ? i + 1 : STN_UNDEF);
        put(parts, versions, 2, i ? VER_NDX_GLOBAL : VER_NDX_LOCAL);
    }
    put(parts, names, 2, VER_DEF_CURRENT);
    put(parts, names, 2, VER_FLG_BASE);
    put(parts, names, 2, VER_NDX_GLOBAL);
    put(parts, names, 2, 1);
    put(parts, names, 4, elf_hash("linux-vdso.so.1"));
    put(parts, names, 4, sizeof(GElf_Verdef));
    put(parts, names, 4, 0);
    put(parts, names, 4, name_at("linux-vdso.so.1"));
    put(parts, names, 4, 0);
    add_slot(elf, HASH, ".hash",
             (GElf_Shdr){.sh_type = SHT_HASH, .sh_size = hash->len, .sh_link = SYMBOLS},
             hash->data);
    add_slot(elf, VERSIONS, ".gnu.version",
             (GElf_Shdr){.sh_type = SHT_GNU_versym,
                         .sh_entsize = sizeof(GElf_Versym),
                         .sh_size = versions->len,
                         .sh_link = SYMBOLS},
             versions->data);
    add_slot(
        elf, VERSION_NAMES, ".gnu.version_d",
        (GElf_Shdr){
            .sh_type = SHT_GNU_verdef, .sh_size = names->len, .sh_link = STRINGS, .sh_info = 1},
        names->data);
}

static GElf_Phdr segment(unsigned type, unsigned flags, unsigned start, unsigned size)
{
    return (GElf_Phdr){type, flags, start, start, start, size, size, start ? 4 : VDSO_SIZE};
}

static bool write_library(int descriptor, const struct parts *parts, unsigned entry)
{
    const struct pl_arch *arch = parts->arch;
    const unsigned symbol_size = arch->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    const unsigned tags[][2] = {
        {DT_SONAME, name_at("linux-vdso.so.1")},
        {DT_HASH, HASH * SLOT},
        {DT_VERSYM, VERSIONS * SLOT},
        {DT_VERDEF, VERSION_NAMES * SLOT},
        {DT_VERDEFNUM, 1},
        {DT_SYMTAB, SYMBOLS * SLOT},
        {DT_SYMENT, symbol_size},
        {DT_STRTAB, STRINGS * SLOT},
        {DT_STRSZ, sizeof(strings)},
        {DT_NULL, 0},
    };
    g_autoptr(GByteArray) dynamic = g_byte_array_new();
    Elf64_Sym symbols[1 + FUNCTION_COUNT] = {0};
    unsigned count = entry ? FUNCTION_COUNT : ENTRY;

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(tags); i++)
        put(parts, dynamic, arch->word_size, tags[i / 2][i % 2]);
    const GElf_Phdr segments[] = {
        segment(PT_LOAD, PF_R | PF_X, 0, VDSO_SIZE),
        segment(PT_DYNAMIC, PF_R, DYNAMIC * SLOT, dynamic->len),
        segment(PT_GNU_EH_FRAME, PF_R, FRAME_INDEX * SLOT, parts->index->len),
    };
    Elf *elf = library_begin(descriptor, arch, segments, G_N_ELEMENTS(segments), STRINGS, entry);

    add_slot(elf, TEXT, ".text",
             (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_EXECINSTR, .sh_size = SLOT},
             parts->text);
    Elf_Data *table = add_slot(elf, SYMBOLS, ".dynsym",
                               (GElf_Shdr){.sh_type = SHT_DYNSYM,
                                           .sh_size = (1UL + count) * symbol_size,
                                           .sh_link = STRINGS,
                                           .sh_info = 1},
                               symbols);
    for (unsigned i = 0; i < count; i++)
        library_set_function(table, (int)i + 1, name_at(function_names[i]), TEXT, address_of(i),
                             parts->sizes[i]);
    add_slot(elf, STRINGS, ".dynstr",
             (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_size = sizeof(strings)}, strings);
    add_lookup_tables(elf, parts, count);
    add_slot(elf, DYNAMIC, ".dynamic",
             (GElf_Shdr){.sh_type = SHT_DYNAMIC, .sh_size = dynamic->len, .sh_link = STRINGS},
             dynamic->data);
    add_slot(elf, FRAME_INDEX, ".eh_frame_hdr",
             (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_size = parts->index->len},
             parts->index->data);
    add_slot(elf, FRAMES, ".eh_frame",
             (GElf_Shdr){.sh_type = SHT_PROGBITS, .sh_size = parts->frames->len},
             parts->frames->data);
    return library_end(elf);
}

static void set_code(struct parts *parts, enum function function, const uint8_t *code,
                     unsigned size)
{
    memcpy(text_at(parts, address_of(function)), code, size);
    parts->sizes[function] = size;
}

bool vdso_make(const struct pl_arch *arch, struct vdso *vdso, struct pl_error *error)
{
    const struct pl_emulation *emulation = pl_emulation_of(arch);
    const struct pl_signal_trampoline *last = arch->trampolines;
    g_autoptr(GByteArray) frames = g_byte_array_new();
    g_autoptr(GByteArray) index = g_byte_array_new();
    g_autoptr(GByteArray) hash = g_byte_array_new();
    g_autoptr(GByteArray) versions = g_byte_array_new();
    g_autoptr(GByteArray) names = g_byte_array_new();
    struct parts parts = {.arch = arch,
                          .pc_column = emulation->vdso.pc_column,
                          .frames = frames,
                          .index = index,
                          .hash = hash,
                          .versions = versions,
                          .version_names = names};

    while (last[1].size)
        last++;
    set_code(&parts, SIGRETURN, arch->trampolines->code, arch->trampolines->size);
    set_code(&parts, RT_SIGRETURN, last->code, last->size);
    set_code(&parts, ENTRY, emulation->vdso.entry, emulation->vdso.entry_size);
    make_tables(&parts);
    *vdso = (struct vdso){.trampolines = {address_of(SIGRETURN), address_of(RT_SIGRETURN)},
                          .entry = parts.sizes[ENTRY] ? address_of(ENTRY) : 0};

    int descriptor = memfd_create("vdso", MFD_CLOEXEC);
    bool is_made = descriptor >= 0 && write_library(descriptor, &parts, vdso->entry) &&
                   pread(descriptor, vdso->bytes, VDSO_SIZE, 0) > 0;
    if (!is_made)
        pl_fail(error, "cannot make a vdso for the program: %s", g_strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return is_made;
}
