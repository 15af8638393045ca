/* Hands an image to what its architecture reads for itself, such as .ARM.exidx. */
#ifndef PLUMBLINE_ENGINE_IMAGE_OWN_TABLE_H
#define PLUMBLINE_ENGINE_IMAGE_OWN_TABLE_H

#include "arch/unwinding.h"
#include "engine/image/image.h"

struct own_table {
    struct pl_image_reader reader;
    uint64_t address, size;
};

struct pl_image_reader pl_image_reader(const struct pl_image *image);

/* Fails if the architecture has no unwind table of its own, or the image lacks it. */
bool pl_image_own_table(const struct pl_image *image, struct own_table *table);

#endif
