/* Holds the truth that is derived from facts against the one that a fixture announces. */
#ifndef PLUMBLINE_HARNESS_JUDGE_TWO_TRUTHS_H
#define PLUMBLINE_HARNESS_JUDGE_TWO_TRUTHS_H

#include "harness/truth/true_objects.h"

/* Each counts instructions of the program's own code. */
struct agreement {
    unsigned announced; /* that touch an announced object */
    unsigned derived;   /* for which the derived truth speaks too */
    unsigned agreed;    /* and always says the same */
};

/* truth is the file that objects was read from. A line for each difference goes to details. */
bool compare_truths(TrueObjects *objects, const char *truth, struct agreement *agreement,
                    GString *details, struct pl_error *error);

#endif
