/*
 * The code that a fixture says it made. Its note, before the code first runs at an address, is
 *
 *     jit ADDRESS SIZE NAME FILE OFFSET:LINE...
 */
#ifndef PLUMBLINE_HARNESS_JUDGE_STATED_CODE_H
#define PLUMBLINE_HARNESS_JUDGE_STATED_CODE_H

#include "harness/judge/judge.h"
#include "harness/truth/truth.h"

struct stated_code {
    uint64_t time, address, size;
    const char *name, *file;
    GStrv words;
};

/* The code that a frame of a sample is in, or NULL. codes are in order of time. */
const struct stated_code *stated_code_at(const GPtrArray *codes, const struct truth_record *sample,
                                         unsigned depth);

/* 0 if none was stated. */
unsigned stated_line(const struct stated_code *code, struct true_frame frame);

/* Judges one recording, and words the answer. */
typedef void jit_hearing(const struct trial *trial, const GPtrArray *codes,
                         struct verdict *verdict);

extern const struct setting jit_settings[];

/* Hears the profiler on the recording, and again on what `inject --jit` makes of it. The two
 * wordings must be the same, so that one golden holds for both. */
void run_jit_trial(const struct trial *trial, struct verdict *verdict, jit_hearing *hear);

#endif
