/* Folders by system calls alone, with no lock and no allocation: for a signal handler, or the clone
 * of a program that has threads. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_BARE_FOLDER_H
#define PLUMBLINE_HARNESS_SUPPORT_BARE_FOLDER_H

#include <stdbool.h>
#include <sys/types.h>

/* To be set up as {.folder = DESCRIPTOR}. */
struct bare_listing {
    int folder;
    ssize_t at, size;
    _Alignas(8) char entries[2048];
};

/* NULL after the last. */
const char *bare_next_name(struct bare_listing *listing);

/* The next name that is a number, as in /proc; 0 after the last. */
pid_t bare_next_number(struct bare_listing *listing);

/* Removes a file, or a folder with all that it holds, following no link. Returns whether it is
 * gone. */
bool bare_remove(const char *path);

#endif
