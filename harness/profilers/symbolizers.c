/*
 * Tools that do addr2line's job. They do not unwind, so they are given the true frames, and answer
 * for the names, the lines and the inlined frames at those addresses.
 */
#include "harness/profilers/adapter.h"
#include "harness/profilers/lines.h"
#include "harness/profilers/spelling.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/true_maps.h"

#include <inttypes.h>

#define REMARK " inlined at " /* eu-addr2line's */

struct session {
    const struct profiler *profiler;
    const struct question *question;
    const char *const *command;
    /* By path, a table from each address in that file to the json_t array of its frames. */
    GHashTable *files;
    FILE *out;
};

typedef void sample_visitor(struct session *session, const struct truth_record *sample,
                            struct true_maps *maps);

static bool visit_samples(struct session *session, sample_visitor *visit, struct pl_error *error)
{
    g_autofree char *path = question_truth(session->question);
    g_autoptr(TruthReader) truth = truth_open(path, error);
    struct true_maps *maps = true_maps_new();
    struct truth_record record;
    bool read;

    while ((read = truth && truth_next(truth, &record, error)) && record.kind != TRUTH_END) {
        true_maps_follow(maps, &record);
        if (record.kind == TRUTH_SAMPLE)
            visit(session, &record, maps);
    }
    true_maps_free(maps);
    return read;
}

static json_t *frames_at(struct session *session, const struct true_place *place)
{
    GHashTable *addresses = g_hash_table_lookup(session->files, place->path);

    if (!addresses) {
        addresses =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)json_decref);
        g_hash_table_insert(session->files, g_strdup(place->path), addresses);
    }
    json_t *frames = g_hash_table_lookup(addresses, &place->address);
    if (!frames) {
        frames = json_array();
        g_hash_table_insert(addresses, g_memdup2(&place->address, sizeof(place->address)), frames);
    }
    return frames;
}

static void collect_addresses(struct session *session, const struct truth_record *sample,
                              struct true_maps *maps)
{
    for (unsigned i = 0; i < sample->frame_count; i++) {
        struct true_place place = true_maps_find(maps, sample->pid, frame_to_name(sample, i));
        if (place.file)
            frames_at(session, &place);
    }
}

static json_t *named_frame(char *name)
{
    char *remark = strstr(name, REMARK);

    if (remark)
        *remark = '\0';
    g_autofree char *usual = usual_spelling(name);
    return json_pack("{so}", "function", json_text(usual));
}

/* eu-addr2line names the real function in a remark, and sometimes gives it no frame of its own. */
static void put_remarked_frame(json_t *frames, char *line)
{
    char *place = json_array_size(frames) == 1 ? strstr(line, REMARK) : NULL;
    char *name = place ? strstr(place, " in ") : NULL;

    if (!name)
        return;
    *name = '\0';

    json_t *frame = named_frame(name + strlen(" in "));
    set_source(frame, place + strlen(REMARK));
    json_array_append_new(frames, frame);
}

/* Each address is followed by two lines for each of its frames: a name and a place. */
static bool read_frames(const char *path, GHashTable *addresses, struct pl_error *error)
{
    g_auto(Lines) lines = {0};
    json_t *frames = NULL;
    unsigned answered = 0;
    g_autofree char *first = NULL;
    uint64_t address;

    if (!lines_open(&lines, path, error))
        return false;
    while (lines_next(&lines)) {
        if (g_str_has_prefix(lines.text, "0x") && parse_address(lines.text, &address)) {
            put_remarked_frame(frames, first);
            frames = g_hash_table_lookup(addresses, &address);
            answered++;
        } else if (frames) {
            if (!json_array_size(frames)) {
                g_free(first);
                first = g_strdup(lines.text);
            }

            json_t *frame = named_frame(lines.text);
            set_source(frame, lines_next(&lines) ? lines.text : "");
            json_array_append_new(frames, frame);
        } else {
            return pl_fail(error, "%s: an answer for no address that was asked about", path);
        }
    }
    put_remarked_frame(frames, first);
    return answered == g_hash_table_size(addresses) ||
           pl_fail(error, "%s: %u answers for %u addresses", path, answered,
                   g_hash_table_size(addresses));
}

static bool symbolize_file(struct session *session, const char *path, GHashTable *addresses,
                           struct pl_error *error)
{
    g_autofree char *input = question_file(session->question, ".addresses");
    g_autofree char *output = question_file(session->question, ".raw");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GString) list = g_string_new(NULL);
    /* The tools would not look for it in a sysroot. */
    g_autofree char *debug_file = find_debug_file(path);
    GHashTableIter iterator;
    void *address;

    for (g_hash_table_iter_init(&iterator, addresses);
         g_hash_table_iter_next(&iterator, &address, NULL);)
        g_string_append_printf(list, "0x%" PRIx64 "\n", *(const uint64_t *)address);
    g_strv_builder_addv(builder, (const char **)session->command);
    /* Without -i they name the innermost inlined function, and not the one that holds the code. */
    g_strv_builder_add_many(builder, "-a", "-f", "-C", "-i", "-e", debug_file ? debug_file : path,
                            NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct process process = {.argv = (const char *const *)argv, .input = input, .output = output};
    if (!write_file(input, list->str, list->len, error))
        return false;
    /* eu-addr2line silently exits with 1 if the last address has no line. */
    return (run_profiler_with(session->profiler, process, error) == REPLY_ANSWERED ||
            g_str_has_suffix(error->message, "exited with status 1")) &&
           read_frames(output, addresses, error);
}

static void write_sample(struct session *session, const struct truth_record *sample,
                         struct true_maps *maps)
{
    json_t *frames = json_array();

    for (unsigned i = 0; i < sample->frame_count; i++) {
        struct true_place place = true_maps_find(maps, sample->pid, frame_to_name(sample, i));
        const json_t *named = place.file ? frames_at(session, &place) : NULL;
        size_t count = MAX(json_array_size(named), 1);

        for (size_t j = question_has(session->question, "--no-inline") ? count - 1 : 0; j < count;
             j++) {
            json_t *frame = json_pack("{so sb}", "address", json_address(sample->frames[i].address),
                                      "inlined", j + 1 < count);
            json_object_update(frame, json_array_get(named, j));
            json_array_append_new(frames, frame);
        }
    }
    write_json_line(session->out,
                    json_pack("{sI so}", "time", (json_int_t)sample->time, "frames", frames));
}

static enum reply ask_tool(const char *const *command, const struct profiler *profiler,
                           const struct question *question, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autoptr(GHashTable) files =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    g_autofree char *program = g_find_program_in_path(command[0]);
    struct session session = {profiler, question, command, files, NULL};
    GHashTableIter iterator;
    void *path, *addresses;

    if (!asks_for_stacks(question) || question->max_stack || question->has_jit_code)
        return unable(error, "%s only names addresses in ELF files", profiler->adapter->name);
    if (!program)
        return unable(error, "%s is not installed", command[0]);
    if (!visit_samples(&session, collect_addresses, error))
        return REPLY_FAILED;
    for (g_hash_table_iter_init(&iterator, files);
         g_hash_table_iter_next(&iterator, &path, &addresses);)
        if (!symbolize_file(&session, path, addresses, error))
            return REPLY_FAILED;
    if (!output_file_open(&file, question->output, error))
        return REPLY_FAILED;
    session.out = file.stream;
    return visit_samples(&session, write_sample, error) && output_file_commit(&file, error)
               ? REPLY_ANSWERED
               : REPLY_FAILED;
}

static enum reply ask_llvm(const struct profiler *profiler, const struct question *question,
                           struct pl_error *error)
{
    static const char *const command[] = {"llvm-symbolizer", "--output-style=GNU", NULL};
    return ask_tool(command, profiler, question, error);
}

static enum reply ask_binutils(const struct profiler *profiler, const struct question *question,
                               struct pl_error *error)
{
    g_autofree char *name = find_binutil(question->arch, "addr2line");

    return ask_tool((const char *[]){name, NULL}, profiler, question, error);
}

static enum reply ask_elfutils(const struct profiler *profiler, const struct question *question,
                               struct pl_error *error)
{
    return ask_tool((const char *[]){"eu-addr2line", NULL}, profiler, question, error);
}

static enum reply ask_users(const struct profiler *profiler, const struct question *question,
                            struct pl_error *error)
{
    g_auto(GStrv) argv = NULL;

    g_shell_parse_argv(profiler->command, NULL, &argv, NULL);
    return ask_tool((const char *const *)argv, profiler, question, error);
}

static const struct adapter symbolizer = {.name = "symbolizer", .ask = ask_users};
static const struct adapter llvm_symbolizer = {.name = "llvm-symbolizer", .ask = ask_llvm};
static const struct adapter addr2line = {.name = "addr2line", .ask = ask_binutils};
static const struct adapter eu_addr2line = {.name = "eu-addr2line", .ask = ask_elfutils};
REGISTER(adapter, symbolizer);
REGISTER(adapter, llvm_symbolizer);
REGISTER(adapter, addr2line);
REGISTER(adapter, eu_addr2line);
