#include "harness/views/annotate/listings.h"

#include "harness/support/heaps.h"
#include "harness/views/threads.h"
#include "harness/views/warnings.h"

#include <pthread.h>

enum {
    MAX_LISTINGS = 16 /* for an image; a C++ name may have thousands of instances */
};

struct lister {
    char **names;
    const struct pl_image *original;
    struct pl_image *image; /* the thread's own handle */
    pthread_t thread;
    bool is_running;
    GHashTable *listings; /* by address */
    GPtrArray *warnings;
};

struct early_listings {
    char **names;
    struct lister listers[MAX_THREADS];
    unsigned count;
};

struct early_listings *early_listings_new(char **names)
{
    struct early_listings *early = g_new0(struct early_listings, 1);

    early->names = names;
    return early;
}

static void list_function(void *data, const struct pl_function *function)
{
    struct lister *lister = data;
    struct pl_error met_again;

    if (g_hash_table_size(lister->listings) >= MAX_LISTINGS)
        return;
    struct pl_listing *listing = pl_listing_new(lister->image, function->address, &met_again);
    if (listing)
        g_hash_table_insert(lister->listings, GSIZE_TO_POINTER(function->address), listing);
}

static void *list_functions(void *data)
{
    struct lister *lister = data;

    use_huge_pages();
    hold_warnings(lister->warnings);
    for (char **name = lister->names; *name; name++)
        pl_image_visit_functions(lister->image, *name, list_function, lister);
    return NULL;
}

void early_listings_start(struct early_listings *early, struct pl_image *image)
{
    if (!early->names[0] || thread_count() == 1 || early->count == MAX_THREADS)
        return;

    struct lister *lister = &early->listers[early->count++];
    *lister = (struct lister){
        .names = early->names,
        .original = image,
        .image = pl_image_share(image),
        .listings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pl_listing_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    lister->is_running = pthread_create(&lister->thread, NULL, list_functions, lister) == 0;
}

static void wait_for(struct lister *lister)
{
    if (!lister->is_running)
        return;
    pthread_join(lister->thread, NULL);
    lister->is_running = false;
    for (unsigned i = 0; i < lister->warnings->len; i++)
        show_warning(NULL, lister->warnings->pdata[i]);
}

struct pl_listing *early_listings_take(struct early_listings *early, struct pl_image *image,
                                       uint64_t address, struct pl_error *error)
{
    void *listing;

    for (unsigned i = 0; early && i < early->count; i++) {
        struct lister *lister = &early->listers[i];
        if (lister->original != image)
            continue;
        wait_for(lister);
        if (g_hash_table_steal_extended(lister->listings, GSIZE_TO_POINTER(address), NULL,
                                        &listing))
            return listing;
    }
    return pl_listing_new(image, address, error);
}

void early_listings_free(struct early_listings *early)
{
    for (struct lister *lister = early->listers; lister < early->listers + early->count; lister++) {
        wait_for(lister);
        g_hash_table_unref(lister->listings);
        g_ptr_array_unref(lister->warnings);
        pl_image_close(lister->image);
    }
    g_free(early);
}
