/* What the gatherers of facts share: this thread's frames and arguments, and a way to send. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_FACTS_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_FACTS_H

#include "harness/recorder/plugin/thread.h"
#include "harness/truth/facts.h"

/* These are about the thread's present stack alone. */
unsigned frame_count(void);

/* 0 is the call that led to the running function. NULL beyond the outermost. */
const struct shadow_frame *frame_outward(unsigned index);

/* An integer argument of the function that has just been entered. */
uint64_t entry_argument(unsigned index);

/* Whether this process has not yet met the hash. Takes the lock, as does fact_send(). */
bool fact_is_new(uint64_t hash);
void fact_send(enum fact_kind kind, const void *numbers, size_t size);

/* The same, with the lock held. */
void fact_append(enum fact_kind kind, const void *numbers, size_t size);

#endif
