/* The fields of script's text, as perf script's -F names them. */
#ifndef PLUMBLINE_HARNESS_VIEWS_SCRIPT_FIELDS_H
#define PLUMBLINE_HARNESS_VIEWS_SCRIPT_FIELDS_H

#include "engine/plumbline.h"

enum field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_ADDR = 1 << 7,
    FIELD_IP = 1 << 8,
    FIELD_SYM = 1 << 9,
    FIELD_SYMOFF = 1 << 10,
    FIELD_DSO = 1 << 11,
    FIELD_DSOFF = 1 << 12,
    FIELD_SRCLINE = 1 << 13,
    FIELD_TRACE = 1 << 14, /* accepted, as recipes for flame graphs name it, and always empty */
    FIELDS_OF_FRAMES = FIELD_IP | FIELD_SYM | FIELD_DSO | FIELD_DSOFF | FIELD_SRCLINE,
    DEFAULT_FIELDS = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_PERIOD | FIELD_EVENT |
                     FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
};

/* A list of names replaces *fields; one of +NAME and -NAME changes it. */
bool parse_fields(const char *list, unsigned *fields, struct pl_error *error);

#endif
