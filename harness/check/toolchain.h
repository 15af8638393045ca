/* The libc with which a cell is built and run. Results are new strings. */
#ifndef PLUMBLINE_HARNESS_CHECK_TOOLCHAIN_H
#define PLUMBLINE_HARNESS_CHECK_TOOLCHAIN_H

#include "harness/check/fixture.h"

/* Adds the flags that make a C compiler use musl. Fails if there is none for the target. */
bool add_musl_flags(GStrvBuilder *argv, const struct target *target, struct pl_error *error);

/* Such as "glibc 2.36 with debug info". */
char *describe_glibc(const struct pl_arch *arch);

/* Such as "gcc 12, glibc 2.36 with debug info", for the parts asked for: "compiler", "libc". */
char *describe_toolchain(const struct fixture *fixture, const struct target *target,
                         const char *const *parts);

#endif
