/* What symbolize says of one address: as addr2line words it, or in JSON. */
#ifndef PLUMBLINE_HARNESS_VIEWS_SYMBOLIZE_ANSWER_H
#define PLUMBLINE_HARNESS_VIEWS_SYMBOLIZE_ANSWER_H

#include "engine/plumbline.h"

#include <glib.h>

struct answer_style {
    gboolean addresses, functions, inlines, demangle, pretty, basenames, json;
};

/* Answers for one image, on one thread. */
struct answerer {
    const struct answer_style *style;
    struct pl_image *image;
    GHashTable *worded; /* the image's names, by their address, to a GString that is safe to show */
    GString *out;
};

/* Takes over the handle of the image. */
void answerer_init(struct answerer *answerer, struct pl_image *image,
                   const struct answer_style *style);

/* Safe on one that is all zeros. */
void answerer_clear(struct answerer *answerer);

/* Appends to out. What is not valid is answered as an unknown address 0. */
void answerer_append(struct answerer *answerer, uint64_t address, bool valid);

#endif
