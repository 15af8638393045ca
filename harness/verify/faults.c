#include "harness/verify/faults.h"

#include "harness/support/text.h"

#include <inttypes.h>

/* Further instructions are counted in the totals, but not listed. */
enum {
    MAX_FAULTS = 10000
};

struct fault {
    enum stack_score score;
    uint64_t address;
    unsigned count;
    const char *function; /* its key among the functions */
    json_t *object;
};

struct faults {
    GHashTable *instructions; /* to struct fault */
    GHashTable *functions;    /* to how many stacks failed in it */
};

static void fault_free(void *fault)
{
    json_decref(((struct fault *)fault)->object);
    g_free(fault);
}

struct faults *faults_new(void)
{
    struct faults *faults = g_new(struct faults, 1);

    faults->instructions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, fault_free);
    faults->functions = g_hash_table_new(g_direct_hash, g_direct_equal);
    return faults;
}

void faults_free(struct faults *faults)
{
    g_hash_table_unref(faults->instructions);
    g_hash_table_unref(faults->functions);
    g_free(faults);
}

static json_t *json_lines(char *text)
{
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    json_t *array = json_array();

    for (GStrv line = lines; *line; line++)
        json_array_append_new(array, json_text(*line));
    g_free(text);
    return array;
}

static json_t *describe(const struct stack_case *stack, struct true_frame frame,
                        const struct true_place *place)
{
    g_autofree char *where = describe_address(stack, frame);
    g_autoptr(GString) details = g_string_new(NULL);

    append_stack_case(details, stack);
    return json_pack(
        "{ss ss so so so so so so so}", "score", stack_score_names[stack->score], "problem",
        stack->problem, "function", json_text(place->function ? place->function->name : NULL),
        "dso", json_text(place->path), "address",
        place->file ? json_address(place->address + frame.is_return_address) : json_null(), "place",
        json_text(where), "true", json_lines(describe_true_stack(stack)), "reported",
        json_lines(describe_reported_stack(stack)), "details", json_text(details->str));
}

const json_t *faults_add(struct faults *faults, const struct stack_case *stack)
{
    struct true_frame frame = stack->truth.frames[stack->agreed ? stack->agreed - 1 : 0];
    struct true_place place = true_maps_find(stack->maps, stack->truth.pid, frame);
    g_autofree char *name =
        g_strdup_printf("%d %s %s", stack->score, place.function ? place.function->name : "",
                        place.path ? place.path : "");
    g_autofree char *key = g_strdup_printf("%" PRIx64 " %s", frame.address, name);
    struct fault *fault = g_hash_table_lookup(faults->instructions, key);

    if (!fault) {
        if (g_hash_table_size(faults->instructions) == MAX_FAULTS)
            return NULL;
        fault = g_new(struct fault, 1);
        *fault = (struct fault){stack->score, frame.address, 0, g_intern_string(name),
                                describe(stack, frame, &place)};
        g_hash_table_insert(faults->instructions, g_steal_pointer(&key), fault);
    }
    fault->count++;
    unsigned total = GPOINTER_TO_UINT(g_hash_table_lookup(faults->functions, fault->function));
    g_hash_table_insert(faults->functions, (char *)fault->function, GUINT_TO_POINTER(total + 1));
    return fault->count == 1 ? fault->object : NULL;
}

static int descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_faults(const void *left, const void *right, void *functions)
{
    const struct fault *a = left, *b = right;
    int order = descending(a->score, b->score);

    if (!order)
        order = descending(GPOINTER_TO_UINT(g_hash_table_lookup(functions, a->function)),
                           GPOINTER_TO_UINT(g_hash_table_lookup(functions, b->function)));
    if (!order)
        order = strcmp(a->function, b->function);
    if (!order)
        order = descending(a->count, b->count);
    return order ? order : descending(b->address, a->address);
}

json_t *faults_to_json(const struct faults *faults)
{
    g_autoptr(GList) sorted = g_list_sort_with_data(g_hash_table_get_values(faults->instructions),
                                                    compare_faults, faults->functions);
    json_t *array = json_array();

    for (GList *item = sorted; item; item = item->next) {
        const struct fault *fault = item->data;
        json_object_set_new(fault->object, "count", json_integer(fault->count));
        json_array_append(array, fault->object);
    }
    return array;
}
