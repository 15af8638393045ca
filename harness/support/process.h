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
    const char *result;             /* another file that it writes; NULL for none */
    unsigned timeout;               /* seconds */
    uint64_t limit;                 /* bytes in output and in result; 0 for no limit */
};

enum {
    MAX_LOG_SIZE = 64 << 20 /* or the process's limit, if that is higher */
};

/* Fails unless it exits with 0 within its limits, saying how it ended and the last thing that it
 * logged. Its process group ends with it, and all else that it started ends with us. Any thread may
 * call this. */
bool run_process(const struct process *process, struct pl_error *error);

/* Kills those that are running now, within moments. Safe in a signal handler. */
void interrupt_processes(void);

/* Runs a short command in a temporary folder and the C locale, and returns what it printed on both
 * streams, or NULL if it failed. */
char *ask_process(const char *const *argv, struct pl_error *error);

/* The command as a shell would take it. */
char *quote_command(const char *const *argv);

#endif
