/*
 * arm's compilers call a profiling hook as `push {lr}; bl hook`, and the hook pops that word back
 * into the link register. Its code is mostly in another file, so the caller's has to show this:
 * the word was pushed for the hook if the caller does not take it back itself.
 */
#ifndef PLUMBLINE_ENGINE_FLOW_POPPING_HOOKS_H
#define PLUMBLINE_ENGINE_FLOW_POPPING_HOOKS_H

#include "engine/image/image.h"

bool pl_calls_popping_hook(struct pl_image *image, uint64_t target, uint64_t return_pointer);

#endif
