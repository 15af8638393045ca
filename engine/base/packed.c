#include "engine/base/packed.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdbool.h>
#include <zstd.h>

static bool unpack(const uint8_t *packed, size_t size, uint8_t *bytes, size_t *used)
{
    uint64_t memory = MAX_UNPACKED_SIZE;
    size_t read = 0;

    if (packed[0] == 0xfd)
        return lzma_stream_buffer_decode(&memory, 0, NULL, packed, &read, size, bytes, used,
                                         MAX_UNPACKED_SIZE) == LZMA_OK;
    if (packed[0] != 0x1f)
        return !ZSTD_isError(*used = ZSTD_decompress(bytes, MAX_UNPACKED_SIZE, packed, size));

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && libdeflate_gzip_decompress(inflater, packed, size, bytes,
                                                           MAX_UNPACKED_SIZE, used) == 0;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

/* The pages that are not written to cost nothing. */
GBytes *pl_unpack_file(const void *packed, size_t size)
{
    uint8_t *bytes = size ? g_try_malloc(MAX_UNPACKED_SIZE) : NULL;
    size_t used = 0;

    if (bytes && unpack(packed, size, bytes, &used))
        return g_bytes_new_take(g_realloc(bytes, used), used);
    g_free(bytes);
    return NULL;
}
