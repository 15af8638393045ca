/* A corpus: fixtures that were built and recorded on one machine, to judge a profiler on another.
 * docs/corpus.md describes its folder. */
#ifndef PLUMBLINE_HARNESS_CHECK_CORPUS_H
#define PLUMBLINE_HARNESS_CHECK_CORPUS_H

#include "harness/check/fixture.h"

typedef struct corpus Corpus;

/* An empty one, in a folder that exists. It will hold up to so many of each recording's samples as
 * cores too. */
struct corpus *corpus_new(const char *folder, unsigned cores);
struct corpus *corpus_open(const char *folder, struct pl_error *error);
void corpus_free(struct corpus *corpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Corpus, corpus_free)

/* run is the folder in which the cell was recorded. Any thread may call this. */
bool corpus_add(struct corpus *corpus, const struct fixture *fixture, const struct target *target,
                const char *run, struct pl_error *error);
bool corpus_write_index(const struct corpus *corpus, struct pl_error *error);
unsigned corpus_size(const struct corpus *corpus); /* in cells */

/* The folder of its fixtures. */
const char *corpus_fixtures(const struct corpus *corpus);

/* Whether it has the cell. If so, the target is told what the cell was built with. */
bool corpus_find(const struct corpus *corpus, const struct fixture *fixture, struct target *target);

/* The folder of a cell's program, as a new string. */
char *corpus_build(const struct corpus *corpus, const struct fixture *fixture,
                   const struct target *target);

/* Fills the folder run as recording the cell there would have. */
bool corpus_restore(const struct corpus *corpus, const struct fixture *fixture,
                    const struct target *target, const char *run, struct pl_error *error);

#endif
