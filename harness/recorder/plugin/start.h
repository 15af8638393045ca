/* The start of a program, and the wait for the function at which sampling is to start. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_START_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_START_H

#include "harness/recorder/plugin/state.h"

/* Nothing is sampled in this process while it is set. */
extern bool is_waiting;

/* The entry point of the program, not of its loader. 0 once it has been reached. */
extern uint64_t program_entry;

/* To be called with the stack pointer that the program began with. */
void start_program(uint64_t sp);

/* A value of the program's auxiliary vector, or 0. */
uint64_t start_auxiliary(uint64_t type);

/* To be called at program_entry. */
void start_at_entry(void);

/* While waiting, to be called at each probe, and wherever the thread does not just run on. */
void start_follow(const struct state *state, bool is_probe);

#endif
