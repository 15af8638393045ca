/* Finds a program's separate debug file, apart from the engine's own search. */
#ifndef PLUMBLINE_HARNESS_TRUTH_DEBUG_FILE_H
#define PLUMBLINE_HARNESS_TRUTH_DEBUG_FILE_H

/* Looks where gdb does, by build id and then by .gnu_debuglink, and takes each folder above path as
 * a possible root. Returns a new string, or NULL. */
char *find_debug_file(const char *path);

#endif
