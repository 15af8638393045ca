#ifndef PLUMBLINE_HARNESS_VERIFY_SUMMARY_H
#define PLUMBLINE_HARNESS_VERIFY_SUMMARY_H

#include <jansson.h>

/* Prints the object of `verify --json` for people, with the faults of at most so many functions. */
void print_verify_summary(const json_t *summary, unsigned functions);

#endif
