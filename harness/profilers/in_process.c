/*
 * Unwinders that run inside the program. They have answered by the time the recording is made: each
 * sample's call chain is what the unwinder returned. See harness/guest/agent.c.
 */
#include "harness/guest/protocol.h"
#include "harness/profilers/adapter.h"
#include "harness/profilers/guest_library.h"
#include "harness/profilers/normalize.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"
#include "harness/truth/elf_file.h"
#include "harness/truth/samples.h"

#include "arch/unwinding.h"

static char *describe_fate(uint64_t fate)
{
    switch (fate) {
    case UNWINDER_LOOPED:
        return g_strdup("the unwinder hung in a loop");
    case UNWINDER_DEADLOCKED:
        return g_strdup("the unwinder deadlocked");
    case UNWINDER_STALLED:
        return g_strdup("the unwinder hung in a system call");
    case UNWINDER_OVERRAN:
        return g_strdup("the unwinder returned a count above its capacity");
    default:
        return g_strdup_printf("the unwinder crashed with signal %d (%s)", (int)fate,
                               g_strsignal((int)fate));
    }
}

static json_t *line_of(const struct pl_arch *arch, const struct raw_sample *sample)
{
    json_t *frames = json_array();
    json_t *line = json_pack("{sI so}", "time", (json_int_t)sample->time, "frames", frames);
    uint64_t mark = read_number(arch, sample->chain, 8);

    for (uint64_t i = 1; i < sample->chain_count; i++)
        json_array_append_new(frames,
                              json_pack("{so}", "address",
                                        json_address(read_number(arch, sample->chain + 8 * i, 8))));
    if (mark != CHAIN_RETURNED) {
        g_autofree char *failure = describe_fate(CHAIN_FATES - mark);
        json_object_set_new(line, "failure", json_text(failure));
    }
    return line;
}

static enum reply ask(const struct profiler *profiler G_GNUC_UNUSED,
                      const struct question *question, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autofree char *raw = question_file(question, ".raw");
    const struct raw_sample *sample;

    if (!asks_for_stacks(question) || question->max_stack || question->has_jit_code ||
        question->needs)
        return unable(error, "an unwinder in the process gives only the addresses of whole "
                             "backtraces through ELF files");
    g_autoptr(SampleReader) reader = sample_reader_open(question->recording, question->arch, error);
    if (!reader || !output_file_open(&file, raw, error))
        return REPLY_TROUBLE;
    while (sample_reader_next(reader, &sample, error)) {
        if (!sample)
            return output_file_commit(&file, error) ? normalize_stacks(question, raw, error)
                                                    : REPLY_TROUBLE;
        if (!sample->chain_count)
            return unable(error, "the recording was made without the unwinder");
        write_json_line(file.stream, line_of(question->arch, sample));
    }
    return REPLY_TROUBLE;
}

static enum reply users_library(const struct profiler *profiler, const struct pl_arch *arch,
                                char **path, struct pl_error *error)
{
    g_autoptr(GString) name = g_string_new(profiler->library);
    bool is_general = g_string_replace(name, "{arch}", arch->name, 0) > 0;

    *path = g_canonicalize_filename(name->str, NULL);
    if (is_general && !g_file_test(*path, G_FILE_TEST_EXISTS))
        return unable(error, "there is no %s", *path);
    struct elf_file *file = elf_file_open(*path, error);
    if (!file)
        return REPLY_TROUBLE;
    const struct pl_arch *built_for = file->arch;
    elf_file_close(file);
    return built_for == arch ? REPLY_ANSWERED
                             : unable(error, "%s is built for %s", *path, built_for->name);
}

static enum reply build_libunwind(const struct profiler *profiler G_GNUC_UNUSED,
                                  const struct pl_arch *arch, char **path, struct pl_error *error)
{
    g_autofree char *root = find_unpacked("libunwind", arch->name);
    const char *multiarch = arch->guest.multiarch;
    g_autofree char *headers = g_strdup_printf("-I%s/usr/include/%s", root ?: "", multiarch);
    g_autofree char *folder = g_strdup_printf("%s/usr/lib/%s", root ?: "", multiarch);
    g_autofree char *folders =
        g_strdup_printf("-rpath=%s:%s/lib/%s", folder, root ?: "", multiarch);
    /* The older kind of search path serves the libraries that libunwind needs, too. */
    const char *flags[] = {"-lunwind", root ? headers : NULL,     "-L", folder, "-Xlinker",
                           folders,    "-Wl,--disable-new-dtags", NULL};

    enum reply reply = build_guest_library(arch, "libunwind", "", flags, path, error);
    return reply == REPLY_FAILED
               ? unable(error,
                        "libunwind is not installed for %s; `suites/peers.sh libunwind` "
                        "unpacks it",
                        arch->name)
               : reply;
}

static enum reply build_plain(const struct profiler *profiler, const struct pl_arch *arch,
                              char **path, struct pl_error *error)
{
    g_autofree char *source = g_strdelimit(g_strdup(profiler->adapter->name), "-", '_');
    const char *flags[] = {"-shared-libgcc", NULL};

    enum reply reply = build_guest_library(arch, source, "", flags, path, error);
    return reply == REPLY_FAILED ? REPLY_TROUBLE : reply;
}

static enum reply build_walker(const struct profiler *profiler, const struct pl_arch *arch,
                               char **path, struct pl_error *error)
{
    return arch->unwinding->chain.head
               ? build_plain(profiler, arch, path, error)
               : unable(error, "%s has no one layout of frame pointers to walk", arch->name);
}

/* With a back chain, glibc walks that, and knows a signal frame only by the vdso's address. */
static enum reply build_glibc(const struct profiler *profiler, const struct pl_arch *arch,
                              char **path, struct pl_error *error)
{
    return arch->unwinding->chain.is_mandatory
               ? unable(error, "on %s, glibc's backtrace needs the kernel's own signal frame",
                        arch->name)
               : build_plain(profiler, arch, path, error);
}

static const struct adapter library = {"library", ask, users_library};
static const struct adapter libunwind = {"libunwind", ask, build_libunwind};
static const struct adapter libgcc = {"libgcc", ask, build_plain};
static const struct adapter glibc = {"glibc", ask, build_glibc};
static const struct adapter frame_pointer = {"frame-pointer", ask, build_walker};
REGISTER(adapter, library);
REGISTER(adapter, libunwind);
REGISTER(adapter, libgcc);
REGISTER(adapter, glibc);
REGISTER(adapter, frame_pointer);
