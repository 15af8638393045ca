/* elfutils' eu-stack, which takes one core and prints "#1  0x0000004000001173 leaf" for a frame. */
#include "harness/profilers/cores/batch.h"
#include "harness/profilers/lines.h"

static json_t *read_frames(const char *path)
{
    json_t *frames = json_array();
    g_auto(Lines) lines = {0};
    struct pl_error ignored;
    bool opened = lines_open(&lines, path, &ignored);

    while (opened && lines_next(&lines)) {
        g_auto(GStrv) groups = match_groups(REGEX("^#\\d+ +(0x[0-9a-f]+) ?(.*)"), lines.text);
        if (groups)
            json_array_append_new(frames, json_pack("{ss so}", "address", groups[1], "function",
                                                    json_text(groups[2][0] ? groups[2] : NULL)));
    }
    return frames;
}

static enum reply read_batch(const struct core_batch *batch, void *tool, struct pl_error *error)
{
    g_autofree char *folders = g_strconcat("--debuginfo-path=:.debug:", batch->debug_folders, NULL);
    g_autofree char *limit = g_strdup_printf("%u", batch->too_deep);

    for (unsigned i = 0; i < batch->count; i++) {
        const char *argv[] = {tool, "--raw",        "-n",     limit,           folders,
                              "-e", batch->program, "--core", batch->paths[i], NULL};
        enum reply reply = run_profiler(batch->profiler, argv, batch->output, error);
        if (reply == REPLY_TROUBLE)
            return reply;
        /* It exits with 1 if a walk ends in an error, which leaves the frames so far standing. */
        if (reply == REPLY_ANSWERED || strstr(error->message, " exited with status 1"))
            core_answer(batch, i, read_frames(batch->output));
        else if (!core_failure(batch, i, error))
            return REPLY_FAILED;
    }
    return REPLY_ANSWERED;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    return ask_core_reader(profiler, question, "eu-stack", read_batch, error);
}

static const struct adapter eu_stack = {.name = "eu-stack", .ask = ask};
REGISTER(adapter, eu_stack);
