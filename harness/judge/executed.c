#include "harness/judge/executed.h"

#include "harness/support/text.h"
#include "harness/truth/true_names.h"

#include <inttypes.h>

struct executed_mapping {
    uint64_t address, size, offset;
    const char *path;
};

static guint spot_hash(const void *key)
{
    return (guint)((const struct spot *)key)->address;
}

static gboolean spot_equal(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    return a->address == b->address && strcmp(a->path, b->path) == 0;
}

static struct spot *spot_at(struct execution *self, const char *path, uint64_t address)
{
    struct spot wanted = {.path = path, .address = address};
    struct spot *spot = g_hash_table_lookup(self->spots, &wanted);

    if (!spot) {
        wanted.path = g_string_chunk_insert_const(self->paths, path);
        spot = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_add(self->spots, spot);
    }
    return spot;
}

static struct spot *spot_of_pc(struct execution *self, const GArray *mappings, uint64_t pc)
{
    for (unsigned i = mappings->len; i-- > 0;) {
        const struct executed_mapping *mapping =
            &g_array_index(mappings, struct executed_mapping, i);
        uint64_t address;

        if (pc - mapping->address >= mapping->size)
            continue;

        const struct elf_file *file = elf_cache_get(self->files, mapping->path);
        if (!file || !elf_file_address(file, pc - mapping->address + mapping->offset, &address))
            return NULL;
        return spot_at(self, mapping->path, address);
    }
    return NULL;
}

static bool read_truth(struct execution *self, const char *path, struct pl_error *error)
{
    g_autoptr(TruthReader) reader = truth_open(path, error);
    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(struct executed_mapping));
    struct truth_record record;

    while (reader && truth_next(reader, &record, error)) {
        if (record.kind == TRUTH_END)
            return true;
        if (record.kind == TRUTH_MAP) {
            struct executed_mapping mapping = {
                record.address, record.size, record.offset,
                g_string_chunk_insert_const(self->paths, record.text)};
            g_array_append_val(mappings, mapping);
        } else if (record.kind == TRUTH_SAMPLE) {
            struct step step = {spot_of_pc(self, mappings, record.frames[0].address), record.tid};
            if (step.spot)
                step.spot->runs++;
            g_array_append_val(self->steps, step);
        }
    }
    return false;
}

struct spot *execution_spot(const struct execution *self, const json_t *function,
                            const json_t *instruction)
{
    struct spot wanted = {.path = member_text(function, "dso")};

    return member_address(instruction, "address", &wanted.address)
               ? g_hash_table_lookup(self->spots, &wanted)
               : NULL;
}

static void place_blocks(const struct execution *self, const json_t *function)
{
    const json_t *instructions = json_object_get(function, "instructions"), *block;
    size_t index, next = 0;

    json_array_foreach(json_object_get(function, "blocks"), index, block)
    {
        size_t count = member_count(block, "instructions");

        for (size_t i = 0; i < count && next < json_array_size(instructions); i++) {
            struct spot *spot =
                execution_spot(self, function, json_array_get(instructions, next++));
            if (spot && spot->function == function) {
                spot->block = block;
                spot->starts_block = i == 0;
                spot->ends_block = i + 1 == count;
            }
        }
    }
}

static void place_function(struct execution *self, const struct trial *trial, json_t *function)
{
    const json_t *instruction;
    const char *part = NULL;
    uint64_t address, start = 0;
    size_t index;

    if (!member_text(function, "dso"))
        json_object_set_new(function, "dso", json_text(trial->program));
    member_address(function, "address", &start);
    json_array_foreach(json_object_get(function, "instructions"), index, instruction)
    {
        if (!member_address(instruction, "address", &address))
            continue;
        if (g_strcmp0(part, member_text(instruction, "part")) != 0)
            start = address;
        part = member_text(instruction, "part");

        /* Where functions overlap, the one that starts last has the samples. */
        struct spot *spot = spot_at(self, member_text(function, "dso"), address);
        if (spot->function && spot->part_start > start)
            continue;
        spot->function = function;
        spot->instruction = instruction;
        spot->part_start = start;
    }
    place_blocks(self, function);
}

static bool read_answer(struct execution *self, const struct trial *trial, bool with_source,
                        struct verdict *verdict)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    struct pl_error error;
    json_t *line;

    if (!with_source)
        g_strv_builder_add(builder, "--no-source");
    if (trial_list(trial, "functions"))
        g_strv_builder_addv(builder, (const char **)trial_list(trial, "functions"));

    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autoptr(Answer) answer = trial_ask(trial,
                                         (struct question){.command = "annotate",
                                                           .recording = trial->recording,
                                                           .arguments = (const char **)arguments},
                                         verdict);
    if (!answer)
        return false;
    while (answer_next(answer, &line, &error)) {
        if (!line)
            return true;
        json_array_append(self->functions, line);
        place_function(self, trial, line);
    }
    verdict_fail(verdict, "%s", error.message);
    return false;
}

static bool is_part_of(const char *symbol, const char *name)
{
    return g_str_has_prefix(symbol, name) &&
           (!symbol[strlen(name)] || g_str_has_prefix(symbol + strlen(name), ".cold"));
}

static bool is_asked_for(const struct elf_function *symbol, const char *const *names)
{
    for (; names && *names; names++)
        if (is_part_of(symbol->name, *names))
            return true;
    return !names;
}

/* By the symbol table, which the profiler has no say in. */
static void check_covered(struct execution *self, const char *program, const char *const *names,
                          struct verdict *verdict)
{
    struct elf_file *file = elf_cache_get(self->files, program);
    const GArray *symbols = file ? elf_file_functions(file) : NULL;

    for (unsigned i = 0; symbols && i < symbols->len; i++) {
        const struct elf_function *symbol = &g_array_index(symbols, struct elf_function, i);

        for (uint64_t at = is_asked_for(symbol, names) ? 0 : symbol->size; at < symbol->size;
             at++) {
            struct spot wanted = {.path = program, .address = symbol->address + at};
            const struct spot *spot = g_hash_table_lookup(self->spots, &wanted);
            if (spot && !spot->instruction)
                verdict_fail(verdict, "an instruction ran at %s+0x%" PRIx64 ", but none is listed",
                             symbol->name, at);
        }
    }
}

static void check_names(struct execution *self, struct verdict *verdict)
{
    g_autoptr(TrueNames) names = true_names_new();
    const json_t *function;
    size_t index;

    json_array_foreach(self->functions, index, function)
    {
        const char *name = member_text(function, "function");
        struct elf_file *file = elf_cache_get(self->files, member_text(function, "dso"));
        uint64_t address;

        if (!name || !file || !member_address(function, "address", &address))
            continue;
        struct true_place place = true_place_in(file, address);
        if (!is_name_of_place(names, &place, name))
            verdict_fail(verdict, "the function at %#" PRIx64 " is not %s", address, name);
    }
}

static void check_ran(const struct execution *self, const char *name, struct verdict *verdict)
{
    GHashTableIter iterator;
    void *key;

    g_hash_table_iter_init(&iterator, self->spots);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        const struct spot *spot = key;
        if (spot->runs && spot->function &&
            (!name || g_strcmp0(member_text(spot->function, "function"), name) == 0 ||
             g_strcmp0(member_text(spot->function, "symbol"), name) == 0))
            return;
    }
    verdict_fail(verdict, "no instruction that is listed for %s ran", name ? name : "any function");
}

bool execution_load(struct execution *self, const struct trial *trial, bool with_source,
                    struct verdict *verdict)
{
    const char *const *names = trial_list(trial, "functions");
    struct pl_error error;

    *self = (struct execution){.functions = json_array(),
                               .spots = g_hash_table_new_full(spot_hash, spot_equal, g_free, NULL),
                               .steps = g_array_new(FALSE, FALSE, sizeof(struct step)),
                               .files = elf_cache_new(),
                               .paths = g_string_chunk_new(256)};
    if (!read_truth(self, trial->truth, &error)) {
        verdict_fail(verdict, "%s", error.message);
        return false;
    }
    if (!read_answer(self, trial, with_source, verdict))
        return false;
    if (!names)
        check_ran(self, NULL, verdict);
    check_covered(self, trial->program, names, verdict);
    check_names(self, verdict);
    for (; names && *names; names++)
        check_ran(self, *names, verdict);
    return verdict->status == STATUS_PASS;
}

void execution_clear(struct execution *self)
{
    if (!self->functions)
        return;
    json_decref(self->functions);
    g_hash_table_unref(self->spots);
    g_array_unref(self->steps);
    g_hash_table_unref(self->files);
    g_string_chunk_free(self->paths);
}

char *function_title(const json_t *function)
{
    const char *name = member_text(function, "function");
    return printable(name ? name : "[unknown]");
}

char *spot_name(const struct spot *spot)
{
    const char *part = member_text(spot->instruction, "part");
    g_autofree char *name = part ? printable(part) : function_title(spot->function);

    return g_strdup_printf("%s+0x%" PRIx64, name, spot->address - spot->part_start);
}
