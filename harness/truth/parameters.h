/* The parameter lists in two readable names of C++ functions. */
#ifndef PLUMBLINE_HARNESS_TRUTH_PARAMETERS_H
#define PLUMBLINE_HARNESS_TRUTH_PARAMETERS_H

#include <stdbool.h>

/* Whether the lists surely differ: in length, or in a parameter that both spell with keywords
 * alone. Any other type may be a typedef, and an empty list may have been left out. */
bool parameters_differ(const char *left, const char *right);

#endif
