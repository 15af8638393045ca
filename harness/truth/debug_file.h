/* Finds a program's separate debug file, apart from the engine's own search. */
#ifndef PLUMBLINE_HARNESS_TRUTH_DEBUG_FILE_H
#define PLUMBLINE_HARNESS_TRUTH_DEBUG_FILE_H

#include <stdbool.h>

/* Looks where gdb does, by build id and then by .gnu_debuglink, and takes each folder above path as
 * a possible root. Returns a new string, or NULL. */
char *find_debug_file(const char *path);

/* Whether it is a shared library of the system or of a sysroot, and so no part of the program. Its
 * debug info is not judged by, or a verdict would depend on which debug packages are installed. */
bool is_system_library(const char *path);

#endif
