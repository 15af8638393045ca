/* One line on standard error that shows how far long work has got. It shows only on a terminal. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_PROGRESS_H
#define PLUMBLINE_HARNESS_SUPPORT_PROGRESS_H

#include <glib.h>

/* Cheap enough to call often: it draws ten times a second at most, and not in the first moments.
 * Calls must not overlap. */
void progress_show(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Erases the line. */
void progress_clear(void);

#endif
