/*
 * Usage: unwind_by_hand RECORDING
 *
 * Unwinds each sample as another profiler would, from its registers, stack and mappings through an
 * address space of the public header. It does so in several ways, and each must give the frames
 * that the recording gives. Prints how many samples and frames it compared.
 */
#include "engine/plumbline.h"

#include <glib.h>

struct rebuilt {
    struct pl_address_space *from_files, *from_memory;
    uint64_t version;
};

static void map_both(void *data, const struct pl_mapping *mapping)
{
    const struct rebuilt *rebuilt = data;
    struct pl_mapping in_memory = *mapping;
    g_autofree char *contents = NULL;
    struct pl_error error;

    if (!mapping->bytes && g_file_get_contents(mapping->name, &contents, &in_memory.size, NULL)) {
        in_memory.bytes = contents;
        in_memory.name = "[in memory]";
    }
    if (!pl_address_space_map(rebuilt->from_files, mapping, &error) ||
        !pl_address_space_map(rebuilt->from_memory, &in_memory, &error))
        fprintf(stderr, "%s\n", error.message);
}

static void rebuild(struct rebuilt *rebuilt, struct pl_recording *recording, const char *name)
{
    struct pl_error error;

    if (!rebuilt->from_files) {
        rebuilt->from_files = pl_address_space_new(name, NULL, &error);
        rebuilt->from_memory = pl_address_space_new(name, NULL, &error);
    }
    pl_address_space_unmap(rebuilt->from_files, 0, UINT64_MAX);
    pl_address_space_unmap(rebuilt->from_memory, 0, UINT64_MAX);
    pl_recording_visit_mappings(recording, map_both, rebuilt);
    rebuilt->version = pl_recording_mappings_version(recording);

    /* A copy outlives its original. */
    struct pl_address_space *original = rebuilt->from_files;
    rebuilt->from_files = pl_address_space_copy(original);
    pl_address_space_free(original);
}

static bool read_copy(void *data, uint64_t address, void *buffer, size_t size)
{
    const struct pl_stack *copy = data;
    uint64_t offset = address - copy->address;

    if (offset > copy->size || copy->size - offset < size)
        return false;
    memcpy(buffer, (const char *)copy->bytes + offset, size);
    return true;
}

static bool is_same(const char *way, const struct pl_backtrace *got,
                    const struct pl_backtrace *wanted)
{
    bool same = got->count == wanted->count && got->end == wanted->end;

    for (size_t i = 0; same && i < got->count; i++)
        same = got->frames[i].address == wanted->frames[i].address &&
               g_strcmp0(pl_frame_place(&got->frames[i], false)->symbol,
                         pl_frame_place(&wanted->frames[i], false)->symbol) == 0;
    if (!same)
        fprintf(stderr, "%s: %zu frames, %s; the recording has %zu, %s\n", way, got->count,
                pl_stack_end_name(got->end), wanted->count, pl_stack_end_name(wanted->end));
    return same;
}

/* Returns the number of frames, or 0 if some way differs. */
static size_t compare(struct rebuilt *rebuilt, struct pl_recording *recording)
{
    struct pl_registers registers;
    struct pl_stack copy;
    const char *architecture = pl_recording_user_state(recording, &registers, &copy);

    if (!architecture)
        return 0;
    if (rebuilt->version != pl_recording_mappings_version(recording))
        rebuild(rebuilt, recording, architecture);

    struct pl_address_space *files = rebuilt->from_files, *memory = rebuilt->from_memory;
    struct pl_stack reader = {.read = read_copy, .data = &copy};
    struct pl_stack both = {copy.address, copy.bytes, MIN(copy.size, 20), read_copy, &copy};
    const struct pl_backtrace *wanted = pl_recording_backtrace(recording, 0);
    bool same =
        is_same("a copy", pl_address_space_unwind(files, &registers, &copy, 0), wanted) &&
        is_same("a reader", pl_address_space_unwind(files, &registers, &reader, 0), wanted) &&
        is_same("both", pl_address_space_unwind(files, &registers, &both, 0), wanted) &&
        is_same("memory", pl_address_space_unwind(memory, &registers, &copy, 0), wanted);
    return same ? wanted->count : 0;
}

int main(int argc, char **argv)
{
    struct pl_error error = {"usage: unwind_by_hand RECORDING"};
    struct pl_recording *recording = argc == 2 ? pl_recording_open(argv[1], NULL, &error) : NULL;
    struct rebuilt rebuilt = {0};
    const struct pl_sample *sample;
    size_t samples = 0, frames = 0;
    bool fine = recording != NULL;

    while (fine && (fine = pl_recording_next(recording, &sample, &error)) && sample) {
        size_t count = compare(&rebuilt, recording);
        fine = count || pl_fail(&error, "sample %zu has no registers, or differs", samples);
        frames += count;
        samples++;
    }
    if (fine)
        printf("%zu samples, %zu frames\n", samples, frames);
    else
        fprintf(stderr, "%s\n", error.message);
    pl_address_space_free(rebuilt.from_files);
    pl_address_space_free(rebuilt.from_memory);
    pl_recording_close(recording);
    return fine ? 0 : 1;
}
