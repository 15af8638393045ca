#include "engine/unwind/site.h"

#include "engine/unwind/cfi.h"
#include "engine/unwind/trampoline.h"

static bool cfi_rule(struct pl_image *image, uint64_t address, struct rule *rule)
{
    struct frame_description description;

    return pl_image_frame_description(image, address, &description) &&
           pl_cfi_rule(image->arch, &description, address, rule);
}

static struct rule *find_rule(struct site *site)
{
    struct rule rule, described;

    if (pl_trampoline_rule(site->image, site->address, &rule)) {
        bool has_cfi =
            cfi_rule(site->image, site->address, &described) && described.is_signal_frame;
        return pl_rule_keep(has_cfi ? &described : &rule);
    }
    if (cfi_rule(site->image, site->address - site->is_return_address, &rule))
        return pl_rule_keep(&rule);
    return NULL;
}

static void site_free(void *data)
{
    struct site *site = data;

    g_free(site->rule);
    g_free(site);
}

static void *sites_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, site_free);
}

static void sites_free(void *sites)
{
    g_hash_table_unref(sites);
}

struct site *pl_site(struct pl_image *image, uint64_t address, bool is_return_address)
{
    static const struct image_part part = {sites_new, sites_free};
    GHashTable *sites = pl_image_part(image, &part);
    void *key = GSIZE_TO_POINTER(address << 1 | is_return_address);
    struct site *site = g_hash_table_lookup(sites, key);

    if (site)
        return site;
    site = g_new(struct site, 1);
    *site = (struct site){image, address, is_return_address, NULL};
    site->rule = find_rule(site);
    if (site->rule && site->rule->is_signal_frame)
        site->is_return_address = false;
    g_hash_table_insert(sites, key, site);
    return site;
}
