/* Numbers and text for output that runs to millions of lines, where printf and GLib's general
 * insertion would take most of the time. */
#ifndef PLUMBLINE_HARNESS_VIEWS_DIGITS_H
#define PLUMBLINE_HARNESS_VIEWS_DIGITS_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

static inline GString *append_bytes(GString *out, const char *bytes, size_t size)
{
    if (G_UNLIKELY(out->len + size >= out->allocated_len))
        return g_string_append_len(out, bytes, (gssize)size);
    *(char *)mempcpy(out->str + out->len, bytes, size) = '\0';
    out->len += size;
    return out;
}

static inline GString *append_string(GString *out, const char *text)
{
    return append_bytes(out, text, strlen(text));
}

/* Pads on the left to width, which is at most 24. */
static inline void append_digits(GString *out, uint64_t number, unsigned base, int width, char pad)
{
    char digits[24], *end = digits + sizeof(digits), *at = end;

    do {
        *--at = "0123456789abcdef"[number % base];
        number /= base;
    } while (number);
    while (end - at < width)
        *--at = pad;
    append_bytes(out, at, end - at);
}

static inline void append_decimal(GString *out, int64_t number, int width)
{
    if (number < 0)
        g_string_append_printf(out, "%*" G_GINT64_FORMAT, width, number);
    else
        append_digits(out, number, 10, width, ' ');
}

#endif
