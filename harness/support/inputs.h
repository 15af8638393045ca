/* Keeps a command from writing over a file that it reads. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_INPUTS_H
#define PLUMBLINE_HARNESS_SUPPORT_INPUTS_H

#include "harness/support/error.h"

/* Notes an input, if there is such a file. To be called before any thread is started. */
void protect_input(const char *path);

/* Fails if path leads, by any name or link, to such an input or to standard input. It also fails
 * for an ELF file, as any of those may be one that a recording maps. */
bool may_replace(const char *path, struct pl_error *error);

/* The same for a page or a picture, which never takes the place of a recording or a truth. */
bool may_replace_with_report(const char *path, struct pl_error *error);

#endif
