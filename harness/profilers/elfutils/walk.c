#include "harness/profilers/elfutils/walk.h"

#include "harness/profilers/elfutils/samples.h"
#include "harness/support/text.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/elf_file.h"
#include "harness/truth/truth.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

/* libdwfl does not notice a walk that goes round in circles. */
enum {
    MAX_FRAMES = 8192
};

struct task {
    GArray *maps; /* struct raw_map */
    Dwfl *dwfl;   /* NULL until it is needed, and when the maps change */
};

struct walker {
    const struct pl_arch *arch;
    GHashTable *tasks; /* by pid */
    GHashTable *files;
    const struct raw_sample *sample;
};

static void task_free(void *data)
{
    struct task *task = data;

    g_array_unref(task->maps);
    dwfl_end(task->dwfl);
    g_free(task);
}

static struct task *task_of(struct walker *walker, int32_t pid)
{
    struct task *task = g_hash_table_lookup(walker->tasks, GINT_TO_POINTER(pid));

    if (!task) {
        task = g_new0(struct task, 1);
        task->maps = g_array_new(FALSE, FALSE, sizeof(struct raw_map));
        g_hash_table_insert(walker->tasks, GINT_TO_POINTER(pid), task);
    }
    return task;
}

static void on_map(void *walker, int32_t pid, const struct raw_map *map)
{
    struct task *task = task_of(walker, pid);

    for (unsigned i = task->maps->len; i-- > 0;) {
        const struct raw_map *old = &g_array_index(task->maps, struct raw_map, i);
        if (old->start < map->start + map->size && map->start < old->start + old->size)
            g_array_remove_index(task->maps, i);
    }
    g_array_append_val(task->maps, *map);
    g_clear_pointer(&task->dwfl, dwfl_end);
}

static void on_fork(void *walker, int32_t pid, int32_t parent)
{
    const GArray *maps = task_of(walker, parent)->maps;

    for (unsigned i = 0; pid != parent && i < maps->len; i++)
        on_map(walker, pid, &g_array_index(maps, struct raw_map, i));
}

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

static bool read_word(Dwfl *dwfl G_GNUC_UNUSED, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
    const struct walker *walker = data;
    const struct raw_sample *sample = walker->sample;
    uint64_t offset = address - sample->registers[walker->arch->sp];

    if (offset > sample->stack_size || sample->stack_size - offset < walker->arch->word_size)
        return false;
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

    for (unsigned i = 0; file && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && segment->p_offset < map->offset + map->size &&
            map->offset < segment->p_offset + segment->p_filesz) {
            uint64_t bias = map->start - map->offset + segment->p_offset - segment->p_vaddr;
            dwfl_report_elf(dwfl, map->path, map->path, -1, bias, true);
            return;
        }
    }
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

static void on_sample(void *data, const struct raw_sample *sample)
{
    struct walker *walker = data;
    struct task *task = task_of(walker, sample->pid);
    json_t *frames = json_array();

    walker->sample = sample;
    if (!task->dwfl)
        task->dwfl = attach(walker, task->maps);
    dwfl_getthread_frames(task->dwfl, sample->tid, add_frame, frames);
    print_json(json_pack("{sI so}", "time", (json_int_t)sample->time, "frames", frames));
}

bool print_libdwfl_stacks(const char *path, struct pl_error *error)
{
    static const struct sample_listener listener = {on_map, on_fork, on_sample};
    g_autofree char *truth_path = g_strconcat(path, ".truth", NULL);
    g_autoptr(TruthReader) truth = truth_open(truth_path, error); /* for its architecture */

    if (!truth)
        return false;
    g_autoptr(GHashTable) tasks = g_hash_table_new_full(NULL, NULL, NULL, task_free);
    g_autoptr(GHashTable) files = elf_cache_new();
    struct walker walker = {truth_arch(truth), tasks, files, NULL};
    return read_samples(path, walker.arch, &listener, &walker, error);
}
