#ifndef PLUMBLINE_ARCH_ARM_MODE_H
#define PLUMBLINE_ARCH_ARM_MODE_H

#include "arch/unwinding.h"

/* 1 if the code at address looks like Thumb, and 0 if like ARM. */
uint8_t arm_guess_mode(const struct pl_image_reader *reader, uint64_t address);

#endif
