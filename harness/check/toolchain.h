/* The compilers and the libc with which a cell is built and run. Results are new strings. */
#ifndef PLUMBLINE_HARNESS_CHECK_TOOLCHAIN_H
#define PLUMBLINE_HARNESS_CHECK_TOOLCHAIN_H

#include "harness/check/fixture.h"

/* Adds the words that start a command for the target's C or C++ compiler. */
void add_compiler(GStrvBuilder *argv, const struct target *target, bool is_cpp);

/* Fails, naming it, if the compiler, or the gcc whose libraries and linker it needs, is missing. */
bool toolchain_is_installed(const struct target *target, bool is_cpp, struct pl_error *error);

/* Such as "gcc 12, glibc 2.36 with debug info", for the parts asked for: "compiler", "libc". */
char *describe_toolchain(const struct target *target, const char *const *parts);

#endif
