/* plumbline xray: the functions and sleds of an instrumented binary, or the calls in its log. */
#include "harness/commands/command.h"
#include "harness/support/output_file.h"
#include "harness/support/same_file.h"
#include "harness/views/xray/account.h"

#include <inttypes.h>

static void print_function_json(struct pl_image *image, const struct pl_xray_function *function)
{
    json_t *sleds = json_array();

    for (size_t i = 0; i < function->sled_count; i++)
        json_array_append_new(sleds, json_pack("{so ss}", "address",
                                               json_address(function->sleds[i].address), "kind",
                                               pl_sled_kind_name(function->sleds[i].kind)));
    print_json(json_pack("{sI so so so sb so}", "id", (json_int_t)function->id, "function",
                         json_text(xray_function_name(image, function)), "symbol",
                         json_text(pl_image_symbol_place(image, function->address)->symbol),
                         "address", json_address(function->address), "always",
                         function->always_instrumented, "sleds", sleds));
}

static void print_function_text(struct pl_image *image, const struct pl_xray_function *function)
{
    const char *name = xray_function_name(image, function);
    g_autofree char *shown = printable(name ? name : "[unknown]");

    printf("%6u  %#10" PRIx64 "  %s\n", function->id, function->address, shown);
    for (size_t i = 0; i < function->sled_count; i++)
        printf("%6s  %#10" PRIx64 "    %s\n", "", function->sleds[i].address,
               pl_sled_kind_name(function->sleds[i].kind));
}

static void print_map(const struct accounting *accounting, bool json)
{
    if (!json)
        printf("%6s  %10s  %s\n", "id", "address", "function, and its sleds");
    for (size_t i = 0; i < accounting->map->count && !ferror(stdout); i++)
        (json ? print_function_json : print_function_text)(accounting->image,
                                                           &accounting->map->functions[i]);
}

static json_t *json_nanoseconds(uint64_t ticks, double frequency)
{
    return frequency > 0 ? json_integer((json_int_t)nanoseconds_of(ticks, frequency)) : json_null();
}

static void print_account_json(const struct function_account *account, double frequency)
{
    print_json(json_pack("{sI so sI sI so so sI sI}", "id", (json_int_t)account->id, "function",
                         json_text(account->name), "calls", (json_int_t)account->calls,
                         "unfinished", (json_int_t)account->unfinished, "total_ns",
                         json_nanoseconds(account->total_ticks, frequency), "self_ns",
                         json_nanoseconds(account->self_ticks, frequency), "total_ticks",
                         (json_int_t)account->total_ticks, "self_ticks",
                         (json_int_t)account->self_ticks));
}

static void print_account_text(const struct function_account *account, double frequency)
{
    g_autofree char *name = printable(account->name ? account->name : "[unknown]");
    double scale = frequency > 0 ? 1e6 / frequency : 1;
    int decimals = frequency > 0 ? 3 : 0;

    printf("%6u %10" PRIu64 " %16.*f %16.*f  %s", account->id, account->calls, decimals,
           (double)account->total_ticks * scale, decimals, (double)account->self_ticks * scale,
           name);
    if (account->unfinished)
        printf("  (%" PRIu64 " unfinished)", account->unfinished);
    putchar('\n');
}

static void print_accounts(const struct accounting *accounting, const GPtrArray *accounts,
                           bool json)
{
    bool in_seconds = accounting->frequency > 0;
    unsigned strangers = 0;

    if (!json)
        printf("%6s %10s %16s %16s  %s\n", "id", "calls", in_seconds ? "total us" : "total ticks",
               in_seconds ? "self us" : "self ticks", "function");
    for (unsigned i = 0; i < accounts->len; i++) {
        const struct function_account *account = accounts->pdata[i];
        (json ? print_account_json : print_account_text)(account, accounting->frequency);
        strangers += accounting->map && account->id > accounting->map->count;
    }
    if (strangers)
        say("warning: %s lacks %u of the log's functions; is the log another program's?",
            pl_image_path(accounting->image), strangers);
    if (!accounts->len)
        say("warning: the log has no calls; XRay leaves out short ones unless "
            "XRAY_BASIC_OPTIONS has func_duration_threshold_us=0");
}

static bool print_log(struct accounting *accounting, const char *trace_path, bool json,
                      struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file trace = {0};

    if (accounting->frequency <= 0)
        accounting->frequency = (double)pl_xray_log_frequency(accounting->log);
    if (accounting->frequency <= 0)
        say("warning: the log does not say how fast its clock ticks; see --frequency");
    if (trace_path && !output_file_open(&trace, trace_path, error))
        return false;
    accounting->trace = trace.stream;

    g_autoptr(GPtrArray) accounts = account_calls(accounting);
    if (trace_path && !output_file_commit(&trace, error))
        return false;
    print_accounts(accounting, accounts, json);
    return true;
}

static bool open_binary(struct accounting *accounting, const char *path, const char *sysroot,
                        struct pl_error *error)
{
    accounting->image = pl_image_open(path, sysroot, error);
    accounting->map = accounting->image ? pl_image_xray(accounting->image, error) : NULL;
    if (accounting->map && !accounting->map->count)
        return pl_fail(error, "%s: it has no xray_instr_map; build it with clang -fxray-instrument",
                       path);
    return accounting->map != NULL;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_autofree char *binary = NULL;
    g_autofree char *sysroot = NULL;
    g_autofree char *log = NULL;
    g_autofree char *trace = NULL;
    gboolean json = FALSE;
    gint64 frequency = 0;
    const GOptionEntry entries[] = {
        {"exe", 'e', 0, G_OPTION_ARG_FILENAME, &binary, "The program or library", "BINARY"},
        {"log", 0, 0, G_OPTION_ARG_FILENAME, &log, "Count and time the calls in a basic-mode log",
         "FILE"},
        {"trace", 0, 0, G_OPTION_ARG_FILENAME, &trace,
         "Also write those calls as a Chrome trace, for Perfetto", "FILE"},
        {"frequency", 0, 0, G_OPTION_ARG_INT64, &frequency,
         "Ticks in a second, in place of what the log says", "HZ"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "One JSON object for each function", NULL},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Also look for debug files under DIR",
         "DIR"},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands || !option_within("--frequency", frequency, 0, G_MAXINT64))
        return EXIT_TROUBLE;
    if (!binary && !log)
        return fail_usage(command, "name the binary with -e");
    if (!log && (trace || frequency))
        return fail_usage(command, "--trace and --frequency need --log");
    if (trace && (is_same_file(trace, log) || (binary && is_same_file(trace, binary))))
        return fail_usage(command, "the trace would replace an input");

    struct accounting accounting = {.frequency = (double)frequency};
    bool done = !binary || open_binary(&accounting, binary, sysroot, &error);
    if (done && log) {
        accounting.log = pl_xray_log_open(log, &error);
        done = accounting.log && print_log(&accounting, trace, json, &error);
    } else if (done) {
        print_map(&accounting, json);
    }
    pl_xray_log_close(accounting.log);
    pl_image_close(accounting.image);
    return done ? EXIT_FINE : fail_with(&error);
}

static const struct command xray_command = {
    .name = "xray",
    .summary = "List the XRay functions and sleds of a binary, or time the calls in its log",
    .examples = "  plumbline xray -e ./app --json\n"
                "  plumbline xray -e ./app --log xray-log.app.AbC123 --trace app.json\n",
    .run = run,
};
REGISTER(command, xray_command);
