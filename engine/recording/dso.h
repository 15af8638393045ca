/* The files that a recording maps. Each is opened when an address first falls in it. */
#ifndef PLUMBLINE_ENGINE_DSO_H
#define PLUMBLINE_ENGINE_DSO_H

#include "engine/plumbline.h"

#include <glib.h>

struct dso_set;

struct dso {
    struct dso_set *set;
    char *name;
    char *build_id; /* as recorded, in hexadecimal; NULL if it was not */
    bool opened;
    struct pl_image *image;
    /* For code that has no file: called in place of opening one. */
    struct pl_image *(*make_image)(void *source);
    void *source;
};

struct dso_set *pl_dso_set_new(const char *sysroot);
void pl_dso_set_free(struct dso_set *set);

/* Says which build the name stands for in mappings that do not say so themselves. */
void pl_dso_set_build_id(struct dso_set *set, const char *name, const char *build_id);

/* build_id may be NULL. */
struct dso *pl_dso_get(struct dso_set *set, const char *name, const char *build_id);

/* NULL, after one warning, if the file is missing or is another build. */
struct pl_image *pl_dso_image(struct dso *dso);

#endif
