#ifndef PLUMBLINE_HARNESS_SUPPORT_SAME_FILE_H
#define PLUMBLINE_HARNESS_SUPPORT_SAME_FILE_H

#include <stdbool.h>
#include <sys/stat.h>

/* Whether both paths lead to one file that exists. */
static inline bool is_same_file(const char *left, const char *right)
{
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

#endif
