/*
 * libplumbline: reads profiles, unwinds their stacks and names their addresses, for any supported
 * architecture on any host.
 *
 * Handles are opaque, and each serves one thread at a time. The library never prints or exits.
 */
#ifndef PLUMBLINE_H
#define PLUMBLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PL_VERSION "0.1.0"

#pragma GCC visibility push(default)

/* Errors and warnings */

/* A call that can fail takes one of these, and fills it in when it returns false or NULL. */
struct pl_error {
    char message[2048]; /* names the file and the cause */
};

/* Sets the message, which may be among the arguments, and returns false. */
bool pl_fail(struct pl_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Warnings go to the handler, from any thread, or nowhere if there is none. */
typedef void pl_log_handler(void *data, const char *message);
void pl_set_log_handler(pl_log_handler *handler, void *data);

/* Images */

/* The separate debug file of an ELF file, to be freed, or NULL if it has none. */
char *pl_find_debug_file(const char *path);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
