/* Without a build id, a file's inode is all that tells it from another at the same path. */
#ifndef PLUMBLINE_ENGINE_SPACE_INODE_H
#define PLUMBLINE_ENGINE_SPACE_INODE_H

#include "engine/plumbline.h"

struct finder;

struct inode {
    uint64_t device;
    uint64_t number;     /* 0 if it was not recorded */
    uint64_t generation; /* tells apart the files that have had the number; 0 if unknown */
};

/* Fails if the file at a recorded path is shown to be another than the one that was mapped. Warns
 * if it only may be. */
bool pl_inode_check(const struct finder *finder, const char *path, struct inode recorded,
                    struct pl_error *error);

/* perf reads the build ids of its header from the recorded paths when it ends. This says whether
 * the file that it found then had taken the place of the mapped one while it was recording. */
bool pl_inode_was_replaced_meanwhile(const struct finder *finder, const char *path,
                                     struct inode recorded);

#endif
