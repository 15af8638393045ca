/* What the checks of `annotate` share: the instructions that ran, beside the profiler's listing. */
#ifndef PLUMBLINE_HARNESS_JUDGE_EXECUTED_H
#define PLUMBLINE_HARNESS_JUDGE_EXECUTED_H

#include "harness/judge/judge.h"

/* An address in a file that ran, or that the profiler lists, or both. */
struct spot {
    const char *path;
    uint64_t address; /* link-time */
    uint64_t runs;
    uint64_t part_start;                  /* where its function, or its .cold part, starts */
    const json_t *function, *instruction; /* the profiler's; NULL if it does not list it */
    const json_t *block;                  /* NULL too if the profiler gives no blocks */
    bool starts_block, ends_block;
};

struct step {
    struct spot *spot; /* NULL in code that has no file */
    int32_t tid;
};

struct execution {
    json_t *functions; /* the profiler's answer */
    GHashTable *spots; /* a set */
    GArray *steps;     /* struct step, in order */
    GHashTable *files;
    GStringChunk *paths;
};

/* Asks about the check's `functions`, or all that ran. Returns false after failing or skipping, as
 * it does if one of them never ran, or if an instruction that ran in one is not listed. */
bool execution_load(struct execution *execution, const struct trial *trial, bool with_source,
                    struct verdict *verdict);
void execution_clear(struct execution *self);

/* The spot of one of the profiler's instructions, or NULL if it has no address. */
struct spot *execution_spot(const struct execution *self, const json_t *function,
                            const json_t *instruction);

/* Such as "main+0x1c" or "main.cold+0x4"; to be freed. */
char *spot_name(const struct spot *spot);

/* A function's printable name; to be freed. */
char *function_title(const json_t *function);

static inline uint64_t member_count(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

typedef struct execution Execution;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Execution, execution_clear)

#endif
