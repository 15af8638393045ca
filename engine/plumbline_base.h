/*
 * The part of plumbline.h that needs no library: the version, and the error type. Include
 * plumbline.h to use the library.
 */
#ifndef PLUMBLINE_BASE_H
#define PLUMBLINE_BASE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#define PL_VERSION "0.2.0"

/* A call that can fail takes one of these, and fills it in when it returns false or NULL. */
struct pl_error {
    char message[2048]; /* names the file and the cause */
};

/* Sets the message and returns false. The old message may be one of the arguments. */
__attribute__((format(printf, 2, 3))) static inline bool pl_fail(struct pl_error *error,
                                                                 const char *format, ...)
{
    struct pl_error next;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(next.message, sizeof(next.message), format, arguments);
    va_end(arguments);
    *error = next;
    return false;
}

#endif
