#ifndef PLUMBLINE_ENGINE_UNWIND_PROLOGUE_H
#define PLUMBLINE_ENGINE_UNWIND_PROLOGUE_H

#include "engine/image/image.h"
#include "engine/unwind/rule.h"

/* As pl_rule_from_entry(), for code whose entry nothing names: looks back, in code of the given
 * mode, for a prologue that leads to the instruction. */
bool pl_rule_from_prologue(struct pl_image *image, uint64_t address, uint8_t mode, bool after_call,
                           struct rule *rule);

/* The same at a call, for a function that has let its return address go. */
bool pl_rule_for_lost_return_from_prologue(struct pl_image *image, uint64_t address, uint8_t mode,
                                           struct rule *rule);

#endif
