/* A DIE does not know its parent, so the names around a unit's types are gathered in one walk. */
#include "engine/types/model/dies.h"

#include "engine/types/model/type.h"

enum {
    MAX_QUALIFIER_LENGTH = 4096
};

bool pl_die_is_plain_c(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

bool pl_dies_share_file(const Dwarf_Die *a, const Dwarf_Die *b)
{
    Dwarf_Die dies[] = {*a, *b};
    Dwarf_Attribute attributes[2];
    Dwarf_Word files[2];

    for (int i = 0; i < 2; i++)
        if (dwarf_formudata(dwarf_attr_integrate(&dies[i], DW_AT_decl_file, &attributes[i]),
                            &files[i]) != 0)
            return false;
    return attributes[0].cu == attributes[1].cu && files[0] == files[1];
}

static void note_qualifiers(struct pl_image *image, GHashTable *qualifiers, Dwarf_Die *parent,
                            const char *qualifier, unsigned depth)
{
    if (depth > MAX_TYPE_DEPTH || strlen(qualifier) > MAX_QUALIFIER_LENGTH)
        return;
    FOR_EACH_CHILD (die, parent) {
        int tag = dwarf_tag(&die);
        bool holds_types = tag_is_aggregate(tag) || tag == DW_TAG_namespace;

        if (*qualifier && (holds_types || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type))
            g_hash_table_insert(qualifiers, die.addr, (char *)pl_intern(image, qualifier));
        if (holds_types && dwarf_haschildren(&die) > 0) {
            const char *name = dwarf_diename(&die);
            g_autofree char *inner = g_strconcat(qualifier, name, "::", NULL);
            note_qualifiers(image, qualifiers, &die, inner, depth + 1);
        }
    }
}

static void *qualifiers_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new(NULL, NULL);
}

static void qualifiers_free(void *qualifiers)
{
    g_hash_table_unref(qualifiers);
}

const char *pl_die_qualifier(struct pl_image *image, Dwarf_Die *die)
{
    static const struct image_part part = {qualifiers_new, qualifiers_free};
    GHashTable *qualifiers = pl_image_part(image, &part);
    Dwarf_Die unit, declaration;

    if (die_reference(die, DW_AT_specification, &declaration))
        die = &declaration;
    if (!dwarf_diecu(die, &unit, NULL, NULL))
        return "";
    /* A unit's own entry marks it as walked. */
    if (g_hash_table_insert(qualifiers, unit.addr, "") && !pl_die_is_plain_c(&unit))
        note_qualifiers(image, qualifiers, &unit, "", 0);
    return g_hash_table_lookup(qualifiers, die->addr) ?: "";
}
