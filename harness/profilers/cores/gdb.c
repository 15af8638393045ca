/*
 * gdb, with one process for many cores. Each frame is listed as by `bt`, and then its pc and its
 * stack pointer:
 *
 *     #1  0x0000004000001173 in helper (...) at t.c:3
 *     plumbline: frame 0x4000001173 0x4002805550
 *
 * A frame that has both in common with the next is inlined into it.
 */
#include "harness/profilers/cores/batch.h"
#include "harness/profilers/lines.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"

#define END_MARK "plumbline: end of core"
#define FRAME_MARK "plumbline: frame "
#define LEVEL "Stack level "

/* Only `info frame` says which frames are tail calls that gdb deduced. It takes longer the deeper
 * the frame is, so it is left out where a walk repeats itself. */
static const char script[] = "define describe-frame\n"
                             "  if $run_pc != (unsigned long)$pc\n"
                             "    set $run_pc = (unsigned long)$pc, $run_sp = (unsigned long)$sp\n"
                             "  end\n"
                             "  if $run_sp == (unsigned long)$sp\n"
                             "    info frame\n"
                             "  end\n"
                             "end\n";

static const char *const settings[] = {
    "set auto-load off",
    "set debuginfod enabled off",
    "set stack-cache off", /* or gdb 16 answers for a core from the stack of the one before */
    "set language c",
    "set width 0",
    "set print frame-arguments presence",
    "set print entry-values no",
    "set backtrace past-main on",
    "set filename-display absolute",
    "maintenance set internal-error corefile no",
    "maintenance set internal-warning quit no",
    "maintenance set internal-warning corefile no",
};

static void add_command(GStrvBuilder *argv, const char *verb, const char *operand)
{
    g_autofree char *command = g_strconcat(verb, operand, NULL);
    g_strv_builder_add_many(argv, "-ex", command, NULL);
}

/* The cores are named from their own folder, as gdb's releases differ in how they read quotes. */
static GStrv command_line(const struct core_batch *batch, const char *gdb, const char *script_path,
                          unsigned first)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *folders = g_strconcat("set debug-file-directory ", batch->debug_folders, NULL);
    g_autofree char *limit = g_strdup_printf("set backtrace limit %u", *batch->frame_limit);

    g_strv_builder_add_many(argv, gdb, "-nx", "-batch", "-se", batch->program, "-iex", folders,
                            "-iex", limit, "-ix", script_path, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_strv_builder_add_many(argv, "-iex", settings[i], NULL);
    for (unsigned i = first; i < batch->count; i++) {
        const char *name = strrchr(batch->paths[i], '/') + 1;
        /* gdb drops what it read of the libraries with each core, unless another inferior has
         * them too. */
        if (i == first + 1) {
            add_command(argv, "clone-inferior -no-connection", "");
            add_command(argv, "inferior 2", "");
        }
        add_command(argv, "core-file ", name);
        add_command(argv, "frame apply all -c printf \"" FRAME_MARK "0x%llx 0x%llx\\n\", ",
                    "(unsigned long)$pc, (unsigned long)$sp");
        add_command(argv, "set $run_pc = -1", "");
        add_command(argv, "frame apply all -q -c describe-frame", "");
        add_command(argv, "echo \\n" END_MARK "\\n", "");
    }
    return g_strv_builder_end(argv);
}

static json_t *new_frame(const char *heading, const char *registers)
{
    g_autofree char *address = g_strndup(registers, strcspn(registers, " "));
    json_t *frame = json_pack("{so sb}", "address", json_text(address), "inlined", false);
    g_auto(GStrv) groups =
        match_groups(REGEX("^#\\d+ +(?:0x[0-9a-f]+ in )?(.*?) \\((?:\\.\\.\\.)?\\)(?| at "
                           "(.*:\\d+)|()(?: from .*)?)$"),
                     heading ?: "");

    if (groups) {
        json_object_set_new(frame, "function", json_text(groups[1]));
        set_source(frame, groups[2]);
    }
    return frame;
}

/* A function that ended in a tail call is not on the stack, nor is what was inlined into it. Nor is
 * the null return address with which some ABIs end a stack. */
static void drop_deduced(json_t *frames)
{
    size_t last = json_array_size(frames) - 1;
    bool is_deduced = false;

    if (last && g_strcmp0(member_text(json_array_get(frames, last), "address"), "0x0") == 0)
        json_array_remove(frames, last);
    for (size_t i = json_array_size(frames); i-- > 0;) {
        const json_t *frame = json_array_get(frames, i);
        if (!json_is_true(json_object_get(frame, "inlined")))
            is_deduced = json_object_get(frame, "deduced");
        if (is_deduced)
            json_array_remove(frames, i);
    }
}

static unsigned count_real(const json_t *frames)
{
    unsigned count = 0;

    for (size_t i = 0; i < json_array_size(frames); i++)
        count += !json_is_true(json_object_get(json_array_get(frames, i), "inlined"));
    return count;
}

/* Returns the index of the first core that has no whole answer. *was_cut says that gdb's limit,
 * which counts inlined and deduced frames too, stopped a walk that may be true. */
static unsigned translate(const struct core_batch *batch, unsigned index, bool *was_cut)
{
    json_t *frames = json_array(), *frame = NULL;
    g_autofree char *heading = NULL, *registers = NULL;
    g_auto(Lines) lines = {0};
    struct pl_error ignored;
    bool opened = lines_open(&lines, batch->output, &ignored);

    while (opened && index < batch->count && lines_next(&lines)) {
        if (strcmp(lines.text, END_MARK) == 0) {
            bool is_at_limit = json_array_size(frames) >= *batch->frame_limit;
            drop_deduced(frames);
            if ((*was_cut = is_at_limit && count_real(frames) < batch->too_deep))
                break;
            core_answer(batch, index++, frames);
            frames = json_array();
            frame = NULL;
        } else if (lines.text[0] == '#') {
            g_free(heading);
            heading = g_strdup(lines.text);
        } else if (g_str_has_prefix(lines.text, FRAME_MARK)) {
            if (g_strcmp0(registers, lines.text) == 0)
                json_object_set_new(frame, "inlined", json_true());
            g_free(registers);
            registers = g_strdup(lines.text);
            frame = new_frame(heading, registers + strlen(FRAME_MARK));
            json_array_append_new(frames, frame);
        } else if (g_str_has_prefix(lines.text, LEVEL)) {
            frame = json_array_get(frames, g_ascii_strtoull(lines.text + strlen(LEVEL), NULL, 10));
        } else if (g_str_has_prefix(lines.text, " tail call frame")) {
            json_object_set_new(frame, "deduced", json_true());
        }
    }
    json_decref(frames);
    return index;
}

static enum reply read_batch(const struct core_batch *batch, void *gdb, struct pl_error *error)
{
    g_autofree char *beside = g_strconcat(batch->output, ".gdb", NULL);
    g_autofree char *script_path = g_canonicalize_filename(beside, NULL);

    if (!write_file(script_path, script, strlen(script), error))
        return REPLY_TROUBLE;
    for (unsigned next = 0; next < batch->count;) {
        g_auto(GStrv) argv = command_line(batch, gdb, script_path, next);
        struct process process = {
            .argv = (const char *const *)argv, .folder = batch->folder, .output = batch->output};
        enum reply reply = run_profiler_with(batch->profiler, process, error);
        if (reply == REPLY_TROUBLE)
            return reply;
        bool was_cut = false;
        next = translate(batch, next, &was_cut);
        if (was_cut) {
            *batch->frame_limit *= 2;
            continue;
        }
        if (next < batch->count && reply == REPLY_ANSWERED)
            pl_fail(error, "gdb stopped without an answer");
        if (next < batch->count && !core_failure(batch, next++, error))
            return REPLY_FAILED;
    }
    return REPLY_ANSWERED;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *native = question->arch == host_arch() ? g_find_program_in_path("gdb") : NULL;
    return ask_core_reader(profiler, question, native ? "gdb" : "gdb-multiarch", read_batch, error);
}

static const struct adapter gdb = {.name = "gdb", .ask = ask};
REGISTER(adapter, gdb);
