/* Where a file's functions begin and end, which tells the plugin a jump into one from a jump to it.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_EXTENTS_H
#define PLUMBLINE_HARNESS_RECORDER_EXTENTS_H

#include <glib.h>

/* Fills an answer to EVENT_FUNCTIONS. It stays empty for a file that cannot be read. */
void extents_read(const char *path, GArray *answer);

#endif
