#ifndef PLUMBLINE_ENGINE_UNWIND_TRAMPOLINE_H
#define PLUMBLINE_ENGINE_UNWIND_TRAMPOLINE_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

/* If the instruction at address is part of a signal trampoline, the rule for its signal frame. */
bool pl_trampoline_rule(const struct pl_image *image, uint64_t address, struct rule *rule);

#endif
