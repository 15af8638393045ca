/* The plugin's end of the channel. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEND_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_SEND_H

#include "harness/recorder/channel.h"

extern struct channel *channel;
extern struct guest guest;

/* Maps the channel and closes the descriptor. */
bool channel_attach(int descriptor, unsigned guest_index);

/* The lock also guards what the threads of one process share inside the plugin. */
void channel_lock(void);
void channel_unlock(void);

/* With the lock held: returns room for a body of up to capacity bytes, and then sends the first
 * size of them. */
void *event_begin(enum event_kind kind, size_t capacity);
void event_end(size_t size);

/* With the lock held: waits until the recorder has taken every event and answered the last. */
void channel_drain(void);

/* Sends a whole event, taking the lock. */
void event_send(enum event_kind kind, const void *body, size_t size);

/* To be called in the child of a fork, before it sends anything. */
void channel_after_fork(void);

/* Tells the recorder why the plugin cannot go on, and ends the process. */
_Noreturn void plugin_fail(const char *message);

#endif
