/* The files that a recording maps. Each is opened when an address first falls in it. */
#ifndef PLUMBLINE_ENGINE_SPACE_DSO_H
#define PLUMBLINE_ENGINE_SPACE_DSO_H

#include "engine/space/inode.h"

#include <glib.h>

struct dso_set;

struct dso {
    struct dso_set *set;
    char *name;
    char *build_id;       /* as recorded, in hexadecimal; NULL if it was not */
    uint64_t mapped_size; /* of its latest mapping */
    struct inode inode;   /* only where there is no build id */
    bool was_replaced;    /* while it was recorded, so the build id of its name is another's */
    bool opened;
    struct pl_image *image;
    char *problem;           /* why it has no image, until that has been said */
    char *outer_path;        /* of the file, until it is opened as an archive */
    struct archive *archive; /* for offsets that its own image does not load */
    /* For code that has no file: called in place of opening one. */
    struct pl_image *(*make_image)(void *source);
    void *source;
    uint64_t samples;
};

/* The finder must outlast the set. Without one, files are opened only where they were recorded. */
struct dso_set *pl_dso_set_new(const struct finder *finder);
void pl_dso_set_free(struct dso_set *set);

const struct finder *pl_dso_set_finder(const struct dso_set *set);

/* Roughly, the memory that the set takes, without its images. */
size_t pl_dso_set_size(const struct dso_set *set);

/* Says which build the name stands for in mappings that do not say so themselves. */
void pl_dso_set_build_id(struct dso_set *set, const char *name, const char *build_id);

/* NULL if that was never said. */
const char *pl_dso_set_build_id_of(const struct dso_set *set, const char *name);

/* build_id may be NULL. */
struct dso *pl_dso_get(struct dso_set *set, const char *name, const char *build_id);
struct dso *pl_dso_get_file(struct dso_set *set, const char *name, const char *build_id,
                            struct inode inode);

/* Whether it is memory with no lasting file behind it, and no build id to find one by. */
bool pl_dso_is_anonymous(const struct dso *dso);

/* Whether it is that, or a temporary file: where a loader puts a copy of code, on huge pages. */
bool pl_dso_may_be_copy(const struct dso *dso);

/* NULL if the file is missing, is another build, or is no ELF file itself. */
struct pl_image *pl_dso_image(struct dso *dso);

/* The image that loads the byte at an offset in the file, and that byte's address in it. It may be
 * one that is stored inside the file. NULL, after one warning, if there is none. */
struct pl_image *pl_dso_locate(struct dso *dso, uint64_t offset, uint64_t *address);

/* Notes where a sample fell, to tell whose debug info matters. image may be NULL. */
void pl_dso_set_count_sample(struct dso_set *set, const struct pl_image *image);

/* Warns of each opened file whose debug info is both missing and worth having. */
void pl_dso_set_warn_of_debug_info(struct dso_set *set);

#endif
