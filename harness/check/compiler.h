/* The compilers that plumbline can drive, and those that a user names. */
#ifndef PLUMBLINE_HARNESS_CHECK_COMPILER_H
#define PLUMBLINE_HARNESS_CHECK_COMPILER_H

#include "arch/arch.h"
#include "harness/support/error.h"

#include <glib.h>

enum language {
    LANGUAGE_C, /* with C++ and assembly */
    LANGUAGE_GO,
    LANGUAGE_RUST,
    LANGUAGE_COUNT
};

/* Whether a cell can be built here. */
enum readiness {
    READY,
    NOT_INSTALLED, /* --strict makes this a failure */
    NOT_SUPPORTED, /* the compiler is there, and cannot do this */
};

struct compiler;

/* Adds the words that start a command for an architecture, or says why there is none. */
typedef enum readiness command_starter(const struct compiler *compiler, const struct pl_arch *arch,
                                       bool is_cpp, GStrvBuilder *argv, struct pl_error *error);

/* Compilers that take the same options. Fixtures and goldens name a compiler by its family. */
struct family {
    const char *name;
    enum language language;
    const char *package;         /* Debian's; NULL if it is the cross compiler's */
    const char *version_option;  /* makes it print text that has... */
    const char *version_pattern; /* ...this in it, with the version as the first group */
    const char *without_libc;    /* the flag that leaves the system's headers out */
    command_starter *start;
};

struct compiler {
    const struct family *family;
    const char *name;    /* as results show it */
    const char *program; /* NULL for the family's usual one */
};

/* The usual compiler of each family, ending with NULL. */
extern const struct compiler *const usual_compilers[];

/* By the name of its family, in any letter case; NULL if there is none. */
const struct compiler *usual_compiler(const char *name);

/* A usual compiler, or any program's name or path. The result lasts as long as the process. */
const struct compiler *find_compiler(const char *name, struct pl_error *error);

/* As ask_process(), but each command is run only once, and the answer is not to be freed. */
const char *ask_compiler(const char *const *argv, struct pl_error *error);

/* Such as "gcc 12" or "go 1.19", as a new string. */
char *describe_compiler(const struct compiler *compiler, const struct pl_arch *arch);

#endif
