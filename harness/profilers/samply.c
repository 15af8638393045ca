/* samply, whose `import` unwinds a perf.data into the Firefox Profiler's format. It leaves the
 * naming to the profiler's page, so it is judged on addresses. */
#include "harness/profilers/adapter.h"
#include "harness/profilers/profile/profile.h"
#include "harness/support/installation.h"

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    static const char *const architectures[] = {"x86_64", "aarch64", NULL};
    g_autofree char *program = g_find_program_in_path("samply");
    g_autofree char *result = question_file(question, ".firefox.json");
    g_autofree char *output = question_file(question, ".txt");
    const char *argv[] = {program, "import", "-s", "-n", "-o", result, question->recording, NULL};

    if (!asks_for_stacks(question) || question->max_stack || question->has_jit_code)
        return unable(error, "samply gives only whole backtraces through ELF files");
    if (!program)
        return unable(error, "samply is not installed");
    if (!g_strv_contains(architectures, question->arch->name))
        return unable(error, "samply does not unwind %s", question->arch->name);

    g_autoptr(PeerProfile) profile = peer_profile_new(question, error);
    if (!profile)
        return REPLY_TROUBLE;
    enum reply reply = run_profiler(profiler, argv, output, error);
    if (reply != REPLY_ANSWERED)
        return reply;
    return peer_profile_read(profile, registry_find(REGISTERED(profile_format), "firefox"), result,
                             output_limit(profiler), error)
               ? answer_from_profile(profile, question, error)
               : REPLY_FAILED;
}

static const struct adapter samply = {.name = "samply", .ask = ask};
REGISTER(adapter, samply);
