/* A profiler's answer: a file of JSON objects, read a line at a time. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_ANSWER_H
#define PLUMBLINE_HARNESS_PROFILERS_ANSWER_H

#include "harness/support/error.h"

#include <glib.h>
#include <jansson.h>

struct answer;

struct answer *answer_open(const char *path, struct pl_error *error);

/* Has answer_next() give whole lines for those of `script --abbreviate`. They cannot be sought. */
void answer_expect_abbreviation(struct answer *answer);

/* Sets *line to the next object, which lasts until the next call, or to NULL at the end. Lines
 * share those of their `frames` that are alike, so copy a frame before changing it. */
bool answer_next(struct answer *answer, json_t **line, struct pl_error *error);
void answer_close(struct answer *answer);

/* One of the present line's `frames`, with its commonest fields already read. */
struct answer_frame {
    json_t *json;
    uint64_t address;
    bool has_address, is_inlined;
    /* 0 at first. Judges may note here what they have found of this frame, and of the chain of
     * inlined frames that it ends. No other frame has its address for as long as it lasts. */
    uint64_t mark, chain_mark;
};

/* As many as the line has. They last until the next line is read. */
struct answer_frame *const *answer_frames(const struct answer *answer);

/* Each fails, naming the present line, if that lacks a field which the answer to `script`, or to
 * `script --types`, must have. *address is that of the sampled instruction. */
bool answer_has_frames(const struct answer *answer, const json_t *line, struct pl_error *error);
bool answer_has_access(const struct answer *answer, const json_t *line, uint64_t *address,
                       struct pl_error *error);

/* Where the next line starts, and a way back there. */
long answer_tell(const struct answer *answer);
void answer_seek(struct answer *answer, long position);

typedef struct answer Answer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answer, answer_close)

/* A member of an object; NULL, or false, if it is missing or of another type. An address is a
 * hexadecimal string or a number. */
const char *member_text(const json_t *object, const char *key);
bool member_address(const json_t *object, const char *key, uint64_t *address);

#endif
