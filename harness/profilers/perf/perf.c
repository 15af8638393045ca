#include "harness/profilers/perf/perf.h"

#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"
#include "harness/truth/debug_file.h"
#include "harness/truth/elf_file.h"
#include "harness/truth/truth.h"

#include <errno.h>
#include <unistd.h>

/* On a busy machine, perf would give up on addr2line after a second, and lose the lines. */
static const char configuration[] = "[core]\naddr2line-timeout = 600000\n";

/* A cache of its own, so that it neither reads nor fills the user's. */
static char *cache_beside(const char *output)
{
    g_autofree char *folder = g_path_get_dirname(output);
    return g_build_filename(folder, "perf-cache", NULL);
}

/* The nearest folder above a program that has its architecture's libc, or else the usual root. */
static char *root_of(const char *program, const struct pl_arch *arch)
{
    g_autofree char *root = realpath(program, NULL);

    for (char *slash; root && (slash = strrchr(root, '/')) && slash != root;) {
        *slash = '\0';
        g_autofree char *libc = g_strdup_printf("%s/lib/%s/libc.so.6", root, arch->guest.multiarch);
        g_autofree char *name = g_path_get_basename(root);
        if (g_file_test(libc, G_FILE_TEST_EXISTS) && strcmp(name, "usr") != 0)
            return g_steal_pointer(&root);
    }
    return find_sysroot(arch);
}

/* A perf for another architecture runs under QEMU, and the binutils that it starts are the host's.
 */
static bool add_program(const struct profiler *profiler, GStrvBuilder *argv, struct pl_error *error)
{
    const struct pl_arch *arch = arch_of_perf(profiler);
    g_autofree char *program = g_find_program_in_path(profiler->perf);

    if (arch != host_arch()) {
        g_autofree char *emulator = find_emulator(arch, error);
        g_autofree char *root = root_of(program, arch);
        g_autofree char *folders = find_library_path(arch, root);
        g_autofree char *setting = g_strconcat("LD_LIBRARY_PATH=", folders, NULL);
        if (!emulator)
            return false;
        g_strv_builder_add_many(argv, emulator, "-L", root, "-E", setting, "--", NULL);
    }
    g_strv_builder_add(argv, program);
    return true;
}

bool perf_unwinds(const struct profiler *profiler, const struct pl_arch *arch)
{
    /* Since 7.0, perf picks its registers by the architecture of the recorded program. */
    enum {
        FIRST_FOR_ALL = 7
    };
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    struct pl_error ignored;

    if (arch == arch_of_perf(profiler))
        return true;
    if (!add_program(profiler, builder, &ignored))
        return false;
    g_strv_builder_add(builder, "--version");
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *version = ask_process((const char *const *)argv, &ignored);
    return version &&
           g_ascii_strtoull(version + strcspn(version, G_CSET_DIGITS), NULL, 10) >= FIRST_FOR_ALL;
}

enum reply run_perf(const struct profiler *profiler, const char *const *arguments,
                    const char *output, struct pl_error *error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *folder = g_path_get_dirname(output);
    g_autofree char *cache = cache_beside(output);
    g_autofree char *settings = g_build_filename(folder, "perf-config", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PERF_CONFIG", settings, TRUE);

    if (!write_file(settings, configuration, strlen(configuration), error))
        return REPLY_TROUBLE;
    if (!add_program(profiler, builder, error))
        return REPLY_UNABLE;
    g_strv_builder_add_many(builder, "--buildid-dir", cache, NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct process process = {.argv = (const char *const *)argv,
                              .environment = (const char *const *)environment,
                              .output = output};
    return run_profiler_with(profiler, process, error);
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

bool perf_said(const char *output, const char *words)
{
    g_autofree char *path = g_strconcat(output, ".log", NULL);
    g_autofree char *log = NULL;

    return g_file_get_contents(path, &log, NULL, NULL) && strstr(log, words);
}

static bool add_link(const char *folder, const char *name, const char *target,
                     struct pl_error *error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return symlink(target, path) == 0 || errno == EEXIST ||
           pl_fail(error, "%s: %s", path, g_strerror(errno));
}

static bool add_to_cache(const char *cache, const struct elf_file *file, struct pl_error *error)
{
    g_autoptr(GString) path = g_string_new(cache);

    g_string_append(path, "/.build-id/");
    for (unsigned i = 0; i < file->build_id->len; i++)
        g_string_append_printf(path, i ? "%02x" : "%02x/", file->build_id->data[i]);
    g_autofree char *debug_file = find_debug_file(file->path);
    return make_folder(path->str, error) && add_link(path->str, "elf", file->path, error) &&
           (!debug_file || add_link(path->str, "debug", debug_file, error));
}

/* `perf record` leaves each mapped file and its debug file in the cache, so its users have them
 * there. Without that, perf 6.12 takes a library's debug file for the library, and cannot unwind
 * it. */
static bool fill_cache(const struct question *question, struct pl_error *error)
{
    g_autofree char *cache = cache_beside(question->output);
    g_autofree char *path = question_truth(question);
    g_autoptr(TruthReader) truth = truth_open(path, error);
    g_autoptr(GHashTable) files = elf_cache_new();
    struct truth_record record;

    while (truth && truth_next(truth, &record, error)) {
        if (record.kind == TRUTH_END)
            return true;
        const struct elf_file *file =
            record.kind == TRUTH_MAP && record.text[0] ? elf_cache_get(files, record.text) : NULL;
        if (file && file->build_id->len && !add_to_cache(cache, file, error))
            break;
    }
    return false;
}

typedef enum reply asker(const struct profiler *profiler, const struct question *question,
                         struct pl_error *error);

static asker *asker_for(const struct question *question)
{
    if (asks_for_stacks(question))
        return perf_stacks;
    if (strcmp(question->command, "script") == 0 && question_has(question, "--types"))
        return perf_types;
    return strcmp(question->command, "annotate") == 0 && question->recording ? perf_annotation
                                                                             : NULL;
}

/* perf knows jitted code only from a copy of the recording, with an ELF file for each function. */
static enum reply ask_after_injecting(asker *ask_perf, const struct profiler *profiler,
                                      const struct question *question, struct pl_error *error)
{
    g_autofree char *recording = question_file(question, ".data");
    g_autofree char *output = question_file(question, ".inject");
    g_autofree char *truth = question_truth(question);
    const char *arguments[] = {"inject", "--jit", "-i", question->recording, "-o", recording, NULL};
    struct question injected = *question;

    if (question->arch != arch_of_perf(profiler))
        return unable(error, "perf injects only code of the architecture that it is built for");
    injected.recording = recording;
    injected.truth = truth;
    enum reply reply = run_perf(profiler, arguments, output, error);
    return reply == REPLY_ANSWERED ? ask_perf(profiler, &injected, error) : reply;
}

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autofree char *program = g_find_program_in_path(profiler->perf);
    asker *ask_perf = asker_for(question);

    if (!program)
        return unable(error, "%s is not installed", profiler->perf);
    if (!ask_perf)
        return unable(error, "perf gives nothing like the answer of `plumbline %s`",
                      question->command);
    if (ask_perf == perf_stacks && !fill_cache(question, error))
        return REPLY_TROUBLE;
    return question->has_jit_code ? ask_after_injecting(ask_perf, profiler, question, error)
                                  : ask_perf(profiler, question, error);
}

static const struct adapter perf = {.name = "perf", .ask = ask};
REGISTER(adapter, perf);
