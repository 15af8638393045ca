/* Reading what a tool printed as text. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_LINES_H
#define PLUMBLINE_HARNESS_PROFILERS_LINES_H

#include "harness/profilers/profiler.h"
#include "harness/support/text.h"

typedef struct lines {
    FILE *stream;
    char *text; /* the present line, without spaces at its end */
    size_t capacity;
} Lines;

bool lines_open(Lines *lines, const char *path, struct pl_error *error);
bool lines_next(Lines *lines);

/* Safe on one that is all zeros. */
void lines_clear(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/* The groups of a match, from 1, with "" for one that took no part; NULL if there is no match. */
GStrv match_groups(const GRegex *regex, const char *text);

/* Takes suffix off the end of text, if it is there. */
bool cut_suffix(char *text, const char *suffix);

/* Sets a frame's file and line from "FILE:LINE", which a column or a discriminator may follow. */
void set_source(json_t *frame, const char *text);

#endif
