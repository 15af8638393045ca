/*
 * Backtraces from `perf script`, which prints each sample as
 *
 *      4414.039520365:
 *     <tab>    127f90 inet_pton (/lib/libc.so.6)
 *       inet_pton.c:68
 *     <tab>     effbe gaih_inet
 *       getaddrinfo.c:1162 (inlined)
 *
 * A sample without a call chain has its one frame on the line of its time.
 */
#include "harness/profilers/lines.h"
#include "harness/profilers/normalize.h"
#include "harness/profilers/perf/perf.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"

/* perf stops at 127 frames unless it is told otherwise. */
enum {
    DEEP_STACK = 8192
};

/* Where a file from `perf inject --jit` was last mapped. */
struct jitted {
    uint64_t start, offset;
};

static void add_jitted(GHashTable *jitted, GStrv fields)
{
    struct jitted map = {g_ascii_strtoull(fields[1], NULL, 0),
                         g_ascii_strtoull(fields[2], NULL, 0)};
    g_hash_table_insert(jitted, g_strdup(fields[3]), g_memdup2(&map, sizeof(map)));
}

/* Takes " (/path)" or " ([name])" off the end, and returns what was in the brackets, or "". */
static const char *cut_dso(char *text)
{
    char *dso = g_strrstr(text, " (/");

    if (!dso)
        dso = g_strrstr(text, " ([");
    if (!dso || !cut_suffix(dso, ")"))
        return "";
    *dso = '\0';
    return dso + strlen(" (");
}

static void add_frame(json_t *frames, char *text, GHashTable *jitted)
{
    char *name;
    uint64_t address = g_ascii_strtoull(text, &name, 16);
    bool inlined = cut_suffix(name, " (inlined)");
    const struct jitted *map = g_hash_table_lookup(jitted, cut_dso(name));

    /* An older perf gives offsets in files, and the truth has never seen these. */
    if (map && address < map->start)
        address += map->start - map->offset;
    json_array_append_new(frames,
                          json_pack("{so so sb sn}", "address", json_address(address), "function",
                                    json_text(g_strchug(name)), "inlined", inlined, "line"));
}

static void add_source(json_t *frames, char *text)
{
    json_t *frame = json_array_get(frames, json_array_size(frames) - 1);

    if (cut_suffix(text, " (inlined)"))
        json_object_set_new(frame, "inlined", json_true());
    set_source(frame, g_strchug(text));
}

static bool is_inlined(const json_t *frame)
{
    return json_is_true(json_object_get(frame, "inlined"));
}

static bool have_one_address(const json_t *a, const json_t *b)
{
    return json_equal(json_object_get(a, "address"), json_object_get(b, "address"));
}

/*
 * perf calls a real frame inlined when its DWARF name is not its symbol's. The walk is no less
 * right for that, so the frame is made real, and the wrong label is left to the judge of inlining.
 * A frame is real if the next has another address. Where none at an address is labelled real, so is
 * one after which a recursion starts the same frames again.
 */
static void find_real_frames(json_t *frames)
{
    size_t first = 0, last = 0, index;
    json_t *frame;

    json_array_foreach(frames, index, frame)
    {
        for (last = MAX(last, index); have_one_address(frame, json_array_get(frames, last + 1));)
            last++;

        bool is_last = index == last || (is_inlined(json_array_get(frames, last)) &&
                                         json_equal(json_array_get(frames, index + 1),
                                                    json_array_get(frames, first)));
        if (is_last && is_inlined(frame)) {
            json_object_set_new(frame, "inlined", json_false());
            json_object_set_new(frame, "mislabelled", json_true());
        }
        if (!is_inlined(frame))
            first = index + 1;
    }
}

static void write_sample(FILE *out, json_t *sample, unsigned max_stack)
{
    json_t *frames = json_object_get(sample, "frames");

    if (!sample)
        return;
    /* perf's limit counts real frames, and ours inlined ones too. */
    find_real_frames(frames);
    while (max_stack && json_array_size(frames) > max_stack)
        json_array_remove(frames, max_stack);
    write_json_line(out, sample);
}

static bool translate(const char *from, const char *to, unsigned max_stack, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autoptr(GRegex) heading = raw_regex("^ *(\\d+)\\.(\\d{9}):(.*)");
    g_autoptr(GRegex) mapping =
        raw_regex("PERF_RECORD_MMAP2 .*?\\[(\\w+)\\(\\w+\\) @ (\\w+) .*?\\]: \\S+ (.*/jitted-.*)");
    g_autoptr(GHashTable) jitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(Lines) lines = {0};
    json_t *sample = NULL, *frames = NULL;

    if (!lines_open(&lines, from, error) || !output_file_open(&file, to, error))
        return false;
    while (lines_next(&lines)) {
        g_auto(GStrv) groups = match_groups(heading, lines.text);
        if (groups && g_str_has_prefix(g_strchug(groups[3]), "PERF_RECORD_")) {
            g_auto(GStrv) fields = match_groups(mapping, groups[3]);
            if (fields)
                add_jitted(jitted, fields);
        } else if (groups) {
            uint64_t time = g_ascii_strtoull(groups[1], NULL, 10) * 1000000000 +
                            g_ascii_strtoull(groups[2], NULL, 10);
            write_sample(file.stream, sample, max_stack);
            frames = json_array();
            sample = json_pack("{sI so}", "time", (json_int_t)time, "frames", frames);
            if (groups[3][0])
                add_frame(frames, groups[3], jitted);
        } else if (lines.text[0] == '\t') {
            add_frame(frames, lines.text, jitted);
        } else if (lines.text[0]) {
            add_source(frames, lines.text);
        }
    }
    write_sample(file.stream, sample, max_stack);
    return output_file_commit(&file, error);
}

enum reply perf_stacks(const struct profiler *profiler, const struct question *question,
                       struct pl_error *error)
{
    g_autofree char *text = question_file(question, ".txt");
    g_autofree char *raw = question_file(question, ".raw");
    g_autofree char *depth =
        g_strdup_printf("--max-stack=%u", question->max_stack ? question->max_stack : DEEP_STACK);
    bool bare = question_has(question, "--no-inline");
    const char *arguments[] = {"script",
                               "-i",
                               question->recording,
                               "--ns",
                               depth,
                               "-F",
                               bare ? "time,ip,sym,dso" : "time,ip,sym,dso,srcline",
                               bare ? "--no-inline" : "--inline",
                               "--show-mmap-events",
                               NULL};

    if (!perf_unwinds(profiler, question->arch))
        return unable(error, "this perf unwinds only the architecture that it is built for");
    enum reply reply = run_perf(profiler, arguments, text, error);
    if (reply != REPLY_ANSWERED)
        return reply;
    return translate(text, raw, question->max_stack, error) ? normalize_stacks(question, raw, error)
                                                            : REPLY_FAILED;
}
