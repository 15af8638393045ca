/*
 * Each XRay function has its symbol's address, and its sleds lie inside it. In a run, the fixture
 * states "xray ID ADDRESS" for each id that the runtime knows, and those must agree too.
 */
#include "harness/judge/judge.h"
#include "harness/support/text.h"
#include "harness/truth/true_maps.h"

#include <inttypes.h>

static const struct setting settings[] = {
    {"functions", SETTING_LIST, true},
    {"library", SETTING_TEXT, false},
    {"displaced", SETTING_BOOLEAN, false},
    {0},
};

static const struct elf_function *find_symbol(struct elf_file *file, const char *name)
{
    const GArray *functions = elf_file_functions(file);

    for (unsigned i = 0; i < functions->len; i++)
        if (strcmp(g_array_index(functions, struct elf_function, i).name, name) == 0)
            return &g_array_index(functions, struct elf_function, i);
    return NULL;
}

/* Returns whether the first sled is somewhere else than the function's address. */
static bool check_sleds(const json_t *sleds, const struct elf_function *symbol,
                        struct verdict *verdict)
{
    bool displaced = false;

    if (!json_array_size(sleds))
        verdict_fail(verdict, "%s has no sled", symbol->name);
    for (size_t i = 0; i < json_array_size(sleds); i++) {
        const char *kind = member_text(json_array_get(sleds, i), "kind");
        uint64_t address = 0;

        member_address(json_array_get(sleds, i), "address", &address);
        if (address - symbol->address >= symbol->size)
            verdict_fail(verdict, "the sled at %#" PRIx64 " is outside %s", address, symbol->name);
        displaced |= i == 0 && address != symbol->address;
        append_printable(g_string_append_c(verdict->wording, ' '), kind ? kind : "?");
    }
    return displaced;
}

static bool check_function(const json_t *line, unsigned id, const struct elf_function *symbol,
                           struct verdict *verdict)
{
    const char *name = member_text(line, "function");
    uint64_t address = 0;

    member_address(line, "address", &address);
    if (json_integer_value(json_object_get(line, "id")) != id || g_strcmp0(name, symbol->name) != 0)
        verdict_fail(verdict, "function %u is %s, but %s is given in its place", id, symbol->name,
                     name ? name : "no name");
    if (address != symbol->address)
        verdict_fail(verdict, "%s is at %#" PRIx64 ", not %#" PRIx64, symbol->name, symbol->address,
                     address);
    g_string_append_printf(verdict->wording, "%u %s:", id, symbol->name);
    bool displaced = check_sleds(json_object_get(line, "sleds"), symbol, verdict);
    g_string_append_c(verdict->wording, '\n');
    return displaced;
}

/* Adds the address of each function to addresses, in order of id. */
static bool check_answer(const struct trial *trial, struct answer *answer, struct elf_file *file,
                         GArray *addresses, struct verdict *verdict, struct pl_error *error)
{
    bool displaced = false;
    json_t *line;

    for (const char *const *name = trial_list(trial, "functions"); *name; name++) {
        const struct elf_function *symbol = find_symbol(file, *name);
        if (!answer_next(answer, &line, error))
            return false;
        if (!symbol || !line)
            return pl_fail(error, "%s is missing from the %s", *name,
                           symbol ? "answer" : "symbol table");
        g_array_append_val(addresses, symbol->address);
        displaced |= check_function(line, addresses->len, symbol, verdict);
    }
    if (!answer_next(answer, &line, error))
        return false;
    if (line)
        return pl_fail(error, "there are more functions than the fixture lists");
    return displaced || !trial_number(trial, "displaced", false) ||
           pl_fail(error, "no first sled is displaced from its function's address");
}

static bool check_note(struct true_maps *maps, const struct truth_record *note, unsigned id,
                       const GArray *addresses, struct pl_error *error)
{
    g_autofree char *prefix = g_strdup_printf("xray %u ", id);
    struct true_frame pointer = {0};

    if (id > addresses->len || !g_str_has_prefix(note->text, prefix) ||
        !parse_address(note->text + strlen(prefix), &pointer.address))
        return pl_fail(error, "the runtime has a function that is not listed: %s", note->text);
    uint64_t address = true_maps_find(maps, note->pid, pointer).address;
    return address == g_array_index(addresses, uint64_t, id - 1) ||
           pl_fail(error, "the runtime has function %u at %#" PRIx64, id, address);
}

static bool check_runtime(const char *path, const GArray *addresses, struct pl_error *error)
{
    g_autoptr(TruthReader) truth = truth_open(path, error);
    struct true_maps *maps = true_maps_new();
    struct truth_record record;
    unsigned count = 0;
    bool fine = truth != NULL;

    while (fine && (fine = truth_next(truth, &record, error)) && record.kind != TRUTH_END) {
        true_maps_follow(maps, &record);
        if (record.kind == TRUTH_NOTE && g_str_has_prefix(record.text, "xray "))
            fine = check_note(maps, &record, ++count, addresses, error);
    }
    true_maps_free(maps);
    return fine && (count == addresses->len ||
                    pl_fail(error, "the runtime has %u functions, not %u", count, addresses->len));
}

static char *binary_of(const struct trial *trial)
{
    g_autofree char *folder = g_path_get_dirname(trial->program);
    const char *library = trial_text(trial, "library");

    return library ? g_strdup_printf("%s/lib%s.so", folder, library) : g_strdup(trial->program);
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    g_autofree char *binary = binary_of(trial);
    g_autoptr(Answer) answer =
        trial_ask(trial, (struct question){.command = "xray", .binary = binary}, verdict);
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct pl_error error;

    if (!answer)
        return;
    struct elf_file *file = elf_file_open(binary, &error);
    if (!file || !check_answer(trial, answer, file, addresses, verdict, &error) ||
        (trial->truth && !check_runtime(trial->truth, addresses, &error)))
        verdict_fail(verdict, "%s", error.message);
    json_object_set_new(verdict->figures, "functions", json_integer(addresses->len));
    if (file)
        elf_file_close(file);
}

static const struct judge xray_map = {"xray-map", FROM_BINARY | FROM_PROBE, settings, run, NULL};
REGISTER(judge, xray_map);
