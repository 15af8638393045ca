#ifndef PLUMBLINE_ENGINE_START_UP_H
#define PLUMBLINE_ENGINE_START_UP_H

#include "engine/image/image.h"

/* Whether a byte belongs to the code that the kernel enters, which has no caller. */
bool pl_is_start_up_code(struct pl_image *image, uint64_t address);

#endif
