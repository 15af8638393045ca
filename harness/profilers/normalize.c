#include "harness/profilers/normalize.h"

#include "harness/profilers/adapter.h"
#include "harness/profilers/spelling.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/truth/true_maps.h"

struct answer_entry {
    uint64_t time; /* 0 if it has none */
    long position;
};

struct normalizer {
    TruthReader *truth;
    struct truth_record sample;
    struct true_maps *maps;
    GHashTable *spellings; /* json_t, by the name as given */
};

static uint64_t time_of(const json_t *line)
{
    return (uint64_t)json_integer_value(json_object_get(line, "time"));
}

static int by_time(const void *left, const void *right)
{
    const struct answer_entry *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Only the places of the lines are held, as an answer may be far larger than memory. */
static GArray *order_lines(struct answer *answer, struct pl_error *error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct answer_entry));
    bool all_timed = true;

    for (json_t *line;;) {
        struct answer_entry entry = {.position = answer_tell(answer)};
        if (!answer_next(answer, &line, error))
            return NULL;
        if (!line)
            break;
        if (!answer_has_frames(answer, line, error))
            return NULL;
        entry.time = time_of(line);
        all_timed &= entry.time != 0;
        g_array_append_val(entries, entry);
    }
    if (all_timed)
        g_array_sort(entries, by_time);
    return g_steal_pointer(&entries);
}

/* Goes on to the sample of that time, or for 0 to the next one. */
static bool find_sample(struct normalizer *normalizer, uint64_t time, struct pl_error *error)
{
    struct truth_record *record = &normalizer->sample;

    while (record->kind != TRUTH_END) {
        if (!truth_next(normalizer->truth, record, error))
            return false;
        true_maps_follow(normalizer->maps, record);
        if (record->kind == TRUTH_SAMPLE && record->time >= time)
            break;
    }
    return true;
}

static bool is_file_offset(struct normalizer *normalizer, struct true_frame frame, uint64_t given)
{
    struct true_place place = true_maps_find(normalizer->maps, normalizer->sample.pid, frame);
    uint64_t address;

    return place.file && elf_file_address(place.file, given - frame.is_return_address, &address) &&
           address == place.address;
}

static bool stands_for(struct normalizer *normalizer, uint64_t given, unsigned depth)
{
    if (normalizer->sample.kind != TRUTH_SAMPLE || depth >= normalizer->sample.frame_count)
        return false;

    struct true_frame frame = normalizer->sample.frames[depth];
    uint64_t forms[] = {given, given + frame.is_return_address,
                        given & ~(uint64_t)truth_arch(normalizer->truth)->mode_mask};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (forms[i] == frame.address || is_file_offset(normalizer, frame, forms[i]))
            return true;
    return false;
}

static void respell(struct normalizer *normalizer, json_t *frame)
{
    const char *name = member_text(frame, "function");

    if (!name)
        name = member_text(frame, "symbol");
    if (!name)
        return;
    json_t *spelling = g_hash_table_lookup(normalizer->spellings, name);
    if (!spelling) {
        g_autofree char *usual = usual_spelling(name);
        spelling = json_text(usual);
        g_hash_table_insert(normalizer->spellings, g_strdup(name), spelling);
    }
    json_object_set(frame, "function", spelling);
}

static void normalize_frames(struct normalizer *normalizer, json_t *frames)
{
    unsigned depth = 0;
    uint64_t address;
    json_t *frame;
    size_t index;

    json_array_foreach(frames, index, frame)
    {
        frame = json_copy(frame);
        json_array_set_new(frames, index, frame);
        respell(normalizer, frame);
        member_address(frame, "address", &address);
        if (stands_for(normalizer, address, depth))
            address = normalizer->sample.frames[depth].address;
        json_object_set_new(frame, "address", json_address(address));
        depth += !json_is_true(json_object_get(frame, "inlined"));
    }
}

static bool write_lines(struct normalizer *normalizer, struct answer *answer, const char *path,
                        struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autoptr(GArray) entries = order_lines(answer, error);
    json_t *line;

    if (!entries || !output_file_open(&file, path, error))
        return false;
    for (unsigned i = 0; i < entries->len; i++) {
        const struct answer_entry *entry = &g_array_index(entries, struct answer_entry, i);
        answer_seek(answer, entry->position);
        if (!answer_next(answer, &line, error) || !find_sample(normalizer, entry->time, error))
            return false;
        if (!entry->time)
            json_object_del(line, "time");
        normalize_frames(normalizer, json_object_get(line, "frames"));
        write_json_line(file.stream, json_incref(line));
    }
    return output_file_commit(&file, error);
}

enum reply normalize_stacks(const struct question *question, const char *raw,
                            struct pl_error *error)
{
    g_autofree char *path = question_truth(question);
    g_autoptr(TruthReader) truth = truth_open(path, error);
    g_autoptr(Answer) answer = truth ? answer_open(raw, error) : NULL;

    if (!answer)
        return REPLY_FAILED;
    struct normalizer normalizer = {
        .truth = truth,
        .maps = true_maps_new(),
        .spellings =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)json_decref),
    };
    bool written = write_lines(&normalizer, answer, question->output, error);
    true_maps_free(normalizer.maps);
    g_hash_table_unref(normalizer.spellings);
    return written ? REPLY_ANSWERED : REPLY_FAILED;
}
