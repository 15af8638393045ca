/*
 * A known-gaps file. Each line is "KIND PATTERN | PATTERN ...: reason", or a comment after "#". A
 * pattern is a glob for a mnemonic, or for the whole text of an instruction. docs/lifter.md has the
 * kinds.
 */
#ifndef PLUMBLINE_SUITES_GAPS_H
#define PLUMBLINE_SUITES_GAPS_H

#include "engine/plumbline.h"

#include <glib.h>

enum gap_kind {
    GAP_LIFTER = 1 << 0, /* the lifted form is wrong */
    /* The rest are ways in which QEMU departs from the processor. */
    GAP_WIDER_LOAD = 1 << 1,  /* it reads on past the end of the operand */
    GAP_RELOAD = 1 << 2,      /* it reads the place of a store */
    GAP_EXTRA = 1 << 3,       /* it touches some other place */
    GAP_UNSEEN_LOAD = 1 << 4, /* it reports a load and a store of one place as the store */
    GAP_UNSEEN = 1 << 5,      /* it leaves any access unreported */
};

/* Appends to gaps, which comes from gaps_new. */
bool gaps_read(GPtrArray *gaps, const char *path, struct pl_error *error);
GPtrArray *gaps_new(void);

/* The kinds that are listed for an instruction. */
unsigned gaps_find(const GPtrArray *gaps, const char *text);

#endif
