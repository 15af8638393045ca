/*
 * Instructions that a decoder has seen before. Most of a program is the same few thousand, and
 * copying one is many times quicker than decoding it.
 */
#ifndef PLUMBLINE_ARCH_REPEATS_H
#define PLUMBLINE_ARCH_REPEATS_H

#include "arch/ops.h"

struct repeats;

struct repeats *repeats_new(void);
void repeats_free(struct repeats *repeats);

/* Sets all of instruction but its address, if code starts with a known one. */
bool repeats_recall(const struct repeats *repeats, const uint8_t *code, size_t size,
                    pl_context context, struct pl_instruction *instruction);

/* Learns of an instruction that was decoded from code. */
void repeats_note(struct repeats *repeats, const uint8_t *code, pl_context context,
                  const struct pl_instruction *instruction);

#endif
