/* Another tool's profile, from its bytes to the answer that the judges read. The first byte chooses
 * the format. The profile is of the recording that the seeds leave beside the fuzzer. */
#include "harness/profilers/profile/profile.h"

#include "harness/profilers/normalize.h"
#include "suites/fuzz/fuzz.h"

enum {
    MAX_SIZE = 1 << 20
};

static const struct question *the_question(void)
{
    static struct question question = {.command = "script"};

    if (!question.recording) {
        g_autofree char *fuzzer = g_file_read_link("/proc/self/exe", NULL);
        g_autofree char *folder = g_path_get_dirname(fuzzer);
        question.arch = pl_arch_by_name("x86_64");
        question.recording = g_build_filename(folder, "recording", NULL);
        question.output = g_build_filename(folder, "answer", NULL);
    }
    return &question;
}

static void read_profile(const char *format, const char *path)
{
    struct pl_error error;
    g_autoptr(PeerProfile) profile = peer_profile_new(the_question(), &error);

    if (!profile)
        g_error("%s", error.message);
    if (peer_profile_read(profile, registry_find(REGISTERED(profile_format), format), path,
                          MAX_SIZE, &error))
        g_assert(answer_from_profile(profile, the_question(), &error) != REPLY_TROUBLE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {NULL, "folded", "firefox", "pprof"};
    struct pl_error error;

    if (!size)
        return 0;
    const char *format = formats[data[0] % G_N_ELEMENTS(formats)];
    const char *path = fuzz_file(data + 1, size - 1);
    if (format)
        read_profile(format, path);
    else
        g_assert(normalize_stacks(the_question(), path, &error) != REPLY_TROUBLE);
    return 0;
}
