/* The files that a recording maps. Each is opened when an address first falls in it. */
#ifndef PLUMBLINE_ENGINE_SPACE_DSO_H
#define PLUMBLINE_ENGINE_SPACE_DSO_H

#include "engine/plumbline.h"

#include <glib.h>

struct dso_set;
struct finder;

struct dso {
    struct dso_set *set;
    char *name;
    char *build_id;       /* as recorded, in hexadecimal; NULL if it was not */
    uint64_t mapped_size; /* of its latest mapping */
    bool opened;
    struct pl_image *image;
    /* For code that has no file: called in place of opening one. */
    struct pl_image *(*make_image)(void *source);
    void *source;
    uint64_t samples;
};

/* The finder must outlast the set. Without one, files are opened only where they were recorded. */
struct dso_set *pl_dso_set_new(const struct finder *finder);
void pl_dso_set_free(struct dso_set *set);

/* Roughly, the memory that the set takes, without its images. */
size_t pl_dso_set_size(const struct dso_set *set);

/* Says which build the name stands for in mappings that do not say so themselves. */
void pl_dso_set_build_id(struct dso_set *set, const char *name, const char *build_id);

/* NULL if that was never said. */
const char *pl_dso_set_build_id_of(const struct dso_set *set, const char *name);

/* build_id may be NULL. */
struct dso *pl_dso_get(struct dso_set *set, const char *name, const char *build_id);

/* NULL, after one warning, if the file is missing or is another build. */
struct pl_image *pl_dso_image(struct dso *dso);

/* Notes where a sample fell, to tell whose debug info matters. image may be NULL. */
void pl_dso_set_count_sample(struct dso_set *set, const struct pl_image *image);

/* Warns of each opened file whose debug info is both missing and worth having. */
void pl_dso_set_warn_of_debug_info(struct dso_set *set);

#endif
