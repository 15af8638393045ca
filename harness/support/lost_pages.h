/*
 * Recordings and binaries are mapped. If another process cuts one short, as a build that runs
 * beside us does, the next read of a lost page raises SIGBUS. If it writes the file anew, what we
 * have checked no longer holds, and any crash may follow.
 */
#ifndef PLUMBLINE_HARNESS_SUPPORT_LOST_PAGES_H
#define PLUMBLINE_HARNESS_SUPPORT_LOST_PAGES_H

/* From now on, such a crash ends the program with a message that names the file, and status 2. */
void catch_lost_pages(void);

#endif
