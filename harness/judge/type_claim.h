/* One `access` of a profiler's answer, held against the object that an instruction touched. */
#ifndef PLUMBLINE_HARNESS_JUDGE_TYPE_CLAIM_H
#define PLUMBLINE_HARNESS_JUDGE_TYPE_CLAIM_H

#include "harness/judge/type_spelling.h"
#include "harness/truth/true_objects.h"

/* From worst to best. */
enum type_score {
    TYPE_WRONG,
    TYPE_UNJUDGED,
    TYPE_UNKNOWN,
    TYPE_OTHER_ELEMENT, /* of the touched array; what that is worth depends on the other runs */
    TYPE_INNER,
    TYPE_EXACT,
    TYPE_SCORE_COUNT,
};

struct type_claim {
    const char *type;
    uint64_t offset;
    const char *member; /* empty if it names none */
};

/* Never TYPE_UNKNOWN. A claim is right if it is of any of the touched bytes. */
enum type_score judge_type_claim(TrueObjects *objects, TypeSpellings *spellings,
                                 const struct true_touch *touch, const struct type_claim *claim);

/* Whether a name is that of the type, in any spelling. */
bool names_declared_type(TrueObjects *objects, TypeSpellings *spellings, const char *name,
                         const struct declared_type *type);

#endif
