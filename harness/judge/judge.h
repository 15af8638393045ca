/*
 * A kind of check. Its file in harness/judge defines a struct judge and names it to
 * REGISTER(judge, ...); a [check NAME] section of fixture.ini then asks for it with `kind =`.
 *
 * The harness builds the fixture and makes the recording that the section describes. The judge asks
 * the profiler, holds the answer against the truth, and words it for the golden. The harness
 * compares that with the golden, or stores it. Judges run on several threads at once.
 */
#ifndef PLUMBLINE_HARNESS_JUDGE_JUDGE_H
#define PLUMBLINE_HARNESS_JUDGE_JUDGE_H

#include "harness/profilers/profiler.h"

enum status {
    STATUS_PASS,
    STATUS_FAIL,
    STATUS_SKIP,
    STATUS_XFAIL,
    STATUS_ERROR, /* no verdict: the machine or the fixture is at fault, and not the profiler */
    STATUS_COUNT,
};

enum setting_type {
    SETTING_TEXT,
    SETTING_LIST, /* separated by commas */
    SETTING_NUMBER,
    SETTING_PERCENT, /* from 0 to 100, with or without decimals */
    SETTING_BOOLEAN,
};

/* A key of the section that is the judge's own. Values are checked when the fixture is read. */
struct setting {
    const char *key;
    enum setting_type type;
    bool required;
};

/* The ways of recording that a judge can work from. */
enum evidence {
    FROM_EVERY = 1 << 0,
    FROM_PROBE = 1 << 1,
    FROM_DISTINCT = 1 << 2,
    FROM_MEMORY = 1 << 3,
    FROM_BINARY = 1 << 4, /* nothing is run */
    FROM_OBJECTS = 1 << 5,
    FROM_STACKS = FROM_EVERY | FROM_PROBE | FROM_DISTINCT,
};

/* One check in one cell of the matrix. Paths are absolute. */
struct trial {
    const struct pl_arch *arch;
    const char *compiler; /* "gcc" or "clang" */
    const char *flags;
    const char *sources;   /* the fixture's folder */
    const char *program;   /* its libraries are beside it */
    const char *folder;    /* the cell's own, in which the program ran; kept after a failure */
    const char *recording; /* NULL, like truth, with FROM_BINARY */
    const char *truth;
    const struct profiler *profiler;
    const char *answer; /* a path in folder for question.output */
    GHashTable *settings;
};

/* Each gives NULL, or absent, for a key that the section lacks. */
const char *trial_text(const struct trial *trial, const char *key);
const char *const *trial_list(const struct trial *trial, const char *key);
double trial_number(const struct trial *trial, const char *key, double absent); /* or a boolean */

/* Starts as a pass with everything empty. */
struct verdict {
    enum status status;
    GString *reason;    /* one line */
    GString *details;   /* lines that show the true answer beside the given one */
    GString *wording;   /* the answer as a golden's lines: no address, path or control character */
    GString *rewording; /* the same with the source's names in place of their aliases, or empty */
    json_t *figures;    /* an object of counts, which `check --format json` passes on */
};

/* Each sets the status and the reason, unless the verdict is already a failure or an error. */
void verdict_fail(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);
void verdict_error(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);
void verdict_skip(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Asks about the trial's architecture, with its output. Returns NULL after ending the verdict. */
struct answer *trial_ask(const struct trial *trial, struct question question,
                         struct verdict *verdict);

/* Appends two blocks of lines next to each other, each under its title, marking the lines that
 * differ. Long lines are shortened, but for the right side of the first that differs. same may be
 * NULL for plain equality. */
void append_side_by_side(GString *out, const char *left_title, const char *left,
                         const char *right_title, const char *right,
                         bool (*same)(const char *left, const char *right));

struct judge {
    const char *name;
    enum evidence evidence;
    const struct setting *settings; /* ends with a NULL key; may be NULL */
    void (*run)(const struct trial *trial, struct verdict *verdict);
    /* Whether a golden's line accepts a line of the wording. NULL: only if they are equal. Neither
     * has spaces at its ends, and blank lines are passed over. */
    bool (*accepts)(const char *golden, const char *wording);
};

#endif
