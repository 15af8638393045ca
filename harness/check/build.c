#include "harness/check/build.h"

#include "harness/check/toolchain.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"
#include "harness/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRAM "program"

enum {
    COMMAND_TIMEOUT = 600
};

struct plan {
    const struct fixture *fixture;
    const struct target *target;
    GPtrArray *commands; /* GStrv, to run in the build's folder */
    unsigned objects;
};

static char *expand(const char *text, const struct fixture *fixture, const struct target *target)
{
    GString *expanded = g_string_new(text);

    g_string_replace(expanded, "{arch}", target->arch->name, 0);
    g_string_replace(expanded, "{triplet}", target->arch->guest.triplet, 0);
    g_string_replace(expanded, "{fixture}", fixture->folder, 0);
    return g_string_free(expanded, FALSE);
}

static bool is_cpp(const char *source)
{
    return g_str_has_suffix(source, ".cc") || g_str_has_suffix(source, ".cpp");
}

static bool has_cpp(const struct section *section)
{
    for (const char *const *source = section_list(section, "sources"); *source; source++)
        if (is_cpp(*source))
            return true;
    return false;
}

static void add_words(GStrvBuilder *argv, const char *text)
{
    g_auto(GStrv) words = NULL;

    if (g_shell_parse_argv(text, NULL, &words, NULL))
        g_strv_builder_addv(argv, (const char **)words);
}

static void add_command(struct plan *plan, GStrvBuilder *builder)
{
    GStrv argv = g_strv_builder_end(builder);

    for (GStrv word = argv; *word; word++) {
        g_autofree char *written = *word;
        *word = expand(written, plan->fixture, plan->target);
    }
    g_ptr_array_add(plan->commands, argv);
    g_strv_builder_unref(builder);
}

static GStrvBuilder *begin_command(const struct plan *plan, const struct section *section, bool cpp)
{
    GStrvBuilder *argv = g_strv_builder_new();
    bool is_library = section != &plan->fixture->main;

    add_compiler(argv, plan->target, cpp);
    g_strv_builder_add(argv, "-g");
    section_gather(&plan->fixture->main, "cflags", plan->target, argv);
    add_words(argv, plan->target->flags);
    if (is_library) {
        g_strv_builder_add(argv, "-fPIC");
        section_gather(section, "cflags", plan->target, argv);
    }
    return argv;
}

/* Plans the compiles, and returns the link command so far. */
static GStrvBuilder *plan_objects(struct plan *plan, const struct section *section,
                                  const char *output)
{
    GStrvBuilder *link = begin_command(plan, section, has_cpp(section));
    g_autofree char *support = find_fixture_support();

    for (const char *const *source = section_list(section, "sources"); *source; source++) {
        GStrvBuilder *compile = begin_command(plan, section, is_cpp(*source));
        g_autofree char *path = g_canonicalize_filename(*source, plan->fixture->folder);
        g_autofree char *object = g_strdup_printf("%u.o", ++plan->objects);

        g_strv_builder_add_many(compile, "-I", support, "-MD", "-c", path, "-o", object, NULL);
        add_command(plan, compile);
        g_strv_builder_add(link, object);
    }
    g_strv_builder_add_many(link, "-o", output, NULL);
    return link;
}

static void plan_all(struct plan *plan)
{
    const struct fixture *fixture = plan->fixture;
    GStrvBuilder *program = plan_objects(plan, &fixture->main, PROGRAM);

    for (unsigned i = 0; i < fixture->libraries->len; i++) {
        const struct section *library = fixture->libraries->pdata[i];
        g_autofree char *name = g_strdup_printf("lib%s.so", library->name);
        GStrvBuilder *link = plan_objects(plan, library, name);

        g_strv_builder_add(link, "-shared");
        section_gather(library, "ldflags", plan->target, link);
        add_command(plan, link);
        if (section_flag(library, "link", true))
            g_strv_builder_add(program, name);
    }
    if (fixture->libraries->len)
        g_strv_builder_add(program, "-Wl,-rpath,$ORIGIN");
    section_gather(&fixture->main, "ldflags", plan->target, program);
    add_command(plan, program);

    for (const char *const *step = section_list(&fixture->main, "finish"); step && *step; step++) {
        GStrvBuilder *argv = g_strv_builder_new();
        add_words(argv, *step);
        add_command(plan, argv);
    }
}

bool build_is_possible(const struct fixture *fixture, const struct target *target,
                       struct pl_error *error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool cpp = has_cpp(&fixture->main);

    for (unsigned i = 0; i < fixture->libraries->len; i++)
        cpp |= has_cpp(fixture->libraries->pdata[i]);
    section_gather(&fixture->main, "requires", target, builder);
    g_auto(GStrv) needs = g_strv_builder_end(builder);
    for (GStrv need = needs; *need; need++) {
        g_autofree char *name = expand(*need, fixture, target);
        g_autofree char *program = g_find_program_in_path(name);
        if (!program && !(name[0] == '/' && g_file_test(name, G_FILE_TEST_EXISTS)))
            return pl_fail(error, "%s is not installed", name);
    }
    return toolchain_is_installed(target, cpp, error);
}

static char *folder_name(const struct plan *plan)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    for (unsigned i = 0; i < plan->commands->len; i++) {
        g_autofree char *line = quote_command(plan->commands->pdata[i]);
        g_checksum_update(sum, (const guchar *)line, (gssize)strlen(line) + 1);
    }
    return g_strdup_printf("%s-%s-%s-%.12s", plan->fixture->name, plan->target->arch->name,
                           plan->target->compiler, g_checksum_get_string(sum));
}

static void describe_file(GString *manifest, const char *path)
{
    struct stat status = {0};

    stat(path, &status);
    g_string_append_printf(manifest, "%lld %lld.%09ld %s\n", (long long)status.st_size,
                           (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec, path);
}

/* The compiler's list of what an object was made from is a make rule. */
static void describe_dependencies(GString *manifest, const char *folder, unsigned object)
{
    g_autofree char *path = g_strdup_printf("%s/%u.d", folder, object);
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

/* The tools, and every file of the fixture: a linker script, say, as well as the sources. */
static GString *describe_inputs(const struct plan *plan)
{
    GString *manifest = g_string_new(NULL);
    g_auto(GStrv) names = list_folder(plan->fixture->folder);

    for (unsigned i = 0; i < plan->commands->len; i++) {
        g_autofree char *tool = g_find_program_in_path(((GStrv)plan->commands->pdata[i])[0]);
        describe_file(manifest, tool ? tool : "");
    }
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
    for (unsigned object = 1; object <= plan->objects; object++)
        describe_dependencies(manifest, build->folder, object);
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

static bool run_plan(const struct plan *plan, const struct build *build, const char *manifest,
                     struct pl_error *error)
{
    /* Taken first, so that a source that is edited during the build makes it stale. */
    g_autoptr(GString) present = describe_inputs(plan);

    unlink(manifest);
    remove_folder(build->folder);
    if (!make_folder(build->folder, error))
        return false;
    for (unsigned i = 0; i < plan->commands->len; i++) {
        struct process process = {.argv = plan->commands->pdata[i],
                                  .folder = build->folder,
                                  .log = build->log,
                                  .timeout = COMMAND_TIMEOUT};
        if (!run_process(&process, error))
            return false;
    }
    describe_results(present, plan, build);
    return write_file(manifest, present->str, present->len, error);
}

bool build_fixture(const struct fixture *fixture, const struct target *target, const char *cache,
                   struct build *build, struct pl_error *error)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    struct plan plan = {fixture, target, commands, 0};

    plan_all(&plan);
    g_autofree char *name = folder_name(&plan);
    *build = (struct build){.folder = g_build_filename(cache, name, NULL), .lock = -1};
    build->program = g_build_filename(build->folder, PROGRAM, NULL);
    build->log = g_build_filename(build->folder, "log", NULL);
    g_autofree char *manifest = g_build_filename(build->folder, "manifest", NULL);
    g_autofree char *lock = g_strconcat(build->folder, ".lock", NULL);

    if (!make_folder(cache, error))
        return false;
    build->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (build->lock < 0 || flock(build->lock, LOCK_SH) != 0)
        return pl_fail(error, "%s: %s", lock, g_strerror(errno));
    if (is_current(&plan, build, manifest))
        return true;
    flock(build->lock, LOCK_EX);
    bool built = is_current(&plan, build, manifest) || run_plan(&plan, build, manifest, error);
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
