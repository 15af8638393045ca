/* Lists the functions that were asked for by name on other threads, while the recording is read. */
#ifndef PLUMBLINE_HARNESS_VIEWS_ANNOTATE_LISTINGS_H
#define PLUMBLINE_HARNESS_VIEWS_ANNOTATE_LISTINGS_H

#include "engine/plumbline.h"

struct early_listings;

/* names ends with NULL, and must outlast the result. */
struct early_listings *early_listings_new(char **names);

/* The listings that were taken must have been freed. */
void early_listings_free(struct early_listings *early);

/* Starts to look for the names in an image. */
void early_listings_start(struct early_listings *early, struct pl_image *image);

/* As pl_listing_new() for a function's address, but it may be ready. early may be NULL. */
struct pl_listing *early_listings_take(struct early_listings *early, struct pl_image *image,
                                       uint64_t address, struct pl_error *error);

#endif
