/* pprof's protocol buffers, as pprof.proto describes them. */
#include "harness/profilers/profile/profile.h"

#include <pprof.pb-c.h>

struct pprof_reader {
    struct peer_profile *profile;
    const Pprof__Profile *message;
    GHashTable *mappings, *locations, *functions; /* by id */
};

static const char *string_at(const struct pprof_reader *reader, uint64_t index)
{
    return index < reader->message->n_strings
               ? peer_profile_text(reader->profile, reader->message->strings[index])
               : NULL;
}

static struct profile_frame place_of(const struct pprof_reader *reader,
                                     const Pprof__Location *location)
{
    const Pprof__Mapping *mapping = g_hash_table_lookup(reader->mappings, &location->mapping);
    const struct elf_file *file =
        mapping ? peer_profile_file(reader->profile, string_at(reader, mapping->file)) : NULL;
    struct profile_frame frame = {.address = location->address,
                                  .has_address = location->address != 0};
    uint64_t linked;

    /* Tools that merge processes move mappings, so the place in the file is what counts. */
    if (file && frame.has_address &&
        elf_file_address(file, location->address - mapping->start + mapping->offset, &linked)) {
        frame.file = file;
        frame.address = linked;
    }
    return frame;
}

static bool add_location(const struct pprof_reader *reader, uint64_t id, GArray *frames,
                         struct pl_error *error)
{
    const Pprof__Location *location = g_hash_table_lookup(reader->locations, &id);

    if (!location)
        return pl_fail(error, "a sample has a location that is not defined");
    struct profile_frame frame = place_of(reader, location);
    if (!location->n_lines)
        g_array_append_val(frames, frame);
    for (size_t i = 0; i < location->n_lines && frames->len <= MAX_PROFILE_DEPTH; i++) {
        const Pprof__Line *line = location->lines[i];
        const Pprof__Function *function = g_hash_table_lookup(reader->functions, &line->function);
        if (!function)
            return pl_fail(error, "a location has a function that is not defined");
        frame.name = string_at(reader, function->name) ?: string_at(reader, function->symbol);
        frame.source = string_at(reader, function->file);
        frame.line = CLAMP(line->number, 0, G_MAXINT);
        frame.is_inlined = i + 1 < location->n_lines;
        g_array_append_val(frames, frame);
    }
    return true;
}

/* The quantity that counts samples, or else the first. */
static size_t choose_quantity(const struct pprof_reader *reader)
{
    for (size_t i = 0; i < reader->message->n_quantities; i++)
        if (strstr(string_at(reader, reader->message->quantities[i]->name) ?: "", "sample"))
            return i;
    return 0;
}

static bool add_samples(const struct pprof_reader *reader, struct pl_error *error)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct profile_frame));
    size_t quantity = choose_quantity(reader);

    for (size_t i = 0; i < reader->message->n_samples; i++) {
        const Pprof__Sample *sample = reader->message->samples[i];
        if (quantity >= sample->n_values || sample->values[quantity] < 0)
            return pl_fail(error, "a sample has no count");
        frames->len = 0;
        for (size_t depth = 0; depth < sample->n_locations; depth++)
            if (!add_location(reader, sample->locations[depth], frames, error))
                return false;
        if (sample->values[quantity] &&
            !peer_profile_add(reader->profile, frames, sample->values[quantity], error))
            return false;
    }
    return true;
}

#define INDEX(table, message, field)                                                               \
    for (size_t i = 0; i < (message)->n_##field; i++)                                              \
    g_hash_table_insert(table, &(message)->field[i]->id, (message)->field[i])

static bool read_pprof(struct peer_profile *profile, char *bytes, size_t size,
                       struct pl_error *error)
{
    Pprof__Profile *message = pprof__profile__unpack(NULL, size, (const uint8_t *)bytes);
    g_autoptr(GHashTable) mappings = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) locations = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_int64_hash, g_int64_equal);

    if (!message)
        return pl_fail(error, "it is no protocol buffer of that kind");
    INDEX(mappings, message, mappings);
    INDEX(locations, message, locations);
    INDEX(functions, message, functions);
    bool read = add_samples(
        &(struct pprof_reader){profile, message, mappings, locations, functions}, error);
    pprof__profile__free_unpacked(message, NULL);
    return read;
}

static const struct profile_format pprof = {"pprof", read_pprof};
REGISTER(profile_format, pprof);
