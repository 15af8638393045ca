/* The start and the end of a handle's parts. image.h has the calls that modules use. */
#ifndef PLUMBLINE_ENGINE_IMAGE_PARTS_H
#define PLUMBLINE_ENGINE_IMAGE_PARTS_H

#include "engine/image/image.h"

/* image->shared is NULL in a first handle, and is that of the other handles in a later one. */
void pl_image_parts_init(struct pl_image *image);

/* Returns whether this was the image's last handle. */
bool pl_image_parts_clear(struct pl_image *image);

#endif
