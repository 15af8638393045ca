/* Finds the function table of a Go program or library. */
#ifndef PLUMBLINE_ENGINE_IMAGE_GO_TABLE_H
#define PLUMBLINE_ENGINE_IMAGE_GO_TABLE_H

#include "engine/go/table.h"

/* NULL if the image has none that can be used. */
const struct go_table *pl_image_go_table(struct pl_image *image);

#endif
