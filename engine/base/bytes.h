/* Writes binary data in either byte order: the counterpart of a cursor. */
#ifndef PLUMBLINE_ENGINE_BASE_BYTES_H
#define PLUMBLINE_ENGINE_BASE_BYTES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct bytes {
    GString *data;
    bool big_endian;
    unsigned word_size;
} Bytes;

static inline Bytes bytes_new(bool big_endian, unsigned word_size)
{
    return (Bytes){g_string_new(NULL), big_endian, word_size};
}

static inline void bytes_clear(Bytes *bytes)
{
    if (bytes->data)
        g_string_free(g_steal_pointer(&bytes->data), TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bytes, bytes_clear)

static inline size_t bytes_size(const Bytes *bytes)
{
    return bytes->data->len;
}

static inline void bytes_append(Bytes *bytes, const void *from, size_t size)
{
    if (size)
        g_string_append_len(bytes->data, from, (gssize)size);
}

/* Adds zeros until there are size bytes. */
static inline void bytes_fill(Bytes *bytes, size_t size)
{
    size_t old = bytes_size(bytes);

    if (size > old)
        memset(g_string_set_size(bytes->data, size)->str + old, 0, size - old);
}

static inline uint64_t round_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static inline void bytes_align(Bytes *bytes, size_t alignment)
{
    bytes_fill(bytes, round_up(bytes_size(bytes), alignment));
}

/* Overwrites a number of 1 to 8 bytes. */
static inline void bytes_set(Bytes *bytes, size_t offset, unsigned size, uint64_t value)
{
    value = bytes->big_endian ? GUINT64_TO_BE(value << (64 - 8 * size)) : GUINT64_TO_LE(value);
    memcpy(bytes->data->str + offset, &value, size);
}

static inline void bytes_number(Bytes *bytes, unsigned size, uint64_t value)
{
    bytes_fill(bytes, bytes_size(bytes) + size);
    bytes_set(bytes, bytes_size(bytes) - size, size, value);
}

static inline void bytes_word(Bytes *bytes, uint64_t value)
{
    bytes_number(bytes, bytes->word_size, value);
}

/* With its terminator. */
static inline void bytes_string(Bytes *bytes, const char *text)
{
    bytes_append(bytes, text, strlen(text) + 1);
}

/* What this writes for a value that is not negative also reads as an unsigned LEB128. */
static inline void bytes_leb128(Bytes *bytes, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        bytes_number(bytes, 1, (value & 0x7f) | 0x80);
    bytes_number(bytes, 1, value & 0x7f);
}

#endif
