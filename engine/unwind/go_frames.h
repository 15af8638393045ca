/* Rules for Go's code, from the frame sizes in its own table. */
#ifndef PLUMBLINE_ENGINE_UNWIND_GO_FRAMES_H
#define PLUMBLINE_ENGINE_UNWIND_GO_FRAMES_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

/* Fails if that table does not describe the instruction. Otherwise no other table is to be tried:
 * after a switch of stacks, it would find whatever was left on the new one. */
bool pl_go_rule(struct pl_image *image, uint64_t address, bool is_return_address,
                struct rule *rule);

#endif
