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

static void print_map(struct xray_object binary, bool json)
{
    if (!json)
        printf("%6s  %10s  %s\n", "id", "address", "function, and its sleds");
    for (size_t i = 0; i < binary.map->count && !ferror(stdout); i++)
        (json ? print_function_json : print_function_text)(binary.image, &binary.map->functions[i]);
}

static json_t *json_nanoseconds(uint64_t ticks, double frequency)
{
    return frequency > 0 ? json_integer((json_int_t)nanoseconds_of(ticks, frequency)) : json_null();
}

static void print_account_json(const struct function_account *account, double frequency)
{
    print_json(json_pack("{sI si so sI sI so so sI sI}", "id", (json_int_t)account->id, "object",
                         PL_XRAY_OBJECT(account->id), "function", json_text(account->name), "calls",
                         (json_int_t)account->calls, "unfinished", (json_int_t)account->unfinished,
                         "total_ns", json_nanoseconds(account->total_ticks, frequency), "self_ns",
                         json_nanoseconds(account->self_ticks, frequency), "total_ticks",
                         (json_int_t)account->total_ticks, "self_ticks",
                         (json_int_t)account->self_ticks));
}

static void print_account_text(const struct function_account *account, double frequency)
{
    g_autofree char *name = printable(account->name ? account->name : "[unknown]");
    double scale = frequency > 0 ? 1e6 / frequency : 1;
    int decimals = frequency > 0 ? 3 : 0;
    g_autofree char *id =
        PL_XRAY_OBJECT(account->id)
            ? g_strdup_printf("%u:%u", PL_XRAY_OBJECT(account->id), PL_XRAY_FUNCTION(account->id))
            : g_strdup_printf("%u", account->id);

    printf("%6s %10" PRIu64 " %16.*f %16.*f  %s", id, account->calls, decimals,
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
    unsigned strangers[PL_XRAY_OBJECT_COUNT] = {0};

    if (!json)
        printf("%6s %10s %16s %16s  %s\n", "id", "calls", in_seconds ? "total us" : "total ticks",
               in_seconds ? "self us" : "self ticks", "function");
    for (unsigned i = 0; i < accounts->len; i++) {
        const struct function_account *account = accounts->pdata[i];
        (json ? print_account_json : print_account_text)(account, accounting->frequency);

        const struct pl_xray_map *map = accounting->objects[PL_XRAY_OBJECT(account->id)].map;
        strangers[PL_XRAY_OBJECT(account->id)] += map && PL_XRAY_FUNCTION(account->id) > map->count;
    }
    for (unsigned number = 0; number < PL_XRAY_OBJECT_COUNT; number++)
        if (strangers[number])
            say("warning: %s lacks %u of the log's functions; is the log another program's?",
                pl_image_path(accounting->objects[number].image), strangers[number]);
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

static bool open_binary(struct xray_object *binary, const char *path, const char *sysroot,
                        struct pl_error *error)
{
    binary->image = pl_image_open(path, sysroot, error);
    binary->map = binary->image ? pl_image_xray(binary->image, error) : NULL;
    if (binary->map && !binary->map->count)
        return pl_fail(error, "%s: it has no xray_instr_map; build it with clang -fxray-instrument",
                       path);
    return binary->map != NULL;
}

static bool open_objects(struct accounting *accounting, GStrv objects, const char *sysroot,
                         const char *trace, struct pl_error *error)
{
    for (; objects && *objects; objects++) {
        char *end;
        uint64_t number = g_ascii_strtoull(*objects, &end, 10);

        if (end == *objects || *end != '=' || number >= PL_XRAY_OBJECT_COUNT ||
            accounting->objects[number].image)
            return pl_fail(error, "--object takes NUMBER=FILE, with a new number below %d, not %s",
                           PL_XRAY_OBJECT_COUNT, *objects);
        if (trace && is_same_file(trace, end + 1))
            return pl_fail(error, "%s: the trace would replace an input", trace);
        if (!open_binary(&accounting->objects[number], end + 1, sysroot, error))
            return false;
    }
    return true;
}

/* Hands the binary over to the accounting, if it is known which object it is. */
static void place_binary(struct accounting *accounting, struct xray_object *binary)
{
    int number = binary->image ? find_object(accounting, *binary) : -1;

    if (number >= 0 && !accounting->objects[number].image)
        accounting->objects[number] =
            (struct xray_object){g_steal_pointer(&binary->image), binary->map};
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_autofree char *binary = NULL;
    g_autofree char *sysroot = NULL;
    g_autofree char *log = NULL;
    g_autofree char *trace = NULL;
    g_auto(GStrv) objects = NULL;
    gboolean json = FALSE;
    gint64 frequency = 0;
    const GOptionEntry entries[] = {
        {"exe", 'e', 0, G_OPTION_ARG_FILENAME, &binary, "The program or library", "BINARY"},
        {"log", 0, 0, G_OPTION_ARG_FILENAME, &log, "Count and time the calls in a basic-mode log",
         "FILE"},
        {"object", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &objects,
         "The library, built with -fxray-shared, that the log gives this number", "NUMBER=FILE"},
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
    if (!log && (trace || frequency || objects))
        return fail_usage(command, "--object, --trace and --frequency need --log");

    struct accounting accounting = {.frequency = (double)frequency};
    struct xray_object named = {0};
    bool done = !binary || open_binary(&named, binary, sysroot, &error);
    if (done && log) {
        accounting.log = pl_xray_log_open(log, &error);
        done = accounting.log && open_objects(&accounting, objects, sysroot, trace, &error);
        if (done)
            place_binary(&accounting, &named);
        done = done && print_log(&accounting, trace, json, &error);
    } else if (done) {
        print_map(named, json);
    }
    pl_xray_log_close(accounting.log);
    pl_image_close(named.image);
    for (unsigned i = 0; i < PL_XRAY_OBJECT_COUNT; i++)
        pl_image_close(accounting.objects[i].image);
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
