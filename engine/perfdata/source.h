/* The bytes of one file of a recording: mapped if it is a regular file, else read as they come. */
#ifndef PLUMBLINE_ENGINE_PERFDATA_SOURCE_H
#define PLUMBLINE_ENGINE_PERFDATA_SOURCE_H

#include "engine/base/cursor.h"
#include "engine/plumbline.h"

enum {
    /* Several times the largest record, whose size has 16 bits. */
    WINDOW_SIZE = 1 << 18,
    RELEASE_STEP = 2 << 20,
};

#define STANDARD_INPUT_NAME "standard input"

struct source {
    char *name;           /* for messages */
    struct cursor unread; /* of a pipe, only what has arrived */
    uint64_t end_offset;  /* of unread.end, in the file */
    GMappedFile *mapping; /* NULL for a pipe */
    uint64_t released;    /* the offset at which pages were last given back */
    int descriptor;       /* of a pipe */
    uint8_t *window;
};

/* path is "-", or names a regular file or, with allow_pipe, a FIFO. Clear the source even if this
 * fails. */
bool pl_source_open(struct source *source, const char *path, bool allow_pipe,
                    struct pl_error *error);
void pl_source_clear(struct source *source);

/* A second reader of a mapped source, at the same place. */
struct source pl_source_copy(const struct source *source);

/* Waits until size bytes, at most WINDOW_SIZE, are unread, or no more will come. That may move the
 * bytes of a pipe. */
bool pl_source_fill(struct source *source, size_t size, struct pl_error *error);

/* Sets *whole to whether there were that many bytes to skip. */
bool pl_source_skip(struct source *source, uint64_t size, bool *whole, struct pl_error *error);

/* Turns a pipe, of which nothing has been taken, into a mapped temporary file. */
bool pl_source_spool(struct source *source, struct pl_error *error);

/* Keeps the pages that were read from adding up. Their bytes stay readable. */
void pl_source_release_pages(struct source *source);

/* The same for a reader that has gone back over about RELEASE_STEP bytes. */
void pl_source_release_again(const struct source *source);

static inline uint64_t source_offset(const struct source *source)
{
    return source->end_offset - cursor_left(&source->unread);
}

/* Moves what is unread to the start of its window, and returns where more may be put. */
static inline uint8_t *window_compact(uint8_t *window, struct cursor *unread)
{
    size_t left = cursor_left(unread);

    if (left)
        memmove(window, unread->at, left);
    *unread = cursor_over(window, left, unread->big_endian);
    return window + left;
}

#endif
