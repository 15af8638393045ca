/* Runs a program under qemu-user with the plugin, and hands over the events that it sends. */
#ifndef PLUMBLINE_HARNESS_RECORDER_EMULATOR_H
#define PLUMBLINE_HARNESS_RECORDER_EMULATOR_H

#include "harness/recorder/launch.h"
#include "harness/support/error.h"

#include <glib.h>

enum event_outcome {
    GO_ON,
    STOP_PROGRAM, /* enough was seen; no more events are handed over */
    STOP_FAILED,  /* the same, and error says what went wrong */
};

/* The event's size has been checked. The handler of a mapping appends to probes, an array of
 * uint64_t, the addresses in it at which to sample. */
typedef enum event_outcome event_handler(void *data, const struct event *event, GArray *probes,
                                         struct pl_error *error);

struct emulation {
    const struct pl_arch *arch;
    struct program program;
    const char *sysroot; /* NULL for the usual one */
    const char *agent;   /* see struct record_options */
    enum record_mode mode;
    bool waits_for_probe; /* in another mode than RECORD_PROBE: nothing is sent until one is hit */
    bool gathers_objects; /* likewise */
    uint64_t period;
    unsigned context;
    struct seed seed;
    uint32_t stack_size;
    unsigned timeout; /* seconds; 0 for none */
    event_handler *handle;
    void *data;
};

enum ending_kind {
    ENDED_BY_EXIT,
    ENDED_BY_SIGNAL,
    ENDED_BY_TIMEOUT,
    ENDED_BY_USER,
    ENDED_BY_HANDLER,
};

struct ending {
    enum ending_kind kind;
    int code; /* the exit status, the signal, or the seconds */
};

/*
 * Returns once the program and every process that it started have ended. The program's standard
 * output goes to standard error. This takes over the process's children and its handling of
 * SIGINT, SIGTERM and SIGCHLD, so the caller must have no children of its own.
 */
bool emulate(const struct emulation *emulation, struct ending *ending, struct pl_error *error);

#endif
