/* Running another program to its end. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_PROCESS_H
#define PLUMBLINE_HARNESS_SUPPORT_PROCESS_H

#include "harness/support/error.h"

#include <glib.h>

struct process {
    const char *const *argv;
    const char *folder;             /* NULL for ours */
    const char *const *environment; /* NULL for ours */
    const char *input;              /* a file; NULL for none */
    const char *output;             /* a file; NULL to join the log */
    const char *log;                /* a file for its standard error */
    unsigned timeout;               /* seconds */
};

/* Fails unless it exits with 0, saying how it ended and the last thing that it logged. On a
 * time-out, whatever it started is killed too. */
bool run_process(const struct process *process, struct pl_error *error);

/* The command as a shell would take it. */
char *quote_command(const char *const *argv);

#endif
