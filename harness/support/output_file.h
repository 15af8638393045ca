/* A file that replaces its predecessor whole, or not at all. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_OUTPUT_FILE_H
#define PLUMBLINE_HARNESS_SUPPORT_OUTPUT_FILE_H

#include "harness/support/error.h"

#include <stdio.h>

struct output_file {
    FILE *stream; /* seekable; errors on it are reported by the calls below */
    char *path;
    char *temporary;
};

bool output_file_open(struct output_file *file, const char *path, struct pl_error *error);

/* For what holds a program's memory, and so may hold secrets: only its owner may read it. */
bool output_file_open_private(struct output_file *file, const char *path, struct pl_error *error);

/* Fails if anything written so far was lost. */
bool output_file_flush(struct output_file *file, struct pl_error *error);

/* Puts the file in place. It is still to be closed. */
bool output_file_commit(struct output_file *file, struct pl_error *error);

/* Discards the file unless it was committed. Safe on one that is all zeros. */
void output_file_close(struct output_file *file);

/* All of the above, for bytes that are at hand. */
bool write_file(const char *path, const void *bytes, size_t size, struct pl_error *error);

#endif
