/* plumbline record: a perf.data file and its truth, from a run under qemu-user. */
#include "harness/commands/command.h"
#include "harness/recorder/recorder.h"

#include <inttypes.h>

#define UNSET G_MININT64

static enum exit_status run(const struct command *command, char **arguments)
{
    g_autofree char *output = NULL;
    g_autofree char *sysroot = NULL;
    g_autofree char *agent = NULL;
    g_autofree char *context = NULL;
    g_autofree char *seed = NULL;
    g_auto(GStrv) probes = NULL;
    g_auto(GStrv) start = NULL;
    gboolean memory = FALSE, objects = FALSE, distinct = FALSE;
    gint64 every = UNSET, stack_size = DEFAULT_STACK_SIZE, timeout = DEFAULT_TIMEOUT;
    gint64 max_samples = 0, max_size = 4096;
    const GOptionEntry entries[] = {
        {"every", 0, 0, G_OPTION_ARG_INT64, &every, "Sample every N instructions (10000)", "N"},
        {"probe", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &probes,
         "Sample each entry to a function; may be repeated", "SYMBOL"},
        {"memory", 0, 0, G_OPTION_ARG_NONE, &memory, "Sample each memory access", NULL},
        {"objects", 0, 0, G_OPTION_ARG_NONE, &objects,
         "Sample a few accesses of each instruction, and note what objects they touch", NULL},
        {"distinct", 0, 0, G_OPTION_ARG_NONE, &distinct,
         "Sample each instruction once for each stack that it runs with", NULL},
        {"context", 0, 0, G_OPTION_ARG_STRING, &context,
         "Like --distinct, but only N callers tell two stacks apart", "N|all"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &seed,
         "Give the program the same random bytes in every run", "N"},
        {"start", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &start,
         "Take no sample until this function is entered", "SYMBOL"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "The recording (perf.data); the truth goes to FILE.truth", "FILE"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot,
         "The root of the program's interpreter and libraries", "DIR"},
        {"stack-size", 0, 0, G_OPTION_ARG_INT64, &stack_size,
         "Bytes of stack in a sample (32768); 0 for no backtraces", "BYTES"},
        {"timeout", 0, 0, G_OPTION_ARG_INT64, &timeout,
         "Stop the program after this long (120); 0 for never", "SECONDS"},
        {"max-samples", 0, 0, G_OPTION_ARG_INT64, &max_samples, "Stop the program after N samples",
         "N"},
        {"max-size", 0, 0, G_OPTION_ARG_INT64, &max_size,
         "Stop it when the recording is this large (4096); 0 for never", "MIB"},
        {"agent", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &agent,
         "For `check`: the library that calls an unwinder inside the program", "FILE"},
        {0},
    };
    g_auto(GStrv) program = parse_options(command, arguments, entries);
    struct record_summary summary;
    struct pl_error error;

    if (!program || (every != UNSET && !option_within("--every", every, 1, G_MAXINT64)) ||
        !option_within("--stack-size", stack_size, 0, 65536) ||
        !option_within("--timeout", timeout, 0, G_MAXINT) ||
        !option_within("--max-samples", max_samples, 0, G_MAXINT64) ||
        !option_within("--max-size", max_size, 0, G_MAXINT))
        return EXIT_TROUBLE;
    if (!program[0])
        return fail_usage(command, "name a program to run");
    distinct |= context != NULL;
    if ((every != UNSET) + (probes != NULL) + memory + objects + distinct > 1)
        return fail_usage(
            command,
            "choose one of --every, --probe, --memory, --objects and --distinct (or --context)");
    if (output && !output[0])
        return fail_usage(command, "--output needs a file name");
    if ((probes && g_strv_contains((const char *const *)probes, "")) ||
        (start && g_strv_contains((const char *const *)start, "")))
        return fail_usage(command, "--probe and --start need a symbol");
    if (probes && start)
        return fail_usage(command, "--start does not go with --probe");

    struct record_options options = {
        .output = output ? output : "perf.data",
        .argv = (const char *const *)program,
        .sysroot = sysroot,
        .agent = agent,
        .mode = probes     ? RECORD_PROBE
                : memory   ? RECORD_MEMORY
                : objects  ? RECORD_OBJECTS
                : distinct ? RECORD_DISTINCT
                           : RECORD_EVERY,
        .period = every == UNSET ? DEFAULT_PERIOD : every,
        .context = CONTEXT_ALL,
        .probes = (const char *const *)(probes ? probes : start),
        .stack_size = stack_size,
        .timeout = timeout,
        .max_samples = max_samples,
        .max_size = max_size << 20,
    };
    if (!parse_context(context, &options.context, &error) ||
        !parse_seed(seed, &options.seed, &error) || !record(&options, &summary, &error))
        return fail_with(&error);
    say_how_it_ended(&options, &summary);
    say("wrote %" PRIu64 " sample%s to %s", summary.samples, summary.samples == 1 ? "" : "s",
        options.output);
    for (unsigned i = 0; i < MAX_GUESTS; i++)
        if (summary.has_other[i]) {
            g_autofree char *other = other_recording(options.output, pl_architectures[i]);
            say("those of its %s programs are in %s", pl_architectures[i]->name, other);
        }
    return EXIT_FINE;
}

static const struct command record_command = {
    .name = "record",
    .summary = "Run a program under qemu-user, and write a perf.data file and its truth",
    .operands = "-- PROGRAM [ARGS]",
    .examples = "  plumbline record --every 1000 -o app.data -- ./app input.txt\n"
                "  plumbline record --probe inet_pton -- ping -6 -c1 ::1\n",
    .runs_program = true,
    .run = run,
};
REGISTER(command, record_command);
