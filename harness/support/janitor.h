/* The process that does the work of cleanup.h. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_JANITOR_H
#define PLUMBLINE_HARNESS_SUPPORT_JANITOR_H

#include <sys/types.h>

/* The first byte of a message. The rest is an absolute path. */
enum janitor_order {
    JANITOR_ADD = '+',
    JANITOR_DROP = '-',
    JANITOR_ADOPT = '*', /* all of the caller's descendants are to end */
};

/* Returns its pid, or -1; only a wait with __WALL sees it. It takes messages from the socket *line,
 * and when that is closed or shut down, it ends the processes, removes the paths and exits. */
pid_t janitor_start(int *line);

/* Gives the calling process a mark, which its descendants inherit, and by which the janitor knows
 * them wherever they go. */
void janitor_mark(void);

#endif
