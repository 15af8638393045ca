/* Text from a binary, a recording or a user may hold anything. These keep it mere text. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_TEXT_H
#define PLUMBLINE_HARNESS_SUPPORT_TEXT_H

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

/* For a terminal or a line-based file: control characters and invalid UTF-8 become \xNN. */
void append_printable(GString *out, const char *text);
char *printable(const char *text);

/* How many of a terminal's columns printable text takes. */
long text_width(const char *text);

/* Printable text, less its middle if it is wider than a line has room for. */
char *shortened(const char *text);

/* A C++ or Rust name made readable, or else a copy of the name. */
char *demangled(const char *name);

/* For text in any encoding. */
GRegex *raw_regex(const char *pattern);

/* The same for a literal pattern, which is compiled once and never freed. */
#define REGEX(pattern)                                                                             \
    ({                                                                                             \
        static GRegex *compiled;                                                                   \
        if (g_once_init_enter(&compiled))                                                          \
            g_once_init_leave(&compiled, raw_regex(pattern));                                      \
        (const GRegex *)compiled;                                                                  \
    })

/* A copy of text, less all that matches. */
char *without(const GRegex *regex, const char *text);

/* null for NULL. Invalid UTF-8 is replaced. */
json_t *json_text(const char *text);
json_t *json_address(uint64_t address);

/* null for 0. */
json_t *json_known(uint64_t number);

/* Each writes value on one line, and takes over the reference. print_json() ends the line. */
void append_json(GString *out, json_t *value);
void print_json(json_t *value);

/* Hexadecimal, with or without 0x. */
gboolean parse_address(const char *text, uint64_t *address);

/* Prints "plumbline: " and a line on standard error. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The candidate that name is most likely a slip for, or NULL. */
const char *closest_name(const char *name, const char *const *candidates);

#endif
