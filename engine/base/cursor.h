/*
 * The one way in which the engine parses bytes. A read past the end gives 0 and sets failed, which
 * stays set, so a parser may read a whole structure and check once.
 */
#ifndef PLUMBLINE_ENGINE_BASE_CURSOR_H
#define PLUMBLINE_ENGINE_BASE_CURSOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool big_endian;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool big_endian)
{
    return (struct cursor){bytes, bytes ? (const uint8_t *)bytes + size : NULL, big_endian, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->at;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Returns the next size bytes and moves past them, or returns NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor->at;

    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    if (size) /* an empty cursor may be at NULL */
        cursor->at += size;
    return bytes;
}

/* The same for count items, safe from overflow. */
static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
    uint64_t total;
    return cursor_take(cursor, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* A cursor over the next size bytes, which this one moves past. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    struct cursor part = cursor_over(cursor_take(cursor, size), size, cursor->big_endian);

    part.failed = cursor->failed;
    return part;
}

/* A cursor over what lies offset bytes on, leaving this one where it is. */
static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

/* A number of 1 to 8 bytes. */
static inline uint64_t load_number(const void *bytes, unsigned size, bool big_endian)
{
    uint64_t raw = 0;

    memcpy(&raw, bytes, size);
    return big_endian ? GUINT64_FROM_BE(raw) >> (64 - 8 * size) : GUINT64_FROM_LE(raw);
}

static inline uint64_t cursor_number(struct cursor *cursor, unsigned size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? load_number(bytes, size, cursor->big_endian) : 0;
}

static inline int64_t cursor_signed(struct cursor *cursor, unsigned size)
{
    return (int64_t)(cursor_number(cursor, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_number(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_number(cursor, 8);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0, shift = 0;
    uint8_t byte;

    do {
        byte = cursor_u8(cursor);
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb128(cursor, true);
}

/* A string with its terminator; "" if the bytes end first. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor_left(cursor) ? memchr(cursor->at, 0, cursor_left(cursor)) : NULL;

    if (end)
        return (const char *)cursor_take(cursor, end - cursor->at + 1);
    cursor_fail(cursor);
    return "";
}

#endif
