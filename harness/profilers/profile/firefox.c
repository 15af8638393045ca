/*
 * The Firefox Profiler's processed format. A table is an object of columns, whose values are rows
 * of other tables. A table is each thread's own, or is in `shared`.
 */
#include "harness/profilers/profile/profile.h"

#include "harness/support/text.h"

struct firefox_reader {
    struct peer_profile *profile;
    const json_t *root, *thread;
};

static const json_t *table(const struct firefox_reader *reader, const char *name)
{
    return json_object_get(reader->thread, name)
               ?: json_object_get(json_object_get(reader->root, "shared"), name);
}

static const json_t *row_of(const json_t *column, const json_t *row)
{
    return json_is_integer(row) ? json_array_get(column, json_integer_value(row)) : NULL;
}

static const json_t *cell(const struct firefox_reader *reader, const char *name, const char *column,
                          const json_t *row)
{
    return row_of(json_object_get(table(reader, name), column), row);
}

static const char *string_at(const struct firefox_reader *reader, const json_t *row)
{
    return peer_profile_text(reader->profile,
                             json_string_value(row_of(table(reader, "stringArray"), row)));
}

static struct profile_frame read_frame(const struct firefox_reader *reader, const json_t *row)
{
    const json_t *function = cell(reader, "frameTable", "func", row);
    const json_t *address = cell(reader, "frameTable", "address", row);
    const json_t *resource = cell(reader, "funcTable", "resource", function);
    const json_t *library = row_of(json_object_get(reader->root, "libs"),
                                   cell(reader, "resourceTable", "lib", resource));
    struct profile_frame frame = {
        .name = string_at(reader, cell(reader, "funcTable", "name", function)),
        .source = string_at(reader, cell(reader, "funcTable", "fileName", function)),
        .line = CLAMP(json_integer_value(cell(reader, "frameTable", "line", row)), 0, G_MAXINT),
        .is_inlined = json_integer_value(cell(reader, "frameTable", "inlineDepth", row)) > 0,
    };

    /* A frame that has no name yet is called by its address. */
    if (frame.name && g_str_has_prefix(frame.name, "0x") &&
        parse_address(frame.name, &frame.address)) {
        frame.name = NULL;
        frame.has_address = true;
    }
    if (library && json_is_integer(address) && json_integer_value(address) >= 0)
        set_relative_address(
            &frame,
            peer_profile_file(reader->profile,
                              member_text(library, "path") ?: member_text(library, "name")),
            json_integer_value(address));
    return frame;
}

static bool read_stack(const struct firefox_reader *reader, const json_t *stack, GArray *frames,
                       struct pl_error *error)
{
    const json_t *stacks = table(reader, "stackTable");

    frames->len = 0;
    for (json_int_t row = json_is_integer(stack) ? json_integer_value(stack) : -1; row >= 0;) {
        const json_t *frame_row = json_array_get(json_object_get(stacks, "frame"), row);
        const json_t *prefix = json_array_get(json_object_get(stacks, "prefix"), row);
        json_int_t parent = json_is_integer(prefix) ? json_integer_value(prefix) : -1;
        if (!prefix || !cell(reader, "frameTable", "func", frame_row) || parent >= row)
            return pl_fail(error, "row %lld of a stackTable is missing or damaged", row);
        struct profile_frame frame = read_frame(reader, frame_row);
        g_array_append_val(frames, frame);
        row = parent;
    }
    return true;
}

static bool read_thread(const struct firefox_reader *reader, struct pl_error *error)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct profile_frame));
    const json_t *samples = json_object_get(reader->thread, "samples");
    const json_t *stacks = json_object_get(samples, "stack");
    const json_t *tid = json_object_get(reader->thread, "tid");
    const json_t *deltas = json_object_get(samples, "timeDeltas");
    struct profile_sample sample = {
        .tid = (int32_t)(json_is_string(tid) ? g_ascii_strtoll(json_string_value(tid), NULL, 10)
                                             : json_integer_value(tid))};

    if (!json_is_array(stacks))
        return pl_fail(error, "a thread has no samples.stack; only the processed format is read");
    for (size_t i = 0; i < json_array_size(stacks); i++) {
        const json_t *given = json_array_get(json_object_get(samples, "weight"), i);
        double weight = given ? json_number_value(given) : 1;
        double time =
            json_number_value(json_array_get(deltas ?: json_object_get(samples, "time"), i));
        sample.time = 1e6 * time + (deltas ? sample.time : 0);
        if (!(weight >= 0 && weight <= G_MAXINT32))
            return pl_fail(error, "a sample has an impossible weight");
        if (weight < 1)
            continue;
        if (!read_stack(reader, json_array_get(stacks, i), frames, error))
            return false;
        sample.stack = peer_profile_add(reader->profile, frames, (uint64_t)weight, error);
        if (!sample.stack)
            return false;
        g_array_append_val(reader->profile->samples, sample);
    }
    return true;
}

static bool read_firefox(struct peer_profile *profile, char *bytes, size_t size,
                         struct pl_error *error)
{
    json_error_t problem;
    json_auto_t *root = json_loadb(bytes, size, JSON_ALLOW_NUL, &problem);
    const json_t *threads = json_object_get(root, "threads");

    if (!json_is_array(threads))
        return pl_fail(error, "%s", root ? "it has no threads" : problem.text);
    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!read_thread(&(struct firefox_reader){profile, root, json_array_get(threads, i)},
                         error))
            return false;
    return true;
}

static const struct profile_format firefox = {"firefox", read_firefox};
REGISTER(profile_format, firefox);
