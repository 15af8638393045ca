/* Each name has a set of meanings: the names of the types that it stands for, or for a scalar its
 * kind and size, such as "integer 4". Two names agree if they share a meaning. */
#include "harness/judge/type_spelling.h"

#include "harness/support/text.h"
#include "harness/support/typed_file.h"
#include "harness/truth/debug_units.h"

#include <dwarf.h>
#include <inttypes.h>

struct type_spellings {
    const struct pl_arch *arch;
    GHashTable *paths;    /* those that were learnt */
    GHashTable *declared; /* a declared name, to the set of its meanings */
    GHashTable *verdicts; /* a true name and a given one, to whether they agree */
};

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct type_spellings *type_spellings_new(const struct pl_arch *arch)
{
    struct type_spellings *spellings = g_new(struct type_spellings, 1);

    *spellings = (struct type_spellings){
        .arch = arch,
        .paths = set_new(),
        .declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                          (GDestroyNotify)g_hash_table_unref),
        .verdicts = set_new(),
    };
    return spellings;
}

void type_spellings_free(struct type_spellings *spellings)
{
    g_hash_table_unref(spellings->paths);
    g_hash_table_unref(spellings->declared);
    g_hash_table_unref(spellings->verdicts);
    g_free(spellings);
}

static char *plain_name(const char *name)
{
    return g_strstrip(
        without(REGEX("\\b(const|volatile|restrict|_Atomic|struct|class|union|enum)\\b *"
                      "|\\(anonymous namespace\\)::|( *\\[[0-9]*\\])+$| (?=[>*&,])|(?<=,) "),
                name));
}

static char *scalar(const char *kind, uint64_t size)
{
    return g_strdup_printf("%s %" PRIu64, kind, size);
}

/* Adds the name or the kind of a type, and of each type that it stands for in turn. */
static void add_meanings(const struct type_spellings *spellings, Dwarf_Die type, GHashTable *set)
{
    for (unsigned depth = 0; depth < MAX_DIE_DEPTH; depth++) {
        const char *name = die_text(&type, DW_AT_name);
        uint64_t size = die_number(&type, DW_AT_byte_size, spellings->arch->word_size);
        bool is_float = die_number(&type, DW_AT_encoding, 0) == DW_ATE_float;

        switch (dwarf_tag(&type)) {
        case DW_TAG_base_type:
        case DW_TAG_enumeration_type:
            g_hash_table_add(set, scalar(is_float ? "float" : "integer", size));
            return;
        case DW_TAG_pointer_type:
        case DW_TAG_reference_type:
        case DW_TAG_rvalue_reference_type:
            g_hash_table_add(set, scalar("pointer", size));
            return;
        case DW_TAG_subroutine_type:
            return;
        default:
            if (name)
                g_hash_table_add(set, plain_name(name));
            if (!die_reference(&type, DW_AT_type, &type))
                return;
        }
    }
}

static void learn_scope(struct type_spellings *spellings, Dwarf_Die *scope, unsigned depth)
{
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(child);
        bool declares =
            tag == DW_TAG_typedef || tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type;
        const char *name = declares ? die_text(child, DW_AT_name) : NULL;

        if (name && !g_hash_table_contains(spellings->declared, name))
            g_hash_table_insert(spellings->declared, g_strdup(name), set_new());
        if (name)
            add_meanings(spellings, *child, g_hash_table_lookup(spellings->declared, name));
        else if (depth < MAX_DIE_DEPTH)
            learn_scope(spellings, child, depth + 1);
    }
}

static void learn_units(struct type_spellings *spellings, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, split;
    uint8_t kind;

    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &root, &split) == 0)
        learn_scope(spellings, kind == DW_UT_skeleton && split.addr ? &split : &root, 0);
}

void type_spellings_learn(struct type_spellings *spellings, const char *path)
{
    struct debug_units *units =
        g_hash_table_add(spellings->paths, g_strdup(path)) ? debug_units_open(path) : NULL;

    if (!units)
        return;
    learn_units(spellings, debug_units_dwarf(units));
    learn_units(spellings, dwarf_getalt(debug_units_dwarf(units)));
    debug_units_close(units);
    g_hash_table_remove_all(spellings->verdicts);
}

/* The meaning of a name that is made of C's keywords alone, or NULL. */
static char *by_keywords(const struct pl_arch *arch, const char *name)
{
    static const char *const integers[] = {"signed", "unsigned", "char",  "short",    "int",
                                           "long",   "bool",     "_Bool", "__int128", NULL};
    g_auto(GStrv) list = split_list(name, " ");
    const char *const *words = (const char *const *)list;
    uint64_t size = 4;

    if (strcmp(name, "float") == 0 || strcmp(name, "double") == 0)
        return scalar("float", name[0] == 'f' ? 4 : 8);
    for (unsigned longs = 0; *words; words++) {
        if (!g_strv_contains(integers, *words))
            return NULL;
        if (strcmp(*words, "long") == 0)
            size = ++longs == 1 ? arch->word_size : 8;
        else if (strcmp(*words, "short") == 0)
            size = 2;
        else if (strcmp(*words, "__int128") == 0)
            size = 16;
        else if (!strstr(*words, "signed") && strcmp(*words, "int") != 0)
            size = 1;
    }
    return list[0] ? scalar("integer", size) : NULL;
}

/* What follows the last :: outside of template arguments. */
static const char *unscoped(const char *name)
{
    const char *last = name;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (depth == 0 && g_str_has_prefix(at, "::"))
            last = at + 2;
    }
    return last;
}

static GHashTable *meanings_of(const struct type_spellings *spellings, const char *spelling)
{
    GHashTable *set = set_new();
    g_autofree char *name = plain_name(spelling);
    g_autofree char *outline = without(REGEX("<(?:[^<>]++|(?R))*>"), name);
    bool is_pointer = strpbrk(outline, "*&");
    GHashTable *declared = g_hash_table_lookup(spellings->declared, unscoped(name));
    g_autoptr(GList) known = declared && !is_pointer ? g_hash_table_get_keys(declared) : NULL;

    for (const GList *meaning = known; meaning; meaning = meaning->next)
        g_hash_table_add(set, g_strdup(meaning->data));
    g_hash_table_add(set, is_pointer ? scalar("pointer", spellings->arch->word_size)
                                     : by_keywords(spellings->arch, name) ?: g_strdup(name));
    return set;
}

/* Whether the names are one, but that one of them lacks its outer scopes. */
static bool is_same_name(const char *a, const char *b)
{
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    size_t extra = strlen(longer) - strlen(shorter);

    return g_str_has_suffix(longer, shorter) && (!extra || longer[extra - 1] == ':');
}

static bool share_a_meaning(const struct type_spellings *spellings, const char *given,
                            const char *type)
{
    g_autoptr(GHashTable) given_set = meanings_of(spellings, given);
    g_autoptr(GHashTable) true_set = meanings_of(spellings, type);
    g_autoptr(GList) givens = g_hash_table_get_keys(given_set);
    g_autoptr(GList) trues = g_hash_table_get_keys(true_set);

    for (const GList *a = givens; a; a = a->next)
        for (const GList *b = trues; b; b = b->next)
            if (is_same_name(a->data, b->data))
                return true;
    return false;
}

bool spells_type(struct type_spellings *spellings, const char *given, const char *type,
                 uint64_t size)
{
    static const char *const kinds[] = {"integer", "float", "pointer", NULL};
    g_autofree char *truth = g_strv_contains(kinds, type) ? scalar(type, size) : g_strdup(type);
    g_autofree char *key = g_strconcat(truth, "\n", given, NULL);
    void *agree;

    if (!g_hash_table_lookup_extended(spellings->verdicts, key, NULL, &agree)) {
        agree = GINT_TO_POINTER(share_a_meaning(spellings, given, truth));
        g_hash_table_insert(spellings->verdicts, g_steal_pointer(&key), agree);
    }
    return agree;
}
