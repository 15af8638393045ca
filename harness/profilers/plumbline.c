/* Our own engine, as a subprocess like any other profiler. */
#include "harness/profilers/adapter.h"
#include "harness/support/installation.h"

static enum reply ask(const struct profiler *profiler, const struct question *question,
                      struct pl_error *error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *self = find_self();
    g_autofree char *max_stack = g_strdup_printf("--max-stack=%u", question->max_stack);

    g_strv_builder_add_many(builder, self, question->command, "--json", NULL);
    if (question->recording)
        g_strv_builder_add_many(builder, "-i", question->recording, NULL);
    if (question->binary)
        g_strv_builder_add_many(builder, "-e", question->binary, NULL);
    if (question->max_stack)
        g_strv_builder_add(builder, max_stack);
    if (question->may_abbreviate)
        g_strv_builder_add(builder, "--abbreviate");
    if (question->arguments)
        g_strv_builder_addv(builder, (const char **)question->arguments);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    return run_profiler(profiler, (const char *const *)argv, question->output, error);
}

static const struct adapter plumbline = {.name = "plumbline", .ask = ask};
REGISTER(adapter, plumbline);
