/* The functions of a stripped Go program, from the table that its runtime needs. */
#ifndef PLUMBLINE_HARNESS_TRUTH_GO_FUNCTIONS_H
#define PLUMBLINE_HARNESS_TRUTH_GO_FUNCTIONS_H

#include "harness/truth/elf_file.h"

/* Appends a struct elf_function for each one. Tables from before Go 1.18 are passed over, and so is
 * the rest of a table that is damaged. */
void add_go_functions(const struct elf_file *file, GArray *functions);

#endif
