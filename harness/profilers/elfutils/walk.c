#include "harness/profilers/elfutils/walk.h"

#include "harness/support/text.h"
#include "harness/truth/core.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/truth.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

/* libdwfl does not notice a walk that goes round in circles. */
enum {
    MAX_FRAMES = 8192
};

struct walker {
    const struct pl_arch *arch;
    GHashTable *files;
    const struct raw_sample *sample;
};

/* The standard callback knows no sysroot, and may go to the network. */
static int open_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
                           const char *name, Dwarf_Addr base G_GNUC_UNUSED,
                           const char *file G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                           GElf_Word checksum G_GNUC_UNUSED, char **found)
{
    *found = find_debug_file(name);
    return *found ? open(*found, O_RDONLY | O_CLOEXEC) : -1;
}

static pid_t next_thread(Dwfl *dwfl G_GNUC_UNUSED, void *walker, void **thread)
{
    if (*thread)
        return 0;
    *thread = walker;
    return ((struct walker *)walker)->sample->tid;
}

/* libdwfl knows some signal trampolines by their instructions, which it reads as memory. A word may
 * run past the end of the code. */
static bool read_code(Dwfl *dwfl, const struct pl_arch *arch, Dwarf_Addr address, Dwarf_Word *word)
{
    Dwarf_Addr bias;
    Elf_Scn *section = dwfl_module_address_section(dwfl_addrmodule(dwfl, address), &address, &bias);
    const Elf_Data *data = elf_rawdata(section, NULL);
    uint8_t bytes[sizeof(*word)] = {0};
    GElf_Shdr header;

    if (!data || !data->d_buf || address >= data->d_size || !gelf_getshdr(section, &header) ||
        !(header.sh_flags & SHF_EXECINSTR))
        return false;
    memcpy(bytes, (const uint8_t *)data->d_buf + address,
           MIN(sizeof(bytes), data->d_size - address));
    *word = read_number(arch, bytes, arch->word_size);
    return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
    const struct walker *walker = data;
    const struct raw_sample *sample = walker->sample;
    uint64_t offset = address - sample->registers[walker->arch->sp];

    if (offset > sample->stack_size || sample->stack_size - offset < walker->arch->word_size)
        return read_code(dwfl, walker->arch, address, word);
    *word = read_number(walker->arch, sample->stack + offset, walker->arch->word_size);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
    const struct walker *walker = data;
    const struct pl_arch *arch = walker->arch;

    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (arch->registers[reg].dwarf != PL_NO_NUMBER && arch->registers[reg].perf != PL_NO_NUMBER)
            dwfl_thread_state_registers(thread, arch->registers[reg].dwarf, 1,
                                        &walker->sample->registers[reg]);
    dwfl_thread_state_register_pc(thread, walker->sample->registers[arch->pc]);
    return true;
}

static void report_map(struct walker *walker, Dwfl *dwfl, const struct raw_map *map)
{
    const struct elf_file *file = elf_cache_get(walker->files, map->path);
    uint64_t bias;

    if (file && elf_file_bias(file, map->start, map->size, map->offset, &bias))
        dwfl_report_elf(dwfl, map->path, map->path, -1, bias, true);
}

static Dwfl *attach(struct walker *walker, const GArray *maps)
{
    static const Dwfl_Callbacks files = {.find_debuginfo = open_debug_file};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    Dwfl *dwfl = dwfl_begin(&files);

    for (unsigned i = 0; i < maps->len; i++)
        report_map(walker, dwfl, &g_array_index(maps, struct raw_map, i));
    dwfl_report_end(dwfl, NULL, NULL);
    dwfl_attach_state(dwfl, NULL, walker->sample->pid, &threads, walker);
    return dwfl;
}

static int add_frame(Dwfl_Frame *frame, void *frames)
{
    Dwarf_Addr pc;

    if (!dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    json_array_append_new(frames, json_pack("{so}", "address", json_address(pc)));
    return json_array_size(frames) < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void print_stack(Dwfl *dwfl, const struct raw_sample *sample)
{
    json_t *frames = json_array();

    dwfl_getthread_frames(dwfl, sample->tid, add_frame, frames);
    print_json(json_pack("{sI so}", "time", (json_int_t)sample->time, "frames", frames));
}

bool print_libdwfl_stacks(const char *path, struct pl_error *error)
{
    enum {
        KEPT_SESSIONS = 16
    };
    g_autofree char *truth_path = g_strconcat(path, ".truth", NULL);
    g_autoptr(TruthReader) truth = truth_open(truth_path, error); /* for its architecture */
    g_autoptr(SampleReader) reader =
        truth ? sample_reader_open(path, truth_arch(truth), error) : NULL;

    if (!reader)
        return false;
    /* A Dwfl for each set of mappings. */
    g_autoptr(GHashTable) sessions =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)dwfl_end);
    g_autoptr(GHashTable) files = elf_cache_new();
    struct walker walker = {truth_arch(truth), files, NULL};
    while (sample_reader_next(reader, &walker.sample, error)) {
        if (!walker.sample)
            return true;
        void *key = GUINT_TO_POINTER(walker.sample->maps_serial);
        if (!g_hash_table_contains(sessions, key)) {
            if (g_hash_table_size(sessions) == KEPT_SESSIONS)
                g_hash_table_remove_all(sessions);
            g_hash_table_insert(sessions, key, attach(&walker, walker.sample->maps));
        }
        print_stack(g_hash_table_lookup(sessions, key), walker.sample);
    }
    return false;
}
