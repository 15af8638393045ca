/* plumbline inject: a recording's jitted code as ELF images and mappings, for other tools. */
#include "engine/plumbline.h"
#include "harness/commands/command.h"
#include "harness/support/output_file.h"
#include "harness/support/same_file.h"
#include "harness/views/input.h"

#include <errno.h>
#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <unistd.h>

/* The recording is read twice, so a piped one goes into a file with no name. Returns its
 * descriptor.
 */
static int spool_standard_input(struct pl_error *error)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("plumbline-XXXXXX", &path, &problem);

    if (descriptor >= 0) {
        g_autoptr(GInputStream) from = g_unix_input_stream_new(STDIN_FILENO, FALSE);
        g_autoptr(GOutputStream) to = g_unix_output_stream_new(descriptor, FALSE);
        unlink(path);
        if (g_output_stream_splice(to, from, G_OUTPUT_STREAM_SPLICE_NONE, NULL, &problem) >= 0)
            return descriptor;
        close(descriptor);
    }
    pl_fail(error, "standard input: %s", problem->message);
    return -1;
}

static bool inject(struct pl_injection injection, const char *output, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    struct pl_injection_summary summary;

    if (!output_file_open_private(&file, output, error))
        return false;
    if (g_mkdir_with_parents(injection.folder, 0777) != 0)
        return pl_fail(error, "%s: %s", injection.folder, g_strerror(errno));
    injection.output = file.stream;
    if (!pl_inject_jit(&injection, &summary, error) || !output_file_commit(&file, error))
        return false;
    if (summary.dumps)
        say("wrote %s, and %zu image%s in %s; the dumps hold %zu function%s", output,
            summary.images, summary.images == 1 ? "" : "s", injection.folder, summary.functions,
            summary.functions == 1 ? "" : "s");
    else
        say("warning: no recorded process mapped a jit-PID.dump file, so %s has nothing new",
            output);
    return true;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_auto(Input) input = {0};
    g_autofree char *output = NULL;
    g_autofree char *folder = NULL;
    gboolean jit = FALSE, all = FALSE;
    const GOptionEntry entries[] = {
        {"jit", 'j', 0, G_OPTION_ARG_NONE, &jit, "Add the code of the recording's jitdump files",
         NULL},
        INPUT_OPTIONS(input),
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The new recording", "FILE"},
        {"jit-dir", 0, 0, G_OPTION_ARG_FILENAME, &folder,
         "Where the images go (beside the new recording)", "DIR"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Also write the code that no sample touches", NULL},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    const char *path = input.path ? input.path : "perf.data";
    struct pl_error error;

    if (!operands)
        return EXIT_TROUBLE;
    if (!jit)
        return fail_usage(command, "say what to inject: --jit");
    if (!output || strcmp(output, "-") == 0)
        return fail_usage(command, "name a file for the new recording with -o");
    if (is_same_file(path, output))
        return fail_usage(command, "the new recording would replace the input");

    bool is_piped = strcmp(path, "-") == 0;
    int spooled = is_piped ? spool_standard_input(&error) : -1;
    if (is_piped && spooled < 0)
        return fail_with(&error);
    g_autofree char *spooled_path = g_strdup_printf("/proc/self/fd/%d", spooled);
    g_autofree char *beside = g_path_get_dirname(output);
    g_autofree char *absolute = g_canonicalize_filename(folder ? folder : beside, NULL);
    bool done = inject((struct pl_injection){.input = is_piped ? spooled_path : path,
                                             .options = {.sysroot = input.sysroot,
                                                         .tables_only = input.tables_only},
                                             .folder = absolute,
                                             .all = all,
                                             .save = write_file},
                       output, &error);
    if (is_piped)
        close(spooled);
    return done ? EXIT_FINE : fail_with(&error);
}

static const struct command inject_command = {
    .name = "inject",
    .summary = "Turn jitted code into ELF images and mappings, for other tools",
    .examples = "  plumbline inject --jit -i perf.data -o jitted.data\n"
                "  plumbline inject --jit --all --jit-dir images -o jitted.data\n",
    .run = run,
};
REGISTER(command, inject_command);
