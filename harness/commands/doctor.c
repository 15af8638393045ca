/* plumbline doctor: tries each architecture's tools on a small program, and says what is lacking.
 */
#include "harness/check/toolchain.h"
#include "harness/commands/command.h"
#include "harness/commands/options.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/output_file.h"
#include "harness/support/process.h"

enum {
    TIMEOUT = 60
};

/* The examination of one architecture, or with no arch, of the tools that serve them all. */
struct visit {
    const struct pl_arch *arch;
    const char *folder;
    json_t *findings;
};

/* problem is NULL for something that works. Returns whether it does. */
static bool note(const struct visit *visit, const char *need, bool required, const char *problem,
                 const char *remedy)
{
    json_array_append_new(visit->findings, json_pack("{ss? ss sb sb so so}", "arch",
                                                     visit->arch ? visit->arch->name : NULL, "need",
                                                     need, "required", required, "ok", !problem,
                                                     "problem", json_text(problem), "remedy",
                                                     json_text(problem ? remedy : NULL)));
    return !problem;
}

static bool try_command(const struct visit *visit, const char *const *argv, struct pl_error *error)
{
    g_autofree char *log = g_build_filename(visit->folder, "log", NULL);
    return run_process(
        &(struct process){.argv = argv, .folder = visit->folder, .log = log, .timeout = TIMEOUT},
        error);
}

/* Debian's cross g++ brings the cross gcc and the libc to link with; clang needs those too. */
static char *compiler_remedy(const struct pl_arch *arch, const struct family *family)
{
    g_autofree char *triplet = g_strdelimit(g_strdup(arch->guest.triplet), "_", '-');
    bool is_host = arch == host_arch();

    return g_strconcat("apt-get install ", family->package ? family->package : "",
                       family->package ? " " : "", is_host ? "g++" : "g++-", is_host ? "" : triplet,
                       NULL);
}

/* The program that it builds is named after the need. */
static bool examine_compiler(const struct visit *visit, const char *need, const char *name,
                             bool is_cpp)
{
    const struct compiler *compiler = usual_compiler(name);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *remedy = compiler_remedy(visit->arch, compiler->family);
    struct pl_error error;
    bool ready = compiler->family->start(compiler, visit->arch, is_cpp, builder, &error) == READY;

    g_strv_builder_add_many(builder, "-x", is_cpp ? "c++" : "c", "main.c", "-o", need, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    bool works = ready && try_command(visit, (const char *const *)argv, &error);
    return note(visit, need, true, works ? NULL : error.message, remedy);
}

/* Only some fixtures need these. */
static void examine_languages(const struct visit *visit)
{
    const struct target target = {
        .arch = visit->arch, .compiler = usual_compiler("gcc"), .flags = ""};
    g_autoptr(GStrvBuilder) unused = g_strv_builder_new();
    static const char remedy[] = "`ci/bootstrap check` in plumbline's source, where Debian has it";
    struct pl_error error;

    for (const struct compiler *const *each = usual_compilers; *each; each++) {
        const struct family *family = (*each)->family;
        if (family->language == LANGUAGE_C)
            continue;
        enum readiness readiness = family->start(*each, visit->arch, false, unused, &error);
        g_autofree char *install = g_strconcat("apt-get install ", family->package, NULL);
        note(visit, family->name, false, readiness == READY ? NULL : error.message,
             readiness == NOT_INSTALLED ? install : remedy);
    }
    note(visit, "musl", false, add_musl_flags(unused, &target, &error) ? NULL : error.message,
         remedy);
}

static void examine_recorder(const struct visit *visit, const char *program)
{
    struct pl_error error;
    g_autofree char *self = find_self();
    g_autofree char *plugin = find_plugin(&error);
    const char *const argv[] = {self, "record",       "--probe", "main", "--max-samples",
                                "1",  "--stack-size", "0",       "--",   program,
                                NULL};

    if (!plugin)
        note(visit, "recorder", true, error.message, "build and install plumbline again");
    else
        note(visit, "recorder", true, try_command(visit, argv, &error) ? NULL : error.message,
             "QEMU must be linked dynamically and load plugins; "
             "`PLUMBLINE_BUILD_QEMU=1 ci/bootstrap` in plumbline's source builds one");
}

static void examine_libc(const struct visit *visit)
{
    g_autofree char *libc = describe_glibc(visit->arch);
    g_autofree char *problem =
        g_strdup_printf("this is %s, so goldens that show libc's insides are skipped", libc);
    g_autofree char *unpack = g_strdup_printf(
        "ci/bootstrap unpacks one where Debian has the port; or unpack libc6 and libc6-dbg into "
        "sysroot/%s under a folder, and set PLUMBLINE_DEPS to that folder",
        visit->arch->name);

    note(visit, "libc debug info", false, strstr(libc, " with debug info") ? NULL : problem,
         visit->arch == host_arch() ? "apt-get install libc6-dbg" : unpack);
}

static void examine_architecture(const struct visit *visit)
{
    struct pl_error error;
    g_autofree char *emulator = find_emulator(visit->arch, &error);
    bool builds = examine_compiler(visit, "gcc", "gcc", false);

    examine_compiler(visit, "g++", "gcc", true);
    examine_compiler(visit, "clang", "clang", false);
    note(visit, "qemu", true, emulator ? NULL : error.message, "apt-get install qemu-user");
    if (builds && emulator)
        examine_recorder(visit, "./gcc");
    examine_libc(visit);
    examine_languages(visit);
}

static void examine_tools(const struct visit *visit)
{
    static const struct {
        const char *program, *package, *use;
    } tools[] = {
        {"ld.lld", "lld", "fixtures that link with it"},
        {"dwz", "dwz", "fixtures that share debug info"},
        {"perf", "linux-perf", "--profiler perf"},
        {"llvm-symbolizer", "llvm", "--profiler llvm-symbolizer"},
        {"addr2line", "binutils", "--profiler addr2line"},
        {"eu-addr2line", "elfutils", "--profiler eu-addr2line"},
        {"valgrind", "valgrind", "check --valgrind"},
        {"bats", "bats bats-assert bats-support", "the bats helpers"},
        {"jq", "jq", "the bats helpers"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        g_autofree char *path = g_find_program_in_path(tools[i].program);
        g_autofree char *problem = g_strconcat("not installed; needed for ", tools[i].use, NULL);
        g_autofree char *remedy = g_strconcat("apt-get install ", tools[i].package, NULL);
        note(visit, tools[i].program, false, path ? NULL : problem, remedy);
    }
}

static const char *text_of(const json_t *finding, const char *key)
{
    return json_string_value(json_object_get(finding, key));
}

static void print_findings(const char *heading, const json_t *findings, bool ready)
{
    g_autoptr(GString) working = g_string_new(NULL);
    g_autoptr(GString) lacking = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (!text_of(finding, "problem")) {
            g_string_append_printf(working, "%s%s", working->len ? ", " : "; has ",
                                   text_of(finding, "need"));
            continue;
        }
        g_autofree char *problem = printable(text_of(finding, "problem"));
        g_string_append_printf(lacking, "  lacks %s: %s\n    to get it: %s\n",
                               text_of(finding, "need"), problem, text_of(finding, "remedy"));
    }
    printf("%s: %s%s\n%s", heading, ready ? "ready" : "NOT READY", working->str, lacking->str);
}

/* Returns whether all that is required works. */
static bool examine(const struct pl_arch *arch, const char *folder, bool as_json)
{
    struct visit visit = {arch, folder, json_array()};
    bool ready = true;

    (arch ? examine_architecture : examine_tools)(&visit);
    for (size_t i = 0; i < json_array_size(visit.findings); i++) {
        json_t *finding = json_array_get(visit.findings, i);
        if (text_of(finding, "problem") && json_is_true(json_object_get(finding, "required")))
            ready = false;
        if (as_json)
            print_json(json_incref(finding));
    }
    if (!as_json)
        print_findings(arch ? arch->name : "optional tools", visit.findings, ready);
    fflush(stdout);
    json_decref(visit.findings);
    return ready;
}

static enum exit_status examine_all(const char *const *names, bool as_json)
{
    static const char source[] = "#include <stdlib.h>\nint main(void) { return EXIT_SUCCESS; }\n";
    g_autofree char *work = find_work_folder();
    struct pl_error error;
    g_autofree char *folder =
        make_folder(work, &error) ? make_unique_folder(work, "doctor", &error) : NULL;

    if (!folder)
        return fail_with(&error);
    g_autofree char *path = g_build_filename(folder, "main.c", NULL);
    bool written = write_file(path, source, strlen(source), &error), ready = true;
    for (const struct pl_arch *const *arch = pl_architectures; written && *arch; arch++)
        if (!names || g_strv_contains(names, (*arch)->name))
            ready &= examine(*arch, folder, as_json);
    remove_folder(folder);
    if (!written)
        return fail_with(&error);
    examine(NULL, NULL, as_json);
    return ready ? EXIT_FINE : EXIT_CHECK_FAILED;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(GStrv) lists = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &lists, "Only these architectures", "LIST"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "One JSON object for each need", NULL},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands)
        return EXIT_TROUBLE;
    if (!read_architectures(&lists, &error))
        return fail_with(&error);
    return examine_all((const char *const *)lists, as_json);
}

static const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say what each architecture lacks on this machine, and how to get it",
    .examples = "  plumbline doctor\n"
                "  plumbline doctor --arch s390x,arm --json\n",
    .run = run,
};
REGISTER(command, doctor_command);
