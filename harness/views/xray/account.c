#include "harness/views/xray/account.h"

#include "harness/support/text.h"

#include <inttypes.h>

const char *xray_function_name(struct pl_image *image, const struct pl_xray_function *function)
{
    const struct pl_place *place = pl_image_symbol_place(image, function->address);

    if (!place->symbol)
        place = pl_image_symbolize(image, function->address);
    return place->locations[place->count - 1].function;
}

/* A log does not name its libraries. One is known only if no other object fits its map. */
int find_object(const struct accounting *accounting, struct xray_object binary)
{
    int found = -1, fitting = 0;

    if (binary.map->is_main_object)
        return 0;
    for (int number = 1; number < PL_XRAY_OBJECT_COUNT; number++) {
        uint32_t last = pl_xray_log_last_function(accounting->log, number);
        if (last && last <= binary.map->count && !accounting->objects[number].image) {
            found = number;
            fitting++;
        }
    }
    if (fitting == 1)
        return found;
    say(fitting ? "warning: %s could be any of several libraries in the log; say which with "
                  "--object NUMBER=FILE"
                : "warning: %s is a library, and the log has no calls that could be its own",
        pl_image_path(binary.image));
    return -1;
}

static struct function_account *account_new(const struct accounting *accounting, uint32_t id)
{
    struct function_account *account = g_new0(struct function_account, 1);
    const struct xray_object *object = &accounting->objects[PL_XRAY_OBJECT(id)];
    uint32_t index = PL_XRAY_FUNCTION(id) - 1;

    account->id = id;
    if (object->map && index < object->map->count)
        account->name = xray_function_name(object->image, &object->map->functions[index]);
    return account;
}

/* A JSON string, made once for each function. */
static const char *trace_name(GHashTable *names, const struct function_account *account)
{
    char *quoted = g_hash_table_lookup(names, account);

    if (!quoted) {
        GString *text = g_string_new(NULL);
        append_json(text, account->name ? json_text(account->name)
                                        : json_sprintf("function %u", account->id));
        quoted = g_string_free(text, FALSE);
        g_hash_table_insert(names, (void *)account, quoted);
    }
    return quoted;
}

static uint64_t trace_nanoseconds(const struct accounting *accounting, uint64_t time)
{
    uint64_t ticks = time - pl_xray_log_start(accounting->log);
    return accounting->frequency > 0 ? nanoseconds_of(ticks, accounting->frequency) : ticks;
}

/* Both ends are rounded, and not the duration, so that a call stays inside its caller. */
static void write_event(const struct accounting *accounting, const struct pl_xray_call *call,
                        const char *name)
{
    uint64_t start = trace_nanoseconds(accounting, call->start);
    uint64_t duration = trace_nanoseconds(accounting, call->start + call->ticks) - start;

    fprintf(accounting->trace,
            "\n{\"name\": %s, \"ph\": \"X\", \"pid\": %u, \"tid\": %u, \"ts\": %" PRIu64
            ".%03" PRIu64 ", \"dur\": %" PRIu64 ".%03" PRIu64 "}",
            name, call->pid, call->tid, start / 1000, start % 1000, duration / 1000,
            duration % 1000);
}

static void add_call(struct function_account *account, const struct pl_xray_call *call)
{
    account->calls++;
    account->unfinished += call->is_unfinished;
    account->total_ticks += call->is_recursive ? 0 : call->ticks;
    account->self_ticks += call->self_ticks;
}

static int compare_accounts(const void *left, const void *right)
{
    const struct function_account *a = *(void *const *)left, *b = *(void *const *)right;

    if (a->self_ticks != b->self_ticks)
        return a->self_ticks < b->self_ticks ? 1 : -1;
    return (a->id > b->id) - (a->id < b->id);
}

GPtrArray *account_calls(const struct accounting *accounting)
{
    GPtrArray *accounts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct pl_xray_call *call;

    if (accounting->trace)
        fputs("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [", accounting->trace);
    for (bool first = true; (call = pl_xray_log_next(accounting->log)); first = false) {
        struct function_account *account = g_hash_table_lookup(by_id, GUINT_TO_POINTER(call->id));
        if (!account) {
            account = account_new(accounting, call->id);
            g_hash_table_insert(by_id, GUINT_TO_POINTER(call->id), account);
            g_ptr_array_add(accounts, account);
        }
        add_call(account, call);
        if (accounting->trace) {
            fputs(first ? "" : ",", accounting->trace);
            write_event(accounting, call, trace_name(names, account));
        }
    }
    if (accounting->trace)
        fputs("\n]}\n", accounting->trace);
    g_ptr_array_sort(accounts, compare_accounts);
    return accounts;
}
