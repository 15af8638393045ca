#include "harness/check/build.h"

#include "harness/support/folder.h"
#include "harness/support/output_file.h"
#include "harness/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMMAND_TIMEOUT = 600
};

static char *folder_name(const struct plan *plan)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    for (unsigned i = 0; i < plan->commands->len; i++) {
        g_autofree char *line = quote_command(plan->commands->pdata[i]);
        g_checksum_update(sum, (const guchar *)line, (gssize)strlen(line) + 1);
    }
    return g_strdup_printf("%s-%s-%s-%.12s", plan->fixture->name, plan->target->arch->name,
                           plan->target->compiler->family->name, g_checksum_get_string(sum));
}

static void describe_file(GString *manifest, const char *path)
{
    struct stat status = {0};

    stat(path, &status);
    g_string_append_printf(manifest, "%lld %lld.%09ld %s\n", (long long)status.st_size,
                           (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec, path);
}

/* The compiler's list of what an object was made from is a make rule. */
static void describe_dependencies(GString *manifest, const char *folder, unsigned number)
{
    g_autofree char *path = g_strdup_printf("%s/%u.d", folder, number);
    g_autofree char *rule = NULL;

    if (!g_file_get_contents(path, &rule, NULL, NULL))
        return;
    g_autoptr(GString) text = g_string_new(rule);
    g_auto(GStrv) words = NULL;
    g_string_replace(text, "$$", "$", 0);
    g_string_replace(text, "'", "\\'", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    if (g_shell_parse_argv(text->str, NULL, &words, NULL))
        for (GStrv word = words + 1; *word; word++)
            describe_file(manifest, *word);
}

/* A compiler that is given by its path is being worked on, and any of its parts may have changed.
 */
static void describe_compiler_build(GString *manifest, const struct compiler *compiler)
{
    static char *this_run;

    if (g_once_init_enter(&this_run))
        g_once_init_leave(&this_run, g_uuid_string_random());
    if (compiler->program && compiler->program[0] == '/')
        g_string_append_printf(manifest, "%s\n", this_run);
}

/* The tools, and every file of the fixture: a linker script, say, as well as the sources. */
static GString *describe_inputs(const struct plan *plan)
{
    GString *manifest = g_string_new(NULL);
    g_auto(GStrv) names = list_folder(plan->fixture->folder);

    for (unsigned i = 0; i < plan->commands->len; i++) {
        g_autofree char *tool = g_find_program_in_path(((GStrv)plan->commands->pdata[i])[0]);
        describe_file(manifest, tool ? tool : "");
    }
    describe_compiler_build(manifest, plan->target->compiler);
    for (unsigned i = 0; i < plan->inputs->len; i++)
        describe_file(manifest, plan->inputs->pdata[i]);
    for (GStrv name = names; *name; name++) {
        g_autofree char *path = g_build_filename(plan->fixture->folder, *name, NULL);
        if (strcmp(*name, FIXTURE_FILE) != 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            describe_file(manifest, path);
    }
    return manifest;
}

/* Adds the headers, and what was built. */
static void describe_results(GString *manifest, const struct plan *plan, const struct build *build)
{
    for (unsigned rule = 1; rule <= plan->rules; rule++)
        describe_dependencies(manifest, build->folder, rule);
    describe_file(manifest, build->program);
}

static bool is_current(const struct plan *plan, const struct build *build, const char *manifest)
{
    g_autofree char *stored = NULL;

    if (!g_file_get_contents(manifest, &stored, NULL, NULL))
        return false;
    g_autoptr(GString) present = describe_inputs(plan);
    describe_results(present, plan, build);
    return strcmp(stored, present->str) == 0;
}

/* A compiler that is killed leaves its temporary files, so they go in a folder that we remove. */
static bool run_commands(const struct plan *plan, const struct build *build, struct pl_error *error)
{
    g_autofree char *scratch = make_unique_folder(g_get_tmp_dir(), "plumbline", error);
    bool is_sound = true;

    if (!scratch)
        return false;
    /* A compiler gets none of our descriptors, so it must not look for make's job server. */
    g_auto(GStrv) environment = g_environ_unsetenv(
        g_environ_unsetenv(g_environ_setenv(g_strdupv(plan->environment), "TMPDIR", scratch, TRUE),
                           "MAKEFLAGS"),
        "MFLAGS");
    for (unsigned i = 0; is_sound && i < plan->commands->len; i++) {
        struct process process = {.argv = plan->commands->pdata[i],
                                  .folder = build->folder,
                                  .environment = (const char *const *)environment,
                                  .log = build->log,
                                  .timeout = COMMAND_TIMEOUT};
        is_sound = run_process(&process, error);
    }
    remove_folder(scratch);
    return is_sound;
}

static bool run_plan(const struct plan *plan, const struct build *build, const char *manifest,
                     struct pl_error *error)
{
    /* Taken first, so that a source that is edited during the build makes it stale. */
    g_autoptr(GString) present = describe_inputs(plan);

    unlink(manifest);
    remove_folder(build->folder);
    if (!make_folder(build->folder, error) || !run_commands(plan, build, error))
        return false;
    describe_results(present, plan, build);
    return write_file(manifest, present->str, present->len, error);
}

bool build_fixture(const struct plan *plan, const char *cache, struct build *build,
                   struct pl_error *error)
{
    g_autofree char *name = folder_name(plan);

    *build = (struct build){.folder = g_build_filename(cache, name, NULL), .lock = -1};
    build->program = g_build_filename(build->folder, PROGRAM_FILE, NULL);
    build->log = g_build_filename(build->folder, "log", NULL);
    g_autofree char *manifest = g_build_filename(build->folder, "manifest", NULL);
    g_autofree char *lock = g_strconcat(build->folder, ".lock", NULL);

    if (!make_folder(cache, error))
        return false;
    build->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (build->lock < 0 || flock(build->lock, LOCK_SH) != 0)
        return pl_fail(error, "%s: %s", lock, g_strerror(errno));
    if (is_current(plan, build, manifest))
        return true;
    flock(build->lock, LOCK_EX);
    bool built = is_current(plan, build, manifest) || run_plan(plan, build, manifest, error);
    flock(build->lock, LOCK_SH);
    return built;
}

void build_release(struct build *build)
{
    if (build->lock >= 0)
        close(build->lock);
    g_free(build->folder);
    g_free(build->program);
    g_free(build->log);
}
