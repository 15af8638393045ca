#include "engine/symbolize/qualifiers.h"

#include "engine/base/sorted.h"
#include "engine/symbolize/scopes.h"

#include <dwarf.h>

enum {
    MAX_REFERENCES = 16,
    MAX_QUALIFIER_LENGTH = 4096,
};

struct child {
    uint64_t position; /* of its bytes in memory */
    Dwarf_Die die;
};

static void *families_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static void families_free(void *families)
{
    g_hash_table_unref(families);
}

/* A DIE does not know its parent, so it is found from the top. It lies within the last child that
 * starts at or before it. */
static const struct child *child_towards(struct pl_image *image, Dwarf_Die *parent,
                                         const Dwarf_Die *wanted)
{
    static const struct image_part part = {families_new, families_free};
    GHashTable *families = pl_image_part(image, &part);
    GArray *children = g_hash_table_lookup(families, parent->addr);
    struct child child;

    if (!children) {
        children = g_array_new(FALSE, FALSE, sizeof(struct child));
        g_hash_table_insert(families, parent->addr, children);
        for (int status = dwarf_child(parent, &child.die); status == 0;
             status = dwarf_siblingof(&child.die, &child.die)) {
            child.position = (uintptr_t)child.die.addr;
            g_array_append_val(children, child);
        }
    }
    return sorted_floor(children, (uintptr_t)wanted->addr);
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;

    for (unsigned i = 0; i < MAX_REFERENCES &&
                         (dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ||
                          dwarf_attr(&die, DW_AT_specification, &attribute)) &&
                         dwarf_formref_die(&attribute, &next);
         i++)
        die = next;
    return die;
}

/* A unit that dwz made has no language, and is taken for C++ since C has nothing to find. */
static bool may_be_cplusplus(Dwarf_Die *unit)
{
    enum {
        CPLUSPLUS_17 = 0x2a,
        CPLUSPLUS_20 = 0x2b,
    };
    int language = dwarf_srclang(unit);

    return language < 0 || language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == CPLUSPLUS_17 || language == CPLUSPLUS_20;
}

/* As in gdb, a function or a class without a name hides what is around it. */
static void enter(GString *qualifier, Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    const char *name = dwarf_diename(scope);

    if (tag == DW_TAG_namespace)
        g_string_append_printf(qualifier, "%s::", name ? name : "(anonymous namespace)");
    else if (name &&
             (tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type))
        g_string_append_printf(qualifier, "%s::", name);
    else
        g_string_truncate(qualifier, 0);
}

char *pl_function_qualifier(struct pl_image *image, Dwarf_Die function)
{
    Dwarf_Die declaration = declaration_of(function), parent;

    if (!dwarf_diecu(&declaration, &parent, NULL, NULL) || !may_be_cplusplus(&parent))
        return NULL;

    g_autoptr(GString) qualifier = g_string_new(NULL);
    for (unsigned depth = 0; depth < MAX_DIE_DEPTH && qualifier->len < MAX_QUALIFIER_LENGTH;
         depth++) {
        const struct child *child = child_towards(image, &parent, &declaration);
        if (!child)
            break;
        if (child->die.addr != declaration.addr) {
            parent = child->die;
            enter(qualifier, &parent);
            continue;
        }
        /* An external function of a namespace that has no linkage name is extern "C". */
        bool is_c =
            dwarf_tag(&parent) == DW_TAG_namespace && dwarf_hasattr(&declaration, DW_AT_external);
        return qualifier->len && !is_c ? g_strdup(qualifier->str) : NULL;
    }
    return NULL;
}
