#include "engine/unwind/leaf_frame.h"

#include "arch/unwinding.h"
#include "engine/unwind/from_entry.h"
#include "engine/unwind/site.h"

static unsigned describe(const struct pl_arch *arch, const struct rule *rule)
{
    const struct pl_frame_chain *chain = &arch->unwinding->chain;
    const struct recipe *pc = rule_recipe(rule, arch->pc);
    bool in_chain = chain->is_back_chain
                        ? rule->frame.kind != RECIPE_SUM || rule->frame.base != arch->sp ||
                              rule->frame.offset != arch->cfa_bias
                        : rule_recipe(rule, chain->head) || rule->lost & register_bit(chain->head);

    return LEAF_KNOWN | (in_chain ? LEAF_IN_CHAIN : 0) |
           (pc->kind == RECIPE_SUM && pc->base == arch->link ? LEAF_RETURNS_TO_LINK : 0) |
           (pc->kind == RECIPE_LOAD ? LEAF_SAVED_RETURN : 0);
}

/* Only the way from the entry tells a register that has been saved from one that has changed too.
 * A helper that ends its caller's frame has no table, and is not entered by a call. */
static unsigned examine(struct pl_image *image, uint64_t address)
{
    struct site *site = pl_site(image, address, false, false);
    const struct rule *rule = site->cross_check ?: site->table ?: pl_site_derived(site);
    struct rule from_entry;

    if (!rule || (site->table && (site->table->is_outermost || site->table->is_signal_frame)))
        return 0;
    if ((site->table || rule->frame.offset) &&
        pl_rule_from_entry(image, address, false, &from_entry))
        rule = &from_entry;
    return describe(image->arch, rule);
}

static void *answers_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new(NULL, NULL);
}

unsigned pl_leaf_frame(struct pl_image *image, uint64_t address)
{
    static const struct image_part part = {answers_new, (GDestroyNotify)g_hash_table_unref};
    GHashTable *answers = pl_image_part(image, &part);
    void *key = GSIZE_TO_POINTER(address), *answer;

    if (!g_hash_table_lookup_extended(answers, key, NULL, &answer)) {
        answer = GUINT_TO_POINTER(examine(image, address));
        g_hash_table_insert(answers, key, answer);
    }
    return GPOINTER_TO_UINT(answer);
}
