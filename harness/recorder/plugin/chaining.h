/*
 * QEMU 7.2 keeps registers current only between blocks, so each instruction has to be a block. Its
 * option for that also makes it look up every block in its main loop, which takes most of its time.
 * The limit on a block's size works without that, and then one block jumps straight to the next.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_CHAINING_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_CHAINING_H

/* To be called with QEMU 7.2's first CPU, from which the others inherit the limit. It does nothing
 * if QEMU does not behave as expected. */
void chaining_start(void *cpu);

#endif
