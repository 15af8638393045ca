/* The ways in which tools write one function's name. Results are new strings. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_SPELLING_H
#define PLUMBLINE_HARNESS_PROFILERS_SPELLING_H

/* Demangled, and without an offset, a version, or the suffix of a clone or a cold part. NULL for a
 * tool's way of saying that it has no name. */
char *usual_spelling(const char *name);

/* A demangler that takes a Rust symbol for a C++ one leaves its hash as the last part. */
char *without_rust_hash(const char *name);

/* A golden's line without what tools may differ in: the scopes, parameters and template arguments
 * of its names, and the prefixes of their internal aliases. */
char *loose_spelling(const char *line);

#endif
