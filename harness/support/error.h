/* How the harness reports trouble: the error type that it shares with the library, and the
 * program's exit status. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_ERROR_H
#define PLUMBLINE_HARNESS_SUPPORT_ERROR_H

#include "engine/plumbline_base.h"

#include <stdint.h>

enum exit_status {
    EXIT_FINE = 0,
    EXIT_CHECK_FAILED = 1,
    EXIT_TROUBLE = 2, /* no verdict: bad usage, unreadable input, or a fault of the machine */
};

#endif
