#ifndef PLUMBLINE_ENGINE_UNWIND_CFI_H
#define PLUMBLINE_ENGINE_UNWIND_CFI_H

#include "engine/image/frame_table.h"
#include "engine/unwind/rule.h"

/* Runs a description's program up to address. Fails if it is damaged, or does not say where the
 * frame is. The rule may point into the description's table. */
bool pl_cfi_rule(const struct pl_arch *arch, const struct frame_description *description,
                 uint64_t address, struct rule *rule);

#endif
