#include "harness/profiler/perf/perf.h"

#include "harness/base/installation.h"
#include "harness/truth/elf_file.h"

enum reply run_perf(const struct profiler *profiler, const char *const *arguments,
                    const char *output, struct pl_error *error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *folder = g_path_get_dirname(output);
    /* A cache of its own, so that it neither reads nor fills the user's. */
    g_autofree char *cache = g_build_filename(folder, "perf-cache", NULL);

    g_strv_builder_add_many(builder, profiler->perf, "--buildid-dir", cache, NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return run_profiler(profiler, (const char *const *)argv, output, error);
}

const struct pl_arch *arch_of_perf(const struct profiler *profiler)
{
    struct pl_error ignored;
    g_autofree char *program = g_find_program_in_path(profiler->perf);
    struct elf_file *file = program ? elf_file_open(program, &ignored) : NULL;
    const struct pl_arch *arch = file ? file->arch : host_arch();

    elf_file_close(file);
    return arch;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *program = g_find_program_in_path(profiler->perf);

    if (!program)
        return unable(error, "%s is not installed", profiler->perf);
    if (asks_for_stacks(question))
        return perf_stacks(profiler, question, error);
    return unable(error, "perf has nothing like this use of `plumbline %s`", question->command);
}

static const struct adapter perf = {"perf", ask};
REGISTER(adapter, perf);
