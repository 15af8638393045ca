#include "harness/check/compiler.h"

#include "harness/support/installation.h"
#include "harness/support/process.h"

/* The standard libraries that ci/bootstrap unpacks are for this one, whichever comes first in PATH.
 */
#define DEBIAN_RUSTC "/usr/bin/rustc"

struct compiler_answer {
    GOnce once;
    const char *const *argv;
    char *problem;
};

static void *ask(void *data)
{
    struct compiler_answer *answer = data;
    struct pl_error error;
    char *text = ask_process(answer->argv, &error);

    answer->problem = text ? NULL : g_strdup(error.message);
    return text;
}

const char *ask_compiler(const char *const *argv, struct pl_error *error)
{
    static GMutex lock;
    static GHashTable *answers;
    g_autofree char *command = quote_command(argv);

    g_mutex_lock(&lock);
    if (!answers)
        answers = g_hash_table_new(g_str_hash, g_str_equal);
    struct compiler_answer *answer = g_hash_table_lookup(answers, command);
    if (!answer) {
        answer = g_new0(struct compiler_answer, 1);
        answer->argv = argv; /* this thread does not return before it has been used */
        g_hash_table_insert(answers, g_steal_pointer(&command), answer);
    }
    g_mutex_unlock(&lock);

    const char *text = g_once(&answer->once, ask, answer);
    if (!text)
        pl_fail(error, "%s", answer->problem);
    return text;
}

static bool is_installed(const char *program, struct pl_error *error)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path || pl_fail(error, "%s is not installed", program);
}

static enum readiness add_program(GStrvBuilder *argv, const char *program, struct pl_error *error)
{
    g_strv_builder_add(argv, program);
    return is_installed(program, error) ? READY : NOT_INSTALLED;
}

static char *cross_tool(const struct pl_arch *arch, const char *name)
{
    return g_strconcat(arch->guest.triplet, "-", name, NULL);
}

static bool gcc_builds_for(const char *program, const struct pl_arch *arch)
{
    struct pl_error ignored;
    const char *triplet = ask_compiler((const char *[]){program, "-dumpmachine", NULL}, &ignored);
    g_autofree char *machine = triplet ? g_strndup(triplet, strcspn(triplet, "-")) : NULL;
    g_autofree char *start = g_strconcat(machine ? machine : "", "-", NULL);

    return machine &&
           (pl_arch_by_machine(machine) == arch || g_str_has_prefix(arch->guest.triplet, start));
}

/* Turns one driver's name into that for the language: xgcc and xg++, or cc and c++. */
static void append_driver(GString *out, const char *name, bool is_cpp)
{
    static const char *const pairs[][2] = {{"gcc", "g++"}, {"cc", "c++"}};

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        const char *place = g_strrstr(name, pairs[i][0]) ?: g_strrstr(name, pairs[i][1]);
        if (place) {
            g_string_append_printf(out, "%.*s%s%s", (int)(place - name), name, pairs[i][is_cpp],
                                   place + strlen(pairs[i][place[1] == '+']));
            return;
        }
    }
    g_string_append(out, name);
}

static const char *after_triplet(const char *name)
{
    for (const struct pl_arch *const *arch = pl_architectures; *arch; arch++) {
        g_autofree char *prefix = cross_tool(*arch, "");
        if (g_str_has_prefix(name, prefix))
            return name + strlen(prefix);
    }
    return name;
}

/* A gcc builds for one architecture. Its siblings have their triplet before the same name. */
static enum readiness start_gcc(const struct compiler *compiler, const struct pl_arch *arch,
                                bool is_cpp, GStrvBuilder *argv, struct pl_error *error)
{
    const char *given = compiler->program ? compiler->program : "gcc";
    const char *name = strrchr(given, '/') ? strrchr(given, '/') + 1 : given;
    g_autoptr(GString) program = g_string_new_len(given, name - given);

    if (!compiler->program || !gcc_builds_for(given, arch)) {
        g_string_append_printf(program, "%s-", arch->guest.triplet);
        name = after_triplet(name);
    }
    append_driver(program, name, is_cpp);
    return add_program(argv, program->str, error);
}

/* It takes its libraries and its linker from the cross gcc. */
static enum readiness start_clang(const struct compiler *compiler, const struct pl_arch *arch,
                                  bool is_cpp, GStrvBuilder *argv, struct pl_error *error)
{
    g_autofree char *target = g_strconcat("--target=", arch->guest.triplet, NULL);
    g_autofree char *gcc = cross_tool(arch, is_cpp ? "g++" : "gcc");
    enum readiness readiness = add_program(argv, compiler->program ?: "clang", error);

    /* Its name may be that of either driver. */
    g_strv_builder_add(argv, is_cpp ? "--driver-mode=g++" : "--driver-mode=gcc");
    g_strv_builder_add_many(argv, target, "-Qunused-arguments", NULL);
    return readiness == READY && is_installed(gcc, error) ? READY : NOT_INSTALLED;
}

static enum readiness start_go(const struct compiler *compiler,
                               const struct pl_arch *arch G_GNUC_UNUSED, bool is_cpp G_GNUC_UNUSED,
                               GStrvBuilder *argv, struct pl_error *error)
{
    return add_program(argv, compiler->program ?: "go", error);
}

static bool rustc_has_library(const char *rustc, const struct pl_arch *arch)
{
    const char *argv[] = {rustc, "--print=target-libdir", "--target", arch->guest.rust, NULL};
    struct pl_error ignored;
    const char *folder = ask_compiler(argv, &ignored);

    return folder && g_file_test(folder, G_FILE_TEST_IS_DIR);
}

static enum readiness start_rustc(const struct compiler *compiler, const struct pl_arch *arch,
                                  bool is_cpp G_GNUC_UNUSED, GStrvBuilder *argv,
                                  struct pl_error *error)
{
    const char *rustc = compiler->program ?: "rustc";
    g_autofree char *gcc = cross_tool(arch, "gcc");
    g_autofree char *linker = g_strconcat("-Clinker=", gcc, NULL);
    g_autofree char *unpacked = find_unpacked("rust", arch->name);

    if (!is_installed(rustc, error) || !is_installed(gcc, error))
        return NOT_INSTALLED;
    if (rustc_has_library(rustc, arch)) {
        g_strv_builder_add(argv, rustc);
    } else if (unpacked && !compiler->program && is_installed(DEBIAN_RUSTC, error)) {
        g_autofree char *sysroot = g_strconcat("--sysroot=", unpacked, "/usr", NULL);
        g_strv_builder_add_many(argv, DEBIAN_RUSTC, sysroot, NULL);
    } else {
        pl_fail(error, "%s has no standard library for %s", compiler->name, arch->guest.rust);
        return NOT_SUPPORTED;
    }
    g_strv_builder_add_many(argv, "--target", arch->guest.rust, linker, NULL);
    return READY;
}

#define USUAL(name, ...)                                                                           \
    (&(const struct compiler){&(const struct family){name, __VA_ARGS__}, name, NULL})

const struct compiler *const usual_compilers[] = {
    USUAL("gcc", LANGUAGE_C, NULL, "-v", "^gcc version (\\d+)", "-nostdinc", start_gcc),
    USUAL("clang", LANGUAGE_C, "clang", "-v", "clang version (\\d+)", "-nostdlibinc", start_clang),
    USUAL("go", LANGUAGE_GO, "golang-go", "version", "^go version .*?go(\\d+\\.\\d+)", NULL,
          start_go),
    USUAL("rustc", LANGUAGE_RUST, "rustc", "--version", "^rustc (\\d+\\.\\d+)", NULL, start_rustc),
    NULL,
};

const struct compiler *usual_compiler(const char *name)
{
    for (const struct compiler *const *usual = usual_compilers; *usual; usual++)
        if (g_ascii_strcasecmp((*usual)->name, name) == 0)
            return *usual;
    return NULL;
}

/* NULL unless the program is of that family. */
static char *version_of(const char *program, const struct family *family)
{
    struct pl_error ignored;
    const char *text =
        ask_compiler((const char *[]){program, family->version_option, NULL}, &ignored);
    g_autoptr(GRegex) pattern =
        g_regex_new(family->version_pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return text && g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

const struct compiler *find_compiler(const char *name, struct pl_error *error)
{
    static GSList *named;
    g_autofree char *program =
        strchr(name, '/') ? g_canonicalize_filename(name, NULL) : g_strdup(name);

    if (usual_compiler(name))
        return usual_compiler(name);
    for (const GSList *known = named; known; known = known->next)
        if (strcmp(((const struct compiler *)known->data)->program, program) == 0)
            return known->data;
    if (!is_installed(program, error)) {
        pl_fail(error,
                "there is no compiler %s; besides any that is installed, there are: gcc, clang, "
                "go, rustc",
                name);
        return NULL;
    }
    for (const struct compiler *const *usual = usual_compilers; *usual; usual++) {
        g_autofree char *version = version_of(program, (*usual)->family);
        if (!version)
            continue;
        struct compiler found = {(*usual)->family, g_strdup(name), g_steal_pointer(&program)};
        named = g_slist_prepend(named, g_memdup2(&found, sizeof(found)));
        return named->data;
    }
    pl_fail(error, "%s does not give its version as gcc, clang, go or rustc would", name);
    return NULL;
}

char *describe_compiler(const struct compiler *compiler, const struct pl_arch *arch)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    struct pl_error ignored;
    bool ready = compiler->family->start(compiler, arch, false, builder, &ignored) == READY;
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *version = ready ? version_of(argv[0], compiler->family) : NULL;

    return g_strconcat(compiler->family->name, " ", version ? version : "0", NULL);
}
