/* Reads the call-site tables of .gcc_except_table, which C++, Rust and C cleanups all use. */
#ifndef PLUMBLINE_ENGINE_FLOW_CALL_SITES_H
#define PLUMBLINE_ENGINE_FLOW_CALL_SITES_H

#include "arch/arch.h"
#include "engine/base/cursor.h"

#include <glib.h>

struct exception_table {
    uint64_t function;
    uint64_t address; /* 0 if it has none */
};

/* An exception in the code from start to end goes to pad. */
struct call_site {
    uint64_t start, end, pad;
};

/* Those that have a landing pad, in order of address. bytes start at the table. Of a damaged table,
 * the rows before the damage are given. */
GArray *pl_read_call_sites(const struct pl_arch *arch, struct exception_table table,
                           struct cursor bytes);

#endif
