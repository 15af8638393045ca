#ifndef PLUMBLINE_ENGINE_XRAY_MAP_H
#define PLUMBLINE_ENGINE_XRAY_MAP_H

#include "engine/xray/public.h"

/* Whether an address may be inside a sled, past its start. Once the sled is patched, the
 * instruction that runs there is not the file's, and need not even begin where one of those does.
 */
bool pl_may_be_inside_sled(struct pl_image *image, uint64_t address);

#endif
