/* The recorder's end of the channel. */
#ifndef PLUMBLINE_HARNESS_RECORDER_CHANNEL_SETUP_H
#define PLUMBLINE_HARNESS_RECORDER_CHANNEL_SETUP_H

#include "harness/recorder/emulator.h"

/* Sets *descriptor to the shared memory's, for the plugin to map. */
struct channel *channel_open(const struct emulation *emulation, int *descriptor,
                             struct pl_error *error);
void channel_close(struct channel *channel, int descriptor);

/* Whether a whole, well-formed event starts the available bytes. The program can reach the channel
 * with a wild pointer, so nothing in it is taken on trust. */
bool event_is_sound(const struct event *event, size_t available);

#endif
