/* Whole files that are compressed with xz, gzip or zstd. */
#ifndef PLUMBLINE_ENGINE_BASE_PACKED_H
#define PLUMBLINE_ENGINE_BASE_PACKED_H

#include <glib.h>

enum {
    MAX_UNPACKED_SIZE = 256 << 20
};

/* NULL if the bytes are in none of those formats, are damaged or unpack to too much. */
GBytes *pl_unpack_file(const void *packed, size_t size);

#endif
