/*
 * Demanglers differ in too many ways to list, and tools drop scopes and parameters as they please.
 * So a name is right if it is one of the place's own, or if it has the same last part, has no scope
 * or parameter that the place lacks, and is not exactly the name of another function in the file.
 */
#include "harness/truth/true_names.h"

#include "harness/support/text.h"
#include "harness/truth/parameters.h"

#include <libiberty/demangle.h>

struct true_names {
    DebugInfo *debug_info;
    GHashTable *spellings; /* a struct elf_file, to the set of its functions' exact spellings */
};

struct true_names *true_names_new(void)
{
    struct true_names *names = g_new(struct true_names, 1);

    names->debug_info = debug_info_new();
    names->spellings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    return names;
}

void true_names_free(struct true_names *names)
{
    debug_info_free(names->debug_info);
    g_hash_table_unref(names->spellings);
    g_free(names);
}

struct debug_info *true_names_debug_info(struct true_names *names)
{
    return names->debug_info;
}

char *without_suffixes(const char *name)
{
    return without(
        REGEX("(\\.(isra|constprop|part|cold|lto_priv|llvm|localalias|abi0|__uniq|__part)"
              "(\\.[0-9]+)*| \\[clone [^]]*\\]| \\(\\.[a-z0-9_.]+\\)"
              "|@@?[A-Z][A-Za-z0-9_.]*|\\+0x[0-9a-f]+)+$"),
        name);
}

static char *squeezed(const char *name)
{
    GString *text = g_string_new(name);

    g_string_replace(text, " ", "", 0);
    return g_string_free(text, FALSE);
}

/* Adds a symbol's name as it is, and demangled both with its parameters and without. */
static void add_spellings(GHashTable *set, const char *symbol)
{
    g_autofree char *bare = without_suffixes(symbol);
    g_autofree char *whole = demangled(bare);
    g_autofree char *brief = cplus_demangle(bare, DMGL_AUTO);

    g_hash_table_add(set, squeezed(bare));
    g_hash_table_add(set, squeezed(whole));
    if (brief)
        g_hash_table_add(set, squeezed(brief));
}

static bool is_any_function(struct true_names *names, struct elf_file *file, const char *spelling)
{
    GHashTable *set = g_hash_table_lookup(names->spellings, file);

    if (!set) {
        const GArray *functions = elf_file_functions(file);
        set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (unsigned i = 0; i < functions->len; i++)
            add_spellings(set, g_array_index(functions, struct elf_function, i).name);
        g_hash_table_insert(names->spellings, file, set);
    }
    return g_hash_table_contains(set, spelling);
}

/* An operator's symbol would be taken for a bracket, so it is spelt in letters. */
static gboolean spell_operator(const GMatchInfo *match, GString *out, void *data G_GNUC_UNUSED)
{
    g_autofree char *symbol = g_match_info_fetch(match, 1);

    g_string_append(out, "operator_");
    for (const char *at = symbol; *at; at++)
        g_string_append_printf(out, "%02x", *at);
    return FALSE;
}

/* The scopes of a readable name and then its last part, which is empty for a closure. */
static GStrv parts_of(const char *name)
{
    const GRegex *operators = REGEX("\\boperator\\b *(\\(\\)|\\[\\]|[-+*/%^&|~!=<>,]*)");
    g_autofree char *spelt =
        g_regex_replace_eval(operators, name, -1, 0, 0, spell_operator, NULL, NULL);
    g_autofree char *outline =
        without(REGEX("([<({[](?:->|[^][<>(){}]|(?1))*+[]>)}])( *(const|volatile|&)(?=$|[ :&]))*"),
                spelt ?: name);
    const char *after_type = strrchr(g_strchomp(outline), ' ');

    return g_strsplit(after_type ? after_type + 1 : outline[0] ? outline : "::", "::", -1);
}

static bool has_last_part(const char *symbol, GStrv parts)
{
    g_autofree char *bare = without_suffixes(symbol);
    g_autofree char *readable = demangled(bare);
    g_auto(GStrv) own = parts_of(readable);

    return strcmp(own[g_strv_length(own) - 1], parts[g_strv_length(parts) - 1]) == 0;
}

static bool has_words(const char *known, GStrv parts)
{
    for (; parts[1]; parts++) {
        g_autofree char *word = g_strdup_printf("\\b%s\\b", *parts);
        if (g_regex_match(REGEX("^[A-Za-z]\\w*$"), *parts, 0, NULL) &&
            !g_regex_match_simple(word, known, G_REGEX_RAW, 0))
            return false;
    }
    return true;
}

/* A symbol that is not mangled does not say what scopes its function is in. A debugger takes them
 * from the debug info, where Rust has others than in its symbols. */
static bool has_scopes(struct true_names *names, const struct true_place *place,
                       const GPtrArray *symbols, GStrv parts)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (unsigned i = 0; i < symbols->len; i++) {
        g_autofree char *readable = demangled(symbols->pdata[i]);
        if (strcmp(readable, symbols->pdata[i]) != 0)
            g_string_append_printf(known, " %s ", readable);
    }
    if (!known->len || has_words(known->str, parts))
        return true;

    const struct source_place *source =
        debug_info_at(names->debug_info, place->path, place->address);
    for (unsigned i = 0; source && i < source->frame_count; i++)
        if (g_ptr_array_find((GPtrArray *)symbols, source->frames[i].name, NULL))
            debug_info_scopes(names->debug_info, &source->frames[i], known);
    return has_words(known->str, parts);
}

/* Only a mangled symbol says what parameters its function has. */
static bool has_parameters(const GPtrArray *symbols, const char *name)
{
    bool differs = false;

    for (unsigned i = 0; i < symbols->len; i++) {
        g_autofree char *bare = without_suffixes(symbols->pdata[i]);
        g_autofree char *readable = demangled(bare);
        if (strcmp(readable, bare) == 0)
            continue;
        if (!parameters_differ(readable, name))
            return true;
        differs = true;
    }
    return !differs;
}

/* Compilers add many kinds of suffix after a dot, but in Go's names a dot ends a scope. */
static bool is_clone_of(const struct elf_file *file, const char *symbol, const char *name)
{
    return g_str_has_prefix(symbol, name) &&
           (!symbol[strlen(name)] || (symbol[strlen(name)] == '.' && !file->is_go));
}

/* The hash that ends a Rust name tells it from all others, whatever was made of the rest. */
static bool shares_hash(const char *symbol, const char *name)
{
    const char *hash = strrchr(name, ':');
    return hash && hash[1] == 'h' && strlen(hash) == 18 && strstr(symbol, hash + 1);
}

static bool is_exactly_among(const struct elf_file *file, const GPtrArray *symbols,
                             const char *name)
{
    for (unsigned i = 0; i < symbols->len; i++)
        if (is_clone_of(file, symbols->pdata[i], name) || shares_hash(symbols->pdata[i], name))
            return true;

    g_autoptr(GHashTable) set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *bare = without_suffixes(name);
    g_autofree char *readable = demangled(bare);
    g_autofree char *spelling = squeezed(readable);
    for (unsigned i = 0; i < symbols->len; i++)
        add_spellings(set, symbols->pdata[i]);
    return g_hash_table_contains(set, spelling);
}

/* With no symbols at all, only another function's name is refused. */
static bool is_loosely_among(struct true_names *names, const struct true_place *place,
                             const GPtrArray *symbols, const char *name)
{
    g_autofree char *bare = without_suffixes(name);
    g_autofree char *readable = demangled(bare);
    g_autofree char *spelling = squeezed(readable);
    g_auto(GStrv) parts = parts_of(readable);
    bool is_alike = !symbols->len;

    for (unsigned i = 0; i < symbols->len; i++)
        is_alike |= has_last_part(symbols->pdata[i], parts);
    return is_alike && has_scopes(names, place, symbols, parts) &&
           has_parameters(symbols, readable) && !is_any_function(names, place->file, spelling);
}

/* Adds the debug info's names for the outermost function at a place, or for those inlined in it. */
static void add_source_names(struct true_names *names, const struct true_place *place, bool inlined,
                             GPtrArray *symbols)
{
    const struct source_place *source =
        debug_info_at(names->debug_info, place->path, place->address);

    for (const char *const *name = source && source->is_ambiguous ? source->names : NULL;
         name && *name; name++)
        g_ptr_array_add(symbols, (char *)*name);
    for (unsigned i = 0; source && i < source->frame_count; i++) {
        const struct source_frame *frame = &source->frames[i];
        if (frame->name && inlined == (i + 1 < source->frame_count))
            g_ptr_array_add(symbols, (char *)frame->name);
        if (frame->linkage_name && inlined == (i + 1 < source->frame_count))
            g_ptr_array_add(symbols, (char *)frame->linkage_name);
    }
}

bool is_stand_in(const struct true_place *place, const char *name)
{
    const char *file = strrchr(place->path, '/');

    return g_regex_match(REGEX("^(\\?*|\\[.*\\]|<[^:<]*>|(0x|sub_|fun_|FUN_)[0-9a-f]+"
                               "|[0-9][0-9a-f]{3,}|___lldb_unnamed_symbol.*)$"),
                         name, 0, NULL) ||
           (file && g_str_has_prefix(name, file + 1) &&
            g_str_has_prefix(name + strlen(file + 1), "+0x") && !place->function);
}

/* Stubs seldom have symbols, and each tool makes up its own names for them. */
static bool is_stub_name(const char *name)
{
    return g_regex_match(
        REGEX("(?i)(^|[^a-z])plt(got|resolve)?($|[^a-z])|^_PROCEDURE_LINKAGE_TABLE_$"), name, 0,
        NULL);
}

/* Which stub leads where is not declared, but a file has none for a function that it never names.
 */
static bool may_have_stub(struct true_names *names, struct elf_file *file, const char *name)
{
    g_autofree char *target = without(REGEX("@plt\\b.*"), name);
    g_autofree char *bare = without_suffixes(target);
    g_autofree char *readable = demangled(bare);
    g_auto(GStrv) parts = parts_of(readable);

    if (strcmp(target, name) == 0 ||
        !g_regex_match(REGEX("^(?!offset_0x)[A-Za-z_]"), bare, 0, NULL))
        return true;
    for (const char *const *import = elf_file_imports(file); *import; import++)
        if (strcmp(*import, bare) == 0 ||
            (g_str_has_prefix(*import, "_Z") && has_last_part(*import, parts)))
            return true;
    g_autofree char *spelling = squeezed(readable);
    return is_any_function(names, file, spelling);
}

bool is_name_of_place(struct true_names *names, const struct true_place *place, const char *name)
{
    const struct elf_function *function = place->function;

    if (!place->file || (function && strcmp(function->name, name) == 0))
        return true;
    g_autoptr(GPtrArray) symbols = true_place_symbols(place);
    if (is_exactly_among(place->file, symbols, name) || is_stand_in(place, name))
        return true;
    if (is_stub_name(name) && (!function || !function->size || is_stub_name(function->name)))
        return may_have_stub(names, place->file, name);
    add_source_names(names, place, false, symbols);
    if (!symbols->len && !place->file->is_go && !place->file->has_packed_symbols)
        return false;
    return is_exactly_among(place->file, symbols, name) ||
           is_loosely_among(names, place, symbols, name);
}

const char *source_name_of_place(struct true_names *names, const struct true_place *place)
{
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();

    add_source_names(names, place, false, symbols);
    return symbols->len ? symbols->pdata[0] : place->function ? place->function->name : NULL;
}

bool is_inlined_at_place(struct true_names *names, const struct true_place *place, const char *name)
{
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();

    if (place->file)
        add_source_names(names, place, true, symbols);
    return symbols->len && (is_exactly_among(place->file, symbols, name) ||
                            is_loosely_among(names, place, symbols, name));
}

bool is_name_of_frame(struct true_names *names, const struct true_place *place,
                      const struct source_frame *frame, const char *name)
{
    if (g_strcmp0(name, frame->name) == 0)
        return true;

    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    if (frame->name)
        g_ptr_array_add(symbols, (char *)frame->name);
    if (frame->linkage_name)
        g_ptr_array_add(symbols, (char *)frame->linkage_name);
    if (is_exactly_among(place->file, symbols, name))
        return true;
    if (frame->linkage_name)
        return is_loosely_among(names, place, symbols, name);

    /* With no linkage name, it cannot be told from the file's other functions of that name. */
    g_autofree char *bare = without_suffixes(name);
    g_autofree char *readable = demangled(bare);
    g_auto(GStrv) parts = parts_of(readable);
    return frame->name && has_last_part(frame->name, parts);
}
