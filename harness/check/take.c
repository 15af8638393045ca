#include "harness/check/take.h"

#include "harness/support/installation.h"
#include "harness/support/process.h"
#include "harness/truth/truth.h"

enum {
    USUAL_TIMEOUT = 60,
    GRACE = 120, /* how much longer than the program the recorder itself may take */
};

struct takes {
    const struct fixture *fixture;
    const struct target *target;
    const char *program;
    const char *folder;
    GHashTable *made; /* by their options */
};

static void take_free(void *data)
{
    struct take *take = data;

    g_free(take->recording);
    g_free(take->truth);
    g_free(take->log);
    g_free(take->failure);
    g_free(take);
}

struct takes *takes_new(const struct fixture *fixture, const struct target *target,
                        const char *program, const char *folder)
{
    struct takes *takes = g_new(struct takes, 1);

    *takes = (struct takes){fixture, target, program, folder,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, take_free)};
    return takes;
}

void takes_free(struct takes *takes)
{
    g_hash_table_unref(takes->made);
    g_free(takes);
}

/* These keys are `plumbline record`'s options of the same names. */
static GStrv record_options(const struct check *check, const char *agent)
{
    static const char *const keys[] = {"every", "probe", "context", "start", "stack-size"};
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        for (const char *const *value = section_list(&check->section, keys[i]); value && *value;
             value++) {
            g_autofree char *option = g_strdup_printf("--%s=%s", keys[i], *value);
            g_strv_builder_add(options, option);
        }
    if (check->evidence == FROM_OBJECTS)
        g_strv_builder_add(options, "--objects");
    if (check->evidence & (FROM_DISTINCT | FROM_MEMORY))
        g_strv_builder_add(options, check->evidence == FROM_MEMORY ? "--memory" : "--distinct");
    if (agent)
        g_strv_builder_add_many(options, "--agent", agent, NULL);
    return g_strv_builder_end(options);
}

/* Of the user's environment, only what finds and sets up the emulator reaches the fixture. */
static GStrv environment_of(const struct takes *takes)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) ours = g_get_environ();

    for (GStrv setting = ours; *setting; setting++)
        if (g_str_has_prefix(*setting, "PATH=") || g_str_has_prefix(*setting, "PLUMBLINE_DEPS=") ||
            g_str_has_prefix(*setting, "QEMU_CPU="))
            g_strv_builder_add(builder, *setting);
    section_gather(&takes->fixture->main, "environment", takes->target, builder);
    return g_strv_builder_end(builder);
}

static const char *expected_ending(const struct takes *takes)
{
    const char *const *stated = section_choose(&takes->fixture->main, "ends", takes->target);
    return stated ? stated[0] : "exit 0";
}

static bool check_ending(const struct takes *takes, const struct take *take, struct pl_error *error)
{
    const char *expected = expected_ending(takes);
    g_autoptr(TruthReader) truth = truth_open(take->truth, error);
    struct truth_record record;

    if (!truth || !truth_last(truth, &record, error))
        return false;
    return ending_matches(expected, record.text) ||
           pl_fail(error, "the program ended with `%s`, not `%s`", record.text, expected);
}

static bool make_take(const struct takes *takes, GStrv options, unsigned extra_time,
                      const struct take *take, struct pl_error *error)
{
    const char *const *arguments = section_list(&takes->fixture->main, "arguments");
    const char *stated = section_text(&takes->fixture->main, "timeout");
    unsigned seconds = stated ? (unsigned)atoi(stated) : USUAL_TIMEOUT;
    g_autofree char *timeout = g_strdup_printf("%u", seconds ? seconds + extra_time : 0);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *self = find_self();

    g_strv_builder_add_many(builder, self, "record", "--seed=1", "--timeout", timeout, "-o",
                            take->recording, NULL);
    g_strv_builder_addv(builder, (const char **)options);
    g_strv_builder_add_many(builder, "--", takes->program, NULL);
    if (arguments)
        g_strv_builder_addv(builder, (const char **)arguments);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment = environment_of(takes);
    struct process process = {
        .argv = (const char *const *)argv,
        .folder = takes->folder,
        .environment = (const char *const *)environment,
        .log = take->log,
        .timeout = atoi(timeout) + GRACE,
    };
    return run_process(&process, error) && check_ending(takes, take, error);
}

const struct take *takes_get(struct takes *takes, const struct check *check, const char *agent,
                             unsigned agent_timeout)
{
    g_auto(GStrv) options = record_options(check, agent);
    g_autofree char *key = g_strjoinv("\n", options);
    struct take *take = g_hash_table_lookup(takes->made, key);
    struct pl_error error;

    if (take)
        return take;
    take = g_new0(struct take, 1);
    take->recording = g_strdup_printf("%s/%s.data", takes->folder, check->section.name);
    take->truth = g_strconcat(take->recording, ".truth", NULL);
    take->log = g_strconcat(take->recording, ".log", NULL);
    /* An unwinder in the program works in the program's time. */
    unsigned extra_time =
        agent && strcmp(expected_ending(takes), "timeout") != 0 ? agent_timeout : 0;
    if (takes->program ? !make_take(takes, options, extra_time, take, &error)
                       : !check_ending(takes, take, &error))
        take->failure = g_strdup(error.message);
    g_hash_table_insert(takes->made, g_steal_pointer(&key), take);
    return take;
}
