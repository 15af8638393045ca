/* The public address space: unwinding for a caller that has its own mappings and samples. */
#include "engine/image/image.h"
#include "engine/space/finder.h"
#include "engine/unwind/unwinder.h"

#include <inttypes.h>
#include <sys/stat.h>

/* What a space shares with its copies. */
struct shared_files {
    const struct pl_arch *arch;
    struct finder finder;
    GHashTable *files; /* struct mapped_image, by identity() */
    struct unwinder *unwinder;
};

struct mapped_image {
    struct dso dso;
    char *problem; /* why it has no image; NULL if it has one, or is not meant to */
};

struct pl_address_space {
    struct shared_files *shared;
    struct space *space;
    GArray *frames;
    struct pl_backtrace backtrace;
};

static void mapped_image_free(void *data)
{
    struct mapped_image *file = data;

    pl_image_close(file->dso.image);
    g_free(file->dso.name);
    g_free(file->problem);
    g_free(file);
}

static void shared_files_clear(void *data)
{
    struct shared_files *shared = data;

    pl_unwinder_free(shared->unwinder);
    g_hash_table_unref(shared->files);
    g_free(shared->finder.sysroot);
}

static struct pl_address_space *space_new(struct shared_files *shared, const struct space *parent)
{
    struct pl_address_space *space = g_new0(struct pl_address_space, 1);

    space->shared = shared;
    space->space = pl_space_new(parent);
    space->frames = g_array_new(FALSE, FALSE, sizeof(struct pl_frame));
    return space;
}

struct pl_address_space *pl_address_space_new(const char *architecture,
                                              const struct pl_address_space_options *options,
                                              struct pl_error *error)
{
    static const struct pl_address_space_options defaults;
    static const struct perf_file no_recording;
    const struct pl_arch *arch = architecture ? pl_arch_by_name(architecture) : NULL;

    if (!options)
        options = &defaults;
    if (!arch && !(architecture && (arch = pl_arch_by_machine(architecture)))) {
        pl_fail(error, "%s: not a supported architecture", architecture ?: "(null)");
        return NULL;
    }
    if (options->sysroot && !g_file_test(options->sysroot, G_FILE_TEST_IS_DIR)) {
        pl_fail(error, "%s: not a folder", options->sysroot);
        return NULL;
    }

    struct shared_files *shared = g_rc_box_new(struct shared_files);
    *shared = (struct shared_files){
        .arch = arch,
        .finder = {.file = &no_recording, .sysroot = g_strdup(options->sysroot)},
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mapped_image_free),
        .unwinder = pl_unwinder_new(options->tables_only),
    };
    return space_new(shared, NULL);
}

struct pl_address_space *pl_address_space_copy(const struct pl_address_space *space)
{
    return space_new(g_rc_box_acquire(space->shared), space->space);
}

void pl_address_space_free(struct pl_address_space *space)
{
    if (!space)
        return;
    g_array_unref(space->frames);
    pl_space_free(space->space);
    g_rc_box_release_full(space->shared, shared_files_clear);
    g_free(space);
}

/* Tells files apart. One that was rebuilt between two mappings of its path is another file. */
static char *identity(const struct shared_files *shared, const struct pl_mapping *mapping)
{
    g_autofree char *inside = g_build_filename(shared->finder.sysroot ?: "", mapping->name, NULL);
    g_autofree char *contents = NULL;
    struct stat file;

    if (mapping->bytes)
        contents = g_compute_checksum_for_data(G_CHECKSUM_SHA1, mapping->bytes, mapping->size);
    else if (stat(inside, &file) == 0 || stat(mapping->name, &file) == 0)
        contents = g_strdup_printf("%ju/%jd.%ld", (uintmax_t)file.st_ino,
                                   (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    return g_strjoin(" ", contents ?: "", mapping->build_id ?: "", mapping->name, NULL);
}

static struct pl_image *open_image(const struct shared_files *shared,
                                   const struct pl_mapping *mapping, struct pl_error *error)
{
    const char *build_id = mapping->build_id;
    g_autoptr(GBytes) bytes = mapping->bytes ? g_bytes_new(mapping->bytes, mapping->size) : NULL;
    struct pl_image *image =
        bytes ? pl_image_open_memory(mapping->name, bytes, shared->finder.sysroot, error)
              : pl_finder_by_path(&shared->finder, mapping->name, build_id, error);

    if (!image)
        return NULL;
    if (image->arch != shared->arch)
        pl_fail(error, "%s: not built for %s", mapping->name, shared->arch->name);
    else if (build_id && !pl_is_recorded_build(build_id, image->build_id))
        pl_fail(error, "%s: its build id is not %s", mapping->name, build_id);
    else
        return image;
    pl_image_close(image);
    return NULL;
}

static struct mapped_image *find_file(struct shared_files *shared, const struct pl_mapping *mapping)
{
    g_autofree char *key = identity(shared, mapping);
    struct mapped_image *file = g_hash_table_lookup(shared->files, key);
    bool is_anonymous = mapping->name[0] == '[' || g_str_has_prefix(mapping->name, "//anon");
    struct pl_error error;

    if (file)
        return file;
    file = g_new0(struct mapped_image, 1);
    file->dso = (struct dso){.name = g_strdup(mapping->name), .opened = true};
    if ((mapping->bytes || !is_anonymous) &&
        !(file->dso.image = open_image(shared, mapping, &error)))
        file->problem = g_strdup(error.message);
    g_hash_table_insert(shared->files, g_steal_pointer(&key), file);
    return file;
}

bool pl_address_space_map(struct pl_address_space *space, const struct pl_mapping *mapping,
                          struct pl_error *error)
{
    g_autofree char *build_id = mapping->build_id ? g_ascii_strdown(mapping->build_id, -1) : NULL;
    struct pl_mapping named = *mapping;

    named.build_id = build_id;
    if (!named.name || !named.name[0])
        named.name = "//anon";
    if (named.start >= named.end)
        return pl_fail(error, "%s: the range from 0x%" PRIx64 " to 0x%" PRIx64 " is empty",
                       named.name, named.start, named.end);

    struct mapped_image *file = find_file(space->shared, &named);
    pl_space_map(space->space, (struct mapping){.start = named.start,
                                                .end = named.end,
                                                .offset = named.offset,
                                                .dso = &file->dso,
                                                .executable = true});
    return !file->problem || pl_fail(error, "%s", file->problem);
}

void pl_address_space_unmap(struct pl_address_space *space, uint64_t start, uint64_t end)
{
    pl_space_map(space->space, (struct mapping){.start = start, .end = end});
}

static void take_registers(const struct pl_arch *arch, const struct pl_registers *given,
                           struct registers *registers)
{
    *registers = (struct registers){.known = register_bit(arch->pc)};
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        int number = arch->registers[reg].dwarf;
        if (number >= 0 && number < PL_REGISTER_NUMBERS && given->known[number]) {
            registers->values[reg] = given->values[number] & pl_word_mask(arch);
            registers->known |= register_bit(reg);
        }
    }
    registers->values[arch->pc] = given->pc & pl_word_mask(arch);
}

const struct pl_backtrace *pl_address_space_unwind(struct pl_address_space *space,
                                                   const struct pl_registers *registers,
                                                   const struct pl_stack *stack, size_t max_frames)
{
    const struct pl_arch *arch = space->shared->arch;
    GArray *frames = space->frames;
    struct registers state;
    enum pl_stack_end end = PL_END_NO_REGISTER;

    take_registers(arch, registers, &state);
    struct stack_copy copy = {.arch = arch,
                              .address = stack->size ? stack->address : state.values[arch->sp],
                              .bytes = stack->bytes,
                              .size = stack->size,
                              .read = stack->read,
                              .data = stack->data};
    frames->len = 0;
    if (state.known & register_bit(arch->sp))
        end = pl_unwind(space->shared->unwinder, space->space, &state, &copy,
                        max_frames ? MIN(max_frames, MAX_FRAMES) : MAX_FRAMES, frames);
    else
        pl_space_locate(space->space, pl_code_address(arch, state.values[arch->pc]), false,
                        (struct pl_frame *)g_array_set_size(frames, 1)->data);
    space->backtrace =
        (struct pl_backtrace){frames->len, (const struct pl_frame *)frames->data, end};
    return &space->backtrace;
}
