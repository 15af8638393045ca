#include "harness/views/report/keys.h"

#include "harness/views/digits.h"
#include "harness/views/types/access.h"

#include <inttypes.h>

static void comm_text(GString *out, const struct key_subject *subject)
{
    g_string_append(out, subject->sample->comm);
}

static json_t *comm_fields(const struct key_subject *subject)
{
    return json_pack("{so}", "comm", json_text(subject->sample->comm));
}

static void pid_text(GString *out, const struct key_subject *subject)
{
    append_decimal(out, subject->sample->pid, 7);
}

static json_t *pid_fields(const struct key_subject *subject)
{
    return json_pack("{si}", "pid", subject->sample->pid);
}

static void tid_text(GString *out, const struct key_subject *subject)
{
    append_decimal(out, subject->sample->tid, 7);
}

static json_t *tid_fields(const struct key_subject *subject)
{
    return json_pack("{si}", "tid", subject->sample->tid);
}

static void cpu_text(GString *out, const struct key_subject *subject)
{
    if (subject->sample->cpu < 0)
        g_string_append(out, or_unknown(NULL));
    else
        append_digits(out, subject->sample->cpu, 10, 3, '0');
}

static json_t *cpu_fields(const struct key_subject *subject)
{
    int cpu = subject->sample->cpu;
    return json_pack("{so}", "cpu", cpu < 0 ? json_null() : json_integer(cpu));
}

static void level_text(GString *out, const struct key_subject *subject)
{
    g_string_append(out, pl_memory_level_name(subject->sample->level));
}

static json_t *level_fields(const struct key_subject *subject)
{
    return json_pack("{ss}", "level", pl_memory_level_name(subject->sample->level));
}

static void dso_text(GString *out, const struct key_subject *subject)
{
    g_string_append(out, or_unknown(subject->frame->dso));
}

static json_t *dso_fields(const struct key_subject *subject)
{
    return json_pack("{so}", "dso", json_text(subject->frame->dso));
}

static void symbol_text(GString *out, const struct key_subject *subject)
{
    g_string_append(out, subject->frame->is_kernel ? "[k] " : "[.] ");
    g_string_append(out, or_unknown(subject->function));
    if (subject->inlined)
        g_string_append(out, " (inlined)");
}

static json_t *symbol_fields(const struct key_subject *subject)
{
    return json_pack("{so so*}", "symbol", json_text(subject->function), "inlined",
                     subject->inlined ? json_true() : NULL);
}

static void symoff_text(GString *out, const struct key_subject *subject)
{
    const struct pl_frame *frame = subject->frame;
    const char *symbol = symbol_name(frame);

    if (symbol)
        g_string_append_printf(out, "%s+0x%" PRIx64, symbol, symbol_offset(frame));
    else
        g_string_append_printf(out, "%s+0x%" PRIx64, base_name(or_unknown(frame->dso)),
                               frame->file_offset);
}

/* A member with a key's text, or null. */
static json_t *text_field(const char *name,
                          void (*append_text)(GString *, const struct key_subject *),
                          const struct key_subject *subject, bool known)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_text(text, subject);
    return json_pack("{so}", name, json_text(known ? text->str : NULL));
}

static json_t *merged(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

static json_t *symoff_fields(const struct key_subject *subject)
{
    return text_field("symoff", symoff_text, subject, true);
}

static void srcfile_text(GString *out, const struct key_subject *subject)
{
    g_string_append(out, subject->location->file ? subject->location->file : "??");
}

static json_t *srcfile_fields(const struct key_subject *subject)
{
    return json_pack("{so}", "srcfile", json_text(subject->location->file));
}

static void srcline_text(GString *out, const struct key_subject *subject)
{
    srcfile_text(out, subject);
    append_decimal(g_string_append_c(out, ':'), subject->location->line, 0);
}

static json_t *srcline_fields(const struct key_subject *subject)
{
    const struct pl_location *location = subject->location;

    return merged(text_field("srcline", srcline_text, subject, location->file),
                  json_pack("{so so}", "file", json_text(location->file), "line",
                            json_known(location->line)));
}

static void type_text(GString *out, const struct key_subject *subject)
{
    const struct pl_type *type = subject->access->type;
    g_string_append(out, type ? pl_type_name(type) : "(unknown)");
}

static json_t *type_fields(const struct key_subject *subject)
{
    return text_field("type", type_text, subject, subject->access->type);
}

static bool has_layout(const struct pl_access *access)
{
    return access->type && pl_type_kind(access->type) != PL_TYPE_PSEUDO;
}

static json_t *number_if(bool known, uint64_t number)
{
    return known ? json_integer((json_int_t)number) : json_null();
}

static void typeoff_text(GString *out, const struct key_subject *subject)
{
    if (subject->access->type)
        append_access(out, subject->access);
    else
        type_text(out, subject);
}

static json_t *typeoff_fields(const struct key_subject *subject)
{
    const struct pl_access *access = subject->access;

    return merged(text_field("typeoff", typeoff_text, subject, access->type),
                  json_pack("{so so}", "offset", number_if(has_layout(access), access->offset),
                            "member", json_text(access->type ? access->member : NULL)));
}

static uint64_t cache_line(const struct key_subject *subject)
{
    return subject->access->offset / pl_image_cache_line_size(subject->frame->image);
}

static void typecln_text(GString *out, const struct key_subject *subject)
{
    type_text(out, subject);
    if (has_layout(subject->access))
        g_string_append_printf(out, ": cache-line %" PRIu64, cache_line(subject));
}

static json_t *typecln_fields(const struct key_subject *subject)
{
    return merged(text_field("typecln", typecln_text, subject, subject->access->type),
                  json_pack("{so}", "cache_line",
                            number_if(has_layout(subject->access), cache_line(subject))));
}

static const struct key all_keys[] = {
    {"comm", NULL, "Command", KEY_OF_SAMPLE, false, comm_text, comm_fields},
    {"pid", "tgid", "    Pid", KEY_OF_SAMPLE, false, pid_text, pid_fields},
    {"tid", NULL, "    Tid", KEY_OF_SAMPLE, false, tid_text, tid_fields},
    {"cpu", NULL, "CPU", KEY_OF_SAMPLE, false, cpu_text, cpu_fields},
    {"dso", NULL, "Shared Object", KEY_OF_FRAME, true, dso_text, dso_fields},
    {"symbol", "sym", "Symbol", KEY_OF_FRAME, false, symbol_text, symbol_fields},
    {"symoff", NULL, "Symbol Offset", KEY_OF_FRAME, false, symoff_text, symoff_fields},
    {"srcfile", NULL, "Source File", KEY_OF_SOURCE, true, srcfile_text, srcfile_fields},
    {"srcline", "line", "Source:Line", KEY_OF_SOURCE, true, srcline_text, srcline_fields},
    {"type", NULL, "Data Type", KEY_OF_ACCESS, false, type_text, type_fields},
    {"typeoff", NULL, "Data Type Offset", KEY_OF_ACCESS, false, typeoff_text, typeoff_fields},
    {"typecln", NULL, "Data Type Cacheline", KEY_OF_ACCESS, false, typecln_text, typecln_fields},
    {"level", "mem", "Memory Level", KEY_OF_SAMPLE, false, level_text, level_fields},
};
G_STATIC_ASSERT(G_N_ELEMENTS(all_keys) <= MAX_KEYS);

static const struct key *find_key(const char *name, struct pl_error *error)
{
    const char *names[G_N_ELEMENTS(all_keys) + 1] = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(all_keys); i++) {
        names[i] = all_keys[i].name;
        if (strcmp(name, names[i]) == 0 || g_strcmp0(name, all_keys[i].alias) == 0)
            return &all_keys[i];
    }

    const char *meant = closest_name(name, names);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    if (meant)
        pl_fail(error, "there is no sort key %s; did you mean %s?", name, meant);
    else
        pl_fail(error, "there is no sort key \"%s\"; the keys are %s", name, all);
    return NULL;
}

bool parse_keys(const char *list, struct key_list *keys, struct pl_error *error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", 0);

    keys->count = 0;
    for (GStrv name = names; *name; name++) {
        const struct key *key = find_key(g_strstrip(*name), error);
        size_t index = 0;
        if (!key)
            return false;
        while (index < keys->count && keys->items[index] != key)
            index++;
        if (index == keys->count)
            keys->items[keys->count++] = key;
    }
    return keys->count || pl_fail(error, "--sort names no key");
}

bool has_scope(const struct key_list *keys, enum key_scope scope)
{
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->scope == scope)
            return true;
    return false;
}
