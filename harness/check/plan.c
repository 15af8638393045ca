#include "harness/check/plan.h"

#include "harness/check/toolchain.h"
#include "harness/support/installation.h"
#include "harness/support/typed_file.h"

/* The first reason stands. */
static void note_lack(struct plan *plan, enum readiness readiness, const struct pl_error *error)
{
    if (plan->readiness != READY || readiness == READY)
        return;
    plan->readiness = readiness;
    plan->lack = *error;
}

/* Only for text from fixture.ini. The folder goes in last, since its own name may have braces. */
static char *expand(const struct plan *plan, const char *text)
{
    GString *expanded = g_string_new(text);

    g_string_replace(expanded, "{arch}", plan->target->arch->name, 0);
    g_string_replace(expanded, "{triplet}", plan->target->arch->guest.triplet, 0);
    if (host_arch())
        g_string_replace(expanded, "{host}", host_arch()->guest.multiarch, 0);
    g_string_replace(expanded, "{fixture}", plan->fixture->folder, 0);
    return g_string_free(expanded, FALSE);
}

static void add_expanded(const struct plan *plan, GStrvBuilder *argv, const char *prefix,
                         GStrv words)
{
    for (; words && *words; words++) {
        g_autofree char *expanded = expand(plan, *words);
        g_autofree char *word = g_strconcat(prefix, expanded, NULL);
        g_strv_builder_add(argv, word);
    }
}

static void add_words(const struct plan *plan, GStrvBuilder *argv, const char *text)
{
    g_auto(GStrv) words = NULL;

    g_shell_parse_argv(text, NULL, &words, NULL);
    add_expanded(plan, argv, "", words);
}

static GStrv gather(const struct plan *plan, const struct section *section, const char *key)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    section_gather(section, key, plan->target, builder);
    return g_strv_builder_end(builder);
}

static void add_key(const struct plan *plan, GStrvBuilder *argv, const struct section *section,
                    const char *key)
{
    g_auto(GStrv) words = gather(plan, section, key);
    add_expanded(plan, argv, "", words);
}

static void add_command(struct plan *plan, GStrvBuilder *builder)
{
    g_ptr_array_add(plan->commands, g_strv_builder_end(builder));
    g_strv_builder_unref(builder);
}

static char *source_path(const struct plan *plan, const char *source)
{
    g_autofree char *name = expand(plan, source);
    return g_canonicalize_filename(name, plan->fixture->folder);
}

static char *support_path(const char *name)
{
    g_autofree char *support = find_fixture_support();
    return g_build_filename(support, name, NULL);
}

static GStrvBuilder *start_command(struct plan *plan, bool is_cpp)
{
    const struct compiler *compiler = plan->target->compiler;
    GStrvBuilder *argv = g_strv_builder_new();
    struct pl_error error;

    note_lack(plan, compiler->family->start(compiler, plan->target->arch, is_cpp, argv, &error),
              &error);
    return argv;
}

static void add_flags(const struct plan *plan, GStrvBuilder *argv)
{
    add_key(plan, argv, &plan->fixture->main, "cflags");
    add_words(plan, argv, plan->target->flags);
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

/* required is a set from requires-flags. */
static GStrvBuilder *start_toolchain(struct plan *plan, bool cpp, const char *required)
{
    GStrvBuilder *argv = start_command(plan, cpp);
    struct pl_error error;

    g_strv_builder_add(argv, "-g");
    if (fixture_uses_musl(plan->fixture, plan->target) &&
        !add_musl_flags(argv, plan->target, &error))
        note_lack(plan, NOT_SUPPORTED, &error);
    add_words(plan, argv, required);
    return argv;
}

static GStrvBuilder *start_c(struct plan *plan, const struct section *section, bool cpp,
                             const char *required)
{
    GStrvBuilder *argv = start_toolchain(plan, cpp, required);

    add_flags(plan, argv);
    if (section != &plan->fixture->main) {
        g_strv_builder_add(argv, "-fPIC");
        add_key(plan, argv, section, "cflags");
    }
    return argv;
}

/* The first set of requires-flags with which an empty program can be built. cflags are left out, so
 * that a mistake in them is a failure and not a skip. */
static const char *choose_required_flags(struct plan *plan)
{
    const struct section *main = &plan->fixture->main;
    const char *const *sets = section_choose(main, "requires-flags", plan->target);
    g_autofree char *empty = support_path("empty.c");
    struct pl_error first, error;

    for (const char *const *set = sets; set && *set; set++) {
        g_autoptr(GStrvBuilder) builder = start_toolchain(plan, has_cpp(main), *set);
        add_words(plan, builder, plan->target->flags);
        g_strv_builder_add(builder, empty);
        g_auto(GStrv) argv = g_strv_builder_end(builder);
        if (plan->readiness != READY ||
            ask_compiler((const char *const *)argv, set == sets ? &first : &error))
            return *set;
    }
    if (sets) {
        pl_fail(&error, "the toolchain cannot build with its flags: %s", first.message);
        note_lack(plan, NOT_SUPPORTED, &error);
    }
    return "";
}

/* Plans the compiles, and returns the link command so far. */
static GStrvBuilder *plan_objects(struct plan *plan, const struct section *section,
                                  const char *required, const char *output)
{
    GStrvBuilder *link = start_c(plan, section, has_cpp(section), required);
    g_autofree char *support = find_fixture_support();

    for (const char *const *source = section_list(section, "sources"); *source; source++) {
        GStrvBuilder *compile = start_c(plan, section, is_cpp(*source), required);
        g_autofree char *path = source_path(plan, *source);
        g_autofree char *object = g_strdup_printf("%u.o", ++plan->rules);

        g_strv_builder_add_many(compile, "-I", support, "-MD", "-c", path, "-o", object, NULL);
        add_command(plan, compile);
        g_strv_builder_add(link, object);
    }
    g_strv_builder_add_many(link, "-o", output, NULL);
    return link;
}

static void plan_c(struct plan *plan)
{
    const struct fixture *fixture = plan->fixture;
    const char *required = choose_required_flags(plan);
    GStrvBuilder *program = plan_objects(plan, &fixture->main, required, PROGRAM_FILE);

    for (unsigned i = 0; i < fixture->libraries->len; i++) {
        const struct section *library = fixture->libraries->pdata[i];
        g_autofree char *name = g_strdup_printf("lib%s.so", library->name);
        GStrvBuilder *link = plan_objects(plan, library, required, name);

        g_strv_builder_add(link, "-shared");
        add_key(plan, link, library, "ldflags");
        add_command(plan, link);
        if (section_flag(library, "link", true))
            g_strv_builder_add(program, name);
    }
    if (fixture->libraries->len)
        g_strv_builder_add(program, "-Wl,-rpath,$ORIGIN");
    add_key(plan, program, &fixture->main, "ldflags");
    add_command(plan, program);
}

/* Without modules, `import "fixture"` finds our package, and nothing is ever downloaded. The C
 * compiler runs only for a program that imports "C". */
static void set_up_go(struct plan *plan)
{
    g_autofree char *path = support_path("go");
    g_autofree char *gcc = g_strconcat(plan->target->arch->guest.triplet, "-gcc", NULL);
    const char *const settings[][2] = {
        {"GOOS", "linux"},      {"GOARCH", plan->target->arch->guest.go},
        {"GO111MODULE", "off"}, {"GOTOOLCHAIN", "local"},
        {"GOPATH", path},       {"GOFLAGS", ""},
        {"CGO_ENABLED", "1"},   {"CC", gcc},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        plan->environment =
            g_environ_setenv(plan->environment, settings[i][0], settings[i][1], TRUE);
    g_ptr_array_add(plan->inputs, support_path("go/src/fixture/fixture.go"));
}

static void plan_go(struct plan *plan)
{
    const struct section *main = &plan->fixture->main;
    GStrvBuilder *argv = start_command(plan, false);
    g_auto(GStrv) ldflags = gather(plan, main, "ldflags");
    g_autofree char *joined = g_strjoinv(" ", ldflags);

    set_up_go(plan);
    g_strv_builder_add_many(argv, "build", "-o", PROGRAM_FILE, NULL);
    if (joined[0])
        add_expanded(plan, argv, "-ldflags=", (char *[]){joined, NULL});
    add_flags(plan, argv);
    for (const char *const *source = section_list(main, "sources"); *source; source++) {
        char *path = source_path(plan, *source);
        g_strv_builder_add(argv, path);
        g_ptr_array_add(plan->inputs, path);
    }
    add_command(plan, argv);
}

static GStrvBuilder *start_crate(struct plan *plan, const char *root)
{
    GStrvBuilder *argv = start_command(plan, false);
    g_autofree char *emit = g_strdup_printf("--emit=link,dep-info=%u.d", ++plan->rules);

    g_strv_builder_add_many(argv, "-g", "--edition=2021", emit, root, NULL);
    add_flags(plan, argv);
    return argv;
}

/* rustc is given the crate's root, and finds the modules by itself. */
static void plan_rust(struct plan *plan)
{
    const struct section *main = &plan->fixture->main;
    const char *const *sources = section_list(main, "sources");
    g_autofree char *support = support_path("fixture.rs");
    g_autofree char *root =
        source_path(plan, g_strv_contains(sources, "main.rs") ? "main.rs" : sources[0]);
    g_auto(GStrv) ldflags = gather(plan, main, "ldflags");
    GStrvBuilder *library = start_crate(plan, support), *program = start_crate(plan, root);

    g_strv_builder_add(library, "--crate-type=rlib");
    add_command(plan, library);
    g_strv_builder_add_many(program, "--crate-name=" PROGRAM_FILE,
                            "--extern=fixture=libfixture.rlib", NULL);
    add_expanded(plan, program, "-Clink-arg=", ldflags);
    add_command(plan, program);
}

static bool is_present(const char *name, struct pl_error *error)
{
    g_autofree char *program = g_find_program_in_path(name);

    return program || (name[0] == '/' && g_file_test(name, G_FILE_TEST_EXISTS)) ||
           pl_fail(error, "%s is not installed", name);
}

/* An item with spaces is several names, unless it is one file's. */
static void check_requirements(struct plan *plan)
{
    g_auto(GStrv) items = gather(plan, &plan->fixture->main, "requires");
    struct pl_error error;

    for (GStrv item = items; *item; item++) {
        g_autofree char *whole = expand(plan, *item);
        g_auto(GStrv) words = split_list(is_present(whole, &error) ? "" : *item, " \t");
        for (GStrv word = words; *word; word++) {
            g_autofree char *name = expand(plan, *word);
            note_lack(plan, is_present(name, &error) ? READY : NOT_INSTALLED, &error);
        }
    }
}

void plan_make(struct plan *plan, const struct fixture *fixture, const struct target *target)
{
    static void (*const planners[LANGUAGE_COUNT])(struct plan * plan) = {
        [LANGUAGE_C] = plan_c, [LANGUAGE_GO] = plan_go, [LANGUAGE_RUST] = plan_rust};

    *plan = (struct plan){
        .fixture = fixture,
        .target = target,
        .commands = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
        .environment = g_get_environ(),
        .inputs = g_ptr_array_new_with_free_func(g_free),
    };
    check_requirements(plan);
    planners[fixture->language](plan);
    for (const char *const *step = section_list(&fixture->main, "finish"); step && *step; step++) {
        GStrvBuilder *argv = g_strv_builder_new();
        add_words(plan, argv, *step);
        add_command(plan, argv);
    }
}

void plan_clear(struct plan *plan)
{
    g_ptr_array_unref(plan->commands);
    g_ptr_array_unref(plan->inputs);
    g_strfreev(plan->environment);
}
