/* Numbers for output that runs to millions of lines, where printf would take most of the time. */
#ifndef PLUMBLINE_HARNESS_VIEWS_DIGITS_H
#define PLUMBLINE_HARNESS_VIEWS_DIGITS_H

#include <glib.h>
#include <stdint.h>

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
    g_string_append_len(out, at, end - at);
}

static inline void append_decimal(GString *out, int64_t number, int width)
{
    if (number < 0)
        g_string_append_printf(out, "%*" G_GINT64_FORMAT, width, number);
    else
        append_digits(out, number, 10, width, ' ');
}

#endif
