/* The keys by which a report can group samples. */
#ifndef PLUMBLINE_HARNESS_VIEWS_REPORT_KEYS_H
#define PLUMBLINE_HARNESS_VIEWS_REPORT_KEYS_H

#include "harness/support/text.h"
#include "harness/views/report/frames.h"

/* More than there are. */
enum {
    MAX_KEYS = 16
};

/* What a key looks at. Each also has those before it, but the sample, at hand. */
enum key_scope {
    KEY_OF_SAMPLE,
    KEY_OF_FRAME,
    KEY_OF_SOURCE,
    KEY_OF_ACCESS, /* which only the sampled frame has */
};

struct key_subject {
    const struct pl_sample *sample;
    const struct pl_frame *frame;
    const char *function;
    bool inlined;
    const struct pl_location *location;
    const struct pl_access *access;
};

struct key {
    const char *name, *alias;
    const char *title;
    enum key_scope scope;
    bool is_path; /* a table shows only its last part */
    /* Subjects with the same text are counted together. */
    void (*append_text)(GString *out, const struct key_subject *subject);
    /* An object with a member called name, and perhaps more. */
    json_t *(*fields)(const struct key_subject *subject);
};

struct key_list {
    size_t count;
    const struct key *items[MAX_KEYS];
};

bool parse_keys(const char *list, struct key_list *keys, struct pl_error *error);
bool has_scope(const struct key_list *keys, enum key_scope scope);

#endif
